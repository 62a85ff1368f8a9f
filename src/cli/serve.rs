mod election;
mod host_role;
mod join_commands;
mod member_role;
mod port_reservation;
mod state;

use std::net::SocketAddr;
use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use clap::Args;
use plugsync_live::{Emulation, HostOptions, Identity, Invites, LiveNode};
use plugsync_refinery::Plan;
use plugsync_runtime::{Secret, require_every_store};
use plugsync_storage::{LogWriter, WorldFile};
use plugsync_study::{LoadedGame, load_game};
use plugsync_testbed::Change;
use plugsync_workspace_model::document::Diagnostic;
use plugsync_workspace_model::{Seed, Time};

use super::live::{ChangeSchedule, LiveFlags, LiveProcess, Stop, parse_duration, read_identity, read_secret};
use super::{CommandFailure, SetFlags, console};
use election::Election;
use host_role::{HeldLease, HostRole};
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
    /// How long a peer may be silent before it is dropped, from 1 to 120. It is also the length of a lease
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

/// A game that has been loaded, and how to serve it.
struct Server {
    flags: Serve,
    plan: Arc<Plan>,
    seed: Seed,
    schedule: ChangeSchedule,
    emulation: Option<Emulation>,
    identity: Option<Identity>,
    secret: Option<Secret>,
}

impl Serve {
    pub(super) fn execute(self) -> Result<(), CommandFailure> {
        let server = self.load()?;
        if server.flags.log.is_some() {
            let host = server.host_options().session.node_of_host(&server.plan);
            host.and_then(|host| require_every_store(&server.plan, host, "a log")).map_err(Diagnostic::from)?;
        }
        match server.flags.state.database(&server.plan)? {
            Some(_) if server.flags.live.record.record.is_some() => {
                let message = "`--record` takes one session, and a process with a database may have many";
                Err(Diagnostic::new(message, "record at a player, with `join --record`").into())
            }
            Some(database) => LiveProcess::run(&server.flags.live, async |process| {
                Election::enter(&server, &database).await?.run(process).await
            }),
            None => server.host_with_file(),
        }
    }

    fn load(self) -> Result<Server, CommandFailure> {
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
        let identity = self.certificate.as_ref().map(|chain| read_identity(chain, self.key.as_deref())).transpose()?;
        let secret = self.secret_file.as_deref().map(read_secret).transpose()?;
        Ok(Server { flags: self, plan, seed, schedule, emulation, identity, secret })
    }
}

impl Server {
    fn host_with_file(&self) -> Result<(), CommandFailure> {
        let Serve { state, log, live, .. } = &self.flags;
        let mut options = self.host_options();
        let world = state.file(&self.plan, &options.session)?;
        options.disk = world.as_ref().map(|path| Box::new(WorldFile::new(path)) as _);
        let files = [&world, log, &live.record.record];
        let files = Vec::from_iter(files.into_iter().flatten().filter_map(|path| std::path::absolute(path).ok()));
        if (1..files.len()).any(|index| files[..index].contains(&files[index])) {
            return Err(Diagnostic::new("`--state`, `--log` and `--record` share a file", "give each its own").into());
        }
        let saving = world.map(|path| (path.display().to_string(), !path.exists()));
        LiveProcess::run(live, async |process| {
            let (live_node, invites) =
                LiveNode::host(Arc::clone(&self.plan), options).map_err(|error| state.explain(error))?;
            self.run_host(live_node, &invites, saving, None, process).await?.outcome()
        })
    }

    /// `saving` has where the world is stored, and whether it is new.
    async fn run_host(
        &self,
        live_node: LiveNode,
        invites: &Invites,
        saving: Option<(String, bool)>,
        lease: Option<HeldLease<'_>>,
        process: &mut LiveProcess<'_>,
    ) -> Result<Stop, CommandFailure> {
        let Self { flags, plan, .. } = self;
        if let Some((place, is_new)) = saving {
            let verb = if is_new { "Saving a new world in" } else { "Resuming the world in" };
            console::print(&console::printable(&format!("{verb} {place}")))?;
        }
        if let Some(path) = &flags.log {
            let mut path = path.clone().into_os_string();
            // A process may host several times, and a log must be a new file.
            path.push(lease.as_ref().map(|held| format!(".{}", held.lease.epoch())).unwrap_or_default());
            let every = Time::from_secs(flags.snapshot_every_s.as_secs_f64());
            process.log = Some(LogWriter::create(path.as_ref(), plan, every).map_err(Diagnostic::from)?);
        }
        let mut role = HostRole { server: self, plan, invites, lease };
        process.run_node(live_node, self.schedule.clone(), &mut role).await
    }

    fn host_options(&self) -> HostOptions {
        let mut options = HostOptions::default();
        options.listen = self.flags.listen;
        options.public_address = self.flags.public_address.clone();
        options.identity = self.identity.clone();
        options.secret = self.secret;
        options.emulation = self.emulation.clone();
        options.session.workspace = self.flags.workspace.clone();
        options.session.seed = self.seed;
        options.session.is_logged = self.flags.log.is_some();
        options.session.limits.timeout = self.flags.timeout_s;
        options.session.limits.players = self.flags.max_players.into();
        options
    }
}

fn parse_timeout(text: &str) -> Result<Time, String> {
    let help = format!("give a number of seconds from {} to {}", TIMEOUTS_S.start(), TIMEOUTS_S.end());
    text.parse().ok().filter(|seconds| TIMEOUTS_S.contains(seconds)).map(Time::from_secs).ok_or(help)
}
