//! The competing predictors. Each is a cubic in time, so any blend of them is a cubic too, and costs no more to show.

use plugsync_workspace_model::{DVec3, Time};

use crate::motion::{ChannelState, MotionSample, turn_between};

pub(super) const CANDIDATES: usize = 11;
/// The index of plain first-order dead reckoning among the predictors.
pub(super) const FIRST_ORDER: usize = 1;
/// The weight of the newest secant in the moving average `drift`.
const DRIFT_GAIN: f64 = 0.4;

/// A velocity, an acceleration and a jerk.
#[derive(Clone, Copy, Default)]
pub(super) struct Cubic([DVec3; 3]);

impl Cubic {
    pub(super) fn at(self, seconds: f64) -> DVec3 {
        let [velocity, acceleration, jerk] = self.0;
        (velocity + (acceleration + jerk * (seconds / 3.0)) * (seconds / 2.0)) * seconds
    }

    pub(super) fn blend(curves: [Self; CANDIDATES], weights: [f64; CANDIDATES]) -> Self {
        let total: f64 = weights.iter().sum();
        let term =
            |order: usize| curves.iter().zip(weights).map(|(curve, weight)| curve.0[order] * weight).sum::<DVec3>();
        Self([0, 1, 2].map(|order| term(order) / total))
    }
}

/// Everything that was known about a channel at one update, which the predictors start from.
pub(super) struct PredictionStart {
    sample: MotionSample,
    acceleration: DVec3,
    /// The angular velocity of its heading: an axis whose length is in radians per second.
    turn_rate: DVec3,
    /// Its mean velocity over the last few updates.
    drift: DVec3,
    /// Its mean acceleration over each of the last three gaps, newest first.
    recent_accelerations: [DVec3; 3],
    horizon_s: f64,
}

impl PredictionStart {
    pub(super) fn new(state: &ChannelState, previous: Option<&Self>, horizon_s: f64) -> Self {
        let sample = state.sample;
        let previous = previous.filter(|_| sample.gap_s > 0.0);
        let turn = previous.map(|previous| turn_between(previous.sample.velocity(), sample.velocity()) / sample.gap_s);
        let moving = previous.filter(|_| sample.secant != DVec3::ZERO);
        let recent_accelerations = previous.map(|previous| {
            [
                (sample.velocity() - previous.sample.velocity()) / sample.gap_s,
                previous.recent_accelerations[0],
                previous.recent_accelerations[1],
            ]
        });
        Self {
            sample,
            recent_accelerations: recent_accelerations.filter(|_| sample.velocity() != DVec3::ZERO).unwrap_or_default(),
            acceleration: state.stated_acceleration.unwrap_or(sample.acceleration),
            turn_rate: turn.unwrap_or_default(),
            drift: moving.map_or(sample.secant, |previous| previous.drift.lerp(sample.secant, DRIFT_GAIN)),
            horizon_s,
        }
    }

    pub(super) fn written(&self) -> Time {
        self.sample.written
    }

    pub(super) fn curves(&self) -> [Cubic; CANDIDATES] {
        let Self { sample, acceleration, turn_rate, drift, recent_accelerations: [a, b, c], horizon_s } = *self;
        let velocity = sample.velocity();
        let [fitted_velocity, fitted_acceleration] = sample.fitted;
        let present = sample.stated.unwrap_or(fitted_velocity);
        let line = |velocity| Cubic([velocity, DVec3::ZERO, DVec3::ZERO]);
        let parabola = |velocity, acceleration| Cubic([velocity, acceleration, DVec3::ZERO]);
        let inward = turn_rate.cross(present);
        [
            // For an entity that jitters in place, or moves in single steps.
            line(DVec3::ZERO),
            line(velocity),
            // For an entity that soon changes course.
            parabola(velocity, -velocity / horizon_s),
            // For an entity that brakes or speeds up.
            parabola(present, acceleration),
            // For an entity that falls and bounces: the median ignores a single impact.
            parabola(present, a.min(b).max(a.max(b).min(c))),
            // For an entity that steers at a steady speed.
            Cubic([present, inward, turn_rate.cross(inward)]),
            // The next four are for a noisy stated velocity, such as one computed from two successive frames.
            line(sample.secant),
            parabola(fitted_velocity, fitted_acceleration),
            line(velocity.midpoint(sample.secant)),
            parabola(present.midpoint(fitted_velocity), acceleration.midpoint(fitted_acceleration) / 2.0),
            // For positions that sway about a steady course.
            line(drift),
        ]
    }
}
