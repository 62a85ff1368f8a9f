mod bots;
mod responses;

use std::collections::BTreeMap;
use std::io::{self, BufRead, Read};
use std::net::SocketAddr;
use std::path::{Path, PathBuf};

use clap::Args;
use plugsync_live::{Emulation, Invite, JoinOptions, LiveNode, random_bytes};
use plugsync_runtime::{Secret, Session};
use plugsync_workspace_model::Assets;
use plugsync_workspace_model::document::Diagnostic;
use plugsync_workspace_model::files::read_file;

use super::CommandFailure;
use super::live::{
    ChangeSchedule, JoinCommand, LiveFlags, LiveProcess, ProcessRole, bad_input, parse_secret, player_key,
};

/// The most that is read from standard input, which is far more than any invite needs.
const INVITE_BYTES: u64 = 4096;

/// Join a game that `serve` hosts, and get its architecture from there
#[derive(Args)]
#[command(after_help = "Example: plugsync join plugsync1:127.0.0.1:7777/…/… --network low")]
#[command(allow_negative_numbers = true)]
pub(super) struct Join {
    /// What `serve` printed, or `-` to read that from standard input, where other users cannot see it
    invite: String,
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
    /// For a gateway: where to listen for players, for UDP. Port 0 is any free one
    #[arg(long, value_name = "IP:PORT", default_value = "127.0.0.1:0")]
    listen: SocketAddr,
    /// For a gateway: the address to put in its invite [default: the listener's]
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
        let party = self.party.map_or_else(random_bytes, Ok).map_err(bad_input)?;
        let mut options = self.options()?;
        options.party = Some(party);
        LiveProcess::run(&self.live, async |process| {
            let live_node = LiveNode::join(&invite, options).map_err(bad_input)?;
            process
                .run_node(live_node, ChangeSchedule::new(), &mut ClientRole { flags: &self, invite: &invite, party })
                .await
        })
    }

    fn options(&self) -> Result<JoinOptions, CommandFailure> {
        let mut options = JoinOptions::default();
        options.emulation = self.live.emulation(Emulation::for_guest)?;
        options.session.workspace = self.workspace.clone();
        options.session.node = self.node.clone();
        options.session.credentials = self.credentials.clone().unwrap_or_default();
        options.session.player_key = self.player.as_deref().map(player_key).transpose()?;
        options.session.wire_seed = self.wire_seed;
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
}

impl ProcessRole for ClientRole<'_> {
    fn on_joined(&mut self, process: &mut LiveProcess<'_>, live_node: &mut LiveNode) -> Result<(), CommandFailure> {
        live_node.open_gateway(self.flags.listen, self.flags.public_address.as_deref()).map_err(bad_input)?;
        for (name, command) in self.flags.siblings(live_node.session(), self.invite, self.party) {
            process.launch_node(name, &command)?;
        }
        Ok(())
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

/// Assets that open only `files`. The server chooses the file names in the architecture, so a file can be opened only
/// if the user has named it too.
fn lend(files: &[PathBuf]) -> Result<Assets, Diagnostic> {
    let mut lent = BTreeMap::new();
    for file in files {
        let refuse = |why: String| Diagnostic::new(format!("cannot lend {}: {why}", file.display()), "check `--file`");
        if file.metadata().map_err(|error| refuse(error.to_string()))?.is_dir() {
            return Err(refuse("it is a folder".into()));
        }
        let name = PathBuf::from(file.file_name().unwrap_or_default());
        if lent.insert(name, file.clone()).is_some_and(|other| other != *file) {
            return Err(refuse("another has the same name".into()));
        }
    }
    let not_lent = || io::Error::other("a server cannot make this program open files; lend your copy with `--file`");
    Ok(Assets::new(move |name: &Path| read_file(lent.get(name).ok_or_else(not_lent)?)))
}
