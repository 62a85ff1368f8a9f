//! Finds how late a reader's picture is: the time by which the truth must be delayed to lie nearest to it.

use plugsync_workspace_model::{DVec3, EntityId, Time};

use crate::spread::evenly_spread;
use crate::truth::{Path, PathId, Truth};

/// The samples that a connector's readers keep together, and that each keeps however many they are.
const MOST_SAMPLES: usize = 1 << 15;
const LEAST_SAMPLES_EACH: usize = 256;
/// The search for the right valley uses only about this many.
const SCOUTING_SAMPLES: usize = 256;
const LONGEST_LEAD: Time = Time::from_secs(1.0);
const LONGEST_LAG: Time = Time::from_secs(20.0);
/// Lags are first tried from this on, each so many times the last.
const SHORTEST_STEP_MS: f64 = 4.0;
const STEP_RATIO: f64 = 1.25;
/// A lag further from zero must do this much better. On a circle, one that is a lap longer does equally well.
const CLEARLY_BETTER: f64 = 0.9;
const RESOLUTION_NS: i64 = 1000;
/// A smaller distance is rounding.
const NO_DISTANCE: f64 = 1e-7;

/// An even sample of what a reader was shown.
pub(crate) struct ShownSamples {
    samples: Vec<(Time, PathId, DVec3)>,
    capacity: usize,
    /// The mean number of entity-frames from one sample to the next.
    stride: usize,
    /// How many entity-frames are still to pass before the next sample.
    skip: usize,
    drawn: u64,
    offered: usize,
}

/// The best match between a reader's picture and the delayed truth.
pub(crate) struct Fit {
    /// `None` if nothing moved, so that every lag does equally well.
    pub(crate) lag: Option<Time>,
    pub(crate) error: f64,
    pub(crate) entity_frames: usize,
}

struct Sample<'t> {
    time: Time,
    path: &'t Path,
    shown: DVec3,
    cursor: usize,
}

impl ShownSamples {
    /// For one of so many readers.
    pub(crate) fn among(readers: usize) -> Self {
        let capacity = (MOST_SAMPLES / readers.max(1)).max(LEAST_SAMPLES_EACH);
        Self { samples: Vec::new(), capacity, stride: 1, skip: 0, drawn: 0, offered: 0 }
    }

    /// Takes its share of the picture that is on the screen in a frame.
    pub(crate) fn offer(&mut self, now: Time, ids: &[EntityId], shown: &[DVec3], truth: &Truth) {
        self.offered += ids.len();
        while self.skip < ids.len() {
            self.samples.extend(truth.path_of(ids[self.skip]).map(|path| (now, path, shown[self.skip])));
            if self.samples.len() == self.capacity {
                self.halve();
            }
            // A fixed stride could keep step with the interval, or meet the same entity in every frame.
            self.drawn += 1;
            self.skip += 1 + (evenly_spread(self.drawn) * (2 * self.stride - 1) as f64) as usize;
        }
        self.skip -= ids.len();
    }

    fn halve(&mut self) {
        let mut index = self.drawn;
        self.samples.retain(|_| {
            index += 1;
            evenly_spread(index) < 0.5
        });
        self.stride *= 2;
    }

    /// `None` if the reader was shown nothing before `end`.
    pub(crate) fn fit(&self, truth: &Truth, end: Time) -> Option<Fit> {
        let paths = truth.paths()?;
        let until = |last: Time| {
            let early = self.samples.iter().filter(move |(time, ..)| *time <= last);
            early.filter_map(|&(time, path, shown)| Some(Sample { time, path: paths.get(path)?, shown, cursor: 0 }))
        };
        // A picture that is ahead can only be judged where the truth is known further on.
        let known_until = paths.known_until(end);
        let last = [known_until - LONGEST_LEAD, known_until].into_iter().find(|last| until(*last).next().is_some())?;
        let mut all = Vec::from_iter(until(last));
        let share = SCOUTING_SAMPLES as f64 / all.len() as f64;
        let mut few = Vec::from_iter(until(last).zip(0..).filter(|(_, it)| evenly_spread(*it) < share).map(|it| it.0));

        let lags = trial_lags();
        let errors = Vec::from_iter(lags.iter().map(|lag| mean_error(&mut few, *lag)));
        if errors.iter().all(|error| (error - errors[0]).abs() < NO_DISTANCE) {
            return Some(Fit { lag: None, error: mean_error(&mut all, Time::ZERO), entity_frames: self.offered });
        }
        let last_place = lags.len() - 1;
        let around =
            |place: usize, reach: usize| lags[place.saturating_sub(reach)]..lags[(place + reach).min(last_place)];
        let is_valley = |place: &usize| {
            let (before, after) = (errors[place.saturating_sub(1)], errors[(place + 1).min(last_place)]);
            errors[*place] <= before.min(after) && errors[*place] < before.max(after)
        };
        let mut valleys = Vec::from_iter((0..lags.len()).filter(is_valley));
        valleys.sort_by_key(|place| lags[*place].nanos().abs());
        let depths = valleys.into_iter().map(|place| (place, least_error(&mut few, around(place, 1)).1));
        let (place, _) =
            depths.reduce(|best, next| if next.1 < best.1 * CLEARLY_BETTER - NO_DISTANCE { next } else { best })?;
        // All samples may have their least a step away from where the few have it.
        let (lag, error) = least_error(&mut all, around(place, 2));
        Some(Fit { lag: Some(lag), error: if error < NO_DISTANCE { 0.0 } else { error }, entity_frames: self.offered })
    }
}

/// In rising order.
fn trial_lags() -> Vec<Time> {
    let steps = |longest: Time| {
        let all = std::iter::successors(Some(SHORTEST_STEP_MS), |ms| Some(ms * STEP_RATIO)).map(Time::from_ms);
        Vec::from_iter(all.take_while(|step| *step < longest).chain([longest]))
    };
    let leads = steps(LONGEST_LEAD).into_iter().rev().map(|lead| Time::ZERO - lead);
    leads.chain([Time::ZERO]).chain(steps(LONGEST_LAG)).collect()
}

fn mean_error(samples: &mut [Sample<'_>], lag: Time) -> f64 {
    let errors = samples.iter_mut().map(|it| it.shown.distance(it.path.at(it.time - lag, &mut it.cursor)));
    errors.sum::<f64>() / samples.len() as f64
}

/// The bottom of the one valley within some lags, by golden-section search.
fn least_error(samples: &mut [Sample<'_>], lags: std::ops::Range<Time>) -> (Time, f64) {
    const SHORTER_PART: f64 = 0.381_966;
    let time = |step: i64| Time::from_nanos(step * RESOLUTION_NS);
    let (mut low, mut high) = (lags.start.nanos() / RESOLUTION_NS - 1, lags.end.nanos() / RESOLUTION_NS + 1);
    let mut best = low + ((high - low) as f64 * SHORTER_PART) as i64;
    let mut least = mean_error(samples, time(best));
    while high - low > 2 {
        let far_end = if high - best > best - low { high } else { low };
        let stride = (((far_end - best).abs() as f64 * SHORTER_PART) as i64).max(1);
        let next = best + stride * (far_end - best).signum();
        let error = mean_error(samples, time(next));
        let is_better = error < least;
        // Whichever of the two is worse becomes an end of the range.
        let worse = if is_better { best } else { next };
        if is_better {
            (best, least) = (next, error);
        }
        if worse < best { low = worse } else { high = worse }
    }
    (time(best), least)
}
