use plugsync_workspace_model::{DVec3, Time};

use super::space::rotation;

/// Two states that are closer in time than this give no usable rate.
const MIN_GAP_S: f64 = 1e-4;

/// One state of a channel, with the rates that it and its predecessors imply. Rates are per second.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct MotionSample {
    pub(crate) written: Time,
    /// The seconds since the previous sample, less any rest in between. Zero for the first sample.
    pub(crate) gap_s: f64,
    /// The seconds since the previous sample, including any rest in between.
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

impl MotionSample {
    pub(crate) fn first(written: Time, stated: Option<DVec3>) -> Self {
        let secant = stated.unwrap_or_default();
        Self { written, stated, secant, fitted: [secant, DVec3::ZERO], ..Self::default() }
    }

    /// The sample that follows this one after a move by `step`. A move out of a rest is taken to have lasted at most
    /// `max_start`.
    pub(crate) fn next(&self, step: DVec3, written: Time, stated: Option<DVec3>, max_start: Time) -> Self {
        let gap_s = (written - self.written).secs();
        if gap_s < MIN_GAP_S {
            return Self { written, stated, ..*self };
        }
        // A slow writer seems to rest between any two writes, but then each wait is as long as the last.
        let was_at_rest = self.gap_s > 0.0 && self.velocity() == DVec3::ZERO && gap_s > 2.0 * self.waited_s;
        let waited_s = gap_s;
        let gap_s = if was_at_rest { gap_s.min(max_start.secs()) } else { gap_s };
        let secant = step / gap_s;
        // A channel that has not moved has stopped. A fit would predict that it is about to go backwards.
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

/// From two velocities `apart_s` apart, estimates the velocity and the acceleration `ahead_s` after the later one.
///
/// Their difference gives the acceleration midway between them. In a bend the acceleration turns with the velocity, so
/// it is rotated forward to the present. Without that, second-order dead reckoning on a circle would send a third more
/// often than it must.
fn fit(earlier: DVec3, later: DVec3, apart_s: f64, ahead_s: f64) -> [DVec3; 2] {
    let midway = (later - earlier) / apart_s;
    let turn_rate = turn_between(earlier, later) / apart_s;
    let after = |seconds: f64| rotation(turn_rate * (apart_s / 2.0 + seconds)) * midway;
    [later + after(ahead_s / 2.0) * ahead_s, after(ahead_s)]
}

/// The rotation from one direction to another, as a scaled axis. A right angle or more is taken for a bounce, and gives
/// zero.
pub(crate) fn turn_between(from: DVec3, to: DVec3) -> DVec3 {
    let axis = from.cross(to);
    let along = from.dot(to);
    if along > 0.0 { axis.normalize_or_zero() * libm::atan2(axis.length(), along) } else { DVec3::ZERO }
}
