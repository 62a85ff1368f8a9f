//! An entity that goes where a person's keys lead.

use plugsync_workspace_model::{DVec3, EntityId, Keys};

use crate::body::Motion;

/// Where and how fast it may go.
#[derive(Clone, Copy)]
pub(crate) struct Leeway {
    /// The corner that is opposite the origin.
    pub(crate) area: DVec3,
    pub(crate) speed: f64,
}

pub(crate) struct Pilot {
    pub(crate) entity: EntityId,
    leeway: Leeway,
    /// The motion that was last written, and when.
    last: (Motion, f64),
}

impl Pilot {
    pub(crate) fn new(entity: EntityId, position: DVec3, seconds: f64, leeway: Leeway) -> Self {
        Self { entity, leeway, last: (Motion { position, velocity: DVec3::ZERO }, seconds) }
    }

    /// Goes on as was last written, so that the velocity was no lie, and then turns to the keys.
    pub(crate) fn steer(&mut self, seconds: f64, keys: Keys) -> Motion {
        let (Leeway { area, speed }, (last, since)) = (self.leeway, self.last);
        let position = (last.position + last.velocity * (seconds - since)).clamp(DVec3::ZERO, area);
        let wish = keys.direction * speed;
        let is_blocked =
            position.cmple(DVec3::ZERO) & wish.cmplt(DVec3::ZERO) | position.cmpge(area) & wish.cmpgt(DVec3::ZERO);
        self.last = (Motion { position, velocity: DVec3::select(is_blocked, DVec3::ZERO, wish) }, seconds);
        self.last.0
    }
}
