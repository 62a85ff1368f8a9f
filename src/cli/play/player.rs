use plugsync_refinery::{PartId, Plan};
use plugsync_workspace_model::NodeId;
use plugsync_workspace_model::architecture::ComponentId;
use plugsync_workspace_model::document::Diagnostic;

/// The actor that the person steers.
#[derive(Clone, Copy)]
pub(super) struct Player {
    pub(super) node: NodeId,
    pub(super) actor: ComponentId,
    pub(super) part: PartId,
}

impl Player {
    /// The first playable actor, in the first instance of its workspace.
    pub(super) fn find(plan: &Plan) -> Result<Self, Diagnostic> {
        let architecture = plan.architecture();
        let is_playable = |id: &ComponentId| {
            architecture.workspaces[id.workspace].count > 0
                && architecture.actor(*id).is_some_and(|actor| actor.prepared.is_playable())
        };
        let Some(actor) = architecture.components().map(|(id, _)| id).find(is_playable) else {
            let help = "give an actor a behaviour that heeds the keys, such as `RandomWaypoints`, \
                        or mark your own with `Prepared::playable`";
            return Err(Diagnostic::new(format!("`{}` has no actor that a person can play", architecture.name), help));
        };
        if architecture.syncs.is_empty() {
            let message = format!("`{}` has no sync connector, so there is nothing to show", architecture.name);
            return Err(Diagnostic::new(message, "join the stores of two workspaces with a `Sync`"));
        }
        Ok(Self { node: plan.home(actor).node(0), actor, part: plan.allocated(actor) })
    }
}
