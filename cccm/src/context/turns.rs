//! What a replica can do with a store under rules. They run only through here, so that a probe sees each run.

use plugsync_workspace_model::{CallError, Effect, NodeId, Operation, OperationId, Store, Tick, Time, Turn, Verdict};
use plugsync_workspace_model::{View, WorkspaceId, limits};

use super::{Context, TurnDecision};
use crate::following::last_states;
use crate::wire::Malformed;

/// A player may save up the operations of this long, since a network delivers them in bunches.
const BURST: Time = Time::from_ms(500.0);

/// Why a replica cannot go on.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Breakdown {
    /// A step could not be written.
    #[error("the rules failed at tick {0}, because {1}")]
    Rules(Tick, CallError),
    /// The same turns led to another world than at the authority.
    #[error("its copy differs from the authority's at tick {0}; `plugsync check --determinism` looks for the cause")]
    Diverged(Tick),
    /// The module says that it takes operations, and its replica does not.
    #[error("its module was given an operation, and does not implement `Replica::submit`")]
    NoOperations,
    /// The masters that are left had not been sent the world yet.
    #[error("every master that held the world has gone, before any other had been sent it")]
    WorldLost,
}

/// A turn that this copy has been through.
#[derive(Debug)]
#[non_exhaustive]
pub struct Played {
    /// What it did.
    pub effect: Effect,
    /// For each despawn, the row that went.
    pub vacated: Vec<usize>,
    /// At the authority, the last states of the entities that went.
    pub(crate) despawned: Option<Box<Store>>,
}

impl Context<'_> {
    /// At the authority, names a peer's next operation. The peer has no say in that, so it cannot act for another.
    pub fn enrol(&mut self, from: NodeId, seen: Tick, bytes: &[u8]) -> Result<Operation, Malformed> {
        if bytes.len() > limits::OPERATION_BYTES {
            return Err(Malformed("an operation that is too large"));
        }
        let player = from.workspace();
        let number = self.host.enrol(player).ok_or(Malformed("more operations at once than may wait"))?;
        Ok(Operation { id: OperationId { player, number }, seen, bytes: bytes.into() })
    }

    /// At the authority, the turn for an operation that counts as of `tick`: a refusal, if it is too soon or is none.
    pub fn admit(&mut self, operation: Operation, tick: Tick) -> Turn {
        let checked = self.store.view().schema().rules().ok_or(CallError::NoRules).and_then(|rules| {
            let is_in_pace = self.host.pace(operation.id.player, tick, rules.tick_at(BURST).max(1));
            if is_in_pace { rules.touches(&operation.bytes) } else { Err(CallError::TooFast) }
        });
        match checked {
            Ok(_) => Turn::Act(operation),
            Err(why) => Turn::Refusal(operation.id, why),
        }
    }

    /// At the authority, the turn for a workspace that has left, if it has ever submitted anything.
    pub fn departure(&self, player: WorkspaceId) -> Option<Turn> {
        self.host.departure(player)
    }

    /// Runs a turn on this copy. At the authority, this is what makes it true.
    ///
    /// Each player's operations must come in order. One of this workspace's own is [settled](Self::settle).
    pub fn play(&mut self, turn: &Turn) -> Played {
        self.host.evaluated(turn, false);
        let effect = self.store.evaluate(turn, None);
        self.enact_own(turn, effect, false)
    }

    /// The same, unless the turn must wait for entities whose masters are elsewhere.
    pub(crate) fn try_play(&mut self, turn: &Turn) -> Option<Played> {
        match self.host.rule(turn, self.store) {
            TurnDecision::Play => Some(self.play(turn)),
            TurnDecision::Adopt(effect) => Some(self.enact_own(turn, effect, true)),
            TurnDecision::Wait => None,
        }
    }

    fn enact_own(&mut self, turn: &Turn, effect: Effect, is_adopted: bool) -> Played {
        if let (None, Err(why)) = (turn.decides(), effect.verdict) {
            self.break_down(Breakdown::Rules(self.store.view().tick(), why));
        }
        self.enact(turn, effect, is_adopted)
    }

    /// The same with an effect that was worked out elsewhere, and has been [vetted](Store::vet).
    pub fn adopt(&mut self, turn: &Turn, effect: Effect) -> Played {
        self.enact(turn, effect, true)
    }

    fn enact(&mut self, turn: &Turn, effect: Effect, is_adopted: bool) -> Played {
        let despawned = self.seat.is_authority().then(|| last_states(self.store, &effect.writes, self.now)).flatten();
        let mut vacated = Vec::new();
        self.store.enact(turn, &effect.writes, self.now, |row| vacated.push(row));
        if self.seat.is_authority() {
            self.host.decided(turn, &effect, is_adopted, self.store);
        }
        self.own(turn).into_iter().for_each(|number| self.settle(number, effect.verdict));
        Played { effect, vacated, despawned: despawned.map(Box::new) }
    }

    /// Runs a turn on a guess at the world, which reads will show. The ticket of an own operation learns the outcome.
    pub fn predict(&mut self, world: &mut Store, turn: &Turn, seen: Option<&View>) -> Effect {
        self.host.evaluated(turn, true);
        let effect = world.play(turn, seen, self.now);
        self.own(turn).into_iter().for_each(|number| self.host.tell(number, effect.verdict, false));
        effect
    }

    /// Runs a turn on a store that no read will show.
    pub fn work_out(&mut self, scratch: &mut Store, turn: &Turn) -> Effect {
        self.host.evaluated(turn, false);
        scratch.play(turn, None, self.now)
    }

    /// Gives the oldest of this workspace's waiting operations its verdict. Every later read must show its effect.
    pub fn settle(&mut self, number: u64, verdict: Verdict) {
        self.host.tell(number, verdict, true);
    }

    /// Ends the game, with a reason.
    pub fn break_down(&mut self, why: Breakdown) {
        self.host.break_down(why);
    }

    fn own(&self, turn: &Turn) -> Option<u64> {
        turn.decides().filter(|id| id.player == self.seat.node.workspace()).map(|id| id.number)
    }
}
