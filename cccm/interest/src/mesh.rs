//! The floor of a map, cut into triangles round its walls.

mod triangulation;

use std::collections::BTreeMap;
use std::sync::Arc;

use plugsync_workspace_model::map::{Cell, Map};
use plugsync_workspace_model::{DVec3, Positive, Problem};

use crate::{Terrain, Tile, polygon};

/// Unless a strategy says otherwise, triangles are about this many radii wide.
const TILE_IN_RADII: f64 = 0.5;

/// Triangles that cover the floor, and no wall. A triangle is identified by its index.
#[derive(Debug)]
pub struct Mesh {
    map: Arc<Map>,
    /// Each has its corners anticlockwise.
    triangles: Vec<[DVec3; 3]>,
    /// For each triangle, the triangles that share an edge with it.
    neighbours: Vec<Vec<usize>>,
    /// The side of a block of the lookup grid, in cells.
    stride: i32,
    /// The triangles that may reach into each block.
    blocks: BTreeMap<Cell, Vec<usize>>,
}

impl Mesh {
    /// Triangulates a map. On open floor, the corners are `tile` apart, to the nearest cell.
    pub fn new(map: Arc<Map>, tile: f64) -> Result<Self, Problem> {
        let (columns, rows) = map.size();
        let stride = ((tile / map.cell_side()).round() as i32).clamp(1, columns.max(rows));
        let corners = triangulation::triangles(&map, stride)?;
        let mut neighbours = vec![Vec::new(); corners.len()];
        let mut edges = BTreeMap::new();
        let mut blocks = BTreeMap::<_, Vec<_>>::new();
        for (triangle, [a, b, c]) in corners.iter().enumerate() {
            for (from, to) in [(a, b), (b, c), (c, a)] {
                if let Some(other) = edges.insert((from.min(to), from.max(to)), triangle) {
                    neighbours[triangle].push(other);
                    neighbours[other].push(triangle);
                }
            }
            let span = |a: i32, b: i32, c: i32| a.min(b).min(c) / stride..=a.max(b).max(c) / stride;
            for column in span(a.0, b.0, c.0) {
                for row in span(a.1, b.1, c.1) {
                    blocks.entry((column, row)).or_default().push(triangle);
                }
            }
        }
        let point = |(x, y): Cell| DVec3::new(x.into(), y.into(), 0.0) * map.cell_side();
        let triangles = corners.iter().map(|corners| corners.map(point)).collect();
        Ok(Self { map, triangles, neighbours, stride, blocks })
    }

    pub(crate) fn of(terrain: &Terrain, tile: Option<Positive>, user: &str) -> Result<Self, Problem> {
        Self::new(terrain.require_map(user)?, tile.map_or(TILE_IN_RADII * terrain.radius, Positive::get))
    }

    /// The map that the mesh covers.
    pub fn map(&self) -> &Map {
        &self.map
    }

    /// The corners of each triangle.
    pub fn triangles(&self) -> &[[DVec3; 3]] {
        &self.triangles
    }

    /// The triangles that share an edge with `triangle`.
    pub fn neighbours(&self, triangle: usize) -> impl Iterator<Item = usize> {
        self.neighbours[triangle].iter().copied()
    }

    /// The triangle that a point is in. A point in a wall or off the map counts as on the nearest floor.
    pub fn locate(&self, point: DVec3) -> usize {
        let point = self.map.on_floor(point);
        let (column, row) = self.map.cell_at(point);
        let candidates = self.blocks.get(&(column / self.stride, row / self.stride)).map_or(&[][..], Vec::as_slice);
        let holding = candidates.iter().find(|triangle| polygon::holds(&self.triangles[**triangle], point));
        // Rounding can leave a point on an edge in neither triangle.
        let nearest =
            || candidates.iter().min_by(|a, b| self.distance(**a, point).total_cmp(&self.distance(**b, point)));
        holding.or_else(nearest).copied().unwrap_or(0)
    }

    pub(crate) fn centre(&self, triangle: usize) -> DVec3 {
        self.triangles[triangle].iter().sum::<DVec3>() / 3.0
    }

    pub(crate) fn distance(&self, triangle: usize, point: DVec3) -> f64 {
        polygon::distance(&self.triangles[triangle], point)
    }
}

pub(crate) fn tile(triangle: usize) -> Tile {
    Tile(triangle as i32, 0)
}
