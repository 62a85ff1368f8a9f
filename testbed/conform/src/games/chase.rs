//! A game in which pieces run, drop prizes, snatch prizes and tag each other. Without operations, the world comes to
//! rest.

use plugsync_workspace_model::{DVec3, Entity, EntityId, Logic, Outcome, Random, Value, View, WorkspaceId, World};
use rand::RngExt;
use serde::{Deserialize, Serialize};

use super::pieces::{COUNT, ITEMS, Playable, Stamped, enter, is_piece, write_stamp};

/// How long a run and a prize last. An entity's `count` holds the ticks that are left.
const RUN_TICKS: i64 = 4;
const PRIZE_TICKS: i64 = 25;

pub(super) struct ChaseRules;

#[derive(Serialize, Deserialize)]
pub(super) enum ChaseAction {
    Run(i8, i8),
    Drop,
    /// Takes a prize. Only the first player to snatch it gets it.
    Snatch(EntityId),
    /// Hits the piece that was nearest in the player's view.
    Tag,
}

impl Logic for ChaseRules {
    type Operation = Stamped<(EntityId, ChaseAction)>;
    const STEPS: bool = true;

    fn apply(&self, operation: &Self::Operation, player: WorkspaceId, world: &mut World<'_>) -> Option<Outcome> {
        let Some((id, act)) = &operation.act else { return Some(enter(player, operation.stamp, world)) };
        let piece = world.get(*id).filter(|piece| id.owner() == player && is_piece(*piece))?;
        write_stamp(*id, player, operation.stamp, world);
        match *act {
            ChaseAction::Run(x, y) => {
                world.move_to(*id, piece.position(), DVec3::new(x.into(), y.into(), 0.0));
                world.set(*id, COUNT, RUN_TICKS);
            }
            ChaseAction::Drop => drop_prize(piece.position(), world),
            ChaseAction::Snatch(prize) if world.get(prize).is_none_or(is_piece) => return Some(Outcome::Lost),
            ChaseAction::Snatch(prize) => {
                world.despawn(prize);
                return Some(Outcome::Won(0));
            }
            ChaseAction::Tag => {
                let distance = |other: &Entity<'_>| (other.position().distance(piece.position()) * 100.0) as u32;
                let others = world.seen().filter(|other| is_piece(*other) && other.id() != *id);
                let nearest = others.min_by_key(distance).filter(|nearest| world.get(nearest.id()).is_some())?;
                // Store the distance that the player saw, so that a copy with a different past ends in a different
                // state.
                world.set(nearest.id(), ITEMS, vec![Value::Int(distance(&nearest).into())]);
                write_stamp(nearest.id(), player, operation.stamp, world);
                return Some(Outcome::Won(distance(&nearest)));
            }
        }
        Some(Outcome::Done)
    }

    fn step(&self, world: &mut World<'_>) {
        for entity in world.entities().filter(|entity| entity.int(COUNT) > 0) {
            let (id, left) = (entity.id(), entity.int(COUNT) - 1);
            let position = entity.position() + entity.velocity() * world.period().secs();
            world.set(id, COUNT, left);
            match (is_piece(entity), left) {
                (true, 0) => {
                    world.move_to(id, position, DVec3::ZERO);
                    drop_prize(position, world);
                }
                (true, _) => world.move_to(id, position, entity.velocity()),
                (false, 0) => world.despawn(id),
                (false, _) => {}
            }
        }
    }
}

fn drop_prize(position: DVec3, world: &mut World<'_>) {
    let prize = world.spawn();
    world.move_to(prize, position, DVec3::ZERO);
    world.set(prize, COUNT, PRIZE_TICKS);
}

impl Playable for ChaseRules {
    type Act = (EntityId, ChaseAction);

    fn choose(piece: EntityId, view: &View, random: &mut Random) -> Option<Self::Act> {
        // All players go for the same prize, so that their operations conflict.
        let prize = view.entities().filter(|entity| !is_piece(*entity)).map(Entity::id).min();
        let act = match (random.random_range(0..8), prize) {
            (0, _) => ChaseAction::Drop,
            (1 | 2, Some(prize)) => ChaseAction::Snatch(prize),
            (3 | 4, _) => ChaseAction::Tag,
            _ => ChaseAction::Run(random.random(), random.random()),
        };
        Some((piece, act))
    }
}
