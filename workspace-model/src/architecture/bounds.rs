//! The values that a field should keep to, and how fast it should change. An audit flags the rest.

use serde::{Deserialize, Serialize};

use super::{Hints, Type, Valid};
use crate::{FieldId, FieldKind, NonNegative, Problem, Schema};

/// The bounds of a number, of the length of a vector, or of the size of a text or a list.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Bounds {
    /// The least.
    pub min: Option<f64>,
    /// The most.
    pub max: Option<f64>,
    /// The most that it changes in a second. For a position, that is a speed.
    pub rate: Option<NonNegative>,
}

impl Type {
    pub(super) fn problems_of_bounds(&self) -> impl Iterator<Item = Problem> {
        self.bounds.iter().filter_map(|(field, Bounds { min, max, rate })| {
            let problem = match self.fields.get(field) {
                None => Problem::unknown("field", field, self.fields.keys()).in_key(),
                Some(FieldKind::Bool | FieldKind::Enum(_) | FieldKind::Entity | FieldKind::Rotation) => {
                    Problem::new(format!("`{field}` has no size to bound"), "remove it").in_key()
                }
                _ if min.zip(*max).is_some_and(|(min, max)| min > max) => {
                    Problem::new("`min` is above `max`", "swap them")
                }
                _ if min.or(*max).is_none() && rate.is_none() => {
                    Problem::new("this bounds nothing", "give a `min`, a `max` or a `rate`")
                }
                _ => return None,
            };
            Some(problem.under(&[&"bounds", field]))
        })
    }
}

impl<H: Hints> Valid<H> {
    /// The bounds that a type declares.
    pub fn bounds(&self, schema: &Schema) -> Vec<(FieldId, Bounds)> {
        let declared = self.declared.types.get(schema.name()).into_iter().flat_map(|declared| &declared.bounds);
        declared.filter_map(|(field, bounds)| Some((schema.field(field)?, *bounds))).collect()
    }
}
