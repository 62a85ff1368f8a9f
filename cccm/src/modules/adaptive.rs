//! Prediction that needs no tuning.
//!
//! Every update scores several predictors. Each predicts the entity's position from a state as old as those that are
//! shown, and is penalized by how much worse it did than the best. The shown position blends all the predictors,
//! weighted by their recent penalties. So each entity gets the predictor that suits it, for as long as it does.

mod candidates;

use std::collections::VecDeque;

use plugsync_workspace_model::architecture::Terms;
use plugsync_workspace_model::{DVec3, Problem, Time};
use serde::{Deserialize, Serialize};

use super::dead_reckoning::require_motion;
use crate::motion::{ChannelState, Extrapolation, Predictor};
use crate::{Cccm, Tracks};
use candidates::{CANDIDATES, Cubic, FIRST_ORDER, PredictionStart};

/// The factor by which an entity's penalties decay at each update. They cover about the last eight updates.
const DECAY: f64 = 0.875;
/// The decay factor for the penalties over all entities, which a new entity starts from.
const GLOBAL_DECAY: f64 = 0.99;
/// How many of an entity's own updates the penalties over all entities are worth.
const GLOBAL_WEIGHT: f64 = 2.0;
/// A predictor with twice the penalty of another has its weight halved this many times.
const SHARPNESS: i32 = 8;
/// How many past states are kept to score predictions from. That is enough for a delay of seven intervals.
const MAX_STARTS: usize = 8;
/// How long an entity is extrapolated after its last update, before it stands still: a number of gaps between updates,
/// and the least and the most seconds.
const HORIZON: (f64, f64, f64) = (3.0, 0.25, 2.0);
/// The greatest age that a state is taken to have when it arrives.
const MAX_AGE_S: f64 = 2.0;

/// Scores several predictors on each entity's recent updates, and shows a blend of the best.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[non_exhaustive]
struct Adaptive {}

#[typetag::serde]
impl Cccm for Adaptive {
    fn check(&self, terms: &Terms) -> Result<(), Problem> {
        require_motion(terms, "Adaptive")
    }

    fn follower(&self, terms: &Terms) -> Option<Tracks> {
        // Until there are scores, first-order dead reckoning leads by a little.
        let prior = std::array::from_fn(|index| if index == FIRST_ORDER { 0.5 } else { 1.0 });
        let predictor = AdaptivePredictor { global: [prior; 2], interval_s: terms.interval.secs() };
        Some(Tracks::new(Extrapolation::new(terms, predictor)))
    }

    fn stops_within(&self, _: &Terms) -> Option<Time> {
        Some(Time::from_secs(HORIZON.2))
    }
}

/// A penalty for each predictor.
type Penalties = [f64; CANDIDATES];

struct AdaptivePredictor {
    /// For orientations and for positions: each predictor's recent penalty over all entities, relative to the mean.
    global: [Penalties; 2],
    interval_s: f64,
}

#[derive(Default)]
struct ChannelScores {
    /// Recent states, oldest first, each with the entity's displacement since.
    starts: VecDeque<(PredictionStart, DVec3)>,
    penalties: Penalties,
    /// The decayed number of updates that the penalties cover.
    scored_updates: f64,
    blend: Cubic,
    horizon_s: f64,
}

impl Predictor for AdaptivePredictor {
    type Memory = ChannelScores;

    fn start(&mut self, state: &ChannelState) -> ChannelScores {
        let mut scores = ChannelScores::default();
        self.restart(&mut scores, state);
        scores
    }

    /// Keeps the penalties: a teleport is no predictor's fault, and does not change how the entity moves.
    fn restart(&mut self, scores: &mut ChannelScores, state: &ChannelState) {
        scores.starts.clear();
        self.update_blend(scores, state);
    }

    fn on_move(&mut self, scores: &mut ChannelScores, step: DVec3, state: &ChannelState) {
        for (_, displacement) in &mut scores.starts {
            *displacement += step;
        }
        // A state is shown from its arrival until the next arrives. Score from the state whose age is nearest to that.
        let written = state.sample.written;
        let shown_s = age_s(state) + state.sample.gap_s;
        while scores.starts.len() > 1 && (written - scores.starts[0].0.written()).secs() > shown_s {
            scores.starts.pop_front();
        }
        if let Some((start, displacement)) = scores.starts.front() {
            let seconds = (written - start.written()).secs().min(scores.horizon_s);
            let errors = start.curves().map(|curve| curve.at(seconds).distance(*displacement));
            self.penalize(scores, errors, state);
        }
        self.update_blend(scores, state);
    }

    fn step(&self, scores: &ChannelScores, state: &ChannelState, now: Time) -> DVec3 {
        scores.blend.at((now - state.sample.written).secs().clamp(0.0, scores.horizon_s)) * state.trust(now)
    }
}

impl AdaptivePredictor {
    /// Only the error in excess of the best predictor's counts, so that what none could foresee, such as a collision,
    /// penalizes none. The square root keeps one lucky guess from outweighing many updates.
    fn penalize(&mut self, scores: &mut ChannelScores, errors: Penalties, state: &ChannelState) {
        let least = errors.into_iter().fold(f64::MAX, f64::min);
        let excess = errors.map(|error| (error - least).sqrt());
        let mean = mean(&excess);
        if !mean.is_normal() {
            return;
        }
        scores.scored_updates = scores.scored_updates * DECAY + 1.0;
        let global = &mut self.global[usize::from(state.channel.is_position())];
        for ((own, global), excess) in scores.penalties.iter_mut().zip(global).zip(excess) {
            *own = *own * DECAY + excess;
            *global = *global * GLOBAL_DECAY + excess / mean * (1.0 - GLOBAL_DECAY);
        }
    }

    fn update_blend(&self, scores: &mut ChannelScores, state: &ChannelState) {
        let global = &self.global[usize::from(state.channel.is_position())];
        let own_mean = mean(&scores.penalties);
        let own_weight = if own_mean.is_normal() { scores.scored_updates / own_mean } else { 0.0 };
        let penalties: Penalties =
            std::array::from_fn(|at| scores.penalties[at] * own_weight + global[at] * GLOBAL_WEIGHT);
        let least = penalties.into_iter().fold(f64::MAX, f64::min).max(f64::MIN_POSITIVE);
        let weights =
            penalties.map(|penalty| (0..SHARPNESS).fold(1.0, |weight, _| weight * least / penalty.max(least)));

        let gap_s = state.sample.gap_s.max(self.interval_s);
        scores.horizon_s = age_s(state) + (HORIZON.0 * gap_s).clamp(HORIZON.1, HORIZON.2);
        let start = PredictionStart::new(state, scores.starts.back().map(|(start, _)| start), scores.horizon_s);
        scores.blend = Cubic::blend(start.curves(), weights);
        scores.starts.drain(..(scores.starts.len() + 1).saturating_sub(MAX_STARTS));
        scores.starts.push_back((start, DVec3::ZERO));
    }
}

/// How old a state was when it arrived.
fn age_s(state: &ChannelState) -> f64 {
    (state.arrived - state.sample.written).secs().clamp(0.0, MAX_AGE_S)
}

fn mean(penalties: &Penalties) -> f64 {
    penalties.iter().sum::<f64>() / CANDIDATES as f64
}
