//! The velocities that an entity has lately had. A picture that repeats a kick or a bounce late has not jumped.

use plugsync_workspace_model::{DVec3, Time};

/// A picture is taken to be no later than this.
const REMEMBERED: Time = Time::from_secs(1.0);
const MOST_ENTRIES: usize = 64;

/// The corners of a line through the velocities, each with the time from which it held.
#[derive(Clone, Default)]
pub(crate) struct RecentVelocities {
    earlier: Vec<(Time, DVec3)>,
    latest: Option<(Time, DVec3)>,
}

impl RecentVelocities {
    /// A velocity within `tolerance` of the last corner makes no new one, so steady movement costs nothing.
    #[inline]
    pub(super) fn add(&mut self, now: Time, velocity: DVec3, tolerance: f64) {
        if self.latest.is_none_or(|(_, latest)| latest.distance_squared(velocity) > tolerance * tolerance) {
            self.add_corner(now, velocity);
        }
    }

    #[cold]
    fn add_corner(&mut self, now: Time, velocity: DVec3) {
        self.earlier.extend(self.latest.replace((now, velocity)));
        // A corner holds until the next one, so the last of the old ones stays.
        let old = self.earlier.partition_point(|(since, _)| *since < now - REMEMBERED).saturating_sub(1);
        self.earlier.drain(..old.max(self.earlier.len().saturating_sub(MOST_ENTRIES)));
    }

    /// How far a velocity is from those that the entity has had, and from those between. `None` if it has had only one.
    pub(crate) fn distance_to(&self, velocity: DVec3, now: Time) -> Option<f64> {
        let corners = self.earlier.iter().chain(&self.latest);
        let changes = corners.clone().zip(corners.skip(1)).filter(|(_, (at, _))| *at >= now - REMEMBERED);
        let distances = changes.map(|((_, from), (_, to))| {
            let share = ((velocity - *from).dot(*to - *from) / from.distance_squared(*to)).clamp(0.0, 1.0);
            velocity.distance(from.lerp(*to, share))
        });
        distances.reduce(f64::min)
    }
}
