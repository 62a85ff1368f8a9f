//! The host's part in the main loop: it starts the other servers, and prints the commands with which everyone else
//! joins.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::Arc;

use plugsync_live::{Invite, Invites, LiveNode};
use plugsync_refinery::{Plan, RoleId};
use plugsync_workspace_model::document::{Diagnostic, Tree};
use plugsync_workspace_model::{NodeId, WorkspaceId};

use crate::cli::live::{JoinCommand, LiveProcess, ProcessRole};
use crate::cli::{CommandFailure, console};

pub(super) struct HostRole<'a> {
    pub(super) plan: &'a Plan,
    /// The plans that events will change to. Their files must be lent from the start.
    pub(super) later_plans: &'a [Arc<Plan>],
    pub(super) invites: &'a Invites,
    /// Whether the user starts the other processes, perhaps on other machines.
    pub(super) alone: bool,
}

impl ProcessRole for HostRole<'_> {
    fn on_joined(&mut self, process: &mut LiveProcess<'_>, live_node: &mut LiveNode) -> Result<(), CommandFailure> {
        let Some((host, _)) = live_node.session().seat() else { return Ok(()) };
        console::print(&self.announcement(host))?;
        let ours = self.plan.instances().filter(|id| *id == host.workspace() || self.is_started_here(id.index));
        for node in ours.flat_map(|workspace| self.plan.nodes_of(workspace)).filter(|node| *node != host) {
            process.launch_node(self.plan.node_name(node), &self.for_node(node))?;
        }
        Ok(())
    }

    fn on_gateway_opened(&self, node: NodeId, address: &str) -> Result<(), CommandFailure> {
        let Ok(invite) = self.invites.through(address) else { return Ok(()) };
        let heading = console::printable(&format!("To join through {}:", self.plan.node_name(node)));
        Ok(console::print(&[vec![heading], self.for_players(&invite)].concat().join("\n"))?)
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
}

impl HostRole<'_> {
    /// Where the host listens, and the commands that bring in the other workspaces.
    fn announcement(&self, host: NodeId) -> String {
        let Self { plan, invites, .. } = self;
        let (game, node, address) = (&plan.architecture().name, plan.node_name(host), invites.listener);
        let reach = if address.ip().is_loopback() { " Only this machine can reach it; see --listen." } else { "" };
        let mut lines = vec![console::printable(&format!("Serving `{game}` as {node} on {address}.{reach}"))];

        let players = self.for_players(&invites.players);
        if !players.is_empty() && plan.gateways().is_none() {
            lines.push("To join:".into());
            lines.extend(players);
        }
        let is_awaited = |index: &u16| plan.has_authority(*index) && !self.is_started_here(*index);
        let servers = Vec::from_iter(self.workspaces().filter(is_awaited).filter(|it| *it != host.workspace().index));
        if !servers.is_empty() {
            lines.push("The game starts once these run. Keep their invite from players:".into());
            lines.extend(servers.iter().map(|index| self.for_workspace(*index, &invites.servers, true)));
        }
        lines.join("\n")
    }

    fn workspaces(&self) -> impl Iterator<Item = u16> {
        0..self.plan.architecture().workspaces.len() as u16
    }

    fn is_started_here(&self, workspace: u16) -> bool {
        self.plan.is_cluster(workspace) || self.plan.gateways() == Some(workspace)
    }

    fn for_players(&self, invite: &Invite) -> Vec<String> {
        let players = Vec::from_iter(self.workspaces().filter(|index| !self.plan.is_server(*index)));
        players.iter().map(|index| self.for_workspace(*index, invite, players.len() > 1)).collect()
    }

    /// The command that runs a server's node in the role of `node`.
    fn for_node(&self, node: NodeId) -> JoinCommand {
        let address = if self.alone { &self.invites.servers.address } else { &self.invites.nearby };
        let invite = Invite { address: address.clone(), ..self.invites.servers.clone() };
        let is_gateway = self.plan.gateways() == Some(node.workspace().index);
        let listen = is_gateway.then(|| SocketAddr::new(self.invites.listener.ip(), 0));
        let command = JoinCommand::new(&invite, self.plan, self.files_of(|role| role == RoleId::of(node)));
        JoinCommand { listen, ..command }.for_node(self.plan, node)
    }

    fn for_workspace(&self, index: u16, invite: &Invite, is_named: bool) -> String {
        let files = self.files_of(|role| role.node(0).workspace().index == index);
        let workspace = is_named.then(|| self.plan.architecture().workspaces[usize::from(index)].name.clone());
        JoinCommand { workspace, ..JoinCommand::new(invite, self.plan, files) }.for_shell()
    }

    /// The files that are named in the excerpts of the architecture for the selected roles, under any of the plans.
    fn files_of(&self, is_selected: impl Fn(RoleId) -> bool) -> Vec<PathBuf> {
        let files = RefCell::new(BTreeSet::new());
        for plan in [self.plan].into_iter().chain(self.later_plans.iter().map(Arc::as_ref)) {
            if let Ok(excerpt) = Tree::encode(&plan.architecture().excerpt(|id| is_selected(plan.home(id)))) {
                // Pretty-printing calls back for the spelling of each file's path, which finds all the files.
                excerpt.pretty(&|file| {
                    files.borrow_mut().insert(file.to_owned());
                    String::new()
                });
            }
        }
        files.into_inner().into_iter().collect()
    }
}
