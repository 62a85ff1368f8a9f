//! A world as records in SQLite. `docs/persistence.md` lists their sections.

mod commit_mark;
mod database;
mod header;
mod journal;
mod migration;
mod refusal;
mod wal_format;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use hex::FromHex;
use plugsync_persistence::{Batch, Disk, Key, Outline, Record, Saved, SavedStore, StoreOutline};
use plugsync_workspace_model::architecture::ComponentId;
use plugsync_workspace_model::{NodeId, Problem, Time, WorkspaceId};

use crate::json::{self, State};
use database::Database;
use header::Header;
use migration::Course;
use refusal::Refusal;

const WORLD: &str = "world";
const PLAYERS: &str = "players";
const INSTANCES: &str = "instances";
const TICKS: &str = "ticks";

fn entities_of(store: &str) -> String {
    format!("entities {store}")
}

fn present_in(store: &str) -> String {
    format!("present {store}")
}

/// A stored world in one SQLite file. It is made if it is not there, and locked from its loading until it is dropped.
pub struct WorldFile {
    path: PathBuf,
    open: Option<Open>,
}

struct Open {
    database: Database,
    stores: BTreeMap<ComponentId, String>,
    instances: BTreeMap<u16, u32>,
}

impl WorldFile {
    /// The world at that path. Nothing is opened yet.
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self { path: path.into(), open: None }
    }

    fn explain(&self, action: &str, Refusal { why, help }: Refusal) -> Problem {
        Problem::new(format!("cannot {action} {}: {why}", self.path.display()), help)
    }
}

impl Disk for WorldFile {
    fn load(&mut self, outline: &Outline) -> Result<Saved, Problem> {
        let loaded = Database::open(&self.path).and_then(|mut database| {
            let saved = database.transaction(|| read(&database, outline))?;
            database.accept().map(|()| (database, saved))
        });
        let (database, saved) = loaded.map_err(|refusal| self.explain("open the world", refusal))?;
        let stores = outline.stores.iter().map(|store| (store.id, store.name.clone())).collect();
        self.open = Some(Open { database, stores, instances: saved.instances.clone() });
        Ok(saved)
    }

    fn write(&mut self, records: &[Record]) -> Result<(), Problem> {
        let unopened = || Refusal::new("it has not been loaded", "call `load` first");
        let written = self.open.as_mut().ok_or_else(unopened).and_then(|open| open.write(records));
        written.map_err(|refusal| self.explain("save the world to", refusal))
    }
}

impl Open {
    fn write(&mut self, records: &[Record]) -> Result<(), Refusal> {
        let Self { database, stores, instances } = self;
        database.transaction(|| {
            records.iter().try_for_each(|record| match record {
                Record::Batch(batch) => {
                    stores.get(&batch.store).map_or(Ok(()), |name| write_batch(database, name, batch))
                }
                Record::Player { id, key } => {
                    let count = instances.entry(id.index).or_default();
                    *count = id.instance.saturating_add(1).max(*count);
                    database.put(INSTANCES, &id.index.to_string(), &(id.index, *count))?;
                    key.map_or(Ok(()), |key| database.put(PLAYERS, &hex::encode(key), id))
                }
            })
        })
    }
}

fn write_batch(database: &Database, store: &str, batch: &Batch) -> Result<(), Refusal> {
    let (entities, present, schema) = (entities_of(store), present_in(store), batch.entities.schema());
    database.put(WORLD, "time_ns", &batch.time)?;
    database.put(TICKS, store, &batch.entities.tick())?;
    batch.gone.iter().try_for_each(|id| database.remove(&entities, &id.to_string()))?;
    for entity in batch.entities.entities() {
        database.put(&entities, &entity.id().to_string(), &json::state_of(entity, schema))?;
    }
    batch.attendance.iter().try_for_each(|(player, is_present)| {
        let key = format!("{}.{}", player.index, player.instance);
        if *is_present { database.put(&present, &key, player) } else { database.remove(&present, &key) }
    })
}

/// Reads all, and only then rewrites what has migrated. So nothing is written to a file that is refused.
fn read(database: &Database, outline: &Outline) -> Result<Saved, Refusal> {
    database.verify()?;
    let (header, stored): (_, Option<Header>) = (Header::of(outline), database.get(WORLD, "header")?);
    match &stored {
        Some(stored) => stored.check_successor(&header)?,
        None if database.is_new() => database.create()?,
        None => return Err(Refusal::damaged("it has no header")),
    }
    let mut saved = Saved::default();
    saved.time = database.get(WORLD, "time_ns")?.unwrap_or_default();
    database.each(INSTANCES, |_, (index, count)| Ok(_ = saved.instances.insert(index, count)))?;
    database.each(PLAYERS, |key, player: WorkspaceId| {
        let key = Key::from_hex(key).map_err(Refusal::damaged)?;
        Ok(_ = saved.players.insert(key, player))
    })?;
    let mut migrated = Vec::new();
    for store in &outline.stores {
        let Some(earlier) = stored.as_ref().and_then(|stored| stored.stores.get(&store.name)) else { continue };
        let course = Course::plot(earlier, store)?;
        saved.stores.extend(read_store(database, store, &course, saved.time)?.map(|it| (store.id, it)));
        migrated.extend((!course.is_empty()).then_some(store));
    }
    for (store, view) in migrated.iter().filter_map(|it| Some((it, saved.stores.get(&it.id)?.entities.view()))) {
        tracing::info!("migrating {} entities of {}", view.len(), store.name);
        for entity in view.entities() {
            database.put(
                &entities_of(&store.name),
                &entity.id().to_string(),
                &json::state_of(entity, &store.schema),
            )?;
        }
    }
    // This also finds out whether the disk takes writes, before anybody plays.
    database.put(WORLD, "header", &header).map(|()| saved)
}

/// `None` if the store has never been written.
fn read_store(
    database: &Database,
    store: &StoreOutline,
    course: &Course<'_>,
    time: Time,
) -> Result<Option<SavedStore>, Refusal> {
    let Some(tick) = database.get(TICKS, &store.name)? else { return Ok(None) };
    let mut saved = SavedStore::new(Arc::clone(&store.schema));
    saved.entities.set_tick(tick);
    database.each(&entities_of(&store.name), |id, mut state: State| {
        course.follow(&mut state);
        json::put(&mut saved.entities, (id, &state), NodeId::REGISTRY, time).map_err(|why| {
            let help = "keep each choice of an `Enum` that is stored, or `Remove` the field and `Add` it again";
            Refusal::new(format!("in {}, {why}", store.name), help)
        })
    })?;
    database.each(&present_in(&store.name), |_, player| Ok(_ = saved.present.insert(player)))?;
    Ok(Some(saved))
}
