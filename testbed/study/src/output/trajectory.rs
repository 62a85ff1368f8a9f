//! The one entity of a scene that the path and error plots follow.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use plugsync_workspace_model::{DVec3, Time};

use super::scene::TraceScene;
use crate::trace::TracedPosition;

/// An entity counts as still if its range is below this fraction of the most mobile entity's. The threshold is not zero
/// because a recorded entity never stays exactly in one place.
const STILL: f64 = 0.1;

/// One entity of a scene, under each scheme.
pub(crate) struct Trajectory<'r> {
    pub(crate) workload: Option<&'r str>,
    pub(crate) entity: String,
    pub(crate) reader: &'r str,
    pub(crate) plane: [usize; 2],
    /// For each scheme, its index and the entity's positions over time.
    pub(crate) paths: Vec<(usize, Vec<(Time, TracedPosition)>)>,
}

/// The time span and bounding box of one entity's true positions in one trace.
struct TrueExtent {
    first: Time,
    last: Time,
    low: DVec3,
    high: DVec3,
}

impl<'r> Trajectory<'r> {
    /// Picks, among the entities that move, the one that appears in the most traces, and then the one that appears for
    /// longest.
    pub(crate) fn of(scene: &TraceScene<'r>) -> Option<Self> {
        let names = scene.names();
        let mut lives: BTreeMap<usize, Vec<TrueExtent>> = BTreeMap::new();
        for (_, trace) in &scene.traces {
            let mut own = BTreeMap::new();
            for (time, traced) in trace.positions().filter(|(_, it)| it.shown.is_some()) {
                let Some(truth) = traced.truth else { continue };
                let initial = TrueExtent { first: time, last: time, low: truth, high: truth };
                let life = own.entry(names.number(trace, traced.id)).or_insert(initial);
                life.last = time;
                life.low = life.low.min(truth);
                life.high = life.high.max(truth);
            }
            for (entity, life) in own {
                lives.entry(entity).or_default().push(life);
            }
        }
        let range = |lives: &[TrueExtent]| lives.iter().map(|life| life.low.distance(life.high)).fold(0.0, f64::max);
        let widest = lives.values().map(|lives| range(lives)).fold(0.0, f64::max);
        let moving = lives.iter().filter(|(_, lives)| range(lives) > STILL * widest);
        let (&entity, _) = moving.max_by_key(|(entity, lives)| {
            let shortest = lives.iter().map(|life| life.last.nanos().abs_diff(life.first.nanos())).min();
            (lives.len(), shortest, Reverse(**entity))
        })?;

        let paths = scene.traces.iter().map(|&(cell, trace)| {
            let own = trace.positions().filter(|(_, it)| names.number(trace, it.id) == entity);
            (cell.indices.scheme, own.map(|(time, it)| (time, *it)).collect())
        });
        Some(Self {
            workload: scene.workload,
            entity: names.texts[entity].clone(),
            reader: scene.reader(),
            plane: scene.plane(),
            paths: paths.collect(),
        })
    }

    /// When the entity first leaves its starting position, under any scheme.
    pub(crate) fn departure(&self) -> Option<Time> {
        let departure = |path: &[(Time, TracedPosition)]| {
            let truths = || path.iter().filter_map(|(time, it)| Some((*time, it.truth?)));
            let (_, start) = truths().next()?;
            let furthest = truths().map(|(_, truth)| truth.distance(start)).fold(0.0, f64::max);
            truths().find(|(_, truth)| truth.distance(start) > STILL * furthest).map(|(time, _)| time)
        };
        self.paths.iter().filter_map(|(_, path)| departure(path)).min()
    }
}
