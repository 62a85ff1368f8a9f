//! Ways through a map.

use std::fmt::Debug;

use pathfinding::prelude::{astar, bfs, dijkstra, fringe};
use plugsync_workspace_model::DVec3;
use plugsync_workspace_model::map::{Cell, Map};
use serde::{Deserialize, Serialize};

use crate::limits::MAX_WAYPOINTS;

/// The costs of a straight step and of a diagonal one, whose ratio is within 0.01% of the root of 2.
const STRAIGHT: u32 = 70;
const DIAGONAL: u32 = 99;

/// The value of a townsperson's `pathfinder`.
#[typetag::serde]
pub trait Pathfinder: Debug + Send + Sync {
    /// Cells of floor from one to another, both included, each in sight of the last. `None` if there is no way.
    fn find(&self, map: &Map, from: Cell, to: Cell) -> Option<Vec<Cell>>;
}

/// The floor that shares a side with a cell.
pub(crate) fn adjacent_floor(map: &Map, (x, y): Cell) -> impl Iterator<Item = Cell> + use<'_> {
    [(x + 1, y), (x, y + 1), (x - 1, y), (x, y - 1)].into_iter().filter(|cell| map.is_floor(*cell))
}

/// The steps from a cell, with their costs. None cuts a corner.
fn steps(map: &Map, (x, y): Cell) -> impl Iterator<Item = (Cell, u32)> + use<'_> {
    let is_open =
        move |&(across, up): &Cell| [(across, up), (x, up), (across, y)].iter().all(|cell| map.is_floor(*cell));
    let corners = [(x + 1, y + 1), (x - 1, y + 1), (x - 1, y - 1), (x + 1, y - 1)].into_iter().filter(is_open);
    adjacent_floor(map, (x, y)).map(|cell| (cell, STRAIGHT)).chain(corners.map(|cell| (cell, DIAGONAL)))
}

/// The cost of the way if there were no walls.
fn octile_distance(from: Cell, to: Cell) -> u32 {
    let (across, up) = (from.0.abs_diff(to.0), from.1.abs_diff(to.1));
    DIAGONAL * across.min(up) + STRAIGHT * across.abs_diff(up)
}

/// The first turning points of a path from a place.
pub(crate) fn waypoints(map: &Map, from: DVec3, path: &[Cell]) -> Vec<DVec3> {
    let (mut route, mut last) = (Vec::new(), from);
    for pair in path.windows(2) {
        if !map.is_clear(last, map.centre(pair[1]), &mut 0) {
            last = map.centre(pair[0]);
            route.push(last);
        }
    }
    route.into_iter().chain(path.last().map(|cell| map.centre(*cell))).take(MAX_WAYPOINTS).collect()
}

/// A shortest way, by a search that leans towards the goal.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct AStar {}

#[typetag::serde]
impl Pathfinder for AStar {
    fn find(&self, map: &Map, from: Cell, to: Cell) -> Option<Vec<Cell>> {
        astar(&from, |cell| steps(map, *cell), |cell| octile_distance(*cell, to), |cell| *cell == to)
            .map(|(path, _)| path)
    }
}

/// The same without a sorted queue.
#[derive(Debug, Serialize, Deserialize)]
struct Fringe {}

#[typetag::serde]
impl Pathfinder for Fringe {
    fn find(&self, map: &Map, from: Cell, to: Cell) -> Option<Vec<Cell>> {
        fringe(&from, |cell| steps(map, *cell), |cell| octile_distance(*cell, to), |cell| *cell == to)
            .map(|(path, _)| path)
    }
}

/// A shortest way, by a search in all directions.
#[derive(Debug, Serialize, Deserialize)]
struct Dijkstra {}

#[typetag::serde]
impl Pathfinder for Dijkstra {
    fn find(&self, map: &Map, from: Cell, to: Cell) -> Option<Vec<Cell>> {
        dijkstra(&from, |cell| steps(map, *cell), |cell| *cell == to).map(|(path, _)| path)
    }
}

/// The fewest straight steps.
#[derive(Debug, Serialize, Deserialize)]
struct BreadthFirst {}

#[typetag::serde]
impl Pathfinder for BreadthFirst {
    fn find(&self, map: &Map, from: Cell, to: Cell) -> Option<Vec<Cell>> {
        bfs(&from, |cell| adjacent_floor(map, *cell), |cell| *cell == to)
    }
}
