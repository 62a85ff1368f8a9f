//! Pathfinding on a map.

use std::fmt::Debug;

use pathfinding::prelude::{astar, bfs, dijkstra, fringe};
use plugsync_workspace_model::DVec3;
use plugsync_workspace_model::map::{Cell, Map};
use serde::{Deserialize, Serialize};

use crate::limits::MAX_WAYPOINTS;

/// The cost of a straight step. The ratio of `DIAGONAL` to it is within 0.01% of the square root of 2.
const STRAIGHT: u32 = 70;
const DIAGONAL: u32 = 99;

/// A pathfinding algorithm: the value of a townsperson's `pathfinder` parameter.
#[typetag::serde]
pub trait Pathfinder: Debug + Send + Sync {
    /// A path of floor cells that includes both ends, with each cell in sight of the previous one. `None` if there is
    /// no path.
    fn find(&self, map: &Map, from: Cell, to: Cell) -> Option<Vec<Cell>>;
}

/// The floor cells that share a side with a cell.
pub(crate) fn adjacent_floor(map: &Map, (x, y): Cell) -> impl Iterator<Item = Cell> + use<'_> {
    [(x + 1, y), (x, y + 1), (x - 1, y), (x, y - 1)].into_iter().filter(|cell| map.is_floor(*cell))
}

/// The possible steps from a cell, with their costs. Diagonal steps may not cut the corner of a wall.
fn steps(map: &Map, (x, y): Cell) -> impl Iterator<Item = (Cell, u32)> + use<'_> {
    let is_open =
        move |&(across, up): &Cell| [(across, up), (x, up), (across, y)].iter().all(|cell| map.is_floor(*cell));
    let corners = [(x + 1, y + 1), (x - 1, y + 1), (x - 1, y - 1), (x + 1, y - 1)].into_iter().filter(is_open);
    adjacent_floor(map, (x, y)).map(|cell| (cell, STRAIGHT)).chain(corners.map(|cell| (cell, DIAGONAL)))
}

/// The cost of the shortest path if there were no walls.
fn octile_distance(from: Cell, to: Cell) -> u32 {
    let across = from.0.abs_diff(to.0);
    let up = from.1.abs_diff(to.1);
    DIAGONAL * across.min(up) + STRAIGHT * across.abs_diff(up)
}

/// Reduces a path to its turning points, as seen from the position `from`. Only the first `MAX_WAYPOINTS` are kept.
pub(crate) fn waypoints(map: &Map, from: DVec3, path: &[Cell]) -> Vec<DVec3> {
    let mut route = Vec::new();
    let mut last = from;
    for pair in path.windows(2) {
        if !map.is_clear(last, map.centre(pair[1]), &mut 0) {
            last = map.centre(pair[0]);
            route.push(last);
        }
    }
    route.into_iter().chain(path.last().map(|cell| map.centre(*cell))).take(MAX_WAYPOINTS).collect()
}

/// Finds a shortest path by A* search.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct AStar {}

#[typetag::serde]
impl Pathfinder for AStar {
    fn find(&self, map: &Map, from: Cell, to: Cell) -> Option<Vec<Cell>> {
        astar(&from, |cell| steps(map, *cell), |cell| octile_distance(*cell, to), |cell| *cell == to)
            .map(|(path, _)| path)
    }
}

/// Finds a shortest path by fringe search, which is like A* but needs no priority queue.
#[derive(Debug, Serialize, Deserialize)]
struct Fringe {}

#[typetag::serde]
impl Pathfinder for Fringe {
    fn find(&self, map: &Map, from: Cell, to: Cell) -> Option<Vec<Cell>> {
        fringe(&from, |cell| steps(map, *cell), |cell| octile_distance(*cell, to), |cell| *cell == to)
            .map(|(path, _)| path)
    }
}

/// Finds a shortest path by Dijkstra's algorithm.
#[derive(Debug, Serialize, Deserialize)]
struct Dijkstra {}

#[typetag::serde]
impl Pathfinder for Dijkstra {
    fn find(&self, map: &Map, from: Cell, to: Cell) -> Option<Vec<Cell>> {
        dijkstra(&from, |cell| steps(map, *cell), |cell| *cell == to).map(|(path, _)| path)
    }
}

/// Finds the path with the fewest steps by breadth-first search. It takes no diagonal steps.
#[derive(Debug, Serialize, Deserialize)]
struct BreadthFirst {}

#[typetag::serde]
impl Pathfinder for BreadthFirst {
    fn find(&self, map: &Map, from: Cell, to: Cell) -> Option<Vec<Cell>> {
        bfs(&from, |cell| adjacent_floor(map, *cell), |cell| *cell == to)
    }
}
