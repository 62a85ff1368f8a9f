use std::collections::VecDeque;
use std::mem;

use plugsync_workspace_model::architecture::Terms;
use plugsync_workspace_model::{DVec3, EntityMut, FieldKind, Problem, Time};
use serde::{Deserialize, Serialize};

use super::dead_reckoning::Course;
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
        Some(Tracks::new(Predictor { has_velocity: terms.schema.velocity().is_some(), ..Predictor::default() }))
    }
}

#[derive(Default)]
struct Predictor {
    has_velocity: bool,
    delays_s: VecDeque<f64>,
    latency_s: f64,
}

#[derive(Default)]
struct Track {
    course: Course,
    /// The newest position and when it was written, to estimate a velocity from.
    newest: (DVec3, Time),
}

impl Predictor {
    fn ahead(&self, velocity: DVec3, update: &Update<'_>) -> Course {
        Course::through(update.position() + velocity * self.latency_s, velocity, update.arrived)
    }
}

impl Follower for Predictor {
    type Track = Track;

    fn hear(&mut self, sent: Time, arrived: Time) {
        if self.delays_s.len() == WINDOW {
            self.delays_s.pop_front();
        }
        self.delays_s.push_back((arrived - sent).secs());
        self.latency_s = self.delays_s.iter().sum::<f64>() / self.delays_s.len() as f64;
    }

    fn start(&mut self, update: &Update<'_>) -> Track {
        Track { course: self.ahead(update.velocity(), update), newest: (update.position(), update.written) }
    }

    fn update(&mut self, track: &mut Track, update: &Update<'_>) {
        let (earlier, written) = mem::replace(&mut track.newest, (update.position(), update.written));
        let velocity = match (self.has_velocity, update.moved) {
            (true, false) => return,
            (true, true) => update.velocity(),
            (false, true) => (update.position() - earlier) / (update.written - written).secs().max(1e-4),
            (false, false) => DVec3::ZERO,
        };
        let shown = track.course.at(update.arrived);
        let is_plausible = shown.distance(update.position()) <= velocity.length() * self.latency_s;
        track.course =
            if is_plausible { Course::through(shown, velocity, update.arrived) } else { self.ahead(velocity, update) };
    }

    #[inline]
    fn moment(&self, now: Time, sent: Time, _: Time) -> Time {
        now.max(sent)
    }

    fn show(&self, track: &Track, now: Time, entity: &mut EntityMut<'_>) {
        entity.set_position(track.course.at(now));
    }
}
