//! What one reader saw at the start of a trial, for the replay and the plots of path and error.

mod scene;

use plugsync_metrics::{Frame, ReaderId, Warp, Witness};
use plugsync_workspace_model::{DVec3, EntityId, Time};
use serde::{Deserialize, Serialize};

use crate::Study;
pub(crate) use scene::{Journey, Scene};

const WINDOW: Time = Time::from_secs(40.0);
/// Frames closer than this are thinned out.
const SPACING: Time = Time::from_ms(30.0);
/// A frame keeps those with the lowest ids, which are the same under every scheme.
const MOST_ENTITIES: usize = 32;
/// The positions and warps that one trace keeps, and all the traces of a study together. Each takes about 70 bytes.
const MOST_ITEMS: usize = 100_000;
const MOST_ITEMS_OF_A_STUDY: usize = 3_000_000;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Trace {
    /// The first by name, so that it is the same under every scheme.
    reader: Option<String>,
    /// The time for which it has every warp of its entities.
    span: Option<(Time, Time)>,
    pub(crate) frames: Vec<Snapshot>,
    pub(crate) warps: Vec<Warp>,
    /// It ends early once it holds this many items.
    capacity: usize,
    items: usize,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Snapshot {
    pub(crate) time: Time,
    /// In order of id.
    pub(crate) entities: Vec<Sighting>,
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Sighting {
    pub(crate) id: EntityId,
    pub(crate) shown: DVec3,
    pub(crate) truth: DVec3,
}

impl Witness for Trace {
    fn frame(&mut self, reader: &ReaderId, frame: &Frame<'_>) {
        if !self.takes(reader, frame.now) || self.frames.last().is_some_and(|last| frame.now - last.time < SPACING) {
            return;
        }
        let entities = frame.ids.iter().zip(frame.shown).zip(frame.truth);
        let mut entities = Vec::from_iter(entities.map(|((&id, &shown), &truth)| Sighting { id, shown, truth }));
        entities.sort_by_key(|entity| entity.id);
        entities.truncate(MOST_ENTITIES);
        entities.shrink_to_fit();
        self.items += entities.len().max(1);
        self.frames.push(Snapshot { time: frame.now, entities });
    }

    fn warp(&mut self, reader: &ReaderId, warp: Warp) {
        if !self.takes(reader, warp.now) {
            return;
        }
        let last_kept = self.frames.last().and_then(|frame| frame.entities.get(MOST_ENTITIES - 1));
        if last_kept.is_none_or(|last| warp.entity <= last.id) {
            self.items += 1;
            self.warps.push(warp);
        }
    }
}

impl Trace {
    /// An empty trace, with its share of the memory for a study's.
    pub(crate) fn new(study: &Study) -> Self {
        let traces =
            study.schemes.len() * study.networks().len() * study.grid.workload_count() * study.connectors().len();
        Self { capacity: (MOST_ITEMS_OF_A_STUDY / traces.max(1)).min(MOST_ITEMS), ..Self::default() }
    }

    /// Whether it keeps what a reader sees now.
    fn takes(&mut self, reader: &ReaderId, now: Time) -> bool {
        if self.reader.as_ref().is_none_or(|chosen| reader.name < *chosen) {
            *self = Self { reader: Some(reader.name.clone()), capacity: self.capacity, ..Self::default() };
        }
        let start = self.span.map_or(now, |(start, _)| start);
        let takes = now - start <= WINDOW && !self.is_full() && self.reader.as_ref() == Some(&reader.name);
        if takes {
            self.span = Some((start, now));
        }
        takes
    }

    fn is_full(&self) -> bool {
        self.items >= self.capacity
    }

    fn sightings(&self) -> impl Iterator<Item = (Time, &Sighting)> {
        self.frames.iter().flat_map(|frame| frame.entities.iter().map(|entity| (frame.time, entity)))
    }
}
