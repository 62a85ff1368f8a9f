//! The one entity of a scene that the plots of path and error show.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use plugsync_workspace_model::{DVec3, Time};

use super::{Scene, Sighting};

/// An entity stands still if it ranges over less than this share of what the most mobile one does. A tracked one
/// never keeps exactly to one place.
const STILL: f64 = 0.1;

/// One entity of a scene, under each scheme.
pub(crate) struct Journey<'r> {
    pub(crate) workload: Option<&'r str>,
    pub(crate) entity: String,
    pub(crate) reader: &'r str,
    pub(crate) plane: [usize; 2],
    /// With the place of each one's scheme.
    pub(crate) paths: Vec<(usize, Vec<(Time, Sighting)>)>,
}

/// What one trace has of one entity's truth.
struct Life {
    first: Time,
    last: Time,
    low: DVec3,
    high: DVec3,
}

impl<'r> Journey<'r> {
    /// Among the entities that move, the one that the most traces have, and then the one that they have for longest.
    pub(crate) fn of(scene: &Scene<'r>) -> Option<Self> {
        let names = scene.names();
        let mut lives: BTreeMap<usize, Vec<Life>> = BTreeMap::new();
        for (_, trace) in &scene.traces {
            let mut own = BTreeMap::new();
            for (time, sighting) in trace.sightings().filter(|(_, it)| it.shown.is_some()) {
                let Some(truth) = sighting.truth else { continue };
                let newborn = Life { first: time, last: time, low: truth, high: truth };
                let life = own.entry(names.number(trace, sighting.id)).or_insert(newborn);
                (life.last, life.low, life.high) = (time, life.low.min(truth), life.high.max(truth));
            }
            for (entity, life) in own {
                lives.entry(entity).or_default().push(life);
            }
        }
        let range = |lives: &[Life]| lives.iter().map(|life| life.low.distance(life.high)).fold(0.0, f64::max);
        let widest = lives.values().map(|lives| range(lives)).fold(0.0, f64::max);
        let moving = lives.iter().filter(|(_, lives)| range(lives) > STILL * widest);
        let (&entity, _) = moving.max_by_key(|(entity, lives)| {
            let shortest = lives.iter().map(|life| life.last.nanos().abs_diff(life.first.nanos())).min();
            (lives.len(), shortest, Reverse(**entity))
        })?;

        let paths = scene.traces.iter().map(|&(cell, trace)| {
            let own = trace.sightings().filter(|(_, it)| names.number(trace, it.id) == entity);
            (cell.places.scheme, own.map(|(time, it)| (time, *it)).collect())
        });
        Some(Self {
            workload: scene.workload,
            entity: names.texts[entity].clone(),
            reader: scene.reader(),
            plane: scene.plane(),
            paths: paths.collect(),
        })
    }

    /// When the entity first leaves the place where it starts, under any scheme.
    pub(crate) fn departure(&self) -> Option<Time> {
        let departure = |path: &[(Time, Sighting)]| {
            let truths = || path.iter().filter_map(|(time, it)| Some((*time, it.truth?)));
            let (_, start) = truths().next()?;
            let furthest = truths().map(|(_, truth)| truth.distance(start)).fold(0.0, f64::max);
            truths().find(|(_, truth)| truth.distance(start) > STILL * furthest).map(|(time, _)| time)
        };
        self.paths.iter().filter_map(|(_, path)| departure(path)).min()
    }
}
