use plugsync_workspace_model::{Assets, Count, DVec3, Entity, EntityId, Footprint, Logic, Outcome};
use plugsync_workspace_model::{Point, Positive, Problem, Rulebook, Rules, Schema, WorkspaceId, World};
use serde::{Deserialize, Serialize};

use super::generated::token::{Fields, Handlers, Operation as LootOperation};
use super::{playing_field, position_from};

/// Rules for pick-ups and a score for each player. A pick-up goes to the first player who claims it.
///
/// Rules see only their own store, so they trust a player's claim that its avatar is at the pick-up.
#[derive(Debug, Serialize, Deserialize)]
#[serde(default)]
struct Loot {
    tick_hz: Positive,
    size: Point,
    count: Count<1000>,
}

impl Default for Loot {
    fn default() -> Self {
        Self { tick_hz: Positive::clamped(10.0), size: Point(DVec3::new(800.0, 600.0, 0.0)), count: Count::clamped(4) }
    }
}

#[typetag::serde]
impl Rules for Loot {
    fn prepare(&self, schema: &Schema, _: &mut Assets) -> Result<Rulebook, Problem> {
        let fields = Fields::bind(schema, "Loot")?;
        Rulebook::new(LootLogic { size: playing_field(self.size, 1.0)?, count: self.count.get(), fields }, self.tick_hz)
    }
}

pub(super) struct LootLogic {
    size: DVec3,
    count: u32,
    fields: Fields,
}

impl LootLogic {
    /// Tells pick-ups from score entities, which are placed in a row below the playing field.
    pub(super) fn is_pick_up(entity: Entity<'_>) -> bool {
        entity.position().y >= 0.0
    }
}

impl Logic for LootLogic {
    type Operation = LootOperation;
    const STEPS: bool = false;

    fn start(&self, world: &mut World<'_>) {
        for number in 0..self.count {
            let pick_up = world.spawn();
            world.teleport(pick_up, position_from([u64::MAX, number.into()], self.size));
            self.fields.points.set(world, pick_up, i64::from(1 + number % 3));
        }
    }

    fn apply(&self, claim: &LootOperation, player: WorkspaceId, world: &mut World<'_>) -> Option<Outcome> {
        claim.dispatch(self, player, world)
    }

    fn touches(&self, claim: &LootOperation) -> Option<Footprint> {
        match claim {
            LootOperation::Enter => None,
            LootOperation::Take { pick_up, score, .. } => Some(Footprint::writing([*pick_up, *score])),
        }
    }
}

impl Handlers for LootLogic {
    /// Spawns the player's score entity.
    fn on_enter(&self, player: WorkspaceId, world: &mut World<'_>) -> Option<Outcome> {
        if world.owned_by(player).next().is_some() {
            return None;
        }
        let score = world.spawn();
        world.teleport(score, self.size * DVec3::new(f64::from(player.instance % 10) / 10.0 + 0.05, -0.05, 0.0));
        Some(Outcome::Done)
    }

    fn on_take(
        &self,
        pick_up: EntityId,
        at: DVec3,
        score: EntityId,
        player: WorkspaceId,
        world: &mut World<'_>,
    ) -> Option<Outcome> {
        let pick_up = world.get(pick_up).filter(|entity| Self::is_pick_up(*entity))?;
        let score = world.get(score).filter(|score| score.id().is_of(player) && !Self::is_pick_up(*score))?;
        if pick_up.position() != at {
            return Some(Outcome::Lost);
        }
        let points = self.fields.points;
        points.set(world, score.id(), points.get(score).saturating_add(points.get(pick_up)));
        world.teleport(pick_up.id(), position_from([at.x.to_bits(), at.y.to_bits()], self.size));
        Some(Outcome::Won(points.get(pick_up) as u32))
    }
}
