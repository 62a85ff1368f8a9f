//! Takes stored entities through the migrations that they have not had yet.

use std::collections::BTreeMap;

use plugsync_persistence::StoreOutline;
use plugsync_workspace_model::architecture::Migration;
use plugsync_workspace_model::{Field, FieldKind, Value};
use serde_json::Value as Json;

use super::error::WorldError;
use super::header::StoredType;
use crate::json::{self, EntityJson};

/// Where each field of the current type gets its value from. The plan is empty if no migration is due.
pub(super) struct MigrationPlan<'a>(Vec<(&'a str, FieldSource<'a>)>);

enum FieldSource<'a> {
    Stored(&'a str),
    Constant(Json),
}

/// Where a field came from, as it is traced through the migrations.
#[derive(Clone, Copy)]
enum FieldOrigin<'a> {
    Stored(&'a str, &'a FieldKind),
    Added(&'a Migration),
}

impl<'a> MigrationPlan<'a> {
    pub(super) fn new(stored: &'a StoredType, store: &'a StoreOutline) -> Result<Self, WorldError> {
        let name = store.schema.name();
        let error_with_hint = |why: String, migration: String| {
            WorldError::new(
                format!("in {}, {why}", store.name),
                format!("end the `migrations` of `{name}` with {migration}"),
            )
        };
        let Some(due) = store.migrations.strip_prefix(&stored.migrations[..]) else {
            let why = format!("{} has had migrations that `{name}` does not start with", store.name);
            return Err(WorldError::new(
                why,
                "use the game's newest version, and only ever add to the end of `migrations`",
            ));
        };
        let mut fields =
            BTreeMap::from_iter(stored.fields.iter().map(|(it, kind)| (it.as_str(), FieldOrigin::Stored(it, kind))));
        for migration in due {
            let fits = match migration {
                Migration::Add { field, .. } => fields.insert(field, FieldOrigin::Added(migration)).is_none(),
                Migration::Remove { field } => fields.remove(field.as_str()).is_some(),
                Migration::Rename { from, to } => {
                    fields.remove(from.as_str()).is_some_and(|it| fields.insert(to, it).is_none())
                }
            };
            if !fits {
                let why =
                    format!("{migration:?} does not fit the fields of {}, {:?}", store.name, stored.fields.keys());
                return Err(WorldError::new(why, "correct that migration"));
            }
        }
        let mut sources = Vec::new();
        for Field { name: field, kind } in store.schema.fields() {
            let source = match fields.remove(field.as_str()) {
                Some(FieldOrigin::Stored(name, old)) if is_compatible(old, kind) => FieldSource::Stored(name),
                Some(FieldOrigin::Stored(_, old)) => {
                    let migration =
                        format!("`Remove(field: {field:?}), Add(field: {field:?})`, which drops its values");
                    return Err(error_with_hint(
                        format!("`{field}` is stored as {old:?}, and is now {kind:?}"),
                        migration,
                    ));
                }
                Some(FieldOrigin::Added(migration)) => {
                    let given =
                        if let Migration::Add { value: Some(it), .. } = migration { it.to_value(kind) } else { None };
                    FieldSource::Constant(json::encode(&given.unwrap_or_else(|| Value::initial(kind)), kind))
                }
                None => {
                    let migration = format!("`Add(field: {field:?})`, or `Rename(from: …, to: {field:?})`");
                    return Err(error_with_hint(format!("the field `{field}` is not stored"), migration));
                }
            };
            sources.push((field.as_str(), source));
        }
        if let Some((field, _)) = fields.pop_first() {
            return Err(error_with_hint(
                format!("the stored field `{field}` is not in the type"),
                format!("`Remove(field: {field:?})`"),
            ));
        }
        Ok(Self(if due.is_empty() { Vec::new() } else { sources }))
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn apply(&self, state: &mut EntityJson) {
        let mut value = |source: &FieldSource<'_>| match source {
            FieldSource::Stored(name) => state.remove(*name).unwrap_or_default(),
            FieldSource::Constant(value) => value.clone(),
        };
        if !self.is_empty() {
            *state = self.0.iter().map(|(field, source)| ((*field).into(), value(source))).collect();
        }
    }
}

/// Whether stored values can be read as the declared kind. Choices are stored by name, so an `Enum` may gain choices,
/// and may lose those that no entity has.
fn is_compatible(stored: &FieldKind, declared: &FieldKind) -> bool {
    match (stored, declared) {
        (FieldKind::Enum(_), FieldKind::Enum(_)) => true,
        (FieldKind::List(stored), FieldKind::List(declared)) => is_compatible(stored, declared),
        _ => stored == declared,
    }
}
