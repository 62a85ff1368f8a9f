//! What a stored world says of the game that it belongs to.

use std::collections::BTreeMap;

use plugsync_persistence::{Outline, StoreOutline};
use plugsync_workspace_model::FieldKind;
use plugsync_workspace_model::architecture::Migration;
use serde::{Deserialize, Serialize};

use super::refusal::Refusal;

#[derive(Serialize, Deserialize)]
pub(super) struct Header {
    game: String,
    workspaces: Vec<String>,
    pub(super) stores: BTreeMap<String, StoredType>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct StoredType {
    pub(super) fields: BTreeMap<String, FieldKind>,
    /// Those that it has been through.
    pub(super) migrations: Vec<Migration>,
}

impl Header {
    pub(super) fn of(Outline { game, workspaces, stores, .. }: &Outline) -> Self {
        let stored = |StoreOutline { name, schema, migrations, .. }: &StoreOutline| {
            let fields = schema.fields().iter().map(|field| (field.name.clone(), field.kind.clone())).collect();
            (name.clone(), StoredType { fields, migrations: migrations.clone() })
        };
        Self { game: game.clone(), workspaces: workspaces.clone(), stores: stores.iter().map(stored).collect() }
    }

    /// Checks that `next` is the same game, and has a place for all that is stored.
    pub(super) fn check_successor(&self, next: &Self) -> Result<(), Refusal> {
        if self.game != next.game {
            let why = format!("it is of the game {:?}, not of {:?}", self.game, next.game);
            Err(Refusal::new(why, "name another file, or give the architecture that `name`"))
        } else if !next.workspaces.starts_with(&self.workspaces) {
            let why = format!("its entities belong to the workspaces {:?}", self.workspaces);
            Err(Refusal::new(why, "keep those, in that order, and add any others after them"))
        } else if let Some(store) = self.stores.keys().find(|store| !next.stores.contains_key(*store)) {
            let why = format!("it holds the store {store:?}, which the game no longer saves");
            Err(Refusal::new(why, "keep that store, with its name and a `persistence`"))
        } else {
            Ok(())
        }
    }
}
