//! Instancing: areas that exist several times, each copy with its own players and contents.

use glam::DVec3;
use serde::{Deserialize, Serialize};

use crate::spawn_origin::SpawnOrigin;
use crate::{Count, EntityId, Plane, Point, Problem, WorkspaceId, limits};

/// The value of a sync connector's `instances` attribute.
///
/// Every entity is assigned to one copy, which follows from its id. The assignment matters only while the entity is
/// inside an instanced area.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Instances {
    areas: Vec<Area>,
    copies: Count<{ limits::PARTS as u32 }>,
    /// The size of a party: this many consecutively numbered players share a copy.
    #[serde(default = "default_party")]
    party: Count,
    /// The plane that the areas lie on.
    #[serde(default, skip_serializing_if = "Plane::is_default")]
    plane: Plane,
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
struct Area {
    from: Point,
    to: Point,
}

fn default_party() -> Count {
    Count::clamped(1)
}

impl Instances {
    pub(crate) fn check(&self) -> Result<(), Problem> {
        Problem::unless_within("areas", self.areas.len(), 1..=limits::PARTS)?;
        match self.areas.iter().position(|Area { from, to }| from.0.x >= to.0.x || from.0.y >= to.0.y) {
            Some(index) => {
                Err(Problem::new("this area is empty", "give the lower corner as `from`, and the upper as `to`")
                    .under(&[&"areas", &index]))
            }
            None => Ok(()),
        }
    }

    /// How many times each area exists.
    pub fn copies(&self) -> u32 {
        self.copies.get()
    }

    /// The copy that a player enters.
    pub fn copy_for(&self, player: WorkspaceId) -> u32 {
        player.instance / self.party.get() % self.copies()
    }

    /// The copy that an entity is in, whenever it is inside an area.
    pub fn copy_of(&self, id: EntityId) -> u32 {
        SpawnOrigin::copy_of(id).unwrap_or_else(|| self.copy_for(id.owner()))
    }

    /// Whether a point is inside an area, or no further from one than `margin` along each axis.
    pub fn covers(&self, point: DVec3, margin: f64) -> bool {
        let point = self.plane.to_ground(point);
        let is_within = |Area { from, to }: &Area| {
            (0..2).all(|axis| (from.0[axis] - margin..to.0[axis] + margin).contains(&point[axis]))
        };
        self.areas.iter().any(is_within)
    }
}
