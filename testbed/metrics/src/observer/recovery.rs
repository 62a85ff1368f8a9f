use plugsync_persistence::Difference;
use plugsync_workspace_model::{EntityId, NodeId, Store, Time, View};

use crate::Sight;

/// Takes out of the truth what only dead nodes knew: their last writes, and the entities that they had told nobody of.
///
/// The truth has each entity's spawning node as its master.
pub(super) fn recover(truth: &mut Store, survived: &Store, orphans: &[EntityId], dead: &[NodeId], now: Time) {
    let spawns = truth.view().ids().iter().zip(truth.masters());
    let unheard = spawns.filter(|(id, spawner)| dead.contains(&spawner.node) && survived.row(**id).is_none());
    Vec::from_iter(unheard.map(|(id, _)| *id)).into_iter().for_each(|id| _ = truth.remove(id));
    let rows = Vec::from_iter(orphans.iter().filter_map(|id| survived.row(*id)).map(|row| row..row + 1));
    let mut states = View::new(survived.view().schema().clone());
    states.copy_from(survived.view(), &rows);
    truth.overwrite(&states, now);
}

/// Sets what a server has read from its disk against the truth at its crash.
pub(super) fn compare(truth: &Store, restored: &Store, mut show: impl FnMut(Sight<'_>)) {
    let (mut kept, mut altered) = (0, 0);
    for entity in truth.view().entities() {
        let Some(row) = restored.row(entity.id()) else { continue };
        let difference = Difference::new(truth.view().schema(), entity, restored.view().entity(row));
        show(Sight::Setback(difference.distance()));
        (kept, altered) = (kept + 1, altered + usize::from(!difference.is_only_movement()));
    }
    show(Sight::Losses(truth.view().len() + restored.view().len() - 2 * kept + altered));
}
