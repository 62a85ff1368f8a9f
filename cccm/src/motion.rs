//! What the predicting and blending modules share: each field treated by its kind, and rates estimated from updates.

mod extrapolation;
mod sample;
mod space;

pub(crate) use extrapolation::{Extrapolation, Predictor, Reading};
pub(crate) use sample::{Sample, turn_between};
pub(crate) use space::{Channel, Space};
