use pathfinding::prelude::dijkstra_reach;
use plugsync_workspace_model::{Count, Positive, Problem};
use serde::{Deserialize, Serialize};

use super::cached_visibility::CachedVisibility;
use crate::{Geometry, Mesh, Strategy, Terrain};

/// The triangles that are at most `depth` edges from the eye's.
#[derive(Debug, Serialize, Deserialize)]
#[serde(default)]
struct TileNeighbours {
    depth: Count<1000>,
    tile: Option<Positive>,
}

impl Default for TileNeighbours {
    fn default() -> Self {
        Self { depth: Count::clamped(8), tile: None }
    }
}

#[typetag::serde]
impl Strategy for TileNeighbours {
    fn prepare(&self, terrain: &Terrain) -> Result<Box<dyn Geometry>, Problem> {
        let depth = self.depth.get();
        Ok(CachedVisibility::boxed(Mesh::of(terrain, self.tile, "TileNeighbours")?, move |mesh, own| {
            let reached = dijkstra_reach(&own, |triangle| mesh.neighbours(*triangle).map(|next| (next, 1)));
            reached.take_while(|it| it.total_cost <= depth).map(|it| it.node).collect()
        }))
    }
}
