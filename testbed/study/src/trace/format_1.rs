//! A trace as stored in a journal of format 1: without labels, and with only the entities that have both a shown and a
//! true position.

use std::collections::BTreeMap;

use plugsync_metrics::Warp;
use plugsync_workspace_model::{DVec3, EntityId, Time};
use serde::Deserialize;

use super::{ReaderTrace, TraceFrame, TracedPosition};

/// An entity's id, shown position and true position.
type StoredPosition = (EntityId, DVec3, DVec3);

#[derive(Deserialize)]
pub(crate) struct StoredTrace {
    reader: Option<String>,
    span: Option<(Time, Time)>,
    frames: Vec<(Time, Vec<StoredPosition>)>,
    warps: Vec<Warp>,
    capacity: usize,
    items: usize,
}

impl From<StoredTrace> for ReaderTrace {
    fn from(StoredTrace { reader, span, frames, warps, capacity, items }: StoredTrace) -> Self {
        let traced = |(id, shown, truth): StoredPosition| TracedPosition { id, shown: Some(shown), truth: Some(truth) };
        let frames = frames
            .into_iter()
            .map(|(time, entities)| TraceFrame { time, entities: entities.into_iter().map(traced).collect() });
        Self { reader, span, frames: frames.collect(), warps, labels: BTreeMap::new(), capacity, items }
    }
}
