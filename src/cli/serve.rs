use std::collections::VecDeque;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use clap::Args;
use plugsync_live::{HostOptions, Identity, Invites, Station};
use plugsync_refinery::Plan;
use plugsync_study::{Blueprint, load_blueprint};
use plugsync_workspace_model::document::Diagnostic;
use plugsync_workspace_model::{NodeId, Time, WorkspaceId};

use super::live::{Common, Sibling, files_of, parse_secret, read_small, seconds, unusable};
use super::{Failure, Settings, console};

/// Host a game over QUIC, and print the command that joins it
#[derive(Args)]
#[command(after_help = "Example: plugsync serve game.ron --listen 0.0.0.0:7777 --monitor")]
#[command(allow_negative_numbers = true)]
pub(super) struct Serve {
    /// An architecture, or an experiment whose architecture and `set` events to use
    file: PathBuf,
    /// The workspace to host [default: the authority's]
    #[arg(long, value_name = "NAME")]
    workspace: Option<String>,
    /// Another module for a connector. Repeat it for other connectors
    #[arg(long, value_name = "[CONNECTOR=]MODULE")]
    cccm: Vec<String>,
    #[command(flatten)]
    settings: Settings,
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
    #[arg(long, value_name = "SECONDS", default_value = "10", value_parser = seconds)]
    timeout_s: f64,
    /// How many players may be in the game at once
    #[arg(long, value_name = "COUNT", default_value = "1024", value_parser = clap::value_parser!(u16).range(1..=16_000))]
    max_players: u16,
    #[command(flatten)]
    common: Common,
}

impl Serve {
    pub(super) fn execute(self) -> Result<(), Failure> {
        let Blueprint { plan, changes, seed, mut warnings, .. } =
            load_blueprint(&self.file, &self.settings.with_modules(self.cccm))?;
        let schedule: VecDeque<_> = changes.iter().filter_map(|(at, it)| Some((*at, Arc::clone(it.plan()?)))).collect();
        if schedule.len() < changes.len() {
            warnings
                .push("`join` and `leave` events are left out, since live players come and go by themselves".into());
        }
        console::warn(&warnings);
        let plans = Vec::from_iter([&plan].into_iter().chain(schedule.iter().map(|(_, plan)| plan)).cloned());

        let mut options = HostOptions::default();
        (options.listen, options.public_address) = (self.listen, self.public_address);
        options.identity =
            self.certificate.map(|chain| identity(&chain, self.key.as_ref().unwrap_or(&chain))).transpose()?;
        options.secret = self.secret_file.as_deref().map(secret).transpose()?;
        options.emulation = self.common.emulation()?;
        (options.session.workspace, options.session.seed) = (self.workspace, seed);
        options.session.limits.timeout = Time::from_secs(self.timeout_s);
        options.session.limits.players = self.max_players.into();

        self.common.attend(async |attendance| {
            let (station, invites) = Station::host(plan, options).map_err(unusable)?;
            if let Some((host, _)) = station.session().seat() {
                console::say(&directions(&plans, host, &invites, self.listen))?;
                let mut servers = invites.servers.clone();
                servers.address.clone_from(&invites.nearby);
                let sibling = |node| Sibling { node, party: None, files: files_of(&plans, |other| other == node) };
                let siblings = plans[0].nodes_of(host.workspace()).filter(|node| *node != host).map(sibling);
                attendance.start_siblings(&plans[0], siblings, [&servers, &invites.servers], None)?;
            }
            attendance.see_through(station, schedule, |_, _| Ok(())).await
        })
    }
}

/// The commands that bring in the other workspaces.
fn directions(plans: &[Arc<Plan>], host: NodeId, invites: &Invites, listen: SocketAddr) -> String {
    let (plan, mut players, mut servers) = (&plans[0], Vec::new(), Vec::new());
    let workspaces = || plan.architecture().workspaces.iter().zip(0..);
    let is_for_players = |index: u16| !plan.has_authority(index);
    let has_choice = workspaces().filter(|(_, index)| is_for_players(*index)).count() > 1;
    for (workspace, index) in workspaces().filter(|(_, it)| *it != host.workspace().index || is_for_players(*it)) {
        let first = WorkspaceId { index, instance: 0 };
        let sibling =
            Sibling { node: NodeId::new(first, 0), party: None, files: files_of(plans, |it| it.workspace() == first) };
        match is_for_players(index) {
            true => players.push(sibling.command(&invites.players, has_choice.then_some(&workspace.name), None)),
            false => servers.push(sibling.command(&invites.servers, Some(&workspace.name), None)),
        }
    }
    let reach = if listen.ip().is_loopback() { " Only this machine can reach it; see --listen." } else { "" };
    let mut text = format!("Serving `{}` as {}.{reach}\n", plan.architecture().name, plan.node_name(host));
    for (title, commands) in
        [("To join:", players), ("The game starts once these run. Keep their invite from players:", servers)]
    {
        text.extend((!commands.is_empty()).then(|| format!("{title}\n{}\n", commands.join("\n"))));
    }
    text
}

fn identity(certificate: &Path, key: &Path) -> Result<Identity, Diagnostic> {
    Identity::from_pem(&read_small(certificate)?, &read_small(key)?).map_err(|error| {
        let files = if certificate == key { String::new() } else { format!(" and {}", key.display()) };
        unusable(format!("cannot use {}{files}: {error}", certificate.display()))
    })
}

fn secret(file: &Path) -> Result<[u8; 16], Diagnostic> {
    // Windows shells write UTF-16 with a byte-order mark, of which only the digits matter here.
    let digits = String::from_iter(read_small(file)?.into_iter().filter(u8::is_ascii_graphic).map(char::from));
    let help = "make one with `openssl rand -hex 16 > FILE`";
    parse_secret(&digits).map_err(|why| Diagnostic::new(format!("{} is no secret: {why}", file.display()), help))
}
