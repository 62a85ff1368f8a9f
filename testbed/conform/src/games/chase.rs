//! Pieces run, leave prizes behind, snatch those, and tag each other. Left alone, the world comes to rest.

use plugsync_workspace_model::{DVec3, Entity, EntityId, Logic, Outcome, Random, Value, View, WorkspaceId, World};
use rand::RngExt;
use serde::{Deserialize, Serialize};

use super::{COUNT, ITEMS, Playable, Stamped, enter, is_piece, leave_stamp};

/// An entity's `count` is how many more ticks it runs, or as a prize lasts.
const RUN_TICKS: i64 = 4;
const PRIZE_TICKS: i64 = 25;

pub(super) struct Chase {
    /// Whether a piece leaves a prize where its run ends. Among several masters, a step must not spawn because of an
    /// entity's state: a master whose copy of it is behind would spawn again at each tick.
    pub(super) steps_spawn: bool,
}

#[derive(Serialize, Deserialize)]
pub(super) enum Move {
    Run(i8, i8),
    Drop,
    /// Only the first to do so gets the prize.
    Snatch(EntityId),
    /// Hits the piece that the player saw nearest.
    Tag,
}

impl Logic for Chase {
    type Operation = Stamped<(EntityId, Move)>;
    const STEPS: bool = true;

    fn apply(&self, operation: &Self::Operation, player: WorkspaceId, world: &mut World<'_>) -> Option<Outcome> {
        let Some((id, act)) = &operation.act else { return Some(enter(player, operation.stamp, world)) };
        let piece = world.get(*id).filter(|piece| id.owner() == player && is_piece(*piece))?;
        leave_stamp(*id, player, operation.stamp, world);
        match *act {
            Move::Run(x, y) => {
                world.move_to(*id, piece.position(), DVec3::new(x.into(), y.into(), 0.0));
                world.set(*id, COUNT, RUN_TICKS);
            }
            Move::Drop => drop_prize(piece.position(), world),
            Move::Snatch(prize) if world.get(prize).is_none_or(is_piece) => return Some(Outcome::Lost),
            Move::Snatch(prize) => {
                world.despawn(prize);
                return Some(Outcome::Won(0));
            }
            Move::Tag => {
                let distance = |other: &Entity<'_>| (other.position().distance(piece.position()) * 100.0) as u32;
                let others = world.seen().filter(|other| is_piece(*other) && other.id() != *id);
                let nearest = others.min_by_key(distance).filter(|nearest| world.get(nearest.id()).is_some())?;
                // This keeps what was seen, so that a copy with another past ends in another state.
                world.set(nearest.id(), ITEMS, vec![Value::Int(distance(&nearest).into())]);
                leave_stamp(nearest.id(), player, operation.stamp, world);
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
                    if self.steps_spawn {
                        drop_prize(position, world);
                    }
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

impl Playable for Chase {
    type Act = (EntityId, Move);

    fn choose(piece: EntityId, view: &View, random: &mut Random) -> Option<Self::Act> {
        // Everyone goes for the same one.
        let prize = view.entities().filter(|entity| !is_piece(*entity)).map(Entity::id).min();
        let act = match (random.random_range(0..8), prize) {
            (0, _) => Move::Drop,
            (1 | 2, Some(prize)) => Move::Snatch(prize),
            (3 | 4, _) => Move::Tag,
            _ => Move::Run(random.random(), random.random()),
        };
        Some((piece, act))
    }
}
