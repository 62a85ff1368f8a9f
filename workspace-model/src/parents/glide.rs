use std::f64::consts::TAU;

use glam::{DQuat, DVec3};

use crate::{Pose, Time};

/// Closes the gap that opens when a shown entity changes parents.
///
/// A rider and a deck with different owners are shown with different delays. So the place on the deck where the rider's
/// owner saw it board is not where other players last saw the rider.
#[derive(Debug, Clone, Copy)]
pub(super) struct Glide {
    start: Time,
    offset: DVec3,
    angle: f64,
    rotation: DQuat,
}

impl Glide {
    pub(super) const DURATION: Time = Time::from_ms(300.0);

    /// A glide that shows `from` now, where `to` would be shown without it.
    pub(super) fn between(from: &Pose, to: &Pose, now: Time) -> Self {
        Self {
            start: now,
            offset: from.position - to.position,
            angle: libm::remainder(from.angle - to.angle, TAU),
            rotation: from.unit_rotation() * to.unit_rotation().conjugate(),
        }
    }

    /// Adds what is left of the gap to a world pose. `None` once the glide is over.
    pub(super) fn apply(&self, pose: &Pose, now: Time) -> Option<Pose> {
        let rest = 1.0 - (now - self.start).secs() / Self::DURATION.secs();
        let shown = (rest > 0.0).then(|| Pose {
            position: pose.position + self.offset * rest,
            velocity: pose.velocity,
            angle: pose.angle + self.angle * rest,
            rotation: DQuat::IDENTITY.lerp(self.rotation, rest) * pose.rotation,
        });
        shown.filter(Pose::is_finite)
    }
}
