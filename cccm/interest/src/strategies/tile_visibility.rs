use pathfinding::prelude::bfs_reach;
use plugsync_workspace_model::{DVec3, Positive, Problem};
use serde::{Deserialize, Serialize};

use super::cached_visibility::CachedVisibility;
use crate::{Geometry, Mesh, Strategy, Terrain};

/// The points that stand for a triangle, as weights of its corners: one near each corner and each edge, and one inside.
///
/// They are uneven, so that no ray between two of them grazes the corner of a wall.
const SAMPLES: [[f64; 3]; 7] = [
    [0.9713, 0.0131, 0.0156],
    [0.0149, 0.9727, 0.0124],
    [0.0119, 0.0163, 0.9718],
    [0.4871, 0.4992, 0.0137],
    [0.0143, 0.4859, 0.4998],
    [0.5009, 0.0127, 0.4864],
    [0.3299, 0.3373, 0.3328],
];

/// The triangles of which some point can be seen from some point of the eye's triangle, judged by seven points of each.
#[derive(Debug, Serialize, Deserialize)]
struct TileVisibility {
    tile: Option<Positive>,
}

#[typetag::serde]
impl Strategy for TileVisibility {
    fn prepare(&self, terrain: &Terrain) -> Result<Box<dyn Geometry>, Problem> {
        let radius = terrain.radius;
        Ok(CachedVisibility::boxed(Mesh::of(terrain, self.tile, "TileVisibility")?, move |mesh, own| {
            let eyes = samples(mesh, own);
            // A clear ray passes only through triangles that are at least as near as its end.
            let is_near = |triangle: &usize| eyes.iter().any(|eye| mesh.distance(*triangle, *eye) <= radius);
            let is_seen = |point: &DVec3| {
                eyes.iter().any(|eye| eye.distance(*point) <= radius && mesh.map().is_clear(*eye, *point, &mut 0))
            };
            let near = bfs_reach(own, |triangle| mesh.neighbours(*triangle).filter(is_near));
            near.filter(|triangle| samples(mesh, *triangle).iter().any(is_seen)).collect()
        }))
    }
}

fn samples(mesh: &Mesh, triangle: usize) -> [DVec3; 7] {
    let [a, b, c] = mesh.triangles()[triangle];
    SAMPLES.map(|[u, v, w]| a * u + b * v + c * w)
}
