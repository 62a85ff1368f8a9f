mod extent;
mod session;

mod pace;
mod player;
mod probe;
mod sliders;
mod verdicts;
mod window;

use std::cell::RefCell;
use std::net::{Ipv4Addr, SocketAddr};
use std::path::PathBuf;
use std::pin::pin;
use std::time::Duration;

use clap::Args;
use plugsync_monitor::play::{PlayRequest, PlayServer};
use plugsync_study::{LoadedGame, Overrides, load_playable};
use plugsync_testbed::{SimulationOptions, Trial, TrialError};
use plugsync_workspace_model::Time;
use tokio::time::sleep;

use super::live::{StopSignals, bad_input, parse_duration, sleep_for, start_page};
use super::record::{MovementRecorder, RecordFlag};
use super::{CommandFailure, SetFlags, console};
use player::LocalPlayer;
use probe::{PlayProbe, PlayProbeHandle};
use session::PlaySession;

/// How long the loop sleeps between its steps, which is the longest that a frame waits to be sent.
const STEP_INTERVAL: Duration = Duration::from_millis(1);
/// Time for a browser to get the last frame, which says why the game has stopped.
const LAST_FRAME_WAIT: Duration = Duration::from_millis(250);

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
    settings: SetFlags,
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
    pub(super) fn execute(self) -> Result<(), CommandFailure> {
        let overrides =
            Overrides { networks: vec![self.network.clone()], ..self.settings.with_modules(self.cccm.clone()) };
        let (LoadedGame { plan, changes, seed, mut warnings, .. }, network, setup) =
            load_playable(&self.file, &overrides)?;
        let player = LocalPlayer::find(&plan)?;
        if plan.is_server(player.workspace().index) {
            let name = plan.workspace_name(player.workspace());
            warnings.push(format!("no client runs, so you see what `{name}` sees, which holds an authority"));
        }
        if !changes.is_empty() {
            warnings.push("the events are left out, since it is the player who changes this game".into());
        }
        console::warn(&warnings);
        // There is no time-out, since the player may cut the link with a slider, and must be able to bring it back.
        let trial = Trial {
            plan,
            changes: Vec::new(),
            network,
            seed,
            duration: Time::MAX,
            timeout: SimulationOptions::without_timeout().timeout,
        };

        let runtime = plugsync_live::current_thread_runtime().map_err(bad_input)?;
        // The signals are caught for as long as the recording is open, so that no signal can cut it off.
        let mut stop_signals = runtime.block_on(async { StopSignals::catch() }).map_err(bad_input)?;
        let probe = RefCell::new(PlayProbe::new(&trial, &setup, player));
        probe.borrow_mut().recorder = self.record.open()?;
        let mut probe_handle = PlayProbeHandle(&probe);
        let session = PlaySession::start(&trial, &setup, &self.network, &mut probe_handle).map_err(broken)?;
        let outcome = runtime.block_on(self.host(session, &mut stop_signals));
        let recorded = probe.borrow_mut().recorder.take().map_or(Ok(()), MovementRecorder::finish);
        outcome.and(recorded.map_err(CommandFailure::from))
    }

    async fn host(
        &self,
        mut session: PlaySession<'_, '_>,
        stop_signals: &mut StopSignals,
    ) -> Result<(), CommandFailure> {
        let address = self.port.map_or(self.listen, |port| (Ipv4Addr::LOCALHOST, port).into());
        let mut page = start_page(|token| PlayServer::start(address, token, self.monitor_host.clone()), "--listen")?;
        session.show_walls(&page);
        session.show_panel(&page);
        session.show_scene(&page, None);
        console::print(&format!("Play: {}\nOpen that in a browser. Ctrl-C stops the game.", page.url()))?;
        let mut time_up = pin!(sleep_for(self.duration));
        let ending = loop {
            let request = tokio::select! {
                biased;
                () = stop_signals.next() => break Ok("it was stopped from its terminal"),
                () = &mut time_up => break Ok("its time is up"),
                request = page.next() => Some(request),
                () = sleep(STEP_INTERVAL) => None,
            };
            let outcome = session.advance(&page).and_then(|()| {
                let Some(PlayRequest(command, reply)) = request else { return Ok(()) };
                // Sending fails if the browser has gone, and then no answer is needed.
                let _ = reply.send(session.handle_command(command, &page)?);
                Ok(())
            });
            if let Err(error) = outcome {
                break Err(error);
            }
        };
        session.show_scene(&page, Some(&ending.as_ref().map_or_else(ToString::to_string, ToString::to_string)));
        sleep(LAST_FRAME_WAIT).await;
        ending.map(drop).map_err(broken)
    }
}

fn broken(error: TrialError) -> CommandFailure {
    CommandFailure::Broken(error.to_string())
}
