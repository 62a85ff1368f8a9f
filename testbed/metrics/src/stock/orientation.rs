//! How far the shown orientations are from the true ones.

use std::f64::consts::TAU;

use plugsync_workspace_model::Value;
use serde::{Deserialize, Serialize};

use crate::{Better, Definition, Metric, Sight, Summary, Tally, Topic};

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct AngleError {}

#[typetag::serde]
impl Metric for AngleError {
    fn definition(&self) -> Definition {
        Definition::new("angle_error", "radians", Summary::Mean, "The mean angle between shown and true orientation.")
            .called("mean error of orientation")
            .better(Better::Lower)
            .of_orientations()
            .only(Topic::Frame)
    }

    fn observe(&self, sight: &Sight<'_>, tally: &mut Tally) {
        let Sight::Frame(frame) = sight else { return };
        let Some(field) = frame.views.0.schema().orientation() else { return };
        let angles = frame.entities().filter_map(|(shown, truth)| angle_between(&shown.get(field), &truth.get(field)));
        for angle in angles {
            tally.add(angle);
        }
    }
}

/// The angle between two orientations, the short way round: from 0 to π.
fn angle_between(a: &Value, b: &Value) -> Option<f64> {
    match (a, b) {
        (Value::Number(a), Value::Number(b)) => Some(libm::remainder(a - b, TAU).abs()),
        (Value::Rotation(a), Value::Rotation(b)) if a == b => Some(0.0),
        (Value::Rotation(a), Value::Rotation(b)) => {
            let turn = a.conjugate() * *b;
            Some(2.0 * libm::atan2(turn.xyz().length(), turn.w.abs()))
        }
        _ => None,
    }
}
