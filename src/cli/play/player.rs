//! Whose view the person gets, and which actor they steer.

use std::cmp::Reverse;

use plugsync_refinery::{PartId, Plan};
use plugsync_workspace_model::architecture::ComponentId;
use plugsync_workspace_model::document::Diagnostic;
use plugsync_workspace_model::{NodeId, WorkspaceId};

/// The person's place in the game.
#[derive(Clone, Copy)]
pub(super) struct LocalPlayer {
    /// The node whose view and link the person gets. It is a client if the game has one, since a server sees no delay.
    pub(super) node: NodeId,
    /// The actor on that node whose reads and verdicts are shown, if the node has one.
    pub(super) reader: Option<PartId>,
    /// The actor that gets the person's keys. If no client has a playable actor, it is a server's, which the person
    /// watches through the network.
    pub(super) steered: Option<SteeredActor>,
}

#[derive(Clone, Copy)]
pub(super) struct SteeredActor {
    pub(super) node: NodeId,
    pub(super) actor: ComponentId,
}

impl LocalPlayer {
    pub(super) fn find(plan: &Plan) -> Result<Self, Diagnostic> {
        let architecture = plan.architecture();
        let running =
            || architecture.components().map(|(id, _)| id).filter(|id| architecture.workspaces[id.workspace].count > 0);
        let is_playable = |id: ComponentId| architecture.actor(id).is_some_and(|actor| actor.prepared.is_playable());
        let is_synced = |id: ComponentId| architecture.sync_of(id).is_some();
        let reads_synced = |id| architecture.actor(id).is_some_and(|actor| actor.calls.iter().copied().any(is_synced));

        // Picks the first component of the best kind: a client before a server, and then a playable actor, any actor
        // that reads, or just a store.
        let rank = |id: &ComponentId| (!plan.is_server(id.workspace as u16), is_playable(*id), reads_synced(*id));
        let candidates = running().filter(|id| reads_synced(*id) || is_synced(*id));
        let Some(viewer) = candidates.min_by_key(|id| Reverse(rank(id))) else {
            let message = format!("`{}` has no sync connector, so there is nothing to show", architecture.name);
            return Err(Diagnostic::new(message, "join the stores of two workspaces with a `Sync`"));
        };
        let steered = [viewer].into_iter().chain(running()).find(|id| is_playable(*id));
        Ok(Self {
            node: plan.home(viewer).node(0),
            reader: reads_synced(viewer).then(|| plan.allocated(viewer)),
            steered: steered.map(|actor| SteeredActor { node: plan.home(actor).node(0), actor }),
        })
    }

    pub(super) fn workspace(self) -> WorkspaceId {
        self.node.workspace()
    }
}
