use std::sync::Arc;

use plugsync_workspace_model::map::Map;
use plugsync_workspace_model::{
    Actor, Assets, Behaviour, Count, DVec3, FilePath, Positive, Prepared, Problem, Random, Wiring,
};
use rand::RngExt;
use serde::{Deserialize, Serialize};

use crate::motion_writer::MotionWriter;
use crate::waypoint_walker::{MAX_CROSSINGS_HZ, WaypointWalker};

/// A goal is at most this many cells away along each axis.
const MAX_GOAL_CELLS: f64 = 12.0;
/// After this many random goals that are blocked by walls, the entity picks a goal within its own cell.
const MAX_TRIES: usize = 50;

/// Each entity starts anywhere on a map's floor, and walks from one random point that it can see to the next.
#[derive(Debug, Serialize, Deserialize)]
struct Roamer {
    map: FilePath,
    speed: Positive,
    #[serde(default = "default_count")]
    count: Count,
    store: Option<String>,
}

fn default_count() -> Count {
    Count::clamped(1)
}

#[typetag::serde]
impl Behaviour for Roamer {
    fn prepare(&self, wiring: &Wiring, assets: &mut Assets) -> Result<Prepared, Problem> {
        let map = Map::load(&self.map, assets).map_err(|problem| problem.at("map"))?;
        let count = self.count.get();
        let speed = self.speed.get();
        Problem::unless_within("speed", speed, 0.0..=map.cell_side() * MAX_CROSSINGS_HZ)?;
        let writer = MotionWriter::find(wiring, self.store.as_deref(), "Roamer")?;
        let floor = Vec::from_iter(map.cells().filter(|cell| map.is_floor(*cell)));
        let start = move |actor: Actor| {
            let walkers = (0..count).map(|number| {
                let mut random = actor.seed().numbered(number.into()).random();
                let map = Arc::clone(&map);
                let start = map.centre(floor[random.random_range(0..floor.len())]);
                WaypointWalker::new(start, speed, move |from| goal(from, &map, &mut random))
            });
            let paths = walkers.map(|mut walker| move |seconds| walker.motion(seconds)).collect();
            writer.follow(actor, paths)
        };
        Ok(Prepared::new(start).keeping(writer.store, count as usize))
    }
}

fn goal(from: DVec3, map: &Map, random: &mut Random) -> DVec3 {
    let mut near = |point: DVec3, cells: f64| {
        point
            + DVec3::new(random.random_range(-cells..cells), random.random_range(-cells..cells), 0.0) * map.cell_side()
    };
    let is_open = |to: &DVec3| map.is_floor(map.cell_at(*to)) && map.is_clear(from, *to, &mut 0);
    (0..MAX_TRIES)
        .map(|_| near(from, MAX_GOAL_CELLS))
        .find(is_open)
        .unwrap_or_else(|| near(map.centre(map.cell_at(from)), 0.4))
}
