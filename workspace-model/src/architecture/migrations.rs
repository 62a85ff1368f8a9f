//! How a type's fields have changed since its first stored world.

use std::collections::BTreeMap;

use glam::DVec3;
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use crate::{FieldKind, Problem, Value};

/// One change to a type. A stored world knows how many it has had, so the list only ever grows.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Migration {
    /// A new field.
    Add {
        /// Its name.
        field: String,
        /// What stored entities get, if not the initial value of its kind.
        value: Option<Literal>,
    },
    /// A field that goes, with its values.
    Remove {
        /// Its name.
        field: String,
    },
    /// A field that keeps its values under another name.
    Rename {
        /// The old name.
        from: String,
        /// The new one.
        to: String,
    },
}

/// A value as it is typed, before its field's kind says what it means.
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

/// `2` equals `2.0`, since a file that is written back has the one for the other.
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
    /// The value that it stands for in a field of that kind, if any.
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

/// Undoes the migrations, last first, and gives the first that cannot have led to the declared fields.
pub(super) fn check(migrations: &[Migration], declared_fields: &IndexMap<String, FieldKind>) -> Option<Problem> {
    // The kind of a field that is removed later is not known.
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
