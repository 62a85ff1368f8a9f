//! How a candidate's states are coded: a connector's `quantize` and `deltas`.

use std::fmt;

use indexmap::IndexMap;
use plugsync_workspace_model::FieldKind;
use plugsync_workspace_model::architecture::Terms;

/// The steps to try, as shares of the least that a player would notice. Coarser ones save next to nothing more.
const COARSENESS: [f64; 2] = [0.01, 0.1];
/// A rounded velocity is followed for about this long, so its step may be that much larger than a position's.
const FOLLOWED_S: f64 = 0.25;
/// The least turn that a player would notice, in radians: about the 3° that DIS sends an update for.
const NOTICED_TURN: f64 = 0.05;
const FINEST_STEP: f64 = 1e-6;

#[derive(Debug, Clone, Default, PartialEq)]
pub(super) struct Packing {
    /// A step for each field that is rounded.
    pub(super) quantize: IndexMap<String, f64>,
    pub(super) deltas: bool,
}

impl Packing {
    pub(super) fn of(terms: &Terms) -> Self {
        let steps = terms.schema.fields().iter().zip(&terms.sending.steps);
        let quantize = steps.filter_map(|(field, step)| Some((field.name.to_string(), (*step)?))).collect();
        Self { quantize, deltas: terms.sending.deltas }
    }

    /// This one with each coarseness of the fields of movement, with deltas and without.
    ///
    /// Other fields keep their steps, since no metric would show what rounding does to them.
    pub(super) fn alternatives(&self, terms: &Terms, warp_threshold: f64) -> Vec<Self> {
        let rounded = COARSENESS.map(|coarseness| {
            let mut quantize = self.quantize.clone();
            for field in terms.schema.fields() {
                let noticed = match field.kind {
                    FieldKind::Position => warp_threshold,
                    FieldKind::Velocity => warp_threshold / FOLLOWED_S,
                    FieldKind::Acceleration => warp_threshold / (FOLLOWED_S * FOLLOWED_S),
                    FieldKind::Angle => NOTICED_TURN,
                    // A quaternion's components change by half of the angle.
                    FieldKind::Rotation => NOTICED_TURN / 2.0,
                    _ => continue,
                };
                quantize.insert(field.name.to_string(), round_step(noticed * coarseness));
            }
            quantize
        });
        let steps = [self.quantize.clone()].into_iter().chain(rounded);
        steps.flat_map(|quantize| [false, true].map(|deltas| Self { quantize: quantize.clone(), deltas })).collect()
    }

    /// Its attributes as a sync connector has them, but for those that are off both here and in `declared`.
    pub(super) fn attributes(&self, declared: &Self) -> Vec<String> {
        let steps = Vec::from_iter(self.quantize.iter().map(|(field, step)| format!("{field:?}: {step}")));
        let has_steps = !(self.quantize.is_empty() && declared.quantize.is_empty());
        let quantize = has_steps.then(|| format!("quantize: {{{}}}", steps.join(", ")));
        quantize
            .into_iter()
            .chain((self.deltas || declared.deltas).then(|| format!("deltas: {}", self.deltas)))
            .collect()
    }
}

/// In a word or two, for a table.
impl fmt::Display for Packing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match (self.quantize.is_empty(), self.deltas) {
            (true, false) => "plain",
            (true, true) => "deltas",
            (false, false) => "quantize",
            (false, true) => "quantize, deltas",
        })
    }
}

/// The largest of 1, 2 or 5 times a power of ten that is no larger.
fn round_step(step: f64) -> f64 {
    let text = format!("{:.6e}", step.max(FINEST_STEP));
    let digit = ["5", "2"].into_iter().find(|digit| text.as_str() >= *digit).unwrap_or("1");
    text.split_once('e').and_then(|(_, power)| format!("{digit}e{power}").parse().ok()).unwrap_or(step)
}
