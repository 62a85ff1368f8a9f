use plugsync_workspace_model::{DVec3, Problem};
use serde::{Deserialize, Serialize};

use crate::{Geometry, Strategy, Terrain, Tile};

/// The eye's square and the eight round it. Their side is the radius.
#[derive(Debug, Serialize, Deserialize)]
struct SquareTiles {}

#[typetag::serde]
impl Strategy for SquareTiles {
    fn prepare(&self, terrain: &Terrain) -> Result<Box<dyn Geometry>, Problem> {
        Ok(Box::new(Squares { side: terrain.radius }))
    }
}

#[derive(Debug)]
pub(super) struct Squares {
    pub(super) side: f64,
}

impl Geometry for Squares {
    fn tile_of(&self, point: DVec3) -> Tile {
        Tile((point.x / self.side).floor() as i32, (point.y / self.side).floor() as i32)
    }

    fn tiles_round(&self, eye: DVec3, tiles: &mut Vec<Tile>, _: &mut u64) {
        let Tile(x, y) = self.tile_of(eye);
        for across in -1..=1 {
            tiles.extend((-1..=1).map(|down| Tile(x.saturating_add(across), y.saturating_add(down))));
        }
    }
}
