use plugsync_workspace_model::DVec3;

use crate::motion::Motion;

/// Limits speed to this many crossings of the area, or of a map's cell, a second. Each waypoint costs CPU time, even if
/// it falls between two frames.
pub(crate) const MAX_CROSSINGS_HZ: f64 = 1000.0;

/// Walks in straight lines at a constant speed, and calls `next_goal` whenever it reaches a goal.
pub(crate) struct WaypointWalker<F> {
    next_goal: F,
    speed: f64,
    /// The motion at the start of the present leg.
    leg: Motion,
    departure_s: f64,
    goal: DVec3,
    arrival_s: f64,
}

impl<F: FnMut(DVec3) -> DVec3> WaypointWalker<F> {
    pub(crate) fn new(start: DVec3, speed: f64, next_goal: F) -> Self {
        let leg = Motion { position: start, velocity: DVec3::ZERO };
        Self { next_goal, speed, leg, departure_s: 0.0, goal: start, arrival_s: 0.0 }
    }

    #[inline]
    pub(crate) fn motion(&mut self, seconds: f64) -> Motion {
        while seconds >= self.arrival_s {
            let from = self.goal;
            self.goal = (self.next_goal)(from);
            self.leg = Motion { position: from, velocity: (self.goal - from).normalize_or_zero() * self.speed };
            self.departure_s = self.arrival_s;
            self.arrival_s += from.distance(self.goal) / self.speed;
        }
        Motion { position: self.leg.position + self.leg.velocity * (seconds - self.departure_s), ..self.leg }
    }
}
