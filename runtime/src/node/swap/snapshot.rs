//! Turns a hand-over snapshot into writes.

use std::collections::BTreeSet;

use plugsync_cccm::wire::Malformed;
use plugsync_workspace_model::{FieldId, NodeId, Store, View, Write, limits};

/// The writes that bring `store` in line with `snapshot`, which holds every entity that `sender` is the master of.
pub(super) fn missing_writes(store: &Store, snapshot: &View, sender: NodeId) -> Result<Vec<Write>, Malformed> {
    let ids: BTreeSet<_> = snapshot.ids().iter().collect();
    if ids.len() < snapshot.len() || ids.iter().any(|id| id.owner() != sender.workspace()) {
        return Err(Malformed("news of an entity that it does not speak for"));
    }
    let is_mastered_by_sender = |id: &_| store.row(*id).is_some_and(|row| store.masters()[row].node == sender);
    let despawned = store.owned_by(sender.workspace()).filter(|id| is_mastered_by_sender(id) && !ids.contains(id));
    let mut writes = Vec::from_iter(despawned.map(Write::Despawn));
    let mut population = store.view().len() - writes.len();

    for (entity, teleports) in snapshot.entities().zip(snapshot.teleports()) {
        let (id, row) = (entity.id(), store.row(entity.id()));
        match row {
            None => writes.push(Write::Spawn(id)),
            Some(row) if store.view().teleports()[row] != *teleports && snapshot.schema().position().is_some() => {
                writes.push(Write::Teleport(id, entity.position()));
            }
            Some(_) => {}
        }
        population += usize::from(row.is_none());
        let values = (0..snapshot.columns().len()).map(|field| (FieldId(field), entity.get(FieldId(field))));
        let differing =
            values.filter(|(field, value)| row.is_none_or(|row| store.view().entity(row).get(*field) != *value));
        writes.extend(differing.map(|(field, value)| Write::Set(id, field, value)));
    }
    if population > limits::ENTITIES { Err(Malformed("more entities than a store may hold")) } else { Ok(writes) }
}
