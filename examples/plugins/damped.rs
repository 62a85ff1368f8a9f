use plugsync::cccm::{Cccm, Follower, Terms, Tracks, Tunable, Update};
use plugsync::model::{DVec3, EntityMut, FieldKind, Positive, Problem, Time};
use serde::{Deserialize, Serialize};

/// Dead reckoning that trusts a velocity less as it ages, and never goes further than `horizon_ms` of it.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(default)]
struct Damped {
    horizon_ms: Positive,
}

impl Default for Damped {
    fn default() -> Self {
        Self { horizon_ms: Positive::clamped(500.0) }
    }
}

#[typetag::serde]
impl Cccm for Damped {
    fn check(&self, terms: &Terms) -> Result<(), Problem> {
        terms.schema.require(&FieldKind::Velocity, "Damped").map(drop)
    }

    fn tunables(&self) -> Vec<(&'static str, Tunable)> {
        vec![("horizon_ms", Tunable::Number(50.0..=5000.0))]
    }

    fn follower(&self, _: &Terms) -> Option<Tracks> {
        Some(Tracks::new(self.clone()))
    }
}

impl Follower for Damped {
    /// The newest velocity, and when its master wrote it.
    type Track = (DVec3, Time);

    fn start(&mut self, update: &Update<'_>) -> Self::Track {
        (update.velocity(), update.written)
    }

    fn show(&self, &(velocity, written): &Self::Track, now: Time, entity: &mut EntityMut<'_>) {
        let (age_s, horizon_s) = ((now - written).secs().max(0.0), self.horizon_ms.get() / 1000.0);
        entity.set_position(entity.position() + velocity * age_s * horizon_s / (age_s + horizon_s));
    }
}
