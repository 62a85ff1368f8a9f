//! Brings the truth in line with what has survived a crash, and measures what was lost.

use plugsync_persistence::Difference;
use plugsync_workspace_model::{EntityId, NodeId, Store, Time, View};

use crate::Sight;

/// Removes from the truth what only dead nodes knew: their last writes, and the entities that they had not yet
/// replicated.
///
/// In the truth, each entity's master is the node that spawned it.
pub(super) fn recover(truth: &mut Store, survived: &Store, orphans: &[EntityId], dead: &[NodeId], now: Time) {
    let spawns = truth.view().ids().iter().zip(truth.masters());
    let unreplicated = spawns.filter(|(id, spawner)| dead.contains(&spawner.node) && survived.row(**id).is_none());
    for id in Vec::from_iter(unreplicated.map(|(id, _)| *id)) {
        truth.remove(id);
    }
    let rows = Vec::from_iter(orphans.iter().filter_map(|id| survived.row(*id)).map(|row| row..row + 1));
    let mut states = View::new(survived.view().schema().clone());
    states.copy_from(survived.view(), &rows);
    truth.overwrite(&states, now);
}

/// Compares the state that a server has restored from its disk with the truth at its crash.
pub(super) fn compare(truth: &Store, restored: &Store, mut record: impl FnMut(Sight<'_>)) {
    let (mut kept, mut altered) = (0, 0);
    for entity in truth.view().entities() {
        let Some(row) = restored.row(entity.id()) else { continue };
        let difference = Difference::new(truth.view().schema(), entity, restored.view().entity(row));
        record(Sight::Setback(difference.distance()));
        kept += 1;
        altered += usize::from(!difference.is_only_movement());
    }
    record(Sight::Losses(truth.view().len() + restored.view().len() - 2 * kept + altered));
}
