//! Moves an entity by a human player's keys.

use plugsync_workspace_model::{DVec3, EntityId, Keys};

use crate::motion::Motion;

/// Where and how fast a steered entity may move.
#[derive(Clone, Copy)]
pub(crate) struct SteeringLimits {
    /// The entity stays in the box between the origin and this corner.
    pub(crate) area: DVec3,
    pub(crate) speed: f64,
}

pub(crate) struct KeyboardControl {
    pub(crate) entity: EntityId,
    steering_limits: SteeringLimits,
    /// The motion that was last written, and its time in seconds.
    last: (Motion, f64),
}

impl KeyboardControl {
    pub(crate) fn new(entity: EntityId, position: DVec3, seconds: f64, steering_limits: SteeringLimits) -> Self {
        Self { entity, steering_limits, last: (Motion { position, velocity: DVec3::ZERO }, seconds) }
    }

    /// Advances by the last written velocity, so that it agrees with the actual movement, and then turns as the keys
    /// say.
    pub(crate) fn steer(&mut self, seconds: f64, keys: Keys) -> Motion {
        let (SteeringLimits { area, speed }, (last, since)) = (self.steering_limits, self.last);
        let position = (last.position + last.velocity * (seconds - since)).clamp(DVec3::ZERO, area);
        let wanted = keys.direction * speed;
        let is_blocked =
            position.cmple(DVec3::ZERO) & wanted.cmplt(DVec3::ZERO) | position.cmpge(area) & wanted.cmpgt(DVec3::ZERO);
        self.last = (Motion { position, velocity: DVec3::select(is_blocked, DVec3::ZERO, wanted) }, seconds);
        self.last.0
    }
}
