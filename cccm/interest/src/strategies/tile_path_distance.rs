use pathfinding::prelude::dijkstra_reach;
use plugsync_workspace_model::{Positive, Problem};
use serde::{Deserialize, Serialize};

use crate::mesh::Tabled;
use crate::{Geometry, Mesh, Strategy, Terrain};

/// A path from middle to middle zigzags, and the eye is not in the middle of its triangle.
const RADII: f64 = 1.5;
/// The search needs whole numbers. The limit is this many.
const UNITS: f64 = 1e12;

/// The triangles whose middles are at most `distance` from that of the eye's, by a path through the middles between.
#[derive(Debug, Serialize, Deserialize)]
struct TilePathDistance {
    distance: Option<Positive>,
    tile: Option<Positive>,
}

#[typetag::serde]
impl Strategy for TilePathDistance {
    fn prepare(&self, terrain: &Terrain) -> Result<Box<dyn Geometry>, Problem> {
        let limit = self.distance.map_or(RADII * terrain.radius, Positive::get);
        Ok(Tabled::boxed(Mesh::of(terrain, self.tile, "TilePathDistance")?, move |mesh, own| {
            let onward = |&from: &usize| {
                let share = move |to| (mesh.middle(from).distance(mesh.middle(to)) / limit).min(2.0);
                mesh.neighbours(from).map(move |to| (to, (share(to) * UNITS) as u64))
            };
            dijkstra_reach(&own, onward).take_while(|it| it.total_cost <= UNITS as u64).map(|it| it.node).collect()
        }))
    }
}
