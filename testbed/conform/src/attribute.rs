//! The connector's attributes that a module can be checked under.

use plugsync_workspace_model::FieldKind;
use serde::Deserialize;

/// The field that [`Attribute::Visibility`] adds, and hides.
pub(crate) const SECRET: &str = "hidden_by_the_kit";
/// A tenth of the error that the copies may end with.
const STEP: f64 = 1e-4;
/// For each interval: about one entity, and enough for the largest.
const BUDGET_BYTES: [f64; 2] = [80.0, 2500.0];

/// A way of sending less.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[non_exhaustive]
pub enum Attribute {
    /// `deltas`.
    Deltas,
    /// `quantize`, on every field that can be.
    Quantize,
    /// `visibility`, with a further field that no player may be shown.
    Visibility,
    /// `budget`. It is tight, except where a scenario judges timing.
    Budget,
}

impl Attribute {
    pub(crate) const ALL: [Self; 4] = [Self::Deltas, Self::Quantize, Self::Visibility, Self::Budget];

    /// As a sync connector has it.
    pub(crate) fn ron<'f>(
        self,
        fields: impl Iterator<Item = (&'f String, &'f FieldKind)>,
        interval_s: f64,
        is_timed: bool,
    ) -> String {
        use FieldKind::{Acceleration, Angle, Position, Rotation, Scalar, Velocity};
        match self {
            Self::Deltas => "deltas: true,".into(),
            Self::Quantize => {
                let continuous = fields
                    .filter(|(_, kind)| matches!(kind, Position | Velocity | Acceleration | Angle | Rotation | Scalar));
                format!(
                    "quantize: {{{}}},",
                    String::from_iter(continuous.map(|(name, _)| format!("{name:?}: {STEP}, ")))
                )
            }
            Self::Visibility => format!("visibility: {{{SECRET:?}: Servers}},"),
            Self::Budget => {
                format!("budget: Budget(bytes_per_s: {}),", BUDGET_BYTES[usize::from(is_timed)] / interval_s)
            }
        }
    }
}
