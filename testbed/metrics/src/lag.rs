//! Estimates how late a reader's view is: the delay that brings the true paths closest to what the reader was shown.

use plugsync_workspace_model::{DVec3, EntityId, Time};

use crate::spread::evenly_spread;
use crate::truth::{PathId, TruePath, Truth};

/// The samples that all readers of a connector keep in total. Each reader keeps at least `MIN_SAMPLES_PER_READER`.
const MAX_SAMPLES: usize = 1 << 15;
const MIN_SAMPLES_PER_READER: usize = 256;
/// The coarse search, which chooses among the local minima, uses only about this many samples.
const COARSE_SAMPLES: usize = 256;
const MAX_LEAD: Time = Time::from_secs(1.0);
const MAX_LAG: Time = Time::from_secs(20.0);
/// The coarse search tries lags from this size on, each `STEP_RATIO` times the previous one.
const MIN_STEP_MS: f64 = 4.0;
const STEP_RATIO: f64 = 1.25;
/// A lag further from zero is chosen only if its error is below this share of the best so far. On a circular path, a
/// lag that is one lap longer fits equally well.
const CLEARLY_BETTER: f64 = 0.9;
const RESOLUTION_NS: i64 = 1000;
/// A smaller distance is a rounding error, and counts as zero.
const MIN_DISTANCE: f64 = 1e-7;

/// An evenly spread sample of the positions that a reader was shown.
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

/// The best match between what a reader was shown and the delayed truth.
pub(crate) struct LagFit {
    /// `None` if nothing moved, so that every lag fits equally well.
    pub(crate) lag: Option<Time>,
    pub(crate) error: f64,
    pub(crate) entity_frames: usize,
}

struct PathSample<'t> {
    time: Time,
    path: &'t TruePath,
    shown: DVec3,
    cursor: usize,
}

impl ShownSamples {
    /// An empty sample for one reader, which shares the memory limit with the connector's other `readers`.
    pub(crate) fn among(readers: usize) -> Self {
        let capacity = (MAX_SAMPLES / readers.max(1)).max(MIN_SAMPLES_PER_READER);
        Self { samples: Vec::new(), capacity, stride: 1, skip: 0, drawn: 0, offered: 0 }
    }

    /// Samples some of the entities that one frame shows.
    pub(crate) fn offer(&mut self, now: Time, ids: &[EntityId], shown: &[DVec3], truth: &Truth) {
        self.offered += ids.len();
        while self.skip < ids.len() {
            self.samples.extend(truth.path_of(ids[self.skip]).map(|path| (now, path, shown[self.skip])));
            if self.samples.len() == self.capacity {
                self.halve();
            }
            // Vary the stride. A fixed one could synchronize with the update interval, or pick the same entity in every
            // frame.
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

    /// Finds the lag that fits best. Returns `None` if the reader was shown nothing before `end`.
    pub(crate) fn fit(&self, truth: &Truth, end: Time) -> Option<LagFit> {
        let paths = truth.paths()?;
        let until = |last: Time| {
            let early = self.samples.iter().filter(move |(time, ..)| *time <= last);
            early.filter_map(|&(time, path, shown)| Some(PathSample { time, path: paths.get(path)?, shown, cursor: 0 }))
        };
        // A view that runs ahead can only be compared where the truth is known beyond it, so prefer to leave out the
        // last samples.
        let known_until = paths.known_until(end);
        let last = [known_until - MAX_LEAD, known_until].into_iter().find(|last| until(*last).next().is_some())?;
        let mut all = Vec::from_iter(until(last));
        let share = COARSE_SAMPLES as f64 / all.len() as f64;
        let mut coarse =
            Vec::from_iter(until(last).zip(0..).filter(|(_, it)| evenly_spread(*it) < share).map(|it| it.0));

        let lags = candidate_lags();
        let errors = Vec::from_iter(lags.iter().map(|lag| mean_error(&mut coarse, *lag)));
        if errors.iter().all(|error| (error - errors[0]).abs() < MIN_DISTANCE) {
            return Some(LagFit { lag: None, error: mean_error(&mut all, Time::ZERO), entity_frames: self.offered });
        }
        let last_index = lags.len() - 1;
        let around =
            |index: usize, reach: usize| lags[index.saturating_sub(reach)]..lags[(index + reach).min(last_index)];
        let is_local_minimum = |index: &usize| {
            let (before, after) = (errors[index.saturating_sub(1)], errors[(index + 1).min(last_index)]);
            errors[*index] <= before.min(after) && errors[*index] < before.max(after)
        };
        let mut minima = Vec::from_iter((0..lags.len()).filter(is_local_minimum));
        minima.sort_by_key(|index| lags[*index].nanos().abs());
        let refined = minima.into_iter().map(|index| (index, minimize_error(&mut coarse, around(index, 1)).1));
        let (index, _) =
            refined.reduce(|best, next| if next.1 < best.1 * CLEARLY_BETTER - MIN_DISTANCE { next } else { best })?;
        // The minimum over all samples may lie one candidate away from that of the coarse search, so widen the range.
        let (lag, error) = minimize_error(&mut all, around(index, 2));
        Some(LagFit {
            lag: Some(lag),
            error: if error < MIN_DISTANCE { 0.0 } else { error },
            entity_frames: self.offered,
        })
    }
}

/// The lags that the coarse search tries, in ascending order.
fn candidate_lags() -> Vec<Time> {
    let steps = |max: Time| {
        let all = std::iter::successors(Some(MIN_STEP_MS), |ms| Some(ms * STEP_RATIO)).map(Time::from_ms);
        Vec::from_iter(all.take_while(|step| *step < max).chain([max]))
    };
    let leads = steps(MAX_LEAD).into_iter().rev().map(|lead| Time::ZERO - lead);
    leads.chain([Time::ZERO]).chain(steps(MAX_LAG)).collect()
}

fn mean_error(samples: &mut [PathSample<'_>], lag: Time) -> f64 {
    let errors = samples.iter_mut().map(|it| it.shown.distance(it.path.at(it.time - lag, &mut it.cursor)));
    errors.sum::<f64>() / samples.len() as f64
}

/// Finds the lag with the least error by golden-section search. The range must hold a single local minimum.
fn minimize_error(samples: &mut [PathSample<'_>], lags: std::ops::Range<Time>) -> (Time, f64) {
    const SHORTER_PART: f64 = 0.381_966;
    let time = |step: i64| Time::from_nanos(step * RESOLUTION_NS);
    let (mut low, mut high) = (lags.start.nanos() / RESOLUTION_NS - 1, lags.end.nanos() / RESOLUTION_NS + 1);
    let mut best = low + ((high - low) as f64 * SHORTER_PART) as i64;
    let mut min_error = mean_error(samples, time(best));
    while high - low > 2 {
        let far_end = if high - best > best - low { high } else { low };
        let stride = (((far_end - best).abs() as f64 * SHORTER_PART) as i64).max(1);
        let next = best + stride * (far_end - best).signum();
        let error = mean_error(samples, time(next));
        let is_better = error < min_error;
        // The worse of the two lags becomes an end of the range.
        let worse = if is_better { best } else { next };
        if is_better {
            best = next;
            min_error = error;
        }
        if worse < best { low = worse } else { high = worse }
    }
    (time(best), min_error)
}
