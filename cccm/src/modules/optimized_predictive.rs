use std::collections::VecDeque;

use plugsync_workspace_model::architecture::Terms;
use plugsync_workspace_model::{EntityMut, Problem, Time};
use serde::{Deserialize, Serialize};

use super::dead_reckoning::Course;
use crate::{Cccm, Follower, Following, Replica, Seat, Update};

/// How many messages the latency is estimated from.
const WINDOW: usize = 16;

/// Dead reckoning that allows for latency, and keeps the shown position while the entity could really be there.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct OptimizedPredictive {}

#[typetag::serde]
impl Cccm for OptimizedPredictive {
    fn check(&self, terms: &Terms) -> Result<(), Problem> {
        Course::check(terms, "OptimizedPredictive")
    }

    fn start(&self, terms: &Terms, seat: &Seat) -> Box<dyn Replica> {
        Box::new(Following::new(terms, seat, Predictor::default()))
    }
}

#[derive(Default)]
struct Predictor {
    delays_s: VecDeque<f64>,
    latency_s: f64,
}

impl Follower for Predictor {
    type Track = Course;

    fn hear(&mut self, sent: Time, arrived: Time) {
        if self.delays_s.len() == WINDOW {
            self.delays_s.pop_front();
        }
        self.delays_s.push_back((arrived - sent).secs());
        self.latency_s = self.delays_s.iter().sum::<f64>() / self.delays_s.len() as f64;
    }

    fn start(&mut self, update: &Update<'_>) -> Course {
        Course::through(update.position() + update.velocity() * self.latency_s, update.velocity(), update.arrived)
    }

    fn update(&mut self, course: &mut Course, update: &Update<'_>) {
        if !update.moved {
            return;
        }
        let shown = course.at(update.arrived);
        let is_plausible = shown.distance(update.position()) <= update.velocity().length() * self.latency_s;
        *course =
            if is_plausible { Course::through(shown, update.velocity(), update.arrived) } else { self.start(update) };
    }

    #[inline]
    fn show(&self, course: &Course, now: Time, entity: &mut EntityMut<'_>) {
        entity.set_position(course.at(now));
    }
}
