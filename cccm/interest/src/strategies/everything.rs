use plugsync_workspace_model::{DVec3, Problem};
use serde::{Deserialize, Serialize};

use crate::{Geometry, Strategy, Terrain, Tile};

/// Every entity, for comparison.
#[derive(Debug, Clone, Serialize, Deserialize)]
struct Everything {}

#[typetag::serde]
impl Strategy for Everything {
    fn prepare(&self, _: &Terrain) -> Result<Box<dyn Geometry>, Problem> {
        Ok(Box::new(self.clone()))
    }
}

impl Geometry for Everything {
    fn tile_of(&self, _: DVec3) -> Tile {
        Tile(0, 0)
    }

    fn tiles_round(&self, _: DVec3, tiles: &mut Vec<Tile>, _: &mut u64) {
        tiles.push(Tile(0, 0));
    }

    fn needs_eyes(&self) -> bool {
        false
    }
}
