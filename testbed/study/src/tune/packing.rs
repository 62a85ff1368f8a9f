//! How a candidate's states are encoded: a connector's `quantize` and `deltas`.

use std::fmt;

use indexmap::IndexMap;
use plugsync_workspace_model::FieldKind;
use plugsync_workspace_model::architecture::Terms;

/// The quantization steps to try, as fractions of the smallest error that a player would notice. Coarser steps save
/// almost nothing more.
const COARSENESS: [f64; 2] = [0.01, 0.1];
/// A quantized velocity is extrapolated for about this long, so its step is a position's step divided by this time.
const EXTRAPOLATED_S: f64 = 0.25;
/// The smallest turn that a player would notice, in radians. It is about the 3° at which DIS sends an update.
const NOTICED_TURN: f64 = 0.05;
const FINEST_STEP: f64 = 1e-6;

#[derive(Debug, Clone, Default, PartialEq)]
pub(super) struct Packing {
    /// The step of each quantized field.
    pub(super) quantize: IndexMap<String, f64>,
    pub(super) deltas: bool,
}

impl Packing {
    pub(super) fn of(terms: &Terms) -> Self {
        let steps = terms.schema.fields().iter().zip(&terms.sending.steps);
        let quantize = steps.filter_map(|(field, step)| Some((field.name.to_string(), (*step)?))).collect();
        Self { quantize, deltas: terms.sending.deltas }
    }

    /// This packing with its movement fields as they are and at each coarseness, with and without deltas.
    ///
    /// Other fields keep their steps, since no metric would show what quantization does to them.
    pub(super) fn alternatives(&self, terms: &Terms, warp_threshold: f64) -> Vec<Self> {
        let rounded = COARSENESS.map(|coarseness| {
            let mut quantize = self.quantize.clone();
            for field in terms.schema.fields() {
                let noticed = match field.kind {
                    FieldKind::Position => warp_threshold,
                    FieldKind::Velocity => warp_threshold / EXTRAPOLATED_S,
                    FieldKind::Acceleration => warp_threshold / (EXTRAPOLATED_S * EXTRAPOLATED_S),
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

    /// The packing's attributes as RON for a sync connector. An attribute that is off both here and in `declared` is
    /// omitted.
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

/// The packing in a word or two, for a table.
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

/// Rounds a step down to 1, 2 or 5 times a power of ten.
fn round_step(step: f64) -> f64 {
    let text = format!("{:.6e}", step.max(FINEST_STEP));
    let digit = ["5", "2"].into_iter().find(|digit| text.as_str() >= *digit).unwrap_or("1");
    text.split_once('e').and_then(|(_, power)| format!("{digit}e{power}").parse().ok()).unwrap_or(step)
}
