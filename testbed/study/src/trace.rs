//! What one reader saw at the start of a trial, for the replay and the plots of path and error.

pub(crate) mod format_1;
mod journey;
mod names;
mod scene;

use std::collections::{BTreeMap, BTreeSet};

use plugsync_metrics::{Frame, ReaderId, Warp};
use plugsync_workspace_model::{DVec3, EntityId, Time};
use serde::{Deserialize, Serialize};

use crate::Study;
pub(crate) use journey::Journey;
pub(crate) use names::Names;
pub(crate) use scene::Scene;

const WINDOW: Time = Time::from_secs(40.0);
/// Frames closer than this are thinned out.
const SPACING: Time = Time::from_ms(30.0);
const MOST_ENTITIES: usize = 32;
/// A trace that is short of room keeps fewer entities, so that it has this many frames.
const LEAST_FRAMES: usize = 200;
/// The positions and warps that one trace keeps, and all the traces of a study together. Each takes about 80 bytes.
const MOST_ITEMS: usize = 100_000;
const MOST_ITEMS_OF_A_STUDY: usize = 3_000_000;
const MOST_LABEL_CHARS: usize = 60;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Trace {
    /// The first by name, so that it is the same under every scheme.
    reader: Option<String>,
    /// The time for which it has every warp of its entities.
    span: Option<(Time, Time)>,
    pub(crate) frames: Vec<Snapshot>,
    pub(crate) warps: Vec<Warp>,
    /// What actors call their entities.
    labels: BTreeMap<EntityId, String>,
    /// It ends early once it holds this many items.
    capacity: usize,
    items: usize,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Snapshot {
    pub(crate) time: Time,
    /// Those with the lowest ids, which are the same under every scheme, in order of id.
    pub(crate) entities: Vec<Sighting>,
}

/// It has at least one of its positions.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Sighting {
    pub(crate) id: EntityId,
    /// `None` if the reader lacks the entity.
    pub(crate) shown: Option<DVec3>,
    /// `None` if the entity is shown, though it does not exist.
    pub(crate) truth: Option<DVec3>,
}

impl Trace {
    /// An empty trace, with its share of the memory for a study's.
    pub(crate) fn new(study: &Study) -> Self {
        let traces = study.grid.schemes.len() * study.networks().len() * study.connectors().len();
        Self { capacity: (MOST_ITEMS_OF_A_STUDY / traces.max(1)).min(MOST_ITEMS), ..Self::default() }
    }

    pub(crate) fn add_frame(&mut self, reader: &ReaderId, frame: &Frame<'_>) {
        if !self.takes(reader, frame.now) || self.frames.last().is_some_and(|last| frame.now - last.time < SPACING) {
            return;
        }
        let both = frame.ids.iter().zip(frame.shown).zip(frame.truth);
        let both = both.map(|((&id, &shown), &truth)| Sighting { id, shown: Some(shown), truth: Some(truth) });
        let only_shown = frame.only_shown().map(|it| Sighting { id: it.id(), shown: Some(it.position()), truth: None });
        let only_true = frame.only_true().map(|it| Sighting { id: it.id(), shown: None, truth: Some(it.position()) });
        let mut entities = Vec::from_iter(both.chain(only_shown).chain(only_true));
        entities.sort_by_key(|entity| entity.id);
        entities.truncate(self.most_entities());
        entities.shrink_to_fit();
        self.items += entities.len().max(1);
        self.frames.push(Snapshot { time: frame.now, entities });
    }

    pub(crate) fn add_warp(&mut self, reader: &ReaderId, warp: Warp) {
        if !self.takes(reader, warp.now) {
            return;
        }
        let last_kept = self.frames.last().and_then(|frame| frame.entities.get(self.most_entities() - 1));
        if last_kept.is_none_or(|last| warp.entity <= last.id) {
            self.items += 1;
            self.warps.push(warp);
        }
    }

    pub(crate) fn add_label(&mut self, entity: EntityId, label: &str) {
        if self.labels.len() < MOST_ITEMS {
            self.labels.insert(entity, label.chars().take(MOST_LABEL_CHARS).collect());
        }
    }

    /// The same without the labels of entities that it does not have.
    pub(crate) fn finished(mut self) -> Self {
        let ids = self.ids();
        self.labels.retain(|id, _| ids.contains(id));
        self
    }

    /// Whether it keeps what a reader sees now.
    fn takes(&mut self, reader: &ReaderId, now: Time) -> bool {
        if self.reader.as_ref().is_none_or(|chosen| reader.name < *chosen) {
            let labels = std::mem::take(&mut self.labels);
            *self = Self { reader: Some(reader.name.clone()), labels, capacity: self.capacity, ..Self::default() };
        }
        let start = self.span.map_or(now, |(start, _)| start);
        let takes = now - start <= WINDOW && !self.is_full() && self.reader.as_ref() == Some(&reader.name);
        if takes {
            self.span = Some((start, now));
        }
        takes
    }

    fn most_entities(&self) -> usize {
        (self.capacity / LEAST_FRAMES).clamp(1, MOST_ENTITIES)
    }

    fn is_full(&self) -> bool {
        self.items >= self.capacity
    }

    fn ids(&self) -> BTreeSet<EntityId> {
        self.sightings().map(|(_, it)| it.id).chain(self.warps.iter().map(|warp| warp.entity)).collect()
    }

    fn sightings(&self) -> impl Iterator<Item = (Time, &Sighting)> {
        self.frames.iter().flat_map(|frame| frame.entities.iter().map(|entity| (frame.time, entity)))
    }
}
