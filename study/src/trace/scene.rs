//! The traces of all schemes under the same conditions.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use plugsync_workspace_model::{DVec3, EntityId, Time};

use super::{Sighting, Trace};
use crate::Results;

/// One connector, on one network, under one workload.
pub(crate) struct Scene<'r> {
    pub(crate) network: &'r str,
    pub(crate) workload: Option<&'r str>,
    /// With the place of each one's scheme.
    pub(crate) traces: Vec<(usize, &'r Trace)>,
}

/// One entity of a scene, under each scheme.
pub(crate) struct Journey<'r> {
    pub(crate) workload: Option<&'r str>,
    pub(crate) entity: EntityId,
    pub(crate) reader: &'r str,
    pub(crate) plane: [usize; 2],
    pub(crate) paths: Vec<(usize, Vec<(Time, Sighting)>)>,
}

impl<'r> Scene<'r> {
    /// By network and then by workload, those in which something with a position was seen.
    pub(crate) fn all(results: &'r Results<'_>, connector: usize) -> Vec<Self> {
        let (grid, schemes) = (&results.study.grid, &results.study.schemes);
        let has_position = schemes[0].plan.architecture().syncs[connector].terms.schema.position().is_some();
        let mut scenes = BTreeMap::new();
        for cell in results.cells.iter().filter(|_| has_position) {
            let Some(trace) = cell.traces.get(connector) else { continue };
            let place = grid.workload_of(&cell.point);
            let empty = Self { network: cell.network, workload: grid.workload_name(place), traces: Vec::new() };
            scenes.entry((cell.places.network, place)).or_insert(empty).traces.push((cell.places.scheme, trace));
        }
        scenes.into_values().filter(|scene| scene.sightings().next().is_some()).collect()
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
        let points = self.sightings().map(|(_, it)| it.truth);
        let (low, high) = points.fold((DVec3::MAX, DVec3::MIN), |(low, high), point| (low.min(point), high.max(point)));
        match high - low {
            spread if spread.z <= spread.x.min(spread.y) => [0, 1],
            spread if spread.y <= spread.x => [0, 2],
            _ => [1, 2],
        }
    }

    /// Of the entity that the most traces have, and among those the one that they have for longest.
    pub(crate) fn journey(&self) -> Option<Journey<'r>> {
        let mut lives: BTreeMap<EntityId, Vec<u64>> = BTreeMap::new();
        for (_, trace) in &self.traces {
            let mut spans = BTreeMap::new();
            trace.sightings().for_each(|(time, it)| spans.entry(it.id).or_insert((time, time)).1 = time);
            for (id, (first, last)) in spans {
                lives.entry(id).or_default().push(last.nanos().abs_diff(first.nanos()));
            }
        }
        let merits = lives.into_iter().map(|(id, lives)| (lives.len(), lives.into_iter().min(), Reverse(id)));
        let (_, _, Reverse(entity)) = merits.max()?;
        let path =
            |trace: &Trace| trace.sightings().filter(|(_, it)| it.id == entity).map(|(time, it)| (time, *it)).collect();
        let paths = self.traces.iter().map(|(scheme, trace)| (*scheme, path(trace))).collect();
        Some(Journey { workload: self.workload, entity, reader: self.reader(), plane: self.plane(), paths })
    }
}
