//! How the rest of a game gets to its host.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;

use plugsync_live::{Invite, Invites};
use plugsync_refinery::Plan;
use plugsync_workspace_model::document::Tree;
use plugsync_workspace_model::{NodeId, WorkspaceId};

use crate::cli::console;
use crate::cli::live::JoinCommand;

pub(super) struct Directions<'a> {
    pub(super) plan: &'a Plan,
    /// The plans that events change to, whose files must be lent from the start.
    pub(super) later_plans: &'a [Arc<Plan>],
    pub(super) host: NodeId,
    pub(super) invites: &'a Invites,
}

impl Directions<'_> {
    /// Where the host listens, and the commands that bring in the other workspaces.
    pub(super) fn announcement(&self) -> String {
        let Self { plan, host, invites, .. } = self;
        let (game, node, address) = (&plan.architecture().name, plan.node_name(*host), invites.listener);
        let reach = if address.ip().is_loopback() { " Only this machine can reach it; see --listen." } else { "" };
        let mut lines = vec![console::printable(&format!("Serving `{game}` as {node} on {address}.{reach}"))];

        let workspaces = 0..plan.architecture().workspaces.len() as u16;
        let (mut servers, players): (Vec<_>, Vec<_>) = workspaces.partition(|index| plan.has_authority(*index));
        servers.retain(|index| *index != host.workspace().index);
        if !players.is_empty() {
            lines.push("To join:".into());
            lines.extend(players.iter().map(|index| self.for_workspace(*index, &invites.players, players.len() > 1)));
        }
        if !servers.is_empty() {
            lines.push("The game starts once these run. Keep their invite from players:".into());
            lines.extend(servers.iter().map(|index| self.for_workspace(*index, &invites.servers, true)));
        }
        lines.join("\n")
    }

    /// The name and the command of each other node of the host's workspace.
    pub(super) fn siblings(&self, invite: &Invite) -> impl Iterator<Item = (String, JoinCommand)> {
        self.plan.nodes_of(self.host.workspace()).filter(|node| *node != self.host).map(|node| {
            let command = JoinCommand::new(invite, self.files_of(|other| other == node));
            (self.plan.node_name(node), command.for_node(self.plan, node))
        })
    }

    fn for_workspace(&self, index: u16, invite: &Invite, is_named: bool) -> String {
        let files = self.files_of(|node| node.workspace() == WorkspaceId { index, instance: 0 });
        let workspace = is_named.then(|| self.plan.architecture().workspaces[usize::from(index)].name.clone());
        JoinCommand { workspace, ..JoinCommand::new(invite, files) }.for_shell()
    }

    /// The files that the behaviours of some nodes name, under any of the plans.
    fn files_of(&self, is_meant: impl Fn(NodeId) -> bool) -> Vec<PathBuf> {
        let files = RefCell::new(BTreeSet::new());
        for plan in [self.plan].into_iter().chain(self.later_plans.iter().map(Arc::as_ref)) {
            let architecture = plan.architecture();
            let components = architecture.components().filter(|(id, _)| is_meant(plan.home(*id).node(0)));
            for behaviour in components.filter_map(|(id, _)| Tree::encode(&architecture.actor(id)?.behaviour).ok()) {
                // Printing asks how to spell each file, and so finds them all.
                behaviour.pretty(&|file| {
                    files.borrow_mut().insert(file.to_owned());
                    String::new()
                });
            }
        }
        files.into_inner().into_iter().collect()
    }
}
