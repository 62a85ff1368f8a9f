use std::collections::BTreeMap;

use plugsync_metrics::{Frame, ReaderId};
use plugsync_workspace_model::{DVec3, EntityId, Time};
use serde::{Deserialize, Serialize};

/// How much of a run the plots of path and error show.
const WINDOW: Time = Time::from_secs(40.0);
/// Frames closer than this are thinned out, which bounds a trace and its plot.
const SPACING: Time = Time::from_ms(30.0);
/// How many entities are kept to choose from, since some live only briefly.
const CANDIDATES: usize = 16;

/// The first few entities, as one reader saw them.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Trace {
    /// The first by name, so that it is the same under every scheme.
    pub(crate) reader: Option<String>,
    /// The times of the first and the last frame that were kept.
    kept: Option<(Time, Time)>,
    paths: BTreeMap<EntityId, Vec<Moment>>,
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Moment {
    pub(crate) time: Time,
    pub(crate) shown: DVec3,
    pub(crate) truth: DVec3,
}

impl Trace {
    pub(crate) fn see(&mut self, reader: &ReaderId, frame: &Frame<'_>) {
        if self.reader.as_ref().is_none_or(|chosen| reader.name < *chosen) {
            *self = Self { reader: Some(reader.name.clone()), ..Self::default() };
        }
        let is_due = self.kept.is_none_or(|(first, last)| frame.now - first <= WINDOW && frame.now - last >= SPACING);
        if !is_due || self.reader.as_ref() != Some(&reader.name) {
            return;
        }
        self.kept = Some((self.kept.map_or(frame.now, |(first, _)| first), frame.now));
        for ((id, &shown), &truth) in frame.ids.iter().zip(frame.shown).zip(frame.truth) {
            if self.paths.len() < CANDIDATES || self.paths.contains_key(id) {
                self.paths.entry(*id).or_default().push(Moment { time: frame.now, shown, truth });
            }
        }
    }

    pub(crate) fn path(&self, entity: EntityId) -> &[Moment] {
        self.paths.get(&entity).map_or(&[], Vec::as_slice)
    }

    /// The entity that the most traces have, and among those the one that they have for longest.
    pub(crate) fn best_subject(traces: &[&Self]) -> Option<EntityId> {
        let merit = |entity: &EntityId| {
            let spans = traces.iter().filter_map(|trace| {
                let path = trace.path(*entity);
                Some(path.last()?.time - path.first()?.time)
            });
            (spans.clone().count(), spans.min(), std::cmp::Reverse(*entity))
        };
        traces.iter().flat_map(|trace| trace.paths.keys().copied()).max_by_key(merit)
    }
}
