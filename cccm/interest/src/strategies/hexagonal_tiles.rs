use plugsync_workspace_model::{DVec3, Problem};
use serde::{Deserialize, Serialize};

use crate::{Geometry, Strategy, Terrain, Tile, polygon};

/// A hexagon's side is half the radius, so no hexagon more than this many rings away comes within the radius.
const RINGS: i32 = 2;
const SIDE_IN_RADII: f64 = 0.5;

/// The hexagons that come within the radius of the eye.
#[derive(Debug, Serialize, Deserialize)]
struct HexagonalTiles {}

#[typetag::serde]
impl Strategy for HexagonalTiles {
    fn prepare(&self, terrain: &Terrain) -> Result<Box<dyn Geometry>, Problem> {
        Ok(Box::new(Hexagons { side: SIDE_IN_RADII * terrain.radius, radius: terrain.radius }))
    }
}

#[derive(Debug)]
struct Hexagons {
    side: f64,
    radius: f64,
}

impl Hexagons {
    fn corners(&self, Tile(q, r): Tile) -> [DVec3; 6] {
        let across = 2.0 * f64::from(q) + f64::from(r);
        let down = 1.5 * f64::from(r);
        let offsets = [(0.0, 1.0), (-1.0, 0.5), (-1.0, -0.5), (0.0, -1.0), (1.0, -0.5), (1.0, 0.5)];
        offsets.map(|(x, y)| DVec3::new((across + x) * 3f64.sqrt() / 2.0, down + y, 0.0) * self.side)
    }
}

impl Geometry for Hexagons {
    fn tile_of(&self, point: DVec3) -> Tile {
        let r = point.y / self.side / 1.5;
        let q = point.x / self.side / 3f64.sqrt() - r / 2.0;
        // Cube coordinates, which add up to zero. The one that rounding moves most is recomputed from the other two.
        let exact = DVec3::new(q, r, -q - r);
        let mut rounded = exact.round();
        rounded[(exact.round() - exact).abs().max_position()] -= exact.round().element_sum();
        Tile(rounded.x as i32, rounded.y as i32)
    }

    fn tiles_round(&self, eye: DVec3, tiles: &mut Vec<Tile>, work: &mut u64) {
        let Tile(q, r) = self.tile_of(eye);
        for across in -RINGS..=RINGS {
            let downs = (-RINGS).max(-RINGS - across)..=RINGS.min(RINGS - across);
            let around =
                downs.map(|down| Tile(q.saturating_add(across), r.saturating_add(down))).inspect(|_| *work += 1);
            tiles.extend(around.filter(|tile| polygon::distance(&self.corners(*tile), eye) <= self.radius));
        }
    }
}
