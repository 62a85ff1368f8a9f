use std::collections::VecDeque;
use std::mem;

use plugsync_workspace_model::architecture::Terms;
use plugsync_workspace_model::{DVec3, EntityMut, FieldKind, Problem, Time};
use serde::{Deserialize, Serialize};

use super::dead_reckoning::LinearMotion;
use crate::{Cccm, Follower, Tracks, Update};

/// How many messages the latency is estimated from.
const WINDOW: usize = 16;

/// Dead reckoning that allows for latency, and keeps the shown position while the entity could really be there.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[non_exhaustive]
struct OptimizedPredictive {}

#[typetag::serde]
impl Cccm for OptimizedPredictive {
    fn check(&self, terms: &Terms) -> Result<(), Problem> {
        terms.schema.require(&FieldKind::Position, "OptimizedPredictive").map(drop)
    }

    fn follower(&self, terms: &Terms) -> Option<Tracks> {
        Some(Tracks::new(LatencyPredictor {
            has_velocity: terms.schema.velocity().is_some(),
            ..LatencyPredictor::default()
        }))
    }
}

#[derive(Default)]
struct LatencyPredictor {
    has_velocity: bool,
    delays_s: VecDeque<f64>,
    latency_s: f64,
}

#[derive(Default)]
struct PredictedTrack {
    motion: LinearMotion,
    /// The newest position and when it was written, to estimate a velocity from.
    newest: (DVec3, Time),
}

impl LatencyPredictor {
    fn ahead(&self, velocity: DVec3, update: &Update<'_>) -> LinearMotion {
        LinearMotion::through(update.position() + velocity * self.latency_s, velocity, update.arrived)
    }
}

impl Follower for LatencyPredictor {
    type Track = PredictedTrack;

    fn hear(&mut self, sent: Time, arrived: Time) {
        if self.delays_s.len() == WINDOW {
            self.delays_s.pop_front();
        }
        self.delays_s.push_back((arrived - sent).secs());
        self.latency_s = self.delays_s.iter().sum::<f64>() / self.delays_s.len() as f64;
    }

    fn start(&mut self, update: &Update<'_>) -> PredictedTrack {
        PredictedTrack { motion: self.ahead(update.velocity(), update), newest: (update.position(), update.written) }
    }

    fn update(&mut self, track: &mut PredictedTrack, update: &Update<'_>) {
        let (earlier, written) = mem::replace(&mut track.newest, (update.position(), update.written));
        let velocity = match (self.has_velocity, update.moved) {
            (true, false) => return,
            (true, true) => update.velocity(),
            (false, true) => (update.position() - earlier) / (update.written - written).secs().max(1e-4),
            (false, false) => DVec3::ZERO,
        };
        let shown = track.motion.at(update.arrived);
        let is_plausible = shown.distance(update.position()) <= velocity.length() * self.latency_s;
        track.motion = if is_plausible {
            LinearMotion::through(shown, velocity, update.arrived)
        } else {
            self.ahead(velocity, update)
        };
    }

    #[inline]
    fn moment(&self, now: Time, sent: Time, _: Time) -> Time {
        now.max(sent)
    }

    fn show(&self, track: &PredictedTrack, now: Time, entity: &mut EntityMut<'_>) {
        entity.set_position(track.motion.at(now));
    }
}
