//! Groups samples by entity and puts them in order of time.

use indexmap::IndexMap;

use super::series::Series;
use super::track::{Scale, Shape, Track};
use crate::ReadError;
use crate::columns::Clock;
use crate::limits::{MAX_MAGNITUDE, MAX_TRACKS};
use crate::warnings::{Oddity, Warnings};

#[derive(Default)]
pub(super) struct TrackBuilder {
    drafts: IndexMap<String, Draft>,
    latest_draft: usize,
    /// With those that a later row replaced.
    pub(super) samples_read: usize,
}

/// One entity's samples in the order of the file.
struct Draft {
    steps: Series,
    components: Vec<Series>,
    earliest: f64,
    latest: f64,
    previous: f64,
    first_line: usize,
    /// The line of each sample from the first that was out of order. A file in order needs none.
    lines: Vec<u32>,
}

impl TrackBuilder {
    #[inline]
    pub(super) fn add(
        &mut self,
        (id, line): (&str, usize),
        steps: f64,
        components: &[f64],
        warnings: &mut Warnings,
    ) -> Result<(), ReadError> {
        // Entities mostly take turns or come one after the other, which saves looking them up.
        let is_it = |place: &usize| self.drafts.get_index(*place).is_some_and(|(known, _)| known == id);
        let expected = [self.latest_draft + 1, self.latest_draft].into_iter().find(is_it);
        self.latest_draft = match expected.or_else(|| self.drafts.get_index_of(id)) {
            Some(place) => place,
            None if self.drafts.len() < MAX_TRACKS => {
                self.drafts.insert_full(id.into(), Draft::new(components.len(), line)).0
            }
            None => {
                let message = format!("the file has more than {MAX_TRACKS} entities");
                return Err(ReadError::new(message, "check that `id` names the right column").at(line));
            }
        };
        self.drafts[self.latest_draft].add(line, steps, components, warnings);
        self.samples_read += 1;
        Ok(())
    }

    pub(super) fn finish(self, shape: Shape, clock: Clock, warnings: &mut Warnings) -> Result<Vec<Track>, ReadError> {
        if self.drafts.is_empty() {
            return Err(warnings.no_sample());
        }
        let earliest = self.drafts.values().map(|draft| draft.earliest).fold(f64::INFINITY, f64::min);
        let latest = self.drafts.values().map(|draft| draft.latest).fold(earliest, f64::max);
        let scale = Scale { earliest, steps_per_second: clock.steps_per_second() };
        if (latest - earliest) / scale.steps_per_second > MAX_MAGNITUDE {
            let help = "check the time column, and its `time_unit` or `fps`";
            return Err(ReadError::new("the times span more than 1e12 seconds", help));
        }
        let finish = |(id, Draft { steps, components, first_line, lines, .. })| {
            let mut track = Track { id, steps, components, shape, scale };
            if !track.times_s().is_sorted_by(|earlier, later| earlier < later) {
                let first_with_line = track.steps.len() - lines.len();
                let line =
                    |place: usize| place.checked_sub(first_with_line).map_or(first_line, |it| lines[it] as usize);
                sort(&mut track, |repeat| warnings.count(Oddity::RepeatedTime, line(repeat)));
            }
            track
        };
        Ok(self.drafts.into_iter().map(finish).collect())
    }
}

impl Draft {
    fn new(components: usize, first_line: usize) -> Self {
        Self {
            steps: Series::default(),
            components: vec![Series::default(); components],
            earliest: f64::INFINITY,
            latest: f64::NEG_INFINITY,
            previous: f64::NEG_INFINITY,
            first_line,
            lines: Vec::new(),
        }
    }

    #[inline]
    fn add(&mut self, line: usize, steps: f64, components: &[f64], warnings: &mut Warnings) {
        if steps == self.previous {
            warnings.count(Oddity::RepeatedTime, line);
            self.components.iter_mut().chain([&mut self.steps]).for_each(Series::pop);
        } else if steps < self.previous || !self.lines.is_empty() {
            if steps < self.previous {
                warnings.count(Oddity::OutOfOrder, line);
            }
            // The limit on a file's size keeps lines, and places, within a `u32`.
            self.lines.push(line as u32);
        }
        (self.earliest, self.latest, self.previous) = (self.earliest.min(steps), self.latest.max(steps), steps);
        self.steps.push(steps);
        self.components.iter_mut().zip(components).for_each(|(series, &component)| series.push(component));
    }
}

/// Keeps the last sample of each time, and reports the places of those that repeat one.
fn sort(track: &mut Track, mut on_repeat: impl FnMut(usize)) {
    let time = |place: u32| track.time_s(place as usize);
    let mut order = Vec::from_iter(0..track.steps.len() as u32);
    order.sort_unstable_by(|&one, &other| time(one).total_cmp(&time(other)).then(one.cmp(&other)));
    order.dedup_by(|later, kept| {
        let repeats = time(*later) == time(*kept);
        if repeats {
            on_repeat(*later as usize);
            *kept = *later;
        }
        repeats
    });
    track.components.iter_mut().chain([&mut track.steps]).for_each(|series| series.pick(&order));
}
