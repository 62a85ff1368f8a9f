//! The traces of all schemes under the same conditions.

use std::collections::BTreeMap;

use plugsync_refinery::Plan;
use plugsync_workspace_model::{DVec3, Time};

use super::entity_names::EntityNames;
use crate::Results;
use crate::grid::{GridPoint, agrees};
use crate::results::ResultCell;
use crate::trace::{ReaderTrace, TracedPosition};

/// One connector, on one network, under one workload.
pub(crate) struct TraceScene<'r> {
    pub(crate) network: &'r str,
    pub(crate) workload: Option<&'r str>,
    /// One trace for each scheme.
    pub(crate) traces: Vec<(&'r ResultCell<'r>, &'r ReaderTrace)>,
    plan: &'r Plan,
}

impl<'r> TraceScene<'r> {
    /// The swept values that every scene is shown at. A journal of format 1 has traces only at the first value of each
    /// path.
    pub(crate) fn point(results: &Results<'_>) -> GridPoint {
        let featured = results.featured_point();
        let is_traced = results.cells_at(&featured).all(|cell| !cell.traces.is_empty());
        if is_traced { featured } else { results.study.grid.origin() }
    }

    /// The scenes in which an entity with a position was seen, sorted by network and then by workload.
    pub(crate) fn all(results: &'r Results<'_>, connector: usize) -> Vec<Self> {
        let (grid, plan) = (&results.study.grid, &*results.study.schemes[0].plan);
        if plan.architecture().syncs[connector].terms.schema.position().is_none() {
            return Vec::new();
        }
        let (point, mut scenes) = (Self::point(results), BTreeMap::new());
        for cell in results.cells.iter().filter(|cell| agrees(&cell.point, &point)) {
            let Some(trace) = cell.traces.get(connector) else { continue };
            let index = grid.workload_of(&cell.point);
            let empty = Self { network: cell.network, workload: grid.workload_name(index), traces: Vec::new(), plan };
            scenes.entry((cell.indices.network, index)).or_insert(empty).traces.push((cell, trace));
        }
        scenes.into_values().filter(|scene| scene.positions().next().is_some()).collect()
    }

    pub(crate) fn names(&self) -> EntityNames<'r> {
        EntityNames::new(self.plan, self.traces.iter().map(|(_, trace)| *trace))
    }

    pub(crate) fn positions(&self) -> impl Iterator<Item = (Time, &'r TracedPosition)> {
        self.traces.iter().flat_map(|(_, trace)| trace.positions())
    }

    pub(crate) fn reader(&self) -> &'r str {
        self.traces.iter().find_map(|(_, trace)| trace.reader.as_deref()).unwrap_or_default()
    }

    /// From the earliest start of any scheme's trace to the latest end, or to the time when the first trace became
    /// full.
    pub(crate) fn span(&self) -> Option<(Time, Time)> {
        let spans = || self.traces.iter().filter_map(|(_, trace)| Some((trace.span?, trace.is_full())));
        let cut = spans().filter(|(_, is_full)| *is_full).map(|((_, end), _)| end).min();
        spans().map(|((start, _), _)| start).min().zip(cut.or_else(|| spans().map(|((_, end), _)| end).max()))
    }

    /// The two axes along which the true positions spread most. Games differ on which axis is up.
    pub(crate) fn plane(&self) -> [usize; 2] {
        let points = self.positions().filter_map(|(_, it)| it.truth);
        let (low, high) = points.fold((DVec3::MAX, DVec3::MIN), |(low, high), point| (low.min(point), high.max(point)));
        match high - low {
            spread if spread.z <= spread.x.min(spread.y) => [0, 1],
            spread if spread.y <= spread.x => [0, 2],
            _ => [1, 2],
        }
    }
}
