//! Whose view the person gets, and which actor they steer.

use std::cmp::Reverse;

use plugsync_refinery::{PartId, Plan};
use plugsync_workspace_model::architecture::ComponentId;
use plugsync_workspace_model::document::Diagnostic;
use plugsync_workspace_model::{NodeId, WorkspaceId};

/// The person's place in the game.
#[derive(Clone, Copy)]
pub(super) struct Player {
    /// The node whose view and link are theirs. It is a client's, if the game has one, since a server sees no delay.
    pub(super) node: NodeId,
    /// The actor there whose reads and verdicts they are shown, if it has one.
    pub(super) reader: Option<PartId>,
    /// The actor that gets their keys. If no client has a playable one, it is a server's, which they watch from afar.
    pub(super) steered: Option<Steered>,
}

#[derive(Clone, Copy)]
pub(super) struct Steered {
    pub(super) node: NodeId,
    pub(super) actor: ComponentId,
}

impl Player {
    pub(super) fn find(plan: &Plan) -> Result<Self, Diagnostic> {
        let architecture = plan.architecture();
        let running =
            || architecture.components().map(|(id, _)| id).filter(|id| architecture.workspaces[id.workspace].count > 0);
        let is_playable = |id: ComponentId| architecture.actor(id).is_some_and(|actor| actor.prepared.is_playable());
        let is_synced = |id: ComponentId| architecture.sync_of(id).is_some();
        let reads_synced = |id| architecture.actor(id).is_some_and(|actor| actor.calls.iter().copied().any(is_synced));

        // The first of the best: a client before a server, and then a playable actor, any actor, or a mere store.
        let merit = |id: &ComponentId| (!plan.is_server(id.workspace as u16), is_playable(*id), reads_synced(*id));
        let candidates = running().filter(|id| reads_synced(*id) || is_synced(*id));
        let Some(viewer) = candidates.min_by_key(|id| Reverse(merit(id))) else {
            let message = format!("`{}` has no sync connector, so there is nothing to show", architecture.name);
            return Err(Diagnostic::new(message, "join the stores of two workspaces with a `Sync`"));
        };
        let steered = [viewer].into_iter().chain(running()).find(|id| is_playable(*id));
        Ok(Self {
            node: plan.home(viewer).node(0),
            reader: reads_synced(viewer).then(|| plan.allocated(viewer)),
            steered: steered.map(|actor| Steered { node: plan.home(actor).node(0), actor }),
        })
    }

    pub(super) fn workspace(self) -> WorkspaceId {
        self.node.workspace()
    }
}
