use std::sync::Arc;

use plugsync_workspace_model::map::Map;
use plugsync_workspace_model::{DVec3, Problem};
use serde::{Deserialize, Serialize};

use super::square_tiles::Squares;
use crate::{Geometry, Strategy, Terrain, Tile};

/// What is within the radius, through walls too.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Distance {}

#[typetag::serde]
impl Strategy for Distance {
    fn prepare(&self, terrain: &Terrain) -> Result<Box<dyn Geometry>, Problem> {
        Ok(Box::new(Circle::new(terrain.radius, None)))
    }
}

/// What is within the radius, with no wall between: exactly what a player can see.
#[derive(Debug, Serialize, Deserialize)]
struct RayVisibility {}

#[typetag::serde]
impl Strategy for RayVisibility {
    fn prepare(&self, terrain: &Terrain) -> Result<Box<dyn Geometry>, Problem> {
        Ok(Box::new(Circle::new(terrain.radius, Some(terrain.require_map("RayVisibility")?))))
    }
}

#[derive(Debug)]
pub(crate) struct Circle {
    radius: f64,
    /// The squares only find the candidates. Each is as wide as the circle, so the circle overlaps at most four.
    squares: Squares,
    walls: Option<Arc<Map>>,
}

impl Circle {
    pub(crate) fn new(radius: f64, walls: Option<Arc<Map>>) -> Self {
        Self { radius, squares: Squares { side: 2.0 * radius }, walls }
    }
}

impl Geometry for Circle {
    fn tile_of(&self, point: DVec3) -> Tile {
        self.squares.tile_of(point)
    }

    fn tiles_round(&self, eye: DVec3, tiles: &mut Vec<Tile>, _: &mut u64) {
        let [Tile(left, top), Tile(right, bottom)] = [eye - self.radius, eye + self.radius].map(|it| self.tile_of(it));
        // Far from the origin, rounding could put the two corners any number of tiles apart.
        for x in (left..=right).take(3) {
            tiles.extend((top..=bottom).take(3).map(|y| Tile(x, y)));
        }
    }

    fn sees(&self, eye: DVec3, point: DVec3, work: &mut u64) -> bool {
        self.walls.as_ref().is_none_or(|map| map.is_clear(eye, point, work))
    }

    fn max_distance(&self) -> f64 {
        self.radius
    }
}
