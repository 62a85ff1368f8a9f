//! The attributes of a sync connector that make it send less.

use std::ops::RangeInclusive;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{EntityId, FieldId, FieldKind, MatcherFactory, Positive, Problem, Schema, WorkspaceId, limits};

/// The valid steps of a quantized field. With a finer step, the largest value would not fit in 64 bits.
const STEPS: RangeInclusive<f64> = 1e-6..=limits::MAGNITUDE;
/// The valid steps of a quantized rotation. With a coarser step, a quaternion could round to zero.
const ROTATION_STEPS: RangeInclusive<f64> = 1e-9..=1.0;

/// How a connector reduces its messages, in addition to what its module does.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Sending {
    /// Whether a state is sent as its difference from a prediction, made from states that the peer has acknowledged.
    pub deltas: bool,
    /// For each field, its quantization step, if it has one.
    pub steps: Vec<Option<f64>>,
    /// For each field, who receives it.
    pub visibility: Vec<Visibility>,
    /// The bandwidth limit for each client.
    pub budget: Option<Budget>,
    /// Selects the entities that each client receives. Nodes other than the authority's may lack it.
    #[doc(hidden)]
    pub interest: Option<Arc<dyn MatcherFactory>>,
}

/// One of the attributes that make a connector send less.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum SendingAttribute {
    /// `interest`.
    Interest,
    /// `visibility`.
    Visibility,
    /// `budget`.
    Budget,
    /// `quantize`.
    Quantize,
    /// `deltas`.
    Deltas,
}

/// Who receives a field. On all other nodes the field keeps its initial value.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Visibility {
    /// Every copy.
    #[default]
    Everyone,
    /// The authority, and the player who owns the entity.
    Owner,
    /// Only the authority.
    Servers,
}

/// A bandwidth limit for one client.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub struct Budget {
    /// The mean rate. Without it, only the link limits what is sent.
    pub bytes_per_s: Option<f64>,
    /// The field that gives the rate at which an entity's priority grows while it waits to be sent.
    pub priority: Option<FieldId>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename = "Budget")]
pub(super) struct DeclaredBudget {
    bytes_per_s: Option<Positive>,
    priority: Option<String>,
}

impl Sending {
    /// The attributes that the connector uses. A `budget` that only gives priorities limits nothing, and does not count.
    pub fn attributes(&self) -> impl Iterator<Item = SendingAttribute> {
        SendingAttribute::ALL.into_iter().filter(|attribute| match attribute {
            SendingAttribute::Interest => self.interest.is_some(),
            SendingAttribute::Visibility => self.visibility.iter().any(|it| *it != Visibility::Everyone),
            SendingAttribute::Budget => self.budget.is_some_and(|budget| budget.bytes_per_s.is_some()),
            SendingAttribute::Quantize => self.steps.iter().any(Option::is_some),
            SendingAttribute::Deltas => self.deltas,
        })
    }
}

impl SendingAttribute {
    /// Every attribute.
    pub const ALL: [Self; 5] = [Self::Interest, Self::Visibility, Self::Budget, Self::Quantize, Self::Deltas];

    /// The attribute's name in RON.
    pub fn name(self) -> &'static str {
        match self {
            Self::Interest => "interest",
            Self::Visibility => "visibility",
            Self::Budget => "budget",
            Self::Quantize => "quantize",
            Self::Deltas => "deltas",
        }
    }
}

impl Visibility {
    /// Whether `player` receives a field of `entity` that has this visibility.
    pub fn admits(self, player: WorkspaceId, entity: EntityId) -> bool {
        self == Self::Everyone || (self == Self::Owner && entity.is_of(player))
    }
}

/// Finds a field that `quantize` names, and checks that it can be rounded to steps of this size.
pub(super) fn quantized_field(name: &str, step: f64, schema: &Schema) -> Result<FieldId, Problem> {
    use FieldKind::{Acceleration, Angle, Position, Rotation, Scalar, Velocity};
    let field = schema.find(name).map_err(Problem::in_key)?;
    let steps = match schema.fields()[field.0].kind {
        Position | Velocity | Acceleration | Angle | Scalar => STEPS,
        Rotation => ROTATION_STEPS,
        _ => return Err(Problem::new(format!("`{name}` is discrete, so it cannot be rounded"), "remove it").in_key()),
    };
    if steps.contains(&step) {
        return Ok(field);
    }
    let help = format!("give a step from {:e} to {}", steps.start(), steps.end());
    Err(Problem::new(format!("`{name}` cannot be rounded to steps of {step}"), help))
}

impl DeclaredBudget {
    pub(super) fn resolve(&self, schema: &Schema) -> Result<Budget, Problem> {
        let priority = self.priority.as_ref().map(|name| {
            let field = schema.find(name)?;
            let is_number = matches!(schema.fields()[field.0].kind, FieldKind::Scalar | FieldKind::Int);
            is_number
                .then_some(field)
                .ok_or(Problem::new(format!("`{name}` is no number"), "name a `Scalar` or an `Int`"))
        });
        let priority = priority.transpose().map_err(|problem: Problem| problem.at("priority"))?;
        Ok(Budget { bytes_per_s: self.bytes_per_s.map(Positive::get), priority })
    }
}
