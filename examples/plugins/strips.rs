use plugsync::interest::{Geometry, Strategy, Terrain, Tile};
use plugsync::model::{DVec3, Problem};
use serde::{Deserialize, Serialize};

/// For a game that scrolls sideways: the eye's strip of the world and the two beside it, at any height.
#[derive(Debug, Serialize, Deserialize)]
struct Strips {}

#[typetag::serde]
impl Strategy for Strips {
    fn prepare(&self, terrain: &Terrain) -> Result<Box<dyn Geometry>, Problem> {
        Ok(Box::new(Upright { width: terrain.radius }))
    }
}

#[derive(Debug)]
struct Upright {
    width: f64,
}

impl Geometry for Upright {
    fn tile_of(&self, point: DVec3) -> Tile {
        Tile((point.x / self.width).floor() as i32, 0)
    }

    fn tiles_round(&self, eye: DVec3, tiles: &mut Vec<Tile>, _work: &mut u64) {
        let Tile(own, _) = self.tile_of(eye);
        tiles.extend([-1, 0, 1].map(|aside| Tile(own.saturating_add(aside), 0)));
    }
}
