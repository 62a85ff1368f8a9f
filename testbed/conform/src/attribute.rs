//! The sync connector's bandwidth-saving attributes that a module can be checked under.

use plugsync_workspace_model::FieldKind;
use serde::Deserialize;

/// The field that [`Attribute::Visibility`] adds to the type and hides from players.
pub(crate) const HIDDEN_FIELD: &str = "hidden_by_the_kit";
/// The quantization step: a tenth of the tolerance within which the copies must converge.
const QUANTIZATION_STEP: f64 = 1e-4;
/// The bytes for each interval: a tight budget of about one entity, and a loose one that fits the largest entity.
const BUDGET_BYTES: [f64; 2] = [80.0, 2500.0];

/// An attribute of a sync connector that reduces what it sends.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[non_exhaustive]
pub enum Attribute {
    /// `deltas`.
    Deltas,
    /// `quantize`, on every field that can be quantized.
    Quantize,
    /// `visibility`, with an extra field that no player may be shown.
    Visibility,
    /// `budget`. The budget is tight, except in scenarios that check timing.
    Budget,
    /// `interest`. Where players spawn and despawn at random, one who has an entity is sent the whole world, and any other
    /// nothing, so entities keep entering and leaving. Under rules, every player is sent the whole world.
    Interest,
}

impl Attribute {
    pub(crate) const ALL: [Self; 5] = [Self::Deltas, Self::Quantize, Self::Visibility, Self::Budget, Self::Interest];

    /// The attribute in RON, as it is written in a sync connector.
    pub(crate) fn ron<'f>(
        self,
        fields: impl Iterator<Item = (&'f String, &'f FieldKind)>,
        interval_s: f64,
        is_timed: bool,
        has_rules: bool,
    ) -> String {
        use FieldKind::{Acceleration, Angle, Position, Rotation, Scalar, Velocity};
        match self {
            Self::Deltas => "deltas: true,".into(),
            Self::Quantize => {
                let continuous = fields
                    .filter(|(_, kind)| matches!(kind, Position | Velocity | Acceleration | Angle | Rotation | Scalar));
                format!(
                    "quantize: {{{}}},",
                    String::from_iter(continuous.map(|(name, _)| format!("{name:?}: {QUANTIZATION_STEP}, ")))
                )
            }
            Self::Visibility => format!("visibility: {{{HIDDEN_FIELD:?}: Servers}},"),
            Self::Budget => {
                format!("budget: Budget(bytes_per_s: {}),", BUDGET_BYTES[usize::from(is_timed)] / interval_s)
            }
            Self::Interest if has_rules => "interest: Interest(radius: 1, strategy: Everything),".into(),
            Self::Interest => "interest: Interest(radius: 1e9, hysteresis: 0),".into(),
        }
    }
}
