//! A world as records in SQLite. `docs/persistence.md` lists the sections that hold the records.

mod commit_mark;
mod database;
mod error;
mod header;
mod migration;
mod wal_file;
mod wal_format;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use hex::FromHex;
use plugsync_persistence::{Batch, Disk, Key, Outline, Record, Saved, SavedStore, StoreOutline};
use plugsync_workspace_model::architecture::ComponentId;
use plugsync_workspace_model::{EntityId, NodeId, Problem, Time, WorkspaceId};

use crate::json::{self, EntityJson};
use database::WorldDatabase;
use error::WorldFileError;
use header::WorldHeader;
use migration::MigrationPlan;

const WORLD: &str = "world";
const PLAYERS: &str = "players";
const INSTANCES: &str = "instances";
const TICKS: &str = "ticks";

fn entities_section(store: &str) -> String {
    format!("entities {store}")
}

fn present_section(store: &str) -> String {
    format!("present {store}")
}

/// A stored world in one SQLite file. The file is created if it is missing, and is locked from
/// [`load`](Disk::load) until this value is dropped.
pub struct WorldFile {
    path: PathBuf,
    open: Option<OpenWorld>,
}

struct OpenWorld {
    database: WorldDatabase,
    stores: BTreeMap<ComponentId, String>,
    instances: BTreeMap<u16, u32>,
}

impl WorldFile {
    /// The world at that path. Nothing is opened yet.
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self { path: path.into(), open: None }
    }

    fn to_problem(&self, action: &str, WorldFileError { why, help }: WorldFileError) -> Problem {
        Problem::new(format!("cannot {action} {}: {why}", self.path.display()), help)
    }
}

impl Disk for WorldFile {
    fn load(&mut self, outline: &Outline) -> Result<Saved, Problem> {
        let loaded = WorldDatabase::open(&self.path).and_then(|mut database| {
            let saved = database.transaction(|| read(&database, outline))?;
            database.prepare_for_writes().map(|()| (database, saved))
        });
        let (database, saved) = loaded.map_err(|error| self.to_problem("open the world", error))?;
        let stores = outline.stores.iter().map(|store| (store.id, store.name.clone())).collect();
        self.open = Some(OpenWorld { database, stores, instances: saved.instances.clone() });
        Ok(saved)
    }

    fn write(&mut self, records: &[Record]) -> Result<(), Problem> {
        let unopened = || WorldFileError::new("it has not been loaded", "call `load` first");
        let written = self.open.as_mut().ok_or_else(unopened).and_then(|open| open.write(records));
        written.map_err(|error| self.to_problem("save the world to", error))
    }
}

impl OpenWorld {
    fn write(&mut self, records: &[Record]) -> Result<(), WorldFileError> {
        let Self { database, stores, instances } = self;
        database.transaction(|| {
            for record in records {
                match record {
                    Record::Batch(batch) => {
                        if let Some(name) = stores.get(&batch.store) {
                            write_batch(database, name, batch)?;
                        }
                    }
                    Record::Player { id, key } => {
                        let count = instances.entry(id.index).or_default();
                        *count = id.instance.saturating_add(1).max(*count);
                        database.put(INSTANCES, &id.index.to_string(), &(id.index, *count))?;
                        if let Some(key) = key {
                            database.put(PLAYERS, &hex::encode(key), id)?;
                        }
                    }
                }
            }
            Ok(())
        })
    }
}

fn write_batch(database: &WorldDatabase, store: &str, batch: &Batch) -> Result<(), WorldFileError> {
    let (entities, present, schema) = (entities_section(store), present_section(store), batch.entities.schema());
    database.put(WORLD, "time_ns", &batch.time)?;
    database.put(TICKS, store, &batch.entities.tick())?;
    for id in &batch.gone {
        database.remove(&entities, &id.to_string())?;
    }
    for entity in batch.entities.entities() {
        database.put(&entities, &entity.id().to_string(), &json::entity_to_json(entity, schema))?;
    }
    for (player, is_present) in &batch.attendance {
        let key = format!("{}.{}", player.index, player.instance);
        if *is_present {
            database.put(&present, &key, player)?;
        } else {
            database.remove(&present, &key)?;
        }
    }
    Ok(())
}

/// Reads the whole world, and only then rewrites the migrated entities, so that nothing is written to a refused file.
fn read(database: &WorldDatabase, outline: &Outline) -> Result<Saved, WorldFileError> {
    database.verify()?;
    let header = WorldHeader::of(outline);
    let stored: Option<WorldHeader> = database.get(WORLD, "header")?;
    match &stored {
        Some(stored) => stored.check_successor(&header)?,
        None if database.is_new() => database.create()?,
        None => return Err(WorldFileError::damaged("it has no header")),
    }
    let mut saved = Saved::default();
    saved.time = database.get(WORLD, "time_ns")?.unwrap_or_default();
    database.visit_section(INSTANCES, |_, (index, count)| {
        saved.instances.insert(index, count);
        Ok(())
    })?;
    database.visit_section(PLAYERS, |key, player: WorkspaceId| {
        let key = Key::from_hex(key).map_err(WorldFileError::damaged)?;
        saved.players.insert(key, player);
        Ok(())
    })?;
    let mut migrated = Vec::new();
    for store in &outline.stores {
        let Some(earlier) = stored.as_ref().and_then(|stored| stored.stores.get(&store.name)) else { continue };
        let migration = MigrationPlan::new(earlier, store)?;
        saved.stores.extend(read_store(database, store, &migration, saved.time)?.map(|it| (store.id, it)));
        if !migration.is_empty() {
            migrated.push(store);
        }
    }
    for (store, view) in migrated.iter().filter_map(|it| Some((it, saved.stores.get(&it.id)?.entities.view()))) {
        tracing::info!("migrating {} entities of {}", view.len(), store.name);
        for entity in view.entities() {
            database.put(
                &entities_section(&store.name),
                &entity.id().to_string(),
                &json::entity_to_json(entity, &store.schema),
            )?;
        }
    }
    // Writing the header every time also shows whether the disk accepts writes, before anybody plays.
    database.put(WORLD, "header", &header).map(|()| saved)
}

/// `None` if the store has never been written.
fn read_store(
    database: &WorldDatabase,
    store: &StoreOutline,
    migration: &MigrationPlan<'_>,
    time: Time,
) -> Result<Option<SavedStore>, WorldFileError> {
    let Some(tick) = database.get(TICKS, &store.name)? else { return Ok(None) };
    let mut saved = SavedStore::new(Arc::clone(&store.schema));
    saved.entities.set_tick(tick);
    database.visit_section(&entities_section(&store.name), |id, mut state: EntityJson| {
        migration.apply(&mut state);
        json::put(&mut saved.entities, (id, &state), NodeId::REGISTRY, time).map_err(|why| {
            let help = "keep each choice of an `Enum` that is stored, or `Remove` the field and `Add` it again";
            WorldFileError::new(format!("in {}, {why}", store.name), help)
        })
    })?;
    let is_a_players = |id: &EntityId| usize::from(id.owner().index) != store.id.workspace;
    if store.is_only_servers && saved.entities.view().ids().iter().any(is_a_players) {
        let why = format!("{} holds entities of players, and its connector lets players own none", store.name);
        return Err(WorldFileError::new(why, "keep `ownership: Spawner`, or name another file for a new world"));
    }
    database.visit_section(&present_section(&store.name), |_, player| {
        saved.present.insert(player);
        Ok(())
    })?;
    Ok(Some(saved))
}
