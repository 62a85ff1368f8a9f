//! What one reader saw at the start of a trial, for the replay and the plots of path and error.

pub(crate) mod format_1;

use std::collections::{BTreeMap, BTreeSet};

use plugsync_metrics::{Frame, ReaderId, Warp};
use plugsync_workspace_model::{DVec3, EntityId, Time};
use serde::{Deserialize, Serialize};

use crate::Study;

const WINDOW: Time = Time::from_secs(40.0);
/// A frame that follows the last kept frame by less than this is dropped.
const SPACING: Time = Time::from_ms(30.0);
const MAX_ENTITIES: usize = 32;
/// A trace with a small capacity keeps fewer entities, so that it has room for this many frames.
const MIN_FRAMES: usize = 200;
/// The limits on positions and warps, for one trace and for all traces of a study. Each item takes about 80 bytes.
const MAX_ITEMS: usize = 100_000;
const MAX_ITEMS_OF_A_STUDY: usize = 3_000_000;
const MAX_LABEL_CHARS: usize = 60;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct ReaderTrace {
    /// The traced reader. It is the first in order of name, so that it is the same under every scheme.
    pub(crate) reader: Option<String>,
    /// The period for which the trace has every warp of its entities.
    pub(crate) span: Option<(Time, Time)>,
    pub(crate) frames: Vec<TraceFrame>,
    pub(crate) warps: Vec<Warp>,
    /// The labels that actors have given their entities.
    pub(crate) labels: BTreeMap<EntityId, String>,
    /// The trace ends early once it holds this many items.
    capacity: usize,
    items: usize,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct TraceFrame {
    pub(crate) time: Time,
    /// The entities with the lowest ids, sorted by id. They are the same under every scheme.
    pub(crate) entities: Vec<TracedPosition>,
}

/// An entity's shown and true position in one frame. At least one of the two is present.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(crate) struct TracedPosition {
    pub(crate) id: EntityId,
    /// `None` if the reader lacks the entity.
    pub(crate) shown: Option<DVec3>,
    /// `None` if the entity is shown, though it does not exist.
    pub(crate) truth: Option<DVec3>,
}

impl ReaderTrace {
    /// An empty trace, whose capacity is its share of the limit for the whole study.
    pub(crate) fn new(study: &Study) -> Self {
        let traces = study.grid.schemes.len() * study.networks().len() * study.connectors().len();
        Self { capacity: (MAX_ITEMS_OF_A_STUDY / traces.max(1)).min(MAX_ITEMS), ..Self::default() }
    }

    pub(crate) fn add_frame(&mut self, reader: &ReaderId, frame: &Frame<'_>) {
        if !self.takes(reader, frame.now) || self.frames.last().is_some_and(|last| frame.now - last.time < SPACING) {
            return;
        }
        let both = frame.ids.iter().zip(frame.shown).zip(frame.truth);
        let both = both.map(|((&id, &shown), &truth)| TracedPosition { id, shown: Some(shown), truth: Some(truth) });
        let only_shown =
            frame.only_shown().map(|it| TracedPosition { id: it.id(), shown: Some(it.position()), truth: None });
        let only_true =
            frame.only_true().map(|it| TracedPosition { id: it.id(), shown: None, truth: Some(it.position()) });
        let mut entities = Vec::from_iter(both.chain(only_shown).chain(only_true));
        entities.sort_by_key(|entity| entity.id);
        entities.truncate(self.max_entities());
        entities.shrink_to_fit();
        self.items += entities.len().max(1);
        self.frames.push(TraceFrame { time: frame.now, entities });
    }

    pub(crate) fn add_warp(&mut self, reader: &ReaderId, warp: Warp) {
        if !self.takes(reader, warp.now) {
            return;
        }
        let last_kept = self.frames.last().and_then(|frame| frame.entities.get(self.max_entities() - 1));
        if last_kept.is_none_or(|last| warp.entity <= last.id) {
            self.items += 1;
            self.warps.push(warp);
        }
    }

    pub(crate) fn add_label(&mut self, entity: EntityId, label: &str) {
        if self.labels.len() < MAX_ITEMS {
            self.labels.insert(entity, label.chars().take(MAX_LABEL_CHARS).collect());
        }
    }

    /// Drops the labels of entities that do not appear in the trace.
    pub(crate) fn finished(mut self) -> Self {
        let ids = self.ids();
        self.labels.retain(|id, _| ids.contains(id));
        self
    }

    /// Whether to record what `reader` sees at `now`. A reader whose name sorts earlier restarts the trace.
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

    fn max_entities(&self) -> usize {
        (self.capacity / MIN_FRAMES).clamp(1, MAX_ENTITIES)
    }

    pub(crate) fn is_full(&self) -> bool {
        self.items >= self.capacity
    }

    pub(crate) fn ids(&self) -> BTreeSet<EntityId> {
        self.positions().map(|(_, it)| it.id).chain(self.warps.iter().map(|warp| warp.entity)).collect()
    }

    pub(crate) fn positions(&self) -> impl Iterator<Item = (Time, &TracedPosition)> {
        self.frames.iter().flat_map(|frame| frame.entities.iter().map(|entity| (frame.time, entity)))
    }
}
