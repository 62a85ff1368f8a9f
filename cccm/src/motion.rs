//! What the predicting and blending modules share: each field treated by its kind, and rates estimated from updates.

mod error_decay;
mod extrapolation;
mod sample;
mod space;
mod tick_smoother;

pub(crate) use error_decay::{ErrorDecay, HALF_LIVES, Method, VisualError};
pub(crate) use extrapolation::{ChannelState, Extrapolation, Predictor};
pub(crate) use sample::{MotionSample, turn_between};
pub(crate) use space::{MotionChannel, ValueSpace};
pub(crate) use tick_smoother::TickSmoother;
