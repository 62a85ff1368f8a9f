//! The host's part in the main loop: it starts the other servers, and prints the commands with which everyone else
//! joins.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use plugsync_live::{Invite, Invites, LiveNode};
use plugsync_refinery::{Plan, RoleId};
use plugsync_runtime::{Session, Standing};
use plugsync_storage::{AssignedZone, Lease};
use plugsync_workspace_model::document::Diagnostic;
use plugsync_workspace_model::{NodeId, WorkspaceId};

use super::Server;
use crate::cli::live::{JoinCommand, LiveProcess, ProcessRole};
use crate::cli::{CommandFailure, console};

pub(super) struct HostRole<'a> {
    pub(super) server: &'a Server,
    pub(super) plan: &'a Plan,
    pub(super) invites: &'a Invites,
    /// With a lease, the other servers and the gateways find this host in the database, and it starts none.
    pub(super) lease: Option<HeldLease<'a>>,
}

pub(super) struct HeldLease<'a> {
    pub(super) lease: &'a Lease,
    /// Tells the disk to stop waiting for a database that is away.
    pub(super) is_stopping: Arc<AtomicBool>,
}

impl ProcessRole for HostRole<'_> {
    fn on_joined(&mut self, process: &mut LiveProcess<'_>, live_node: &mut LiveNode) -> Result<(), CommandFailure> {
        let Some((host, _)) = live_node.session().seat() else { return Ok(()) };
        console::print(&self.announcement(host))?;
        let ours = self
            .plan
            .instances()
            .filter(|id| *id == host.workspace() || (self.lease.is_none() && self.is_started_here(id.index)));
        for node in ours.flat_map(|workspace| self.plan.nodes_of(workspace)).filter(|node| *node != host) {
            process.launch_node(self.plan.node_name(node), &self.for_node(node))?;
        }
        Ok(())
    }

    fn on_gateway_opened(&self, node: NodeId, address: &str) -> Result<(), CommandFailure> {
        let Ok(invite) = self.invites.through(address) else { return Ok(()) };
        let heading = console::printable(&format!("To join through {}:", self.plan.node_name(node)));
        Ok(console::print(&[vec![heading], self.server.commands_for_players(&invite)].concat().join("\n"))?)
    }

    fn add_server(&self, process: &mut LiveProcess<'_>, workspace: &str) -> Result<(), Diagnostic> {
        let index = self.plan.workspace_named(workspace)?;
        if !self.is_started_here(index) {
            let message = format!("`{workspace}` is neither a cluster nor the gateways");
            return Err(Diagnostic::new(
                message,
                "name the authority's workspace of a connector with `placement: Cluster`",
            ));
        }
        for node in self.plan.nodes_of(WorkspaceId { index, instance: 0 }) {
            process.launch_node(format!("another {workspace}"), &self.for_node(node))?;
        }
        Ok(())
    }

    fn runs_again(&self) -> bool {
        self.lease.is_some()
    }

    fn poll(&self, session: &Session) -> Option<String> {
        let lease = self.lease.as_ref()?.lease;
        lease.set_zones(self.assigned_zones(session));
        lease.is_lost().then(|| "another process has taken the lease".into())
    }

    fn expired_servers(&self, session: &Session) -> Vec<NodeId> {
        let expired = self.lease.as_ref().map(|held| held.lease.take_expired_servers()).unwrap_or_default();
        if expired.is_empty() {
            return Vec::new();
        }
        let servers = session.standings().into_iter().map(|(_, standing)| standing.node);
        servers.filter(|node| address_of(*node, session).is_some_and(|address| expired.contains(&address))).collect()
    }

    fn on_stopping(&self) {
        if let Some(held) = &self.lease {
            held.is_stopping.store(true, Ordering::Relaxed);
        }
    }
}

/// The address of a server other than the host, under which the database knows it.
fn address_of(server: NodeId, session: &Session) -> Option<String> {
    Some(session.address_of(server)?.parse::<Invite>().ok()?.address)
}

impl HostRole<'_> {
    /// The zones of each server that has an address.
    fn assigned_zones(&self, session: &Session) -> Vec<AssignedZone> {
        let mut assigned = Vec::new();
        for (sync, Standing { node, zones, .. }) in session.standings() {
            let server = match session.seat() {
                Some((host, _)) if host == node => Some(self.invites.servers.address.clone()),
                _ => address_of(node, session),
            };
            let connector = &self.plan.architecture().syncs[sync].terms.name;
            let zone_of = |zone| {
                Some(AssignedZone {
                    server: server.clone()?,
                    connector: connector.clone(),
                    zone: u16::try_from(zone).ok()?,
                })
            };
            assigned.extend(zones.into_iter().filter_map(zone_of));
        }
        assigned
    }

    /// Where the host listens, and the commands that bring in the other workspaces.
    fn announcement(&self, host: NodeId) -> String {
        let Self { plan, invites, .. } = self;
        let (game, node, address) = (&plan.architecture().name, plan.node_name(host), invites.listener);
        let reach = if address.ip().is_loopback() { " Only this machine can reach it; see --listen." } else { "" };
        let mut lines = vec![console::printable(&format!("Serving `{game}` as {node} on {address}.{reach}"))];

        let players = self.server.commands_for_players(&invites.players);
        if !players.is_empty() && plan.gateways().is_none() {
            lines.push("To join:".into());
            lines.extend(players);
        }
        if let Some(index) = plan.gateways().filter(|_| self.lease.is_some()) {
            let name = console::shell_word(&plan.architecture().workspaces[usize::from(index)].name);
            lines.push(format!(
                "Players join through gateways. To start one, add `--workspace {name}` to this command."
            ));
        }
        let is_awaited = |index: &u16| plan.has_authority(*index) && !self.is_started_here(*index);
        let servers =
            Vec::from_iter(self.server.workspaces().filter(is_awaited).filter(|it| *it != host.workspace().index));
        if !servers.is_empty() {
            lines.push("The game starts once these run. Keep their invite from players:".into());
            lines.extend(servers.iter().map(|index| self.server.command_for_workspace(*index, &invites.servers, true)));
        }
        lines.join("\n")
    }

    fn is_started_here(&self, workspace: u16) -> bool {
        self.plan.is_cluster(workspace) || self.plan.gateways() == Some(workspace)
    }

    /// The command that runs a server's node in the role of `node`.
    fn for_node(&self, node: NodeId) -> JoinCommand {
        let address = if self.server.flags.live.alone { &self.invites.servers.address } else { &self.invites.nearby };
        let invite = Invite { address: address.clone(), ..self.invites.servers.clone() };
        let is_gateway = self.plan.gateways() == Some(node.workspace().index);
        let listen = match self.invites.listener.ip() {
            ip if is_gateway => Some(ip),
            ip if ip.is_loopback() || !self.server.flags.live.alone => None,
            // The server may run on another machine, where the other servers and the gateways must reach it.
            IpAddr::V4(_) => Some(Ipv4Addr::UNSPECIFIED.into()),
            IpAddr::V6(_) => Some(Ipv6Addr::UNSPECIFIED.into()),
        };
        let listen = listen.map(|ip| SocketAddr::new(ip, 0));
        let command = JoinCommand::new(&invite, self.plan, self.server.files_of(|role| role == RoleId::of(node)));
        JoinCommand { listen, ..command }.for_node(self.plan, node)
    }
}
