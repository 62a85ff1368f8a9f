use pathfinding::prelude::bfs_reach;
use plugsync_workspace_model::{DVec3, Positive, Problem};
use serde::{Deserialize, Serialize};

use crate::mesh::tile;
use crate::{Geometry, Mesh, Strategy, Terrain, Tile};

/// The triangles that can be reached from the eye through triangles that all come within the radius of it.
#[derive(Debug, Serialize, Deserialize)]
struct TileDistance {
    tile: Option<Positive>,
}

#[typetag::serde]
impl Strategy for TileDistance {
    fn prepare(&self, terrain: &Terrain) -> Result<Box<dyn Geometry>, Problem> {
        Ok(Box::new(FloodFill { mesh: Mesh::of(terrain, self.tile, "TileDistance")?, radius: terrain.radius }))
    }
}

#[derive(Debug)]
struct FloodFill {
    mesh: Mesh,
    radius: f64,
}

impl Geometry for FloodFill {
    fn tile_of(&self, point: DVec3) -> Tile {
        tile(self.mesh.locate(point))
    }

    fn tiles_round(&self, eye: DVec3, tiles: &mut Vec<Tile>, work: &mut u64) {
        let eye = self.mesh.map().on_floor(eye);
        let onward = |triangle: &usize| {
            *work += self.mesh.neighbours(*triangle).count() as u64;
            self.mesh.neighbours(*triangle).filter(|next| self.mesh.distance(*next, eye) <= self.radius)
        };
        tiles.extend(bfs_reach(self.mesh.locate(eye), onward).map(tile));
    }
}
