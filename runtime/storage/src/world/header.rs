//! The record in a stored world that describes its game.

use std::collections::BTreeMap;

use plugsync_persistence::{Outline, StoreOutline};
use plugsync_workspace_model::FieldKind;
use plugsync_workspace_model::architecture::Migration;
use serde::{Deserialize, Serialize};

use super::error::WorldError;

#[derive(Serialize, Deserialize)]
pub(super) struct WorldHeader {
    pub(super) game: String,
    workspaces: Vec<String>,
    pub(super) stores: BTreeMap<String, StoredType>,
}

#[derive(PartialEq, Serialize, Deserialize)]
pub(super) struct StoredType {
    pub(super) fields: BTreeMap<String, FieldKind>,
    /// The migrations that the stored entities have been through.
    pub(super) migrations: Vec<Migration>,
}

impl WorldHeader {
    pub(super) fn of(Outline { game, workspaces, stores, .. }: &Outline) -> Self {
        let stored = |StoreOutline { name, schema, migrations, .. }: &StoreOutline| {
            let fields = schema.fields().iter().map(|field| (field.name.clone(), field.kind.clone())).collect();
            (name.clone(), StoredType { fields, migrations: migrations.clone() })
        };
        Self { game: game.clone(), workspaces: workspaces.clone(), stores: stores.iter().map(stored).collect() }
    }

    /// Checks that `next` is the same game, and still has every workspace and store that is stored.
    pub(super) fn check_successor(&self, next: &Self) -> Result<(), WorldError> {
        if self.game != next.game {
            let why = format!("it is of the game {:?}, not of {:?}", self.game, next.game);
            Err(WorldError::new(why, "name another file, or give the architecture that `name`"))
        } else if !next.workspaces.starts_with(&self.workspaces) {
            let why = format!("its entities belong to the workspaces {:?}", self.workspaces);
            Err(WorldError::new(why, "keep those, in that order, and add any others after them"))
        } else if let Some(store) = self.stores.keys().find(|store| !next.stores.contains_key(*store)) {
            let why = format!("it holds the store {store:?}, which the game no longer saves");
            Err(WorldError::new(why, "keep that store, with its name and a `persistence`"))
        } else {
            Ok(())
        }
    }
}
