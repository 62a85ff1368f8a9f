//! How one module's metrics change with the interval: what was measured, and a guess in between.
//!
//! Errors and costs go nearly as powers of the interval, so straight lines between logarithms guess well, and a few
//! measurements find where a requirement starts to break.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use super::goal::{Objective, Reading, Score};

/// The ratio of one interval to the next.
const STEP: f64 = 1.015;
/// The steps in a factor of two.
const OCTAVE: usize = 47;
/// How far from all that was measured a guess is trusted.
const REACH: usize = 2 * OCTAVE;

/// The intervals that may be tried, in order.
pub(super) struct Ladder(Vec<f64>);

/// By rung of the ladder. `None` where the trials failed.
#[derive(Debug, Clone, Default)]
pub(super) struct Curve(BTreeMap<usize, Option<Reading>>);

impl Ladder {
    /// Whole milliseconds, or two digits below ten, and the `given` ones that are in the range.
    pub(super) fn over(range: &RangeInclusive<f64>, given: impl Iterator<Item = f64>) -> Self {
        let steps = std::iter::successors(Some(*range.start()), |ms| Some(ms * STEP)).take_while(|ms| ms < range.end());
        let rounded = steps.map(|ms| if ms < 10.0 { super::moves::to_two_digits(ms) } else { ms.round() });
        let mut rungs = Vec::from_iter(rounded.chain(given).filter(|ms| range.contains(ms)).chain([*range.end()]));
        rungs.sort_by(f64::total_cmp);
        rungs.dedup();
        Self(rungs)
    }

    pub(super) fn ms(&self, rung: usize) -> f64 {
        self.0[rung]
    }

    pub(super) fn rung_of(&self, ms: f64) -> usize {
        self.0.partition_point(|rung| *rung < ms).min(self.0.len() - 1)
    }
}

impl Curve {
    pub(super) fn add(&mut self, rung: usize, reading: Option<Reading>) {
        self.0.insert(rung, reading);
    }

    pub(super) fn at(&self, rung: usize) -> Option<&Reading> {
        self.0.get(&rung)?.as_ref()
    }

    fn readings(&self) -> impl Iterator<Item = (usize, &Reading)> {
        self.0.iter().filter_map(|(rung, reading)| Some((*rung, reading.as_ref()?)))
    }

    /// The best rung that was measured. Among equals, it is the nearest to `start`.
    pub(super) fn best(&self, objective: &Objective, start: usize) -> Option<(usize, Score)> {
        best_of(self.readings().map(|(rung, reading)| (rung, objective.score(reading))), start)
    }

    /// The rung to measure next, if any promises more, and its guessed score. A lone reading borrows the shape of `like`.
    pub(super) fn next(&self, ladder: &Ladder, objective: &Objective, like: &Self) -> Option<(usize, Option<Score>)> {
        let (last, untried) = (ladder.0.len() - 1, |rung: &usize| !self.0.contains_key(rung));
        let (lowest, highest) = (*self.0.first_key_value()?.0, *self.0.last_key_value()?.0);
        let further = [(highest + OCTAVE).min(last), lowest.saturating_sub(OCTAVE)].into_iter().find(untried);
        let Some((best, score)) = self.best(objective, highest) else { return Some((further?, None)) };
        if self.readings().count() < 2 && like.readings().count() < 2 {
            return Some((further?, None));
        }
        // A failure walls off all beyond it.
        let failed = || self.0.iter().filter(|(_, reading)| reading.is_none()).map(|(rung, _)| *rung);
        let from = failed().rfind(|it| *it < best).map_or(lowest.saturating_sub(REACH), |it| (it + best).div_ceil(2));
        let to = failed().find(|it| *it > best).map_or((highest + REACH).min(last), |it| (it + best) / 2);
        let guesses = (from..=to)
            .filter(untried)
            .filter_map(|rung| Some((rung, objective.score(&self.guess(rung, ladder, like)?))));
        let promising = best_of(guesses, best).filter(|(_, guess)| guess.clearly_beats(score));
        promising.map(|(rung, guess)| (rung, Some(guess))).or_else(|| Some((self.valley(best, objective)?, None)))
    }

    /// Straight lines cannot show the bottom of a valley, so its wider side is halved while that is wide.
    fn valley(&self, best: usize, objective: &Objective) -> Option<usize> {
        let (below, above) = (self.0.range(..best).next_back()?, self.0.range(best + 1..).next()?);
        let bottom = objective.score(self.at(best)?);
        let is_slope = |side: &Option<Reading>| {
            side.as_ref()
                .map(|it| objective.score(it))
                .is_some_and(|it| it.violation == 0.0 && bottom.clearly_beats(it))
        };
        let wider = *[below.0, above.0].into_iter().max_by_key(|rung| rung.abs_diff(best))?;
        (is_slope(below.1) && is_slope(above.1) && wider.abs_diff(best) > OCTAVE / 4).then_some((wider + best) / 2)
    }

    /// A lone reading has no shape to lend, so it takes that of `like`.
    pub(super) fn or_shaped(mut self, like: &Self, ladder: &Ladder) -> Self {
        if self.readings().count() < 2 {
            let guesses = Vec::from_iter(like.readings().map(|(rung, _)| (rung, self.guess(rung, ladder, like))));
            guesses.into_iter().for_each(|(rung, guess)| _ = self.0.entry(rung).or_insert(guess));
        }
        self
    }

    fn guess(&self, rung: usize, ladder: &Ladder, like: &Self) -> Option<Reading> {
        self.on_the_line(rung, ladder).or_else(|| {
            let (known, own) = self.readings().next()?;
            let (there, here) = (like.on_the_line(known, ladder)?, like.on_the_line(rung, ladder)?);
            let scaled = |(own, (there, here)): (&f64, (f64, f64))| {
                if there > 0.0 { own * here / there } else { own + here - there }
            };
            Some(own.iter().zip(there.into_iter().zip(here)).map(scaled).collect())
        })
    }

    /// The line through the readings on both sides of a rung, or else through the two nearest.
    fn on_the_line(&self, rung: usize, ladder: &Ladder) -> Option<Reading> {
        let known = Vec::from_iter(self.readings());
        let first = known.partition_point(|(it, _)| *it < rung).saturating_sub(1).min(known.len().checked_sub(2)?);
        let [(from, low), (to, high)] = [known[first], known[first + 1]];
        let share = libm::log(ladder.ms(rung) / ladder.ms(from)) / libm::log(ladder.ms(to) / ladder.ms(from));
        let between = |(low, high): (&f64, &f64)| match *low > 0.0 && *high > 0.0 {
            true => low * libm::pow(high / low, share),
            false => (low + (high - low) * share).max(low.min(*high).min(0.0)),
        };
        Some(low.iter().zip(high).map(between).collect())
    }
}

fn best_of(scores: impl Iterator<Item = (usize, Score)>, near: usize) -> Option<(usize, Score)> {
    scores.min_by(|a, b| a.1.order(b.1).then(a.0.abs_diff(near).cmp(&b.0.abs_diff(near))))
}
