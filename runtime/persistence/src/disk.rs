use std::collections::BTreeSet;
use std::sync::Arc;

use plugsync_workspace_model::architecture::{ComponentId, Hints, Migration, Ownership, Valid};
use plugsync_workspace_model::{EntityId, Problem, Schema, View};

use crate::{Record, Saved};

/// Where a world is stored. A live server writes to the disk on a separate thread, so the methods may block.
pub trait Disk: Send {
    /// Loads the stored world, converted to the game's current types. This is called once, before any write.
    ///
    /// It may leave out the entities of a store that [is divided](StoreOutline::is_divided).
    fn load(&mut self, outline: &Outline) -> Result<Saved, Problem>;

    /// Stores the records in order and atomically. Returns only when they would survive a power cut.
    ///
    /// After an error the server stops.
    fn write(&mut self, records: &[Record]) -> Result<(), Problem>;

    /// Reads entities as the writes so far have left them. Only a store that [is divided](StoreOutline::is_divided) needs
    /// this, to resume its world and to restore the entities of a server that has died.
    ///
    /// After an error the server stops.
    fn read_back(&mut self, _read: &ReadBack) -> Result<View, Problem> {
        Err(Problem::new("the disk cannot read a cluster's entities", "implement `Disk::read_back`"))
    }
}

/// A request for stored entities that no running server has.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct ReadBack {
    /// The store to read.
    pub store: ComponentId,
    /// Which of its entities to read.
    pub selection: Selection,
}

/// Some of a store's entities.
#[derive(Debug, Clone)]
pub enum Selection {
    /// All but these, in any order.
    AllBut(BTreeSet<EntityId>),
    /// The next ones, in any order that the disk keeps to. The view must list them in that order.
    Page {
        /// The last entity of the page before, which may have been removed since.
        after: Option<EntityId>,
        /// How many to read. Only the last page has fewer.
        length: usize,
    },
}

/// One use of a disk, as a driver queues it.
#[doc(hidden)]
pub enum DiskJob {
    Write(Vec<Record>),
    ReadBack(ReadBack),
}

/// What a disk needs to know of a game.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Outline {
    /// The architecture's name.
    pub game: String,
    /// The workspaces' names. An id refers to a workspace by its index in this list.
    pub workspaces: Vec<String>,
    /// The stores that have `persistence`.
    pub stores: Vec<StoreOutline>,
}

/// A store that is saved.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct StoreOutline {
    /// The id by which records refer to the store.
    pub id: ComponentId,
    /// The store's full name, such as `server.things`.
    pub name: String,
    /// The store's type.
    pub schema: Arc<Schema>,
    /// Whether each server of a cluster holds only a part of the store. Its entities are then [read](Disk::read_back) in pages.
    pub is_divided: bool,
    /// Whether the store is on a connector that lets only the server's workspace own entities.
    #[doc(hidden)]
    pub is_only_servers: bool,
    /// The changes that have been made to the type, oldest first.
    #[doc(hidden)]
    pub migrations: Vec<Migration>,
}

impl Outline {
    /// An architecture's outline. It is an error if the architecture saves no store.
    #[doc(hidden)]
    pub fn of<H: Hints>(architecture: &Valid<H>, is_divided: impl Fn(ComponentId) -> bool) -> Result<Self, Problem> {
        if architecture.persistent.is_empty() {
            let help = "give the server's store a strategy, such as `persistence: Periodic`";
            return Err(Problem::new(format!("`{}` has no store to save", architecture.name), help));
        }
        let store = |id: &ComponentId| {
            let (name, schema) = (architecture.full_name(*id), Arc::clone(architecture.schema(*id)?));
            let ownership = architecture.sync_of(*id).map(|sync| architecture.syncs[sync].terms.ownership);
            let is_only_servers = ownership == Some(Ownership::Authority);
            let migrations = architecture.migrations(&schema).into();
            Some(StoreOutline { id: *id, name, schema, is_divided: is_divided(*id), is_only_servers, migrations })
        };
        Ok(Self {
            game: architecture.name.clone(),
            workspaces: architecture.workspaces.iter().map(|workspace| workspace.name.clone()).collect(),
            stores: architecture.persistent.keys().filter_map(store).collect(),
        })
    }
}
