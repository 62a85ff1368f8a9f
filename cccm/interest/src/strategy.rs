use std::fmt::Debug;
use std::sync::Arc;

use plugsync_workspace_model::map::Map;
use plugsync_workspace_model::{DVec3, Problem};

/// A way to guess what a player can see: the value of an interest's `strategy`.
#[typetag::serde]
pub trait Strategy: Debug + Send + Sync {
    /// Checks the parameters, and precomputes what it can. This is called once, for all trials.
    fn prepare(&self, terrain: &Terrain) -> Result<Box<dyn Geometry>, Problem>;
}

/// What a strategy is prepared for.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Terrain {
    /// How far a player can see.
    pub radius: f64,
    /// The walls that block a player's sight.
    pub map: Option<Arc<Map>>,
}

impl Terrain {
    /// The map, or an error that says that the strategy named `user` needs one.
    pub fn require_map(&self, user: &str) -> Result<Arc<Map>, Problem> {
        let message = format!("{user} goes by the walls, and there is no map");
        self.map.clone().ok_or(Problem::new(message, "give the interest a `map`, or use a strategy such as `Distance`"))
    }
}

/// Identifies a part of the world, in any way that suits its strategy.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Tile(pub i32, pub i32);

/// A prepared strategy. An *eye* is one of a player's own entities. A player is sent each entity in the tiles round an
/// eye, if the eye [`sees`](Self::sees) it.
///
/// Every point is on the interest's plane, as x and y, and has a z of zero. Add one to `work` for each shape, or cell of the map, that is examined.
pub trait Geometry: Debug + Send + Sync {
    /// The tile that a point is in.
    fn tile_of(&self, point: DVec3) -> Tile;

    /// Adds the tiles in which an eye may see something.
    fn tiles_round(&self, eye: DVec3, tiles: &mut Vec<Tile>, work: &mut u64);

    /// Whether an eye sees a point in one of the tiles round it. By default, it sees every such point.
    fn sees(&self, _eye: DVec3, _point: DVec3, _work: &mut u64) -> bool {
        true
    }

    /// How far an eye can see, in three dimensions. By default there is no limit, so height plays no part.
    fn max_distance(&self) -> f64 {
        f64::INFINITY
    }

    /// Whether what is seen depends on the eye. If not, a player with no entity is taken to stand at the origin.
    fn needs_eyes(&self) -> bool {
        true
    }
}
