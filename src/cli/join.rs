mod bots;
mod responses;

use std::io::{self, BufRead, Read};
use std::net::SocketAddr;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use clap::Args;
use plugsync_live::{Emulation, Invite, JoinOptions, LiveNode, random_bytes};
use plugsync_runtime::{Secret, Session};
use plugsync_workspace_model::document::Diagnostic;

use super::CommandFailure;
use super::live::{
    ChangeSchedule, JoinCommand, LiveFlags, LiveProcess, ProcessRole, Stop, bad_input, lend, parse_duration,
    parse_secret, player_key,
};

/// The most that is read from standard input, which is far more than any invite needs.
const INVITE_BYTES: u64 = 4096;
/// With `--rejoin-s`, the next invite gets its turn if a server has not answered after this long.
const ANSWER_WITHIN: Duration = Duration::from_secs(2);
const RETRY_PAUSE: Duration = Duration::from_millis(250);

/// Join a game that `serve` hosts, and get its architecture from there
#[derive(Args)]
#[command(after_help = "Example: plugsync join plugsync1:127.0.0.1:7777/…/… --network low")]
#[command(allow_negative_numbers = true)]
pub(super) struct Join {
    /// What `serve` printed, or `-` to read that from standard input, where other users cannot see it
    invite: String,
    /// The invites of other gateways or servers, to try in turn
    #[arg(requires = "rejoin")]
    other_invites: Vec<String>,
    /// Keep trying to join for this long, at the start and whenever the connection ends
    #[arg(long = "rejoin-s", value_name = "SECONDS", value_parser = parse_duration)]
    #[arg(conflicts_with_all = ["bots", "record", "party"])]
    rejoin: Option<Duration>,
    /// The workspace to run [default: the first that is for players]
    #[arg(long, value_name = "NAME")]
    workspace: Option<String>,
    /// The `node` hint of the node to run in this process [default: the workspace's own]
    #[arg(long, value_name = "NAME")]
    node: Option<String>,
    /// Run only one node of the workspace instance that another `join --alone` started, which printed this value
    #[arg(long, value_name = "DIGITS", value_parser = parse_secret)]
    party: Option<Secret>,
    /// A file that behaviours may read, under its bare name. They can open no other. Repeatable
    #[arg(long, value_name = "FILE")]
    file: Vec<PathBuf>,
    /// Text for the server's own check of who may join
    #[arg(long, value_name = "TEXT", env = "PLUGSYNC_CREDENTIALS", hide_env_values = true)]
    credentials: Option<String>,
    /// A file with the secret that a stored world knows this player again by. It is made if it is not there, and never sent
    #[arg(long, value_name = "FILE")]
    player: Option<PathBuf>,
    /// The `wire_seed` of the game's release, if it has one
    #[arg(long, value_name = "NUMBER")]
    wire_seed: Option<u64>,
    /// For a gateway or a cluster's server: where to listen, for UDP. Port 0 is any free one
    #[arg(long, value_name = "IP:PORT", default_value = "127.0.0.1:0")]
    listen: SocketAddr,
    /// For a gateway or a cluster's server: the address at which others reach it [default: the listener's]
    #[arg(long, value_name = "HOST[:PORT]")]
    public_address: Option<String>,
    /// Join as this many players, each with a connection of its own, and report how fast their operations are answered
    #[arg(long, value_name = "COUNT", value_parser = clap::value_parser!(u16).range(1..=16_000))]
    #[arg(conflicts_with_all = ["node", "party", "player", "alone", "monitor", "record"])]
    bots: Option<u16>,
    #[command(flatten)]
    live: LiveFlags,
}

impl Join {
    pub(super) fn execute(self) -> Result<(), CommandFailure> {
        let invite = read_invite(self.invite.clone())?;
        if let Some(count) = self.bots {
            return bots::run(count.into(), &invite, self.live.duration, || self.options());
        }
        let others = self.other_invites.iter().cloned().map(read_invite);
        let invites = [Ok(invite)].into_iter().chain(others).collect::<Result<Vec<_>, _>>()?;
        // A mistake in the options is reported before the monitor starts.
        self.options()?;
        LiveProcess::run(&self.live, async |process| self.join_in_turn(&invites, process).await)
    }

    /// Joins with the first invite and, with `--rejoin-s`, with the next whenever a session ends.
    async fn join_in_turn(&self, invites: &[Invite], process: &mut LiveProcess<'_>) -> Result<(), CommandFailure> {
        // Without a key, a player who rejoins would get a new avatar.
        let spare_key = self.rejoin.map(|_| random_bytes()).transpose().map_err(bad_input)?;
        let (mut last_played, mut has_played) = (Instant::now(), false);
        for invite in invites.iter().cycle() {
            let party = self.party.map_or_else(random_bytes, Ok).map_err(bad_input)?;
            let mut options = self.options()?;
            options.party = Some(party);
            options.session.player_key = options.session.player_key.or(spare_key);
            let mut role = ClientRole { flags: self, invite, party, dialled: Instant::now(), has_joined: false };
            let live_node = LiveNode::join(invite, options).map_err(bad_input)?;
            let stop = process.run_node(live_node, ChangeSchedule::new(), &mut role).await?;
            if role.has_joined {
                (last_played, has_played) = (Instant::now(), true);
            }
            if has_played && process.is_stopping() {
                break;
            }
            let may_retry = self.rejoin.is_some_and(|limit| last_played.elapsed() < limit);
            let Some(why) = stop.reason_to_retry().filter(|_| may_retry) else { return stop.outcome() };
            tracing::warn!("{why}; trying again");
            if process.until_stopped(tokio::time::sleep(RETRY_PAUSE)).await.is_none() {
                return Stop::Requested { was_admitted: has_played }.outcome();
            }
        }
        Ok(())
    }

    fn options(&self) -> Result<JoinOptions, CommandFailure> {
        let mut options = JoinOptions::default();
        options.emulation = self.live.emulation(Emulation::for_guest)?;
        options.session.workspace = self.workspace.clone();
        options.session.node = self.node.clone();
        options.session.credentials = self.credentials.clone().unwrap_or_default();
        options.session.player_key = self.player.as_deref().map(player_key).transpose()?;
        options.session.wire_seed = self.wire_seed;
        options.session.will_listen = self.bots.is_none();
        options.session.assets = lend(&self.file)?;
        Ok(options)
    }

    /// The name and the command of each other node of this workspace instance. Empty unless this process is the
    /// instance's first.
    fn siblings(&self, session: &Session, invite: &Invite, party: Secret) -> Vec<(String, JoinCommand)> {
        let Some((own, plan)) = session.seat() else { return Vec::new() };
        // A client's only peer is the host. The host starts the other nodes of its own workspace.
        let is_with_host = session.peers().iter().any(|host| host.node.workspace() == own.workspace());
        // The host starts all the nodes of a cluster's server.
        if self.party.is_some() || is_with_host || plan.is_cluster(own.workspace().index) {
            return Vec::new();
        }
        let command = || JoinCommand {
            party: Some(party),
            network: self.live.network.clone(),
            credentials: self.credentials.clone(),
            ..JoinCommand::new(invite, plan, self.file.clone())
        };
        let others = plan.nodes_of(own.workspace()).filter(|node| *node != own);
        others.map(|node| (plan.node_name(node), command().for_node(plan, node))).collect()
    }
}

struct ClientRole<'a> {
    flags: &'a Join,
    invite: &'a Invite,
    party: Secret,
    dialled: Instant,
    has_joined: bool,
}

impl ProcessRole for ClientRole<'_> {
    fn on_joined(&mut self, process: &mut LiveProcess<'_>, live_node: &mut LiveNode) -> Result<(), CommandFailure> {
        self.has_joined = true;
        live_node.listen(self.flags.listen, self.flags.public_address.as_deref(), None).map_err(bad_input)?;
        for (name, command) in self.flags.siblings(live_node.session(), self.invite, self.party) {
            process.launch_node(name, &command)?;
        }
        Ok(())
    }

    fn poll(&self, _: &Session) -> Option<String> {
        let is_overdue = self.runs_again() && !self.has_joined && self.dialled.elapsed() > ANSWER_WITHIN;
        is_overdue.then(|| format!("no answer from {} within {} s", self.invite.address, ANSWER_WITHIN.as_secs()))
    }

    fn runs_again(&self) -> bool {
        self.flags.rejoin.is_some()
    }
}

fn read_invite(mut text: String) -> Result<Invite, Diagnostic> {
    if text == "-" {
        text.clear();
        let read = io::stdin().lock().take(INVITE_BYTES).read_line(&mut text);
        read.map_err(|error| {
            Diagnostic::new(format!("cannot read the invite: {error}"), "give it as one line of text")
        })?;
    }
    text.parse().map_err(|error| Diagnostic::new(format!("{error}"), "`plugsync serve FILE` prints the whole command"))
}
