mod bout;
mod extent;
mod menus;
mod pace;
mod player;
mod sliders;
mod spectator;
mod verdicts;
mod window;

use std::cell::RefCell;
use std::net::{Ipv4Addr, SocketAddr};
use std::path::PathBuf;
use std::pin::pin;
use std::time::Duration;

use clap::Args;
use plugsync_monitor::play::{Order, Playground};
use plugsync_study::{LoadedGame, Overrides, load_playable};
use plugsync_testbed::{Trial, TrialError};
use plugsync_workspace_model::Time;
use tokio::time::sleep;

use super::live::{Interrupts, parse_duration, sleep_for, start_page, unusable};
use super::record::{RecordFlag, Recorder};
use super::{Failure, Settings, console};
use bout::Bout;
use player::Player;
use spectator::{Lookout, Spectator};

/// How long the game sleeps between its steps, which is the most that a frame waits to be sent.
const NAP: Duration = Duration::from_millis(1);
/// Time for a browser to get the last frame, which says why the game has stopped.
const FAREWELL: Duration = Duration::from_millis(250);

/// See and play a game as its client does, in a browser, over an emulated network
#[derive(Args)]
#[command(after_help = "Example: plugsync play arena/experiment.ron --network 4g")]
#[command(allow_negative_numbers = true)]
pub(super) struct Play {
    /// An architecture, or an experiment whose architecture, seed and metrics to use
    file: PathBuf,
    /// Another module for a connector. Repeat it for other connectors
    #[arg(long, value_name = "[CONNECTOR=]MODULE")]
    cccm: Vec<String>,
    #[command(flatten)]
    settings: Settings,
    /// The network at the start: a preset such as none or 4g, or `Network(delay: …, loss: …)`
    #[arg(long, value_name = "PRESET_OR_RON", default_value = "low")]
    network: String,
    /// Where to serve the page. Port 0 is any free one
    #[arg(long, value_name = "IP:PORT", default_value = "127.0.0.1:0")]
    listen: SocketAddr,
    /// Short for `--listen 127.0.0.1:PORT`
    #[arg(long, conflicts_with = "listen")]
    port: Option<u16>,
    /// A further host name that the page answers to. Repeatable
    #[arg(long, value_name = "NAME")]
    monitor_host: Vec<String>,
    /// Stop after this long [default: at Ctrl-C]
    #[arg(long = "duration-s", value_name = "SECONDS", value_parser = parse_duration)]
    duration: Option<Duration>,
    #[command(flatten)]
    record: RecordFlag,
}

impl Play {
    pub(super) fn execute(self) -> Result<(), Failure> {
        let overrides =
            Overrides { networks: vec![self.network.clone()], ..self.settings.with_modules(self.cccm.clone()) };
        let (LoadedGame { plan, changes, seed, mut warnings, .. }, network, setup) =
            load_playable(&self.file, &overrides)?;
        let player = Player::find(&plan)?;
        if plan.is_server(player.workspace().index) {
            let name = plan.workspace_name(player.workspace());
            warnings.push(format!("no client runs, so you see what `{name}` sees, which holds an authority"));
        }
        if !changes.is_empty() {
            warnings.push("the events are left out, since it is the player who changes this game".into());
        }
        console::warn(&warnings);
        let trial = Trial { plan, changes: Vec::new(), network, seed, duration: Time::MAX };

        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().map_err(unusable)?;
        // These are caught for as long as the recording is open, so that none can cut it off.
        let mut interrupts = runtime.block_on(async { Interrupts::catch() }).map_err(unusable)?;
        let spectator = RefCell::new(Spectator::new(&trial, &setup, player));
        spectator.borrow_mut().recorder = self.record.open()?;
        let mut lookout = Lookout(&spectator);
        let bout = Bout::start(&trial, &setup, &self.network, &mut lookout).map_err(broken)?;
        let outcome = runtime.block_on(self.host(bout, &mut interrupts));
        let recorded = spectator.borrow_mut().recorder.take().map_or(Ok(()), Recorder::finish);
        outcome.and(recorded.map_err(Failure::from))
    }

    async fn host(&self, mut bout: Bout<'_, '_>, interrupts: &mut Interrupts) -> Result<(), Failure> {
        let address = self.port.map_or(self.listen, |port| (Ipv4Addr::LOCALHOST, port).into());
        let mut page = start_page(|token| Playground::start(address, token, self.monitor_host.clone()), "--listen")?;
        bout.show_walls(&page);
        bout.show_panel(&page);
        bout.show_scene(&page, None);
        console::say(&format!("Play: {}\nOpen that in a browser. Ctrl-C stops the game.", page.url()))?;
        let mut time_up = pin!(sleep_for(self.duration));
        let ending = loop {
            let order = tokio::select! {
                biased;
                () = interrupts.next() => break Ok("it was stopped from its terminal"),
                () = &mut time_up => break Ok("its time is up"),
                order = page.next() => Some(order),
                () = sleep(NAP) => None,
            };
            let outcome = bout.advance(&page).and_then(|()| {
                let Some(Order(wish, reply)) = order else { return Ok(()) };
                // A browser that has gone needs no answer.
                bout.grant(wish, &page).map(|answer| drop(reply.send(answer)))
            });
            if let Err(error) = outcome {
                break Err(error);
            }
        };
        bout.show_scene(&page, Some(&ending.as_ref().map_or_else(ToString::to_string, ToString::to_string)));
        sleep(FAREWELL).await;
        ending.map(drop).map_err(broken)
    }
}

fn broken(error: TrialError) -> Failure {
    Failure::Broken(error.to_string())
}
