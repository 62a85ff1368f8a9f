mod host_role;
mod state;

use std::net::SocketAddr;
use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use clap::Args;
use plugsync_live::{Emulation, HostOptions, LiveNode};
use plugsync_runtime::require_sole_authority;
use plugsync_storage::{LogWriter, WorldFile};
use plugsync_study::{LoadedGame, load_game};
use plugsync_testbed::Change;
use plugsync_workspace_model::document::{Diagnostic, Diagnostics};
use plugsync_workspace_model::{Seed, Time};

use super::live::{ChangeSchedule, LiveFlags, LiveProcess, parse_duration, read_identity, read_secret};
use super::{CommandFailure, SetFlags, console};
use host_role::HostRole;
use state::StateFlags;

const TIMEOUTS_S: RangeInclusive<f64> = 1.0..=120.0;

/// Host a game over QUIC, and print the command that joins it
#[derive(Args)]
#[command(after_help = "Example: plugsync serve game.ron --listen 0.0.0.0:7777 --monitor")]
#[command(allow_negative_numbers = true)]
pub(super) struct Serve {
    /// An architecture, or an experiment whose architecture and events to use
    file: PathBuf,
    /// The workspace to host [default: the authority's]
    #[arg(long, value_name = "NAME")]
    workspace: Option<String>,
    /// Another module for a connector. Repeat it for other connectors
    #[arg(long, value_name = "[CONNECTOR=]MODULE")]
    cccm: Vec<String>,
    #[command(flatten)]
    settings: SetFlags,
    /// Where to listen, for UDP. Port 0 is any free one; 0.0.0.0 lets other machines in
    #[arg(long, value_name = "IP:PORT", default_value = "127.0.0.1:0")]
    listen: SocketAddr,
    /// The address to put in the invite, such as a router's [default: the listener's]
    #[arg(long, value_name = "HOST[:PORT]")]
    public_address: Option<String>,
    /// Your own certificate chain, in PEM [default: a new one]
    #[arg(long, value_name = "FILE")]
    certificate: Option<PathBuf>,
    /// Its private key, in PEM [default: in the certificate's file]
    #[arg(long, value_name = "FILE", requires = "certificate")]
    key: Option<PathBuf>,
    /// A file with the players' secret, as 32 hexadecimal digits [default: a new one]
    #[arg(long, value_name = "FILE")]
    secret_file: Option<PathBuf>,
    /// How long a peer may be silent before it is dropped, from 1 to 120
    #[arg(long, value_name = "SECONDS", default_value = "10", value_parser = parse_timeout)]
    timeout_s: Time,
    /// How many players may be in the game at once
    #[arg(long, value_name = "COUNT", default_value = "1024", value_parser = clap::value_parser!(u16).range(1..=16_000))]
    max_players: u16,
    #[command(flatten)]
    state: StateFlags,
    /// Log the session to this new file, for `plugsync replay`
    #[arg(long, value_name = "FILE")]
    log: Option<PathBuf>,
    /// How often the log gets a snapshot
    #[arg(long, value_name = "SECONDS", default_value = "60", value_parser = parse_duration, requires = "log")]
    snapshot_every_s: Duration,
    #[command(flatten)]
    live: LiveFlags,
}

impl Serve {
    pub(super) fn execute(self) -> Result<(), CommandFailure> {
        if let Some(setting) =
            self.settings.set.iter().find(|it| matches!(it.trim().split('.').next(), Some("network" | "networks")))
        {
            let help = "give the whole link, as in `--network 'Network(delay: Constant(ms: 50), loss: 0.05)'`";
            return Err(Diagnostic::new(format!("`--set {setting}` is for the networks of `run`"), help).into());
        }
        // The emulation is created first, so that outages count from the start of the process, however long the files
        // take to load.
        let emulation = self.live.emulation(Emulation::for_host)?;
        let LoadedGame { plan, changes, seed, mut warnings, .. } =
            load_game(&self.file, &self.settings.with_modules(self.cccm.clone()))?;
        let is_for_the_host = |change: &Change| match change {
            Change::Join(workspace) => plan.is_cluster(workspace.index),
            Change::Evolve(_) | Change::Drain(_) => true,
            Change::Leave(_) | Change::Crash(_) | Change::Restart(_) => false,
        };
        let schedule = ChangeSchedule::from_iter(changes.iter().filter(|(_, change)| is_for_the_host(change)).cloned());
        if schedule.len() < changes.len() {
            warnings.push("`leave`, `crash` and players' `join` events are left out, since live processes come and go as they like".into());
        }
        console::warn(&warnings);
        let later_plans = Vec::from_iter(changes.iter().filter_map(|(_, change)| change.plan().cloned()));
        let mut options = self.host_options(seed, emulation)?;
        let world = self.state.file(&plan, &options.session)?;
        options.disk = world.as_ref().map(|path| Box::new(WorldFile::new(path)) as _);
        let files = [&world, &self.log, &self.live.record.record];
        let files = Vec::from_iter(files.into_iter().flatten().filter_map(|path| std::path::absolute(path).ok()));
        if (1..files.len()).any(|index| files[..index].contains(&files[index])) {
            return Err(Diagnostic::new("`--state`, `--log` and `--record` share a file", "give each its own").into());
        }
        let is_resumed = world.as_ref().is_some_and(|path| path.exists());

        LiveProcess::run(&self.live, async |process| {
            let (live_node, invites) =
                LiveNode::host(Arc::clone(&plan), options).map_err(|error| self.state.explain(error))?;
            if let Some(path) = &world {
                let verb = if is_resumed { "Resuming the world in" } else { "Saving a new world in" };
                console::print(&console::printable(&format!("{verb} {}", path.display())))?;
            }
            if let Some((path, (host, _))) = self.log.as_ref().zip(live_node.session().seat()) {
                require_sole_authority(&plan, host, "a log").map_err(Diagnostic::from)?;
                let every = Time::from_secs(self.snapshot_every_s.as_secs_f64());
                process.log = Some(LogWriter::create(path, &plan, every).map_err(Diagnostic::from)?);
            }
            let mut role =
                HostRole { plan: &plan, later_plans: &later_plans, invites: &invites, alone: self.live.alone };
            process.run_node(live_node, schedule, &mut role).await
        })
    }

    fn host_options(&self, seed: Seed, emulation: Option<Emulation>) -> Result<HostOptions, Diagnostics> {
        let mut options = HostOptions::default();
        options.listen = self.listen;
        options.public_address = self.public_address.clone();
        options.identity =
            self.certificate.as_ref().map(|chain| read_identity(chain, self.key.as_deref())).transpose()?;
        options.secret = self.secret_file.as_deref().map(read_secret).transpose()?;
        options.emulation = emulation;
        options.session.workspace = self.workspace.clone();
        options.session.seed = seed;
        options.session.limits.timeout = self.timeout_s;
        options.session.limits.players = self.max_players.into();
        Ok(options)
    }
}

fn parse_timeout(text: &str) -> Result<Time, String> {
    let help = format!("give a number of seconds from {} to {}", TIMEOUTS_S.start(), TIMEOUTS_S.end());
    text.parse().ok().filter(|seconds| TIMEOUTS_S.contains(seconds)).map(Time::from_secs).ok_or(help)
}
