//! Groups samples by entity and puts them in order of time.

use indexmap::IndexMap;

use super::rounds;
use super::track::{ComponentCounts, TimeScale, Track};
use super::unsorted_track::UnsortedTrack;
use crate::ReadError;
use crate::columns::TimeEncoding;
use crate::limits::{MAX_MAGNITUDE, MAX_TRACKS};
use crate::warnings::{Anomaly, Warnings};

#[derive(Default)]
pub(super) struct TrackBuilder {
    drafts: IndexMap<String, UnsortedTrack>,
    latest_draft: usize,
    latest_steps: f64,
    /// The lines whose time is earlier than that of the previous row, whichever entity that belongs to.
    steps_back: Vec<u32>,
    warnings: Warnings,
    /// How many samples were read, including those that a later row replaced.
    pub(super) samples_read: usize,
}

impl TrackBuilder {
    #[inline]
    pub(super) fn add(&mut self, (id, line): (&str, usize), steps: f64, components: &[f64]) -> Result<(), ReadError> {
        // Entities mostly alternate in order or come one after the other, so try those two before a lookup.
        let has_id = |index: &usize| self.drafts.get_index(*index).is_some_and(|(known, _)| known == id);
        let expected = [self.latest_draft + 1, self.latest_draft].into_iter().find(has_id);
        self.latest_draft = match expected.or_else(|| self.drafts.get_index_of(id)) {
            Some(index) => index,
            None if self.drafts.len() < MAX_TRACKS => {
                self.drafts.insert_full(id.into(), UnsortedTrack::new(components.len(), line)).0
            }
            None => {
                let message = format!("the file has more than {MAX_TRACKS} entities");
                return Err(ReadError::new(message, "check that `id` names the right column").at(line));
            }
        };
        if self.drafts[self.latest_draft].add(line, steps, components) {
            self.warnings.count(Anomaly::RepeatedTime, line);
        }
        if steps < self.latest_steps {
            self.steps_back.push(line as u32);
        }
        self.latest_steps = steps;
        self.samples_read += 1;
        Ok(())
    }

    /// Returns the tracks, and the time in seconds at which each round after the first starts.
    pub(super) fn finish(
        mut self,
        shape: ComponentCounts,
        clock: TimeEncoding,
        warnings: &mut Warnings,
    ) -> Result<(Vec<Track>, Vec<f64>), ReadError> {
        if self.drafts.is_empty() {
            return Err(warnings.no_sample());
        }
        warnings.append(self.warnings);
        let round_starts = rounds::concatenate(&mut self.drafts, &self.steps_back, warnings);
        let spans = self.drafts.values().map(UnsortedTrack::span);
        let (earliest, latest) = spans.reduce(|a, b| (a.0.min(b.0), a.1.max(b.1))).unwrap_or_default();
        let scale = TimeScale { earliest, steps_per_second: clock.steps_per_second() };
        if scale.seconds(latest) > MAX_MAGNITUDE {
            let help = "check the time column, and its `time_unit` or `fps`";
            return Err(ReadError::new("the times span more than 1e12 seconds", help));
        }
        let tracks = self.drafts.into_iter().map(|(id, draft)| draft.finish(id, shape, scale, warnings));
        Ok((tracks.collect(), round_starts.into_iter().map(|steps| scale.seconds(steps)).collect()))
    }
}
