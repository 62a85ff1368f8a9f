use pathfinding::prelude::dijkstra_reach;
use plugsync_workspace_model::{Positive, Problem};
use serde::{Deserialize, Serialize};

use super::cached_visibility::CachedVisibility;
use crate::{Geometry, Mesh, Strategy, Terrain};

/// The default distance, in radii. It exceeds 1 because a path from centre to centre zigzags, and the eye is not at the
/// centre of its triangle.
const DISTANCE_IN_RADII: f64 = 1.5;
/// The search needs whole numbers, so distances are scaled to make the limit this many units.
const UNITS: f64 = 1e12;

/// The triangles whose centres are at most `distance` from the centre of the eye's triangle, along a path through the
/// centres in between.
#[derive(Debug, Serialize, Deserialize)]
struct TilePathDistance {
    distance: Option<Positive>,
    tile: Option<Positive>,
}

#[typetag::serde]
impl Strategy for TilePathDistance {
    fn prepare(&self, terrain: &Terrain) -> Result<Box<dyn Geometry>, Problem> {
        let limit = self.distance.map_or(DISTANCE_IN_RADII * terrain.radius, Positive::get);
        Ok(CachedVisibility::boxed(Mesh::of(terrain, self.tile, "TilePathDistance")?, move |mesh, own| {
            let onward = |&from: &usize| {
                let share = move |to| (mesh.centre(from).distance(mesh.centre(to)) / limit).min(2.0);
                mesh.neighbours(from).map(move |to| (to, (share(to) * UNITS) as u64))
            };
            dijkstra_reach(&own, onward).take_while(|it| it.total_cost <= UNITS as u64).map(|it| it.node).collect()
        }))
    }
}
