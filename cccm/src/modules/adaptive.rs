//! Prediction that needs no setting.
//!
//! Every update is an exam. Each of several predictors is asked where it would have put the entity, from a state as old
//! as those that are shown, and is charged what it did worse than the best. What is shown is a blend of them all, by
//! their recent charges. So each entity gets the rule that suits it, for as long as it does.

mod candidates;

use std::collections::VecDeque;

use plugsync_workspace_model::architecture::Terms;
use plugsync_workspace_model::{DVec3, Problem, Time};
use serde::{Deserialize, Serialize};

use super::dead_reckoning::require_motion;
use crate::motion::{Extrapolation, Predictor, Reading};
use crate::{Cccm, Tracks};
use candidates::{COUNT, Curve, FIRST_ORDER, Outset};

/// What is left of an entity's record after each exam: it remembers some eight.
const RECALL: f64 = 0.875;
/// The same for the record of all entities, which a new one starts from.
const COMMON_RECALL: f64 = 0.99;
/// How many exams the common record counts for beside an entity's own.
const COMMON_WEIGHT: f64 = 2.0;
/// A predictor with twice the charges of another has this many halvings of its weight.
const SHARPNESS: i32 = 8;
/// States that are kept to set exams from. That reaches back far enough for a delay of seven intervals.
const MOST_OUTSETS: usize = 8;
/// An entity is moved on for this many gaps between updates after the last, within these seconds, and then stands.
const REACH: (f64, f64, f64) = (3.0, 0.25, 2.0);
/// The oldest that a state is taken to be when it arrives.
const OLDEST_S: f64 = 2.0;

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
        // Before any exam, the usual choice leads by a little.
        let presumed = std::array::from_fn(|place| if place == FIRST_ORDER { 0.5 } else { 1.0 });
        let examiner = Examiner { common: [presumed; 2], interval_s: terms.interval.secs() };
        Some(Tracks::new(Extrapolation::new(terms, examiner)))
    }

    fn stops_within(&self, _: &Terms) -> Option<Time> {
        Some(Time::from_secs(REACH.2))
    }
}

/// A number for each predictor.
type Charges = [f64; COUNT];

struct Examiner {
    /// For positions and for orientations: each predictor's recent charges over all entities, as shares of the mean.
    common: [Charges; 2],
    interval_s: f64,
}

#[derive(Default)]
struct Record {
    /// Recent states, oldest first, each with the way that the entity has gone since.
    outsets: VecDeque<(Outset, DVec3)>,
    charges: Charges,
    /// How many exams the charges amount to.
    exams: f64,
    blend: Curve,
    reach_s: f64,
}

impl Predictor for Examiner {
    type Memory = Record;

    fn start(&mut self, reading: &Reading) -> Record {
        let mut record = Record::default();
        self.restart(&mut record, reading);
        record
    }

    /// A teleport is no fault of any predictor, and does not change how the entity moves.
    fn restart(&mut self, record: &mut Record, reading: &Reading) {
        record.outsets.clear();
        self.choose(record, reading);
    }

    fn learn(&mut self, record: &mut Record, step: DVec3, reading: &Reading) {
        record.outsets.iter_mut().for_each(|(_, gone)| *gone += step);
        // A state is on show from its arrival until the next. The exam is set from the one nearest to that age.
        let (written, shown_s) = (reading.sample.written, age_s(reading) + reading.sample.gap_s);
        while record.outsets.len() > 1 && (written - record.outsets[0].0.written()).secs() > shown_s {
            record.outsets.pop_front();
        }
        if let Some((outset, gone)) = record.outsets.front() {
            let seconds = (written - outset.written()).secs().min(record.reach_s);
            let errors = outset.curves().map(|curve| curve.at(seconds).distance(*gone));
            self.charge(record, errors, reading);
        }
        self.choose(record, reading);
    }

    fn step(&self, record: &Record, reading: &Reading, now: Time) -> DVec3 {
        record.blend.at((now - reading.sample.written).secs().clamp(0.0, record.reach_s)) * reading.trust(now)
    }
}

impl Examiner {
    /// What none could foresee, such as a collision, is charged to none: only the excess over the best counts.
    /// Its root is taken, so that one lucky guess does not outweigh many exams.
    fn charge(&mut self, record: &mut Record, errors: Charges, reading: &Reading) {
        let least = errors.into_iter().fold(f64::MAX, f64::min);
        let excess = errors.map(|error| (error - least).sqrt());
        let mean = mean(&excess);
        if !mean.is_normal() {
            return;
        }
        record.exams = record.exams * RECALL + 1.0;
        let common = &mut self.common[usize::from(reading.channel.is_position())];
        for ((own, common), excess) in record.charges.iter_mut().zip(common).zip(excess) {
            *own = *own * RECALL + excess;
            *common = *common * COMMON_RECALL + excess / mean * (1.0 - COMMON_RECALL);
        }
    }

    fn choose(&self, record: &mut Record, reading: &Reading) {
        let (common, own_mean) = (&self.common[usize::from(reading.channel.is_position())], mean(&record.charges));
        let own_weight = if own_mean.is_normal() { record.exams / own_mean } else { 0.0 };
        let charges: Charges = std::array::from_fn(|at| record.charges[at] * own_weight + common[at] * COMMON_WEIGHT);
        let least = charges.into_iter().fold(f64::MAX, f64::min).max(f64::MIN_POSITIVE);
        let weights = charges.map(|charge| (0..SHARPNESS).fold(1.0, |weight, _| weight * least / charge.max(least)));

        let gap_s = reading.sample.gap_s.max(self.interval_s);
        record.reach_s = age_s(reading) + (REACH.0 * gap_s).clamp(REACH.1, REACH.2);
        let outset = Outset::new(reading, record.outsets.back().map(|(outset, _)| outset), record.reach_s);
        record.blend = Curve::blend(outset.curves(), weights);
        record.outsets.drain(..(record.outsets.len() + 1).saturating_sub(MOST_OUTSETS));
        record.outsets.push_back((outset, DVec3::ZERO));
    }
}

/// How old a state was when it arrived.
fn age_s(reading: &Reading) -> f64 {
    (reading.arrived - reading.sample.written).secs().clamp(0.0, OLDEST_S)
}

fn mean(charges: &Charges) -> f64 {
    charges.iter().sum::<f64>() / COUNT as f64
}
