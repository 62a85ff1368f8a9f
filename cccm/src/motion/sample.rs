use plugsync_workspace_model::{DVec3, Time};

use super::space::rotation;

/// Two states that are closer in time than this say nothing of a rate.
const LEAST_GAP_S: f64 = 1e-4;

/// One state of a channel, with the rates that it and its predecessors imply. Rates are for each second.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Sample {
    pub(crate) written: Time,
    /// The seconds since the previous sample. Zero for the first.
    pub(crate) gap_s: f64,
    /// The same with any rest in between.
    pub(crate) waited_s: f64,
    /// The type's own velocity, if it has one.
    pub(crate) stated: Option<DVec3>,
    /// The mean rate since the previous sample.
    pub(crate) secant: DVec3,
    /// The acceleration now, from the last two stated velocities or else from the last two secants.
    pub(crate) acceleration: DVec3,
    /// The rate and the acceleration now, from the last two secants.
    pub(crate) fitted: [DVec3; 2],
}

impl Sample {
    pub(crate) fn first(written: Time, stated: Option<DVec3>) -> Self {
        let secant = stated.unwrap_or_default();
        Self { written, stated, secant, fitted: [secant, DVec3::ZERO], ..Self::default() }
    }

    /// The sample that is `step` on from this one. A move out of a rest is taken to have lasted at most `longest_start`.
    pub(crate) fn next(&self, step: DVec3, written: Time, stated: Option<DVec3>, longest_start: Time) -> Self {
        let gap_s = (written - self.written).secs();
        if gap_s < LEAST_GAP_S {
            return Self { written, stated, ..*self };
        }
        // A slow writer seems to rest between any two writes, but then each wait is like the last.
        let was_at_rest = self.gap_s > 0.0 && self.velocity() == DVec3::ZERO && gap_s > 2.0 * self.waited_s;
        let (waited_s, gap_s) = (gap_s, if was_at_rest { gap_s.min(longest_start.secs()) } else { gap_s });
        let secant = step / gap_s;
        // What has not moved has stopped. It is not about to go backwards.
        let fitted = if self.gap_s == 0.0 || step == DVec3::ZERO {
            [secant, DVec3::ZERO]
        } else {
            fit(self.secant, secant, (self.gap_s + gap_s) / 2.0, gap_s / 2.0)
        };
        let acceleration = match self.stated.zip(stated) {
            Some((_, DVec3::ZERO)) => DVec3::ZERO,
            Some((earlier, later)) => fit(earlier, later, gap_s, 0.0)[1],
            None => fitted[1],
        };
        Self { written, gap_s, waited_s, stated, secant, acceleration, fitted }
    }

    /// The stated velocity, or else the secant.
    pub(crate) fn velocity(&self) -> DVec3 {
        self.stated.unwrap_or(self.secant)
    }
}

/// From two velocities `apart_s` apart, the velocity and the acceleration `ahead_s` after the later.
///
/// Their difference is the acceleration midway between them. In a bend it turns with the velocity, so it is turned on to
/// the present. Left as it is, second-order reckoning on a circle would send a third more often than it must.
fn fit(earlier: DVec3, later: DVec3, apart_s: f64, ahead_s: f64) -> [DVec3; 2] {
    let (midway, turn_rate) = ((later - earlier) / apart_s, turn_between(earlier, later) / apart_s);
    let after = |seconds: f64| rotation(turn_rate * (apart_s / 2.0 + seconds)) * midway;
    [later + after(ahead_s / 2.0) * ahead_s, after(ahead_s)]
}

/// The turn from one direction to another, as an axis. A right angle or more is a bounce, and no turn.
pub(crate) fn turn_between(from: DVec3, to: DVec3) -> DVec3 {
    let (axis, along) = (from.cross(to), from.dot(to));
    if along > 0.0 { axis.normalize_or_zero() * libm::atan2(axis.length(), along) } else { DVec3::ZERO }
}
