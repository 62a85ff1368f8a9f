//! An entity's recent true velocities. With them, a view that shows a kick or a bounce late is not counted as a jump.

use plugsync_workspace_model::{DVec3, Time};

/// How long velocities are remembered. A view is assumed to lag by no more than this.
const MAX_AGE: Time = Time::from_secs(1.0);
const MAX_CORNERS: usize = 64;

/// The corners of a polyline through the velocities, each with the time from which it held.
#[derive(Clone, Default)]
pub(crate) struct RecentVelocities {
    earlier: Vec<(Time, DVec3)>,
    latest: Option<(Time, DVec3)>,
}

impl RecentVelocities {
    /// Records a velocity. One within `tolerance` of the last corner adds no corner, so steady movement costs nothing.
    #[inline]
    pub(super) fn add(&mut self, now: Time, velocity: DVec3, tolerance: f64) {
        if self.latest.is_none_or(|(_, latest)| latest.distance_squared(velocity) > tolerance * tolerance) {
            self.add_corner(now, velocity);
        }
    }

    #[cold]
    fn add_corner(&mut self, now: Time, velocity: DVec3) {
        self.earlier.extend(self.latest.replace((now, velocity)));
        // A corner holds until the next corner, so keep the newest of the expired ones.
        let old = self.earlier.partition_point(|(since, _)| *since < now - MAX_AGE).saturating_sub(1);
        self.earlier.drain(..old.max(self.earlier.len().saturating_sub(MAX_CORNERS)));
    }

    /// The distance from `velocity` to the polyline through the recent velocities, or `None` if the entity has had only
    /// one.
    pub(crate) fn distance_to(&self, velocity: DVec3, now: Time) -> Option<f64> {
        let corners = self.earlier.iter().chain(&self.latest);
        let changes = corners.clone().zip(corners.skip(1)).filter(|(_, (at, _))| *at >= now - MAX_AGE);
        changes.map(|((_, from), (_, to))| distance_to_segment(velocity, *from, *to)).reduce(f64::min)
    }
}

pub(crate) fn distance_to_segment(point: DVec3, from: DVec3, to: DVec3) -> f64 {
    let share = (point - from).dot(to - from) / from.distance_squared(to).max(f64::MIN_POSITIVE);
    point.distance(from.lerp(to, share.clamp(0.0, 1.0)))
}
