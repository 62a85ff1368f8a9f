use std::sync::Arc;

use plugsync_workspace_model::architecture::{ComponentId, Hints, Migration, Valid};
use plugsync_workspace_model::{Problem, Schema};

use crate::{Record, Saved};

/// Where a world is stored. A live server writes to it on a thread of its own, so it may block.
pub trait Disk: Send {
    /// All that is stored, as the game has its types now. This is called once, before any write.
    fn load(&mut self, outline: &Outline) -> Result<Saved, Problem>;

    /// Keeps the records, in order, all or none, and returns only when they would outlast a power cut.
    ///
    /// After an error the server stops.
    fn write(&mut self, records: &[Record]) -> Result<(), Problem>;
}

/// What a disk needs to know of a game.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Outline {
    /// The architecture's name.
    pub game: String,
    /// The workspaces' names. Ids hold their places.
    pub workspaces: Vec<String>,
    /// The stores that have `persistence`.
    pub stores: Vec<StoreOutline>,
}

/// A store that is saved.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct StoreOutline {
    /// What records call it.
    pub id: ComponentId,
    /// Such as `server.things`.
    pub name: String,
    /// Its type.
    pub schema: Arc<Schema>,
    /// How that has changed, oldest first.
    #[doc(hidden)]
    pub migrations: Vec<Migration>,
}

impl Outline {
    /// That of an architecture, unless it saves nothing.
    #[doc(hidden)]
    pub fn of<H: Hints>(architecture: &Valid<H>) -> Result<Self, Problem> {
        if architecture.persistent.is_empty() {
            let help = "give the server's store a strategy, such as `persistence: Periodic`";
            return Err(Problem::new(format!("`{}` has no store to save", architecture.name), help));
        }
        let store = |id: &ComponentId| {
            let (name, schema) = (architecture.full_name(*id), Arc::clone(architecture.schema(*id)?));
            Some(StoreOutline { id: *id, name, migrations: architecture.migrations(&schema).into(), schema })
        };
        Ok(Self {
            game: architecture.name.clone(),
            workspaces: architecture.workspaces.iter().map(|workspace| workspace.name.clone()).collect(),
            stores: architecture.persistent.keys().filter_map(store).collect(),
        })
    }
}
