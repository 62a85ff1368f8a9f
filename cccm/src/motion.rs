//! What the predicting and blending modules share: each field treated by its kind, and rates estimated from updates.

mod extrapolation;
mod sample;
mod space;

pub(crate) use extrapolation::{ChannelState, Extrapolation, Predictor};
pub(crate) use sample::{MotionSample, turn_between};
pub(crate) use space::{MotionChannel, ValueSpace};
