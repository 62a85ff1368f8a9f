//! What one reader saw at the start of a trial, for the replay and the plots of path and error.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use plugsync_metrics::{Frame, ReaderId, Warp, Witness};
use plugsync_workspace_model::{DVec3, EntityId, Time};
use serde::{Deserialize, Serialize};

use crate::Study;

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
    pub(crate) reader: Option<String>,
    /// The time for which it has every warp of its entities.
    pub(crate) span: Option<(Time, Time)>,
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

/// One entity in one frame.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Moment {
    pub(crate) time: Time,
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
        let workloads = study.grid.workloads().map_or(1, |axis| axis.values.len());
        let traces = study.schemes.len() * study.networks().len() * workloads * study.connectors().len();
        Self { capacity: (MOST_ITEMS_OF_A_STUDY / traces.max(1)).min(MOST_ITEMS), ..Self::default() }
    }

    /// Whether it keeps what a reader sees now.
    fn takes(&mut self, reader: &ReaderId, now: Time) -> bool {
        if self.reader.as_ref().is_none_or(|chosen| reader.name < *chosen) {
            *self = Self { reader: Some(reader.name.clone()), capacity: self.capacity, ..Self::default() };
        }
        let start = self.span.map_or(now, |(start, _)| start);
        let takes = now - start <= WINDOW && self.items < self.capacity && self.reader.as_ref() == Some(&reader.name);
        if takes {
            self.span = Some((start, now));
        }
        takes
    }

    pub(crate) fn sightings(&self) -> impl Iterator<Item = (Time, &Sighting)> {
        self.frames.iter().flat_map(|frame| frame.entities.iter().map(|entity| (frame.time, entity)))
    }

    pub(crate) fn path(&self, entity: EntityId) -> Vec<Moment> {
        let own = self.sightings().filter(|(_, it)| it.id == entity);
        own.map(|(time, it)| Moment { time, shown: it.shown, truth: it.truth }).collect()
    }

    /// The entity that the most traces have, and among those the one that they have for longest.
    pub(crate) fn best_subject(traces: &[&Self]) -> Option<EntityId> {
        let mut lives: BTreeMap<EntityId, Vec<u64>> = BTreeMap::new();
        for trace in traces {
            let mut spans = BTreeMap::new();
            trace.sightings().for_each(|(time, it)| spans.entry(it.id).or_insert((time, time)).1 = time);
            for (id, (first, last)) in spans {
                lives.entry(id).or_default().push(last.nanos().abs_diff(first.nanos()));
            }
        }
        let merits = lives.into_iter().map(|(id, lives)| (lives.len(), lives.into_iter().min(), Reverse(id)));
        merits.max().map(|(_, _, Reverse(id))| id)
    }

    /// The two axes along which the true positions spread most. Games differ on which axis is up.
    pub(crate) fn plane(traces: &[&Self]) -> [usize; 2] {
        let points = traces.iter().flat_map(|trace| trace.sightings()).map(|(_, it)| it.truth);
        let (low, high) = points.fold((DVec3::MAX, DVec3::MIN), |(low, high), point| (low.min(point), high.max(point)));
        match high - low {
            spread if spread.z <= spread.x.min(spread.y) => [0, 1],
            spread if spread.y <= spread.x => [0, 2],
            _ => [1, 2],
        }
    }
}
