//! One value as JSON, truncated so that a store of long values cannot make a huge response.

use plugsync_workspace_model::{FieldKind, Value};
use serde::Serialize;

const MAX_CHARS: usize = 120;
const MAX_BYTES: usize = 32;
/// The limit on list items, counted over all levels of a list of lists.
const MAX_ITEMS: usize = 16;
/// Above this, a reader that parses every number as a float would lose digits.
const MAX_EXACT_INT: u64 = (1 << 53) - 1;

#[derive(Serialize)]
#[serde(untagged)]
pub(crate) enum JsonCell {
    Nothing,
    Bool(bool),
    Int(i64),
    Number(f64),
    Vector([f64; 3]),
    Rotation([f64; 4]),
    Text(String),
    List(Vec<JsonCell>),
    /// The start of a value that has `length` characters, bytes or items.
    Cut {
        start: Box<JsonCell>,
        length: usize,
    },
}

impl JsonCell {
    pub(crate) fn of(value: &Value, kind: &FieldKind) -> Self {
        let mut items_left = MAX_ITEMS;
        Self::within(value, kind, &mut items_left)
    }

    fn within(value: &Value, kind: &FieldKind, items_left: &mut usize) -> Self {
        match (value, kind) {
            (Value::Vector(vector), _) => Self::Vector(vector.to_array()),
            (Value::Number(number), _) => Self::Number(*number),
            (Value::Rotation(rotation), _) => Self::Rotation(rotation.to_array()),
            (Value::Int(int), _) if int.unsigned_abs() > MAX_EXACT_INT => Self::Text(int.to_string()),
            (Value::Int(int), _) => Self::Int(*int),
            (Value::Bool(bool), _) => Self::Bool(*bool),
            (Value::Text(text), _) => {
                Self::Text(text.chars().take(MAX_CHARS).collect()).start_of(text.chars().count(), MAX_CHARS)
            }
            (Value::Bytes(bytes), _) => {
                Self::Text(hex::encode(bytes.get(..MAX_BYTES).unwrap_or(bytes))).start_of(bytes.len(), MAX_BYTES)
            }
            (Value::Choice(choice), FieldKind::Enum(names)) => {
                names.get(*choice as usize).cloned().map_or(Self::Nothing, Self::Text)
            }
            (Value::Entity(Some(id)), _) => Self::Text(id.to_string()),
            (Value::List(items), FieldKind::List(kind)) => Self::list(items, kind, items_left),
            (Value::Entity(None) | Value::Choice(_) | Value::List(_), _) => Self::Nothing,
        }
    }

    fn list(items: &[Value], kind: &FieldKind, items_left: &mut usize) -> Self {
        let cells = items.iter().map_while(|item| {
            *items_left = items_left.checked_sub(1)?;
            Some(Self::within(item, kind, items_left))
        });
        let cells: Vec<_> = cells.collect();
        let kept = cells.len();
        Self::List(cells).start_of(items.len(), kept)
    }

    fn start_of(self, length: usize, max_kept: usize) -> Self {
        if length > max_kept { Self::Cut { start: Box::new(self), length } } else { self }
    }
}
