use std::collections::BTreeSet;

use plugsync_cccm::wire::Malformed;
use plugsync_workspace_model::{FieldId, NodeId, Store, View, Write, limits};

/// The writes that bring `store` in line with `held`, which is every entity that `holder` is the master of.
pub(super) fn unheard_writes(store: &Store, held: &View, holder: NodeId) -> Result<Vec<Write>, Malformed> {
    let ids: BTreeSet<_> = held.ids().iter().collect();
    if ids.len() < held.len() || ids.iter().any(|id| id.owner() != holder.workspace()) {
        return Err(Malformed("news of an entity that it does not speak for"));
    }
    let was_held = |id: &_| store.row(*id).is_some_and(|row| store.masters()[row].node == holder);
    let gone = store.owned_by(holder.workspace()).filter(|id| was_held(id) && !ids.contains(id));
    let mut writes = Vec::from_iter(gone.map(Write::Despawn));
    let mut population = store.view().len() - writes.len();

    for (entity, teleports) in held.entities().zip(held.teleports()) {
        let (id, row) = (entity.id(), store.row(entity.id()));
        match row {
            None => writes.push(Write::Spawn(id)),
            Some(row) if store.view().teleports()[row] != *teleports && held.schema().position().is_some() => {
                writes.push(Write::Teleport(id, entity.position()));
            }
            Some(_) => {}
        }
        population += usize::from(row.is_none());
        let values = (0..held.columns().len()).map(|field| (FieldId(field), entity.get(FieldId(field))));
        let differing =
            values.filter(|(field, value)| row.is_none_or(|row| store.view().entity(row).get(*field) != *value));
        writes.extend(differing.map(|(field, value)| Write::Set(id, field, value)));
    }
    if population > limits::ENTITIES { Err(Malformed("more entities than a store may hold")) } else { Ok(writes) }
}
