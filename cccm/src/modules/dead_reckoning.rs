use plugsync_workspace_model::architecture::Terms;
use plugsync_workspace_model::{DVec3, EntityMut, FieldKind, Problem, Time};
use serde::{Deserialize, Serialize};

use crate::{Cccm, Follower, Following, Replica, Seat, Update};

/// Shows the newest update moved along its velocity for the time since it arrived.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct DeadReckoning {}

#[typetag::serde]
impl Cccm for DeadReckoning {
    fn check(&self, terms: &Terms) -> Result<(), Problem> {
        Course::check(terms, "DeadReckoning")
    }

    fn start(&self, terms: &Terms, seat: &Seat) -> Box<dyn Replica> {
        Box::new(Following::new(terms, seat, Reckoner))
    }
}

struct Reckoner;

impl Follower for Reckoner {
    /// When the newest position or velocity arrived.
    type Track = Time;

    #[inline]
    fn start(&mut self, update: &Update<'_>) -> Time {
        update.arrived
    }

    #[inline]
    fn show(&self, arrived: &Time, now: Time, entity: &mut EntityMut<'_>) {
        entity.set_position(Course::through(entity.position(), entity.velocity(), *arrived).at(now));
    }
}

/// Motion in a straight line.
#[derive(Default)]
pub(super) struct Course {
    /// Where it would have been at time zero.
    origin: DVec3,
    velocity: DVec3,
}

impl Course {
    #[inline]
    pub(super) fn through(position: DVec3, velocity: DVec3, at: Time) -> Self {
        Self { origin: position - velocity * at.secs(), velocity }
    }

    pub(super) fn check(terms: &Terms, module: &str) -> Result<(), Problem> {
        [FieldKind::Position, FieldKind::Velocity]
            .iter()
            .try_for_each(|kind| terms.schema.require(kind, module).map(drop))
    }

    #[inline]
    pub(super) fn at(&self, now: Time) -> DVec3 {
        self.origin + self.velocity * now.secs()
    }
}
