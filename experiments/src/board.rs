//! The load test of DoIT: robots step from square to square of a large board, and each step is an operation.

use plugsync_workspace_model::{
    Actor, Assets, Behaviour, CallError, Count, DVec3, FieldKind, Logic, Outcome, Positive,
};
use plugsync_workspace_model::{
    Prepared, Problem, Rulebook, Rules, Schema, StoreHandle, Ticket, Wiring, WorkspaceId, World,
};
use rand::RngExt;
use serde::{Deserialize, Serialize};

const DIRECTIONS: [DVec3; 4] = [DVec3::X, DVec3::Y, DVec3::NEG_X, DVec3::NEG_Y];

/// A square board whose squares are one unit wide. Any number of players may stand on one.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(default)]
struct Board {
    /// The number of squares along each side.
    side: Count,
    tick_hz: Positive,
}

impl Default for Board {
    fn default() -> Self {
        Self { side: Count::clamped(1000), tick_hz: Positive::clamped(20.0) }
    }
}

#[typetag::serde]
impl Rules for Board {
    fn prepare(&self, schema: &Schema, _: &mut Assets) -> Result<Rulebook, Problem> {
        schema.require(&FieldKind::Position, "Board")?;
        Rulebook::new(self.clone(), self.tick_hz)
    }
}

#[derive(Serialize, Deserialize)]
enum BoardOperation {
    Enter([u32; 2]),
    /// Steps in a direction, given in quarter turns from the x axis.
    Step(u8),
}

impl Logic for Board {
    type Operation = BoardOperation;
    const STEPS: bool = false;

    fn apply(&self, operation: &BoardOperation, player: WorkspaceId, world: &mut World<'_>) -> Option<Outcome> {
        let last = f64::from(self.side.get() - 1);
        match (operation, world.owned_by(player).next()) {
            (BoardOperation::Enter([x, y]), None) => {
                let piece = world.spawn();
                world.teleport(piece, DVec3::new((*x).into(), (*y).into(), 0.0).min(DVec3::splat(last)));
            }
            (BoardOperation::Step(direction), Some(piece)) => {
                let to = piece.position() + DIRECTIONS.get(usize::from(*direction))?;
                world.move_to(piece.id(), to.clamp(DVec3::ZERO, DVec3::splat(last)), DVec3::ZERO);
            }
            _ => return None,
        }
        Some(Outcome::Done)
    }
}

/// Enters the board at a random square, and then takes a step in a random direction in each frame.
#[derive(Debug, Serialize, Deserialize)]
struct Robot {}

#[typetag::serde]
impl Behaviour for Robot {
    fn prepare(&self, wiring: &Wiring, _: &mut Assets) -> Result<Prepared, Problem> {
        let (store, board) = wiring.store_ruled_by::<Board>("Board")?;
        Ok(Prepared::new(move |actor| wander(actor, store, board.side.get())).keeping(store, 1))
    }
}

async fn wander(mut actor: Actor, store: StoreHandle, side: u32) -> Result<(), CallError> {
    let mut random = actor.seed().random();
    let square = [(); 2].map(|()| random.random_range(0..side));
    let mut entry = None;
    loop {
        actor.frame().await;
        actor.read_all().await?;
        // Enter again if a server crash interrupted the first attempt.
        match entry.as_ref().map(Ticket::outcome) {
            None | Some(Some(Err(CallError::Interrupted))) => {
                entry = Some(actor.submit(store, &BoardOperation::Enter(square)))
            }
            Some(_) => {
                actor.submit(store, &BoardOperation::Step(random.random_range(0..DIRECTIONS.len() as u8)));
            }
        }
    }
}
