//! The traces of all schemes under the same conditions.

use std::collections::BTreeMap;

use plugsync_refinery::Plan;
use plugsync_workspace_model::{DVec3, Time};

use super::{Names, Sighting, Trace};
use crate::Results;
use crate::grid::{Point, agrees};
use crate::results::Cell;

/// One connector, on one network, under one workload.
pub(crate) struct Scene<'r> {
    pub(crate) network: &'r str,
    pub(crate) workload: Option<&'r str>,
    /// One for each scheme.
    pub(crate) traces: Vec<(&'r Cell<'r>, &'r Trace)>,
    plan: &'r Plan,
}

impl<'r> Scene<'r> {
    /// The swept values of every scene. A journal of format 1 has traces only at the first of each.
    pub(crate) fn point(results: &Results<'_>) -> Point {
        let featured = results.featured_point();
        let is_traced = results.cells_at(&featured).all(|cell| !cell.traces.is_empty());
        if is_traced { featured } else { results.study.grid.origin() }
    }

    /// By network and then by workload, those in which something with a position was seen.
    pub(crate) fn all(results: &'r Results<'_>, connector: usize) -> Vec<Self> {
        let (grid, plan) = (&results.study.grid, &*results.study.schemes[0].plan);
        if plan.architecture().syncs[connector].terms.schema.position().is_none() {
            return Vec::new();
        }
        let (point, mut scenes) = (Self::point(results), BTreeMap::new());
        for cell in results.cells.iter().filter(|cell| agrees(&cell.point, &point)) {
            let Some(trace) = cell.traces.get(connector) else { continue };
            let place = grid.workload_of(&cell.point);
            let empty = Self { network: cell.network, workload: grid.workload_name(place), traces: Vec::new(), plan };
            scenes.entry((cell.places.network, place)).or_insert(empty).traces.push((cell, trace));
        }
        scenes.into_values().filter(|scene| scene.sightings().next().is_some()).collect()
    }

    pub(crate) fn names(&self) -> Names<'r> {
        Names::new(self.plan, self.traces.iter().map(|(_, trace)| *trace))
    }

    pub(crate) fn sightings(&self) -> impl Iterator<Item = (Time, &'r Sighting)> {
        self.traces.iter().flat_map(|(_, trace)| trace.sightings())
    }

    pub(crate) fn reader(&self) -> &'r str {
        self.traces.iter().find_map(|(_, trace)| trace.reader.as_deref()).unwrap_or_default()
    }

    /// From the first sight under any scheme to the last, or until a trace ran out of room.
    pub(crate) fn span(&self) -> Option<(Time, Time)> {
        let spans = || self.traces.iter().filter_map(|(_, trace)| Some((trace.span?, trace.is_full())));
        let cut = spans().filter(|(_, is_full)| *is_full).map(|((_, end), _)| end).min();
        spans().map(|((start, _), _)| start).min().zip(cut.or_else(|| spans().map(|((_, end), _)| end).max()))
    }

    /// The two axes along which the true positions spread most. Games differ on which axis is up.
    pub(crate) fn plane(&self) -> [usize; 2] {
        let points = self.sightings().filter_map(|(_, it)| it.truth);
        let (low, high) = points.fold((DVec3::MAX, DVec3::MIN), |(low, high), point| (low.min(point), high.max(point)));
        match high - low {
            spread if spread.z <= spread.x.min(spread.y) => [0, 1],
            spread if spread.y <= spread.x => [0, 2],
            _ => [1, 2],
        }
    }
}
