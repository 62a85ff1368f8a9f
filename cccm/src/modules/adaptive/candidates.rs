//! The predictors that compete. Each is a cubic in time, so any blend of them is one too, and costs no more to show.

use plugsync_workspace_model::{DVec3, Time};

use crate::motion::{Reading, Sample, turn_between};

pub(super) const COUNT: usize = 11;
/// The place of plain first-order reckoning among them.
pub(super) const FIRST_ORDER: usize = 1;
/// The share of the newest secant in the drift.
const DRIFT_GAIN: f64 = 0.4;

/// A velocity, an acceleration and a jerk.
#[derive(Clone, Copy, Default)]
pub(super) struct Curve([DVec3; 3]);

impl Curve {
    pub(super) fn at(self, seconds: f64) -> DVec3 {
        let [velocity, acceleration, jerk] = self.0;
        (velocity + (acceleration + jerk * (seconds / 3.0)) * (seconds / 2.0)) * seconds
    }

    pub(super) fn blend(curves: [Self; COUNT], weights: [f64; COUNT]) -> Self {
        let total: f64 = weights.iter().sum();
        let term =
            |order: usize| curves.iter().zip(weights).map(|(curve, weight)| curve.0[order] * weight).sum::<DVec3>();
        Self([0, 1, 2].map(|order| term(order) / total))
    }
}

/// All that was known of a channel at one update.
pub(super) struct Outset {
    sample: Sample,
    acceleration: DVec3,
    /// The axis of its turn, as long as the radians a second.
    turn_rate: DVec3,
    /// Its mean velocity over the last few updates.
    drift: DVec3,
    /// Its mean acceleration over each of the last three gaps, newest first.
    pulls: [DVec3; 3],
    reach_s: f64,
}

impl Outset {
    pub(super) fn new(reading: &Reading, previous: Option<&Self>, reach_s: f64) -> Self {
        let sample = reading.sample;
        let previous = previous.filter(|_| sample.gap_s > 0.0);
        let turn = previous.map(|previous| turn_between(previous.sample.velocity(), sample.velocity()) / sample.gap_s);
        let moving = previous.filter(|_| sample.secant != DVec3::ZERO);
        let pulls = previous.map(|previous| {
            [(sample.velocity() - previous.sample.velocity()) / sample.gap_s, previous.pulls[0], previous.pulls[1]]
        });
        Self {
            sample,
            pulls: pulls.filter(|_| sample.velocity() != DVec3::ZERO).unwrap_or_default(),
            acceleration: reading.stated_acceleration.unwrap_or(sample.acceleration),
            turn_rate: turn.unwrap_or_default(),
            drift: moving.map_or(sample.secant, |previous| previous.drift.lerp(sample.secant, DRIFT_GAIN)),
            reach_s,
        }
    }

    pub(super) fn written(&self) -> Time {
        self.sample.written
    }

    pub(super) fn curves(&self) -> [Curve; COUNT] {
        let Self { sample, acceleration, turn_rate, drift, pulls: [a, b, c], reach_s } = *self;
        let (velocity, [fitted_velocity, fitted_acceleration]) = (sample.velocity(), sample.fitted);
        let present = sample.stated.unwrap_or(fitted_velocity);
        let line = |velocity| Curve([velocity, DVec3::ZERO, DVec3::ZERO]);
        let parabola = |velocity, acceleration| Curve([velocity, acceleration, DVec3::ZERO]);
        let inward = turn_rate.cross(present);
        [
            // For what jitters in place, or changes in single steps.
            line(DVec3::ZERO),
            line(velocity),
            // For what soon changes its mind.
            parabola(velocity, -velocity / reach_s),
            // For what brakes or speeds up.
            parabola(present, acceleration),
            // For what falls and bounces: the median leaves out a single blow.
            parabola(present, a.min(b).max(a.max(b).min(c))),
            // For what steers at a steady speed.
            Curve([present, inward, turn_rate.cross(inward)]),
            // The rest are for a stated velocity that is noisy, as one from two successive frames is.
            line(sample.secant),
            parabola(fitted_velocity, fitted_acceleration),
            line(velocity.midpoint(sample.secant)),
            parabola(present.midpoint(fitted_velocity), acceleration.midpoint(fitted_acceleration) / 2.0),
            // For positions that sway about a steady course.
            line(drift),
        ]
    }
}
