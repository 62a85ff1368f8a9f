//! A trace as a journal of format 1 has it: without labels, and with only the entities that are both shown and true.

use std::collections::BTreeMap;

use plugsync_metrics::Warp;
use plugsync_workspace_model::{DVec3, EntityId, Time};
use serde::Deserialize;

use super::{Sighting, Snapshot, Trace};

/// An entity, where it is shown, and where it is.
type StoredSighting = (EntityId, DVec3, DVec3);

#[derive(Deserialize)]
pub(crate) struct StoredTrace {
    reader: Option<String>,
    span: Option<(Time, Time)>,
    frames: Vec<(Time, Vec<StoredSighting>)>,
    warps: Vec<Warp>,
    capacity: usize,
    items: usize,
}

impl From<StoredTrace> for Trace {
    fn from(StoredTrace { reader, span, frames, warps, capacity, items }: StoredTrace) -> Self {
        let sighting = |(id, shown, truth): StoredSighting| Sighting { id, shown: Some(shown), truth: Some(truth) };
        let frames = frames
            .into_iter()
            .map(|(time, entities)| Snapshot { time, entities: entities.into_iter().map(sighting).collect() });
        Self { reader, span, frames: frames.collect(), warps, labels: BTreeMap::new(), capacity, items }
    }
}
