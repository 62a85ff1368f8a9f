//! Groups samples by entity and puts them in order of time.

use indexmap::IndexMap;

use super::sampler::Sample;
use crate::columns::Clock;
use crate::limits::{MAX_MAGNITUDE, MAX_TRACKS};
use crate::warnings::{Oddity, Warnings};
use crate::{ReadError, Track};

#[derive(Default)]
pub(super) struct TrackBuilder {
    drafts: IndexMap<String, Draft>,
}

/// One entity's samples in the order of the file. The lists for values that are not read stay empty.
#[derive(Default)]
struct Draft {
    lines: Vec<usize>,
    steps: Vec<i128>,
    positions: Vec<[f64; 3]>,
    velocities: Vec<[f64; 3]>,
    angles: Vec<f64>,
    rotations: Vec<[f64; 4]>,
}

impl TrackBuilder {
    pub(super) fn add(&mut self, sample: Sample, warnings: &mut Warnings) -> Result<(), ReadError> {
        let known = self.drafts.get_index_of(sample.id);
        let index = known.unwrap_or_else(|| self.drafts.insert_full(sample.id.to_owned(), Draft::default()).0);
        if index >= MAX_TRACKS {
            let message = format!("the file has more than {MAX_TRACKS} entities");
            return Err(ReadError::new(message, "check that `id` names the right column").at(sample.line));
        }
        let draft = &mut self.drafts[index];
        if draft.steps.last().is_some_and(|&previous| sample.steps < previous) {
            warnings.count(Oddity::OutOfOrder, sample.line);
        }
        draft.lines.push(sample.line);
        draft.steps.push(sample.steps);
        draft.positions.push(sample.position);
        draft.velocities.extend(sample.velocity);
        draft.angles.extend(sample.angle);
        draft.rotations.extend(sample.rotation);
        Ok(())
    }

    pub(super) fn samples(&self) -> usize {
        self.drafts.values().map(|draft| draft.steps.len()).sum()
    }

    pub(super) fn finish(self, clock: Clock, warnings: &mut Warnings) -> Result<Vec<Track>, ReadError> {
        let steps = self.drafts.values().flat_map(|draft| &draft.steps).copied();
        let (Some(earliest), Some(latest)) = (steps.clone().min(), steps.max()) else {
            let reasons: String = warnings.odd_rows().map(|reason| format!("; {reason}")).collect();
            let help = "check that the right columns are named, and that rows have a value in each";
            return Err(ReadError::new(format!("no row holds a sample{reasons}"), help));
        };
        if clock.seconds(latest - earliest) > MAX_MAGNITUDE {
            let help = "check the time column, and its `time_unit` or `fps`";
            return Err(ReadError::new("the times span more than 1e12 seconds", help));
        }
        let seconds = |steps| clock.seconds(steps - earliest);
        Ok(self.drafts.into_iter().map(|(id, draft)| draft.into_track(id, seconds, warnings)).collect())
    }
}

impl Draft {
    fn into_track(self, id: String, seconds: impl Fn(i128) -> f64, warnings: &mut Warnings) -> Track {
        let times: Vec<_> = self.steps.into_iter().map(seconds).collect();
        let mut order: Vec<_> = (0..times.len()).collect();
        order.sort_by(|&one, &other| times[one].total_cmp(&times[other]));
        order.dedup_by(|later, kept| {
            let repeats = times[*later] == times[*kept];
            if repeats {
                warnings.count(Oddity::RepeatedTime, self.lines[*later]);
                *kept = *later;
            }
            repeats
        });
        Track {
            id,
            times: pick(times, &order),
            positions: pick(self.positions, &order),
            velocities: pick_if_read(self.velocities, &order),
            angles: pick_if_read(self.angles, &order),
            rotations: pick_if_read(self.rotations, &order),
        }
    }
}

fn pick<T: Copy>(values: Vec<T>, order: &[usize]) -> Vec<T> {
    order.iter().map(|&index| values[index]).collect()
}

fn pick_if_read<T: Copy>(values: Vec<T>, order: &[usize]) -> Option<Vec<T>> {
    (!values.is_empty()).then(|| pick(values, order))
}
