//! Finds where a view differs from the store that it should match.

use std::f64::consts::TAU;
use std::fmt;

use plugsync_workspace_model::{EntityId, Field, FieldId, FieldKind, Store, Value, View};

use crate::attribute::HIDDEN_FIELD;

/// The first difference in the order of entity ids. It displays as a phrase that says what the view holds.
pub(crate) enum StateDifference {
    Lacks(EntityId),
    Adds(EntityId),
    Field { entity: EntityId, name: String, found: Value, expected: Value },
}

impl StateDifference {
    /// Finds a difference, allowing continuous fields to be off by `tolerance` and ignoring the kit's hidden field.
    pub(crate) fn beyond(tolerance: f64, view: &View, expected: &Store) -> Option<Self> {
        Self::find(view, expected, |field, found, expected| {
            let error = error(&field.kind, found, expected);
            field.name != HIDDEN_FIELD && (error.is_nan() || error > tolerance)
        })
    }

    /// Finds any difference that would change a checksum, such as the sign of a zero.
    pub(crate) fn exact(found: &Store, expected: &Store) -> Option<Self> {
        let differs = |_: &Field, found: &Value, expected: &Value| !are_identical(found, expected);
        (found.checksum() != expected.checksum()).then(|| Self::find(found.view(), expected, differs))?
    }

    fn find(view: &View, store: &Store, differs: impl Fn(&Field, &Value, &Value) -> bool) -> Option<Self> {
        let of_shown = view.entities().filter_map(|shown| {
            let entity = shown.id();
            let Some(row) = store.row(entity) else { return Some((entity, Self::Adds(entity))) };
            view.schema().fields().iter().zip((0..).map(FieldId)).find_map(|(declared, field)| {
                let (found, expected) = (shown.get(field), store.view().entity(row).get(field));
                differs(declared, &found, &expected)
                    .then(|| (entity, Self::Field { entity, name: declared.name.clone(), found, expected }))
            })
        });
        let first = of_shown.min_by_key(|(entity, _)| *entity).map(|(_, difference)| difference);
        if first.is_some() || view.len() == store.view().len() {
            return first;
        }
        let lacking = store.view().ids().iter().filter(|id| view.find(**id).is_none()).min();
        // The lengths differ, so if no entity is missing from the view, it holds one twice.
        lacking.map(|id| Self::Lacks(*id)).or(view.ids().last().map(|id| Self::Adds(*id)))
    }
}

impl fmt::Display for StateDifference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Lacks(entity) => write!(f, "no entity {entity}, where there is one"),
            Self::Adds(entity) => write!(f, "an entity {entity}, where there is none"),
            Self::Field { entity, name, found, expected } => {
                let [found, expected] = excerpts([found, expected]);
                write!(f, "a `{name}` of {found} in the entity {entity}, where it is {expected}")
            }
        }
    }
}

/// Like `==`, except that `0.0` differs from `-0.0` and a NaN equals a NaN.
fn are_identical(a: &Value, b: &Value) -> bool {
    let same_floats =
        |a: &[f64], b: &[f64]| a.iter().zip(b).all(|(a, b)| a.to_bits() == b.to_bits() || (a.is_nan() && b.is_nan()));
    match (a, b) {
        (Value::Number(a), Value::Number(b)) => same_floats(&[*a], &[*b]),
        (Value::Vector(a), Value::Vector(b)) => same_floats(&a.to_array(), &b.to_array()),
        (Value::Rotation(a), Value::Rotation(b)) => same_floats(&a.to_array(), &b.to_array()),
        (Value::List(a), Value::List(b)) => a.len() == b.len() && a.iter().zip(b).all(|(a, b)| are_identical(a, b)),
        _ => a == b,
    }
}

/// Formats two values for a message. Long values are cut to the part around their first difference.
pub(crate) fn excerpts(values: [&Value; 2]) -> [String; 2] {
    const MAX_CHARS: usize = 90;
    let texts = values.map(|value| format!("{value:?}"));
    let shared = texts[0].chars().zip(texts[1].chars()).take_while(|(one, other)| one == other).count();
    let skipped = shared.saturating_sub(2 * MAX_CHARS / 3);
    let dots = |is_cut| if is_cut { "…" } else { "" };
    texts.map(|text| {
        let kept = String::from_iter(text.chars().skip(skipped).take(MAX_CHARS));
        format!("{}{kept}{}", dots(skipped > 0), dots(text.chars().count() > skipped + MAX_CHARS))
    })
}

/// The distance of a shown value from the true one. For a discrete value it is zero or infinite.
pub(crate) fn error(kind: &FieldKind, shown: &Value, truth: &Value) -> f64 {
    match (shown, truth) {
        (shown, truth) if shown == truth => 0.0,
        (Value::Vector(shown), Value::Vector(truth)) => shown.distance(*truth),
        (Value::Number(shown), Value::Number(truth)) if *kind == FieldKind::Angle => {
            libm::remainder(shown - truth, TAU).abs()
        }
        (Value::Number(shown), Value::Number(truth)) => (shown - truth).abs(),
        (Value::Rotation(shown), Value::Rotation(truth)) => {
            2.0 * libm::acos(shown.normalize().dot(*truth).abs().clamp(0.0, 1.0))
        }
        _ => f64::INFINITY,
    }
}
