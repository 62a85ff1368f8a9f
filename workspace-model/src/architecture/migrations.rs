//! Schema migrations: how a type's fields have changed since a world was first stored.

use std::collections::BTreeMap;

use glam::DVec3;
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use crate::{FieldKind, Problem, Value};

/// One change to a type's fields. A stored world records how many migrations it has had, so only ever append to the
/// list.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Migration {
    /// Adds a field.
    Add {
        /// The field's name.
        field: String,
        /// The value that stored entities get. The default is the initial value of the field's kind.
        value: Option<Literal>,
    },
    /// Removes a field and its values.
    Remove {
        /// The field's name.
        field: String,
    },
    /// Renames a field, and keeps its values.
    Rename {
        /// The old name.
        from: String,
        /// The new name.
        to: String,
    },
}

/// A value as it is written in RON, before the kind of its field gives it a meaning.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(untagged, expecting = "a number, `true`, `false`, text in quotes, or a list of those")]
#[expect(missing_docs, reason = "each is named after its content")]
pub enum Literal {
    Bool(bool),
    Int(i64),
    Number(f64),
    Text(String),
    List(Vec<Literal>),
}

/// `2` equals `2.0`, because printing a file back turns `2.0` into `2`.
impl PartialEq for Literal {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Bool(ours), Self::Bool(theirs)) => ours == theirs,
            (Self::Int(ours), Self::Int(theirs)) => ours == theirs,
            (Self::Text(ours), Self::Text(theirs)) => ours == theirs,
            (Self::List(ours), Self::List(theirs)) => ours == theirs,
            _ => self.number().is_some() && self.number() == other.number(),
        }
    }
}

impl Literal {
    /// Converts to a value for a field of this kind, if the literal suits the kind.
    pub fn to_value(&self, kind: &FieldKind) -> Option<Value> {
        let value = match (self, kind) {
            (Self::Bool(bool), _) => Value::Bool(*bool),
            (Self::Int(int), FieldKind::Int) => Value::Int(*int),
            (Self::Int(_) | Self::Number(_), _) => Value::Number(self.number()?),
            (Self::Text(name), FieldKind::Enum(choices)) => {
                Value::Choice(choices.iter().position(|choice| choice == name)? as u32)
            }
            (Self::Text(text), _) => Value::Text(text.clone()),
            (Self::List(items), FieldKind::List(kind)) => {
                Value::List(items.iter().map(|item| item.to_value(kind)).collect::<Option<_>>()?)
            }
            (Self::List(items), _) => match items.iter().map(Self::number).collect::<Option<Vec<_>>>()?[..] {
                [x, y] => Value::Vector(DVec3::new(x, y, 0.0)),
                [x, y, z] => Value::Vector(DVec3::new(x, y, z)),
                _ => return None,
            },
        };
        value.fits(kind).then_some(value)
    }

    fn number(&self) -> Option<f64> {
        match self {
            Self::Int(int) => Some(*int as f64),
            Self::Number(number) => Some(*number),
            _ => None,
        }
    }
}

/// Undoes the migrations in reverse order, and reports the first one found that cannot have led to the declared fields.
pub(super) fn check(migrations: &[Migration], declared_fields: &IndexMap<String, FieldKind>) -> Option<Problem> {
    // The kind is `None` for a field that a later migration removes, since the declaration no longer gives it.
    let mut fields: BTreeMap<&str, Option<&FieldKind>> =
        declared_fields.iter().map(|(name, kind)| (name.as_str(), Some(kind))).collect();
    let still_declared = |field: &str| {
        Problem::new(format!("`{field}` is still a field after this"), "remove it from `fields`, or `Add` it again")
    };
    let mut undo = |index: usize| match &migrations[index] {
        Migration::Add { field, value } => match (fields.remove(field.as_str()), value) {
            (None, _) => Err(Problem::unknown("field", field, fields.keys()).at("field")),
            (Some(Some(kind)), Some(value)) if value.to_value(kind).is_none() => {
                Err(Problem::new(format!("this is no value of kind {kind:?}"), "correct it, or leave it out")
                    .at("value"))
            }
            _ => Ok(()),
        },
        Migration::Remove { field } => {
            fields.insert(field, None).map_or(Ok(()), |_| Err(still_declared(field).at("field")))
        }
        Migration::Rename { from, to } => match fields.remove(to.as_str()) {
            None => Err(Problem::unknown("field", to, fields.keys()).at("to")),
            Some(kind) => fields.insert(from, kind).map_or(Ok(()), |_| Err(still_declared(from).at("from"))),
        },
    };
    (0..migrations.len()).rev().find_map(|index| Some(undo(index).err()?.under(&[&"migrations", &index])))
}
