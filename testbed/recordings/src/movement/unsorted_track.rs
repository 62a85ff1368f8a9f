//! One entity's samples in the order of the file, before they are sorted into a track.

use super::series::CompactSeries;
use super::track::{ComponentCounts, TimeScale, Track};
use crate::warnings::{Anomaly, Warnings};

pub(super) struct UnsortedTrack {
    pub(super) steps: CompactSeries,
    components: Vec<CompactSeries>,
    previous: f64,
    first_line: usize,
    /// The line of the last sample before the first one that was out of order.
    pub(super) last_line_in_order: usize,
    /// The line of each sample, from the first one that was out of order onwards. It stays empty for a sorted file.
    lines: Vec<u32>,
}

impl UnsortedTrack {
    pub(super) fn new(components: usize, first_line: usize) -> Self {
        Self {
            steps: CompactSeries::default(),
            components: vec![CompactSeries::default(); components],
            previous: f64::NEG_INFINITY,
            first_line,
            last_line_in_order: first_line,
            lines: Vec::new(),
        }
    }

    /// Adds a sample. Returns whether it replaced the previous sample, which happens if both have the same time.
    #[inline]
    pub(super) fn add(&mut self, line: usize, steps: f64, components: &[f64]) -> bool {
        let repeats = steps == self.previous;
        if repeats {
            for series in self.components.iter_mut().chain([&mut self.steps]) {
                series.pop();
            }
        } else if steps < self.previous || !self.lines.is_empty() {
            // The limit on a file's size keeps line numbers and indices within a `u32`.
            self.lines.push(line as u32);
        } else {
            self.last_line_in_order = line;
        }
        self.previous = steps;
        self.steps.push(steps);
        for (series, &component) in self.components.iter_mut().zip(components) {
            series.push(component);
        }
        repeats
    }

    pub(super) fn is_in_order(&self) -> bool {
        self.lines.is_empty()
    }

    /// The line of a sample. All samples before the first one that was out of order report the entity's first line.
    pub(super) fn line(&self, index: usize) -> usize {
        index.checked_sub(self.steps.len() - self.lines.len()).map_or(self.first_line, |it| self.lines[it] as usize)
    }

    /// The earliest and the latest time.
    pub(super) fn span(&self) -> (f64, f64) {
        let (last, time) = (self.steps.len() - 1, |index| self.steps.get(index));
        let first_unsorted = last + 1 - self.lines.len().min(last);
        let times = [0].into_iter().chain(first_unsorted - 1..=last).map(time);
        times.fold((f64::INFINITY, f64::NEG_INFINITY), |(low, high), time| (low.min(time), high.max(time)))
    }

    /// Sorts the samples by time. Of samples with the same time, it keeps the last.
    pub(super) fn finish(
        mut self,
        id: String,
        shape: ComponentCounts,
        scale: TimeScale,
        warnings: &mut Warnings,
    ) -> Track {
        let seconds = |index: u32| scale.seconds(self.steps.get(index as usize));
        let indices = 0..self.steps.len() as u32;
        if !indices.clone().map(seconds).is_sorted_by(|earlier, later| earlier < later) {
            for index in indices.clone().skip(1).filter(|&index| seconds(index) < seconds(index - 1)) {
                warnings.count(Anomaly::OutOfOrder, self.line(index as usize));
            }
            let mut order = Vec::from_iter(indices);
            order.sort_unstable_by(|&one, &other| seconds(one).total_cmp(&seconds(other)).then(one.cmp(&other)));
            order.dedup_by(|later, kept| {
                let repeats = seconds(*later) == seconds(*kept);
                if repeats {
                    warnings.count(Anomaly::RepeatedTime, self.line(*later as usize));
                    *kept = *later;
                }
                repeats
            });
            for series in self.components.iter_mut().chain([&mut self.steps]) {
                series.pick(&order);
            }
        }
        Track { id, steps: self.steps, components: self.components, shape, scale }
    }
}
