//! Turns a world into records and back.

use std::collections::BTreeMap;
use std::sync::Arc;

use hex::FromHex;
use plugsync_persistence::{Batch, Key, Outline, ReadBack, Record, Saved, SavedStore, Selection, StoreOutline};
use plugsync_workspace_model::architecture::ComponentId;
use plugsync_workspace_model::{EntityId, NodeId, Store, Time, View, WorkspaceId};

use super::error::WorldError;
use super::header::WorldHeader;
use super::migration::MigrationPlan;
use super::records::{Changes, RecordSource, Visitor, parse};
use crate::json::{self, EntityJson};

const WORLD: &str = "world";
const PLAYERS: &str = "players";
const INSTANCES: &str = "instances";
const TICKS: &str = "ticks";

fn entities_section(store: &str) -> String {
    format!("entities {store}")
}

/// The key of an entity's record, or for `None` one that comes before all.
pub(super) fn key_of(id: Option<EntityId>) -> String {
    id.as_ref().map(ToString::to_string).unwrap_or_default()
}

fn present_section(store: &str) -> String {
    format!("present {store}")
}

/// Converts between a running game's changes and the records of its world.
pub(super) struct RecordCodec {
    stores: BTreeMap<ComponentId, StoreOutline>,
    instances: BTreeMap<u16, u32>,
}

impl RecordCodec {
    pub(super) fn new(outline: &Outline, saved: &Saved) -> Self {
        let stores = outline.stores.iter().map(|store| (store.id, store.clone())).collect();
        Self { stores, instances: saved.instances.clone() }
    }

    pub(super) fn encode(&mut self, records: &[Record]) -> Result<Changes, WorldError> {
        let mut changes = Changes::default();
        for record in records {
            match record {
                Record::Batch(batch) => {
                    if let Some(store) = self.stores.get(&batch.store) {
                        write_batch(&mut changes, &store.name, batch)?;
                    }
                }
                Record::Player { id, key } => {
                    let count = self.instances.entry(id.index).or_default();
                    *count = id.instance.saturating_add(1).max(*count);
                    changes.put(INSTANCES, &id.index.to_string(), &(id.index, *count))?;
                    if let Some(key) = key {
                        changes.put(PLAYERS, &hex::encode(key), id)?;
                    }
                }
            }
        }
        Ok(changes)
    }

    fn store(&self, read: &ReadBack) -> Result<&StoreOutline, WorldError> {
        self.stores
            .get(&read.store)
            .ok_or_else(|| WorldError::new("it has no such store", "read a store that is saved"))
    }

    /// The section that a read is of.
    pub(super) fn section_of(&self, read: &ReadBack) -> Result<String, WorldError> {
        Ok(entities_section(&self.store(read)?.name))
    }

    /// Decodes the records that `select` visits, in that order. The world's migrations must have been stored.
    pub(super) fn read_back(
        &self,
        read: &ReadBack,
        select: impl FnOnce(Visitor<'_>) -> Result<(), WorldError>,
    ) -> Result<View, WorldError> {
        let store = self.store(read)?;
        let mut entities = Store::new(Arc::clone(&store.schema));
        select(&mut |id, text| match &read.selection {
            Selection::AllBut(except) if json::parse_id(id).is_some_and(|id| except.contains(&id)) => Ok(()),
            _ => {
                json::put(&mut entities, (id, &parse(text)?), NodeId::REGISTRY, Time::ZERO).map_err(WorldError::damaged)
            }
        })?;
        check_owners(entities.view(), store).map(|()| entities.view().clone())
    }
}

fn write_batch(changes: &mut Changes, store: &str, batch: &Batch) -> Result<(), WorldError> {
    let (entities, present, schema) = (entities_section(store), present_section(store), batch.entities.schema());
    changes.put(WORLD, "time_ns", &batch.time)?;
    changes.put(TICKS, store, &batch.entities.tick())?;
    for id in &batch.gone {
        changes.remove(&entities, &id.to_string());
    }
    for entity in batch.entities.entities() {
        changes.put(&entities, &entity.id().to_string(), &json::entity_to_json(entity, schema))?;
    }
    for (player, is_present) in &batch.attendance {
        let key = format!("{}.{}", player.index, player.instance);
        if *is_present {
            changes.put(&present, &key, player)?;
        } else {
            changes.remove(&present, &key);
        }
    }
    Ok(())
}

pub(super) fn game_of(database: &impl RecordSource) -> Result<String, WorldError> {
    let header: Option<WorldHeader> = database.get(WORLD, "header")?;
    Ok(header.ok_or_else(|| WorldError::new("it has never been saved", "name a world that a server has run"))?.game)
}

/// The sections that [`read`] does not need, unless [a type has changed](has_changed_type).
#[cfg(feature = "postgres")]
pub(super) fn paged_sections(outline: &Outline) -> Vec<String> {
    outline.stores.iter().filter(|store| store.is_divided).map(|store| entities_section(&store.name)).collect()
}

/// Whether some divided store has another type than when it was saved. All its entities must then be migrated, or at least
/// checked, before the world is accepted.
pub(super) fn has_changed_type(database: &impl RecordSource, outline: &Outline) -> Result<bool, WorldError> {
    let (stored, header): (Option<WorldHeader>, _) = (database.get(WORLD, "header")?, WorldHeader::of(outline));
    let has_changed =
        |name| stored.as_ref().and_then(|it| it.stores.get(name)).is_some_and(|it| *it != header.stores[name]);
    Ok(outline.stores.iter().any(|store| store.is_divided && has_changed(&store.name)))
}

/// Reads the world, but for the entities of its divided stores. The changes store its new header and its migrated entities.
pub(super) fn read(database: &impl RecordSource, outline: &Outline) -> Result<(Saved, Changes), WorldError> {
    let header = WorldHeader::of(outline);
    let stored: Option<WorldHeader> = database.get(WORLD, "header")?;
    match &stored {
        Some(stored) => stored.check_successor(&header)?,
        None if database.is_new() => {}
        None => return Err(WorldError::damaged("it has no header")),
    }
    let mut saved = Saved::default();
    saved.time = database.get(WORLD, "time_ns")?.unwrap_or_default();
    database.visit(INSTANCES, |_, (index, count)| {
        saved.instances.insert(index, count);
        Ok(())
    })?;
    database.visit(PLAYERS, |key, player: WorkspaceId| {
        let key = Key::from_hex(key).map_err(WorldError::damaged)?;
        saved.players.insert(key, player);
        Ok(())
    })?;
    let (mut migrated, has_changed_type) = (Vec::new(), has_changed_type(database, outline)?);
    for store in &outline.stores {
        let Some(earlier) = stored.as_ref().and_then(|stored| stored.stores.get(&store.name)) else { continue };
        let migration = MigrationPlan::new(earlier, store)?;
        let Some(mut saved_store) = read_store(database, store)? else { continue };
        if !store.is_divided || has_changed_type {
            read_entities(database, store, &migration, saved.time, &mut saved_store.entities)?;
        }
        saved.stores.insert(store.id, saved_store);
        if !migration.is_empty() {
            migrated.push(store);
        }
    }
    let mut changes = Changes::default();
    for (store, view) in migrated.iter().filter_map(|it| Some((it, saved.stores.get(&it.id)?.entities.view()))) {
        tracing::info!("migrating {} entities of {}", view.len(), store.name);
        for entity in view.entities() {
            changes.put(
                &entities_section(&store.name),
                &entity.id().to_string(),
                &json::entity_to_json(entity, &store.schema),
            )?;
        }
    }
    for store in outline.stores.iter().filter(|store| store.is_divided) {
        saved.stores.entry(store.id).and_modify(|it| it.entities = it.entities.emptied());
    }
    changes.put(WORLD, "header", &header).map(|()| (saved, changes))
}

/// Reads all of a store but its entities. `None` if it has never been written.
fn read_store(database: &impl RecordSource, store: &StoreOutline) -> Result<Option<SavedStore>, WorldError> {
    let Some(tick) = database.get(TICKS, &store.name)? else { return Ok(None) };
    let mut saved = SavedStore::new(Arc::clone(&store.schema));
    saved.entities.set_tick(tick);
    database.visit(&present_section(&store.name), |_, player| {
        saved.present.insert(player);
        Ok(())
    })?;
    Ok(Some(saved))
}

fn read_entities(
    database: &impl RecordSource,
    store: &StoreOutline,
    migration: &MigrationPlan<'_>,
    time: Time,
    entities: &mut Store,
) -> Result<(), WorldError> {
    database.visit(&entities_section(&store.name), |id, mut state: EntityJson| {
        migration.apply(&mut state);
        json::put(entities, (id, &state), NodeId::REGISTRY, time).map_err(|why| {
            let help = "keep each choice of an `Enum` that is stored, or `Remove` the field and `Add` it again";
            WorldError::new(format!("in {}, {why}", store.name), help)
        })
    })?;
    check_owners(entities.view(), store)
}

fn check_owners(entities: &View, store: &StoreOutline) -> Result<(), WorldError> {
    let is_a_players = |id: &EntityId| usize::from(id.owner().index) != store.id.workspace;
    if store.is_only_servers && entities.ids().iter().any(is_a_players) {
        let why = format!("{} holds entities of players, and its connector lets players own none", store.name);
        return Err(WorldError::new(why, "keep `ownership: Spawner`, or name another file for a new world"));
    }
    Ok(())
}
