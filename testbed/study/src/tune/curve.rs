//! How one module's metrics change with the update interval: measured at some intervals, and interpolated in between.
//!
//! Errors and costs are close to power laws in the interval, so log-log interpolation predicts well, and a few
//! measurements find where a requirement starts to break.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use super::goal::{CandidateScore, MetricValues, Objective};
use crate::sorting::sort_by;

/// The ratio of one interval to the next.
const STEP: f64 = 1.015;
/// The number of steps that doubles the interval.
const STEPS_PER_DOUBLING: usize = 47;
/// How many steps beyond the measured intervals an extrapolation is trusted.
const MAX_EXTRAPOLATION_STEPS: usize = 2 * STEPS_PER_DOUBLING;

/// The update intervals that may be tried, in rising order.
pub(super) struct IntervalSteps(Vec<f64>);

/// Measurements by index into the [`IntervalSteps`]. `None` where the trials failed.
#[derive(Debug, Clone, Default)]
pub(super) struct IntervalCurve(BTreeMap<usize, Option<MetricValues>>);

impl IntervalSteps {
    /// Steps across `range`, rounded to whole milliseconds or, below 10 ms, to two digits. The `given` intervals within
    /// the range are included.
    pub(super) fn over(range: &RangeInclusive<f64>, given: impl Iterator<Item = f64>) -> Self {
        let steps = std::iter::successors(Some(*range.start()), |ms| Some(ms * STEP)).take_while(|ms| ms < range.end());
        let rounded = steps.map(|ms| if ms < 10.0 { super::moves::to_two_digits(ms) } else { ms.round() });
        let mut intervals = Vec::from_iter(rounded.chain(given).filter(|ms| range.contains(ms)).chain([*range.end()]));
        sort_by(&mut intervals, f64::total_cmp);
        intervals.dedup();
        Self(intervals)
    }

    pub(super) fn ms(&self, step: usize) -> f64 {
        self.0[step]
    }

    pub(super) fn step_of(&self, ms: f64) -> usize {
        self.0.partition_point(|step| *step < ms).min(self.0.len() - 1)
    }
}

impl IntervalCurve {
    pub(super) fn add(&mut self, step: usize, reading: Option<MetricValues>) {
        self.0.insert(step, reading);
    }

    pub(super) fn at(&self, step: usize) -> Option<&MetricValues> {
        self.0.get(&step)?.as_ref()
    }

    fn readings(&self) -> impl Iterator<Item = (usize, &MetricValues)> {
        self.0.iter().filter_map(|(step, reading)| Some((*step, reading.as_ref()?)))
    }

    /// The measured step with the best score. Ties go to the step nearest to `start`.
    pub(super) fn best(&self, objective: &Objective, start: usize) -> Option<(usize, CandidateScore)> {
        best_of(self.readings().map(|(step, reading)| (step, objective.score(reading))), start)
    }

    /// The step to measure next, with its predicted score, if any step promises an improvement. A curve with a single
    /// measurement borrows the shape of `like`.
    pub(super) fn next(
        &self,
        steps: &IntervalSteps,
        objective: &Objective,
        like: &Self,
    ) -> Option<(usize, Option<CandidateScore>)> {
        let (last, untried) = (steps.0.len() - 1, |step: &usize| !self.0.contains_key(step));
        let (lowest, highest) = (*self.0.first_key_value()?.0, *self.0.last_key_value()?.0);
        let further = [(highest + STEPS_PER_DOUBLING).min(last), lowest.saturating_sub(STEPS_PER_DOUBLING)]
            .into_iter()
            .find(untried);
        let Some((best, score)) = self.best(objective, highest) else { return Some((further?, None)) };
        if self.readings().count() < 2 && like.readings().count() < 2 {
            return Some((further?, None));
        }
        // Nothing beyond a failed interval is tried.
        let failed = || self.0.iter().filter(|(_, reading)| reading.is_none()).map(|(step, _)| *step);
        let from = failed()
            .rfind(|it| *it < best)
            .map_or(lowest.saturating_sub(MAX_EXTRAPOLATION_STEPS), |it| (it + best).div_ceil(2));
        let to =
            failed().find(|it| *it > best).map_or((highest + MAX_EXTRAPOLATION_STEPS).min(last), |it| (it + best) / 2);
        let guesses = (from..=to)
            .filter(untried)
            .filter_map(|step| Some((step, objective.score(&self.guess(step, steps, like)?))));
        let promising = best_of(guesses, best).filter(|(_, guess)| guess.clearly_beats(score));
        promising
            .map(|(step, guess)| (step, Some(guess)))
            .or_else(|| Some((self.bisect_valley(best, objective)?, None)))
    }

    /// Interpolation cannot predict a minimum between measurements, so this bisects the wider side of a valley until it
    /// is narrow.
    fn bisect_valley(&self, best: usize, objective: &Objective) -> Option<usize> {
        let (below, above) = (self.0.range(..best).next_back()?, self.0.range(best + 1..).next()?);
        let bottom = objective.score(self.at(best)?);
        let is_slope = |side: &Option<MetricValues>| {
            side.as_ref()
                .map(|it| objective.score(it))
                .is_some_and(|it| it.violation == 0.0 && bottom.clearly_beats(it))
        };
        let wider = *[below.0, above.0].into_iter().max_by_key(|step| step.abs_diff(best))?;
        (is_slope(below.1) && is_slope(above.1) && wider.abs_diff(best) > STEPS_PER_DOUBLING / 4)
            .then_some((wider + best) / 2)
    }

    /// If the curve has a single measurement, fills it in with the shape of `like`, so that later searches can borrow
    /// its shape.
    pub(super) fn or_shaped(mut self, like: &Self, steps: &IntervalSteps) -> Self {
        if self.readings().count() < 2 {
            let guesses = Vec::from_iter(like.readings().map(|(step, _)| (step, self.guess(step, steps, like))));
            for (step, guess) in guesses {
                self.0.entry(step).or_insert(guess);
            }
        }
        self
    }

    fn guess(&self, step: usize, steps: &IntervalSteps, like: &Self) -> Option<MetricValues> {
        self.interpolate(step, steps).or_else(|| {
            let (known, own) = self.readings().next()?;
            let (there, here) = (like.interpolate(known, steps)?, like.interpolate(step, steps)?);
            let scaled = |(own, (there, here)): (&f64, (f64, f64))| {
                if there > 0.0 { own * here / there } else { own + here - there }
            };
            Some(own.iter().zip(there.into_iter().zip(here)).map(scaled).collect())
        })
    }

    /// Interpolates between the measurements on both sides of a step, or else extrapolates from the two nearest.
    fn interpolate(&self, step: usize, steps: &IntervalSteps) -> Option<MetricValues> {
        let known = Vec::from_iter(self.readings());
        let first = known.partition_point(|(it, _)| *it < step).saturating_sub(1).min(known.len().checked_sub(2)?);
        let [(from, low), (to, high)] = [known[first], known[first + 1]];
        let share = libm::log(steps.ms(step) / steps.ms(from)) / libm::log(steps.ms(to) / steps.ms(from));
        let between = |(low, high): (&f64, &f64)| match *low > 0.0 && *high > 0.0 {
            true => low * libm::pow(high / low, share),
            false => (low + (high - low) * share).max(low.min(*high).min(0.0)),
        };
        Some(low.iter().zip(high).map(between).collect())
    }
}

fn best_of(scores: impl Iterator<Item = (usize, CandidateScore)>, near: usize) -> Option<(usize, CandidateScore)> {
    scores.min_by(|a, b| a.1.order(b.1).then(a.0.abs_diff(near).cmp(&b.0.abs_diff(near))))
}
