//! One entity's samples in the order of the file.

use super::series::Series;
use super::track::{Scale, Shape, Track};
use crate::warnings::{Oddity, Warnings};

pub(super) struct Draft {
    pub(super) steps: Series,
    components: Vec<Series>,
    previous: f64,
    first_line: usize,
    /// The line of the last sample before any was out of order.
    pub(super) last_line_in_order: usize,
    /// The line of each sample from the first that was out of order. A file in order needs none.
    lines: Vec<u32>,
}

impl Draft {
    pub(super) fn new(components: usize, first_line: usize) -> Self {
        Self {
            steps: Series::default(),
            components: vec![Series::default(); components],
            previous: f64::NEG_INFINITY,
            first_line,
            last_line_in_order: first_line,
            lines: Vec::new(),
        }
    }

    /// Tells whether the sample took the place of the one before it, which had the same time.
    #[inline]
    pub(super) fn add(&mut self, line: usize, steps: f64, components: &[f64]) -> bool {
        let repeats = steps == self.previous;
        if repeats {
            self.components.iter_mut().chain([&mut self.steps]).for_each(Series::pop);
        } else if steps < self.previous || !self.lines.is_empty() {
            // The limit on a file's size keeps lines, and places, within a `u32`.
            self.lines.push(line as u32);
        } else {
            self.last_line_in_order = line;
        }
        self.previous = steps;
        self.steps.push(steps);
        self.components.iter_mut().zip(components).for_each(|(series, &component)| series.push(component));
        repeats
    }

    pub(super) fn is_in_order(&self) -> bool {
        self.lines.is_empty()
    }

    /// The line of a sample. Those before the first that was out of order all have the first line.
    pub(super) fn line(&self, place: usize) -> usize {
        place.checked_sub(self.steps.len() - self.lines.len()).map_or(self.first_line, |it| self.lines[it] as usize)
    }

    /// The earliest and the latest time.
    pub(super) fn span(&self) -> (f64, f64) {
        let (last, time) = (self.steps.len() - 1, |place| self.steps.get(place));
        let first_unsorted = last + 1 - self.lines.len().min(last);
        let times = [0].into_iter().chain(first_unsorted - 1..=last).map(time);
        times.fold((f64::INFINITY, f64::NEG_INFINITY), |(low, high), time| (low.min(time), high.max(time)))
    }

    /// Sorts the samples by time, and keeps the last of each time.
    pub(super) fn finish(mut self, id: String, shape: Shape, scale: Scale, warnings: &mut Warnings) -> Track {
        let seconds = |place: u32| scale.seconds(self.steps.get(place as usize));
        let places = 0..self.steps.len() as u32;
        if !places.clone().map(seconds).is_sorted_by(|earlier, later| earlier < later) {
            for place in places.clone().skip(1).filter(|&place| seconds(place) < seconds(place - 1)) {
                warnings.count(Oddity::OutOfOrder, self.line(place as usize));
            }
            let mut order = Vec::from_iter(places);
            order.sort_unstable_by(|&one, &other| seconds(one).total_cmp(&seconds(other)).then(one.cmp(&other)));
            order.dedup_by(|later, kept| {
                let repeats = seconds(*later) == seconds(*kept);
                if repeats {
                    warnings.count(Oddity::RepeatedTime, self.line(*later as usize));
                    *kept = *later;
                }
                repeats
            });
            self.components.iter_mut().chain([&mut self.steps]).for_each(|series| series.pick(&order));
        }
        Track { id, steps: self.steps, components: self.components, shape, scale }
    }
}
