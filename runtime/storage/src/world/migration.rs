//! Takes stored entities through the migrations that they have not had yet.

use std::collections::BTreeMap;

use plugsync_persistence::StoreOutline;
use plugsync_workspace_model::architecture::Migration;
use plugsync_workspace_model::{Field, FieldKind, Value};
use serde_json::Value as Json;

use super::header::StoredType;
use super::refusal::Refusal;
use crate::json::{self, State};

/// Where each of today's fields gets its value. It is empty if there is no migration to make.
pub(super) struct Course<'a>(Vec<(&'a str, Source<'a>)>);

enum Source<'a> {
    Stored(&'a str),
    Constant(Json),
}

#[derive(Clone, Copy)]
enum Origin<'a> {
    Stored(&'a str, &'a FieldKind),
    Added(&'a Migration),
}

impl<'a> Course<'a> {
    pub(super) fn plot(stored: &'a StoredType, store: &'a StoreOutline) -> Result<Self, Refusal> {
        let name = store.schema.name();
        let refuse = |why: String, migration: String| {
            Refusal::new(
                format!("in {}, {why}", store.name),
                format!("end the `migrations` of `{name}` with {migration}"),
            )
        };
        let Some(due) = store.migrations.strip_prefix(&stored.migrations[..]) else {
            let why = format!("{} has had migrations that `{name}` does not start with", store.name);
            return Err(Refusal::new(
                why,
                "use the game's newest version, and only ever add to the end of `migrations`",
            ));
        };
        let mut fields =
            BTreeMap::from_iter(stored.fields.iter().map(|(it, kind)| (it.as_str(), Origin::Stored(it, kind))));
        for migration in due {
            let fits = match migration {
                Migration::Add { field, .. } => fields.insert(field, Origin::Added(migration)).is_none(),
                Migration::Remove { field } => fields.remove(field.as_str()).is_some(),
                Migration::Rename { from, to } => {
                    fields.remove(from.as_str()).is_some_and(|it| fields.insert(to, it).is_none())
                }
            };
            if !fits {
                let why =
                    format!("{migration:?} does not fit the fields of {}, {:?}", store.name, stored.fields.keys());
                return Err(Refusal::new(why, "correct that migration"));
            }
        }
        let mut sources = Vec::new();
        for Field { name: field, kind } in store.schema.fields() {
            let source = match fields.remove(field.as_str()) {
                Some(Origin::Stored(name, old)) if is_alike(old, kind) => Source::Stored(name),
                Some(Origin::Stored(_, old)) => {
                    let migration =
                        format!("`Remove(field: {field:?}), Add(field: {field:?})`, which drops its values");
                    return Err(refuse(format!("`{field}` is stored as {old:?}, and is now {kind:?}"), migration));
                }
                Some(Origin::Added(migration)) => {
                    let given =
                        if let Migration::Add { value: Some(it), .. } = migration { it.to_value(kind) } else { None };
                    Source::Constant(json::encode(&given.unwrap_or_else(|| Value::initial(kind)), kind))
                }
                None => {
                    let migration = format!("`Add(field: {field:?})`, or `Rename(from: …, to: {field:?})`");
                    return Err(refuse(format!("the field `{field}` is not stored"), migration));
                }
            };
            sources.push((field.as_str(), source));
        }
        if let Some((field, _)) = fields.pop_first() {
            return Err(refuse(
                format!("the stored field `{field}` is not in the type"),
                format!("`Remove(field: {field:?})`"),
            ));
        }
        Ok(Self(if due.is_empty() { Vec::new() } else { sources }))
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn follow(&self, state: &mut State) {
        let mut value = |source: &Source<'_>| match source {
            Source::Stored(name) => state.remove(*name).unwrap_or_default(),
            Source::Constant(value) => value.clone(),
        };
        if !self.is_empty() {
            *state = self.0.iter().map(|(field, source)| ((*field).into(), value(source))).collect();
        }
    }
}

/// Choices are stored by name, so an `Enum` may gain some, and lose those that no entity has.
fn is_alike(stored: &FieldKind, declared: &FieldKind) -> bool {
    match (stored, declared) {
        (FieldKind::Enum(_), FieldKind::Enum(_)) => true,
        (FieldKind::List(stored), FieldKind::List(declared)) => is_alike(stored, declared),
        _ => stored == declared,
    }
}
