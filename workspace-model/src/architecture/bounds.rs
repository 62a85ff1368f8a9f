//! Declared limits on a field's values and rate of change. An audit flags the writes that exceed them.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use crate::{FieldKind, NonNegative, Problem};

/// The bounds of a number, of the length of a vector, or of the size of a text or a list.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Bounds {
    /// The minimum.
    pub min: Option<f64>,
    /// The maximum.
    pub max: Option<f64>,
    /// The largest change in a second. For a position, this is a speed.
    pub rate: Option<NonNegative>,
}

/// Finds the problems in a type's `bounds`.
pub(super) fn check(
    bounds: &IndexMap<String, Bounds>,
    fields: &IndexMap<String, FieldKind>,
) -> impl Iterator<Item = Problem> {
    bounds.iter().filter_map(|(field, Bounds { min, max, rate })| {
        let problem = match fields.get(field) {
            None => Problem::unknown("field", field, fields.keys()).in_key(),
            Some(
                FieldKind::Bool | FieldKind::Enum(_) | FieldKind::Entity | FieldKind::Parent | FieldKind::Rotation,
            ) => Problem::new(format!("`{field}` has no size to bound"), "remove it").in_key(),
            _ if min.zip(*max).is_some_and(|(min, max)| min > max) => Problem::new("`min` is above `max`", "swap them"),
            _ if min.or(*max).is_none() && rate.is_none() => {
                Problem::new("this bounds nothing", "give a `min`, a `max` or a `rate`")
            }
            _ => return None,
        };
        Some(problem.under(&[&"bounds", field]))
    })
}
