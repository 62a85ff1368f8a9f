//! What a replica can do with a store that has rules. The rules run only through these methods, so that a probe sees
//! every run.

use plugsync_workspace_model::{CallError, Effect, NodeId, Operation, OperationId, Store, Tick, Time, Turn, Verdict};
use plugsync_workspace_model::{View, WorkspaceId, limits};

use super::{Context, Played};
use crate::lifetimes::last_states;
use crate::wire::Malformed;
use crate::{Breakdown, TurnDecision};

/// A player may save up this long's worth of operations, because a network delivers them in bursts.
const BURST: Time = Time::from_ms(500.0);

impl Context<'_> {
    /// At the authority, gives a peer's next operation its id. The peer cannot choose the id, so it cannot act for
    /// another player.
    pub fn enrol(&mut self, from: NodeId, seen: Tick, bytes: &[u8]) -> Result<Operation, Malformed> {
        if bytes.len() > limits::OPERATION_BYTES {
            return Err(Malformed("an operation that is too large"));
        }
        let player = from.workspace();
        let number =
            self.host.operations().next_number(player).ok_or(Malformed("more operations at once than may wait"))?;
        Ok(Operation { id: OperationId { player, number }, seen, bytes: bytes.into() })
    }

    /// At the authority, makes the turn for an operation that counts as of `tick`. The turn is a refusal if the player
    /// is over its rate limit, or if the bytes are not a valid operation.
    pub fn admit(&mut self, operation: Operation, tick: Tick) -> Turn {
        let checked = self.store.view().schema().rules().ok_or(CallError::NoRules).and_then(|rules| {
            let is_in_pace =
                self.host.operations().try_spend_tick(operation.id.player, tick, rules.tick_at(BURST).max(1));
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

    /// Runs a turn on this copy. At the authority, this makes its effect authoritative.
    ///
    /// Each player's operations must be played in order. An operation of this workspace is also
    /// [settled](Self::settle).
    pub fn play(&mut self, turn: &Turn) -> Played {
        self.host.reporter().evaluated(turn, false);
        let effect = self.store.evaluate(turn, None);
        self.enact_own(turn, effect, false)
    }

    /// Like [`play`](Self::play), but returns `None` if the turn must wait for entities whose masters are elsewhere.
    pub(crate) fn try_play(&mut self, turn: &Turn) -> Option<Played> {
        match self.host.decide_turn(turn, self.store) {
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

    /// Like [`play`](Self::play), but applies an effect that was computed elsewhere and has been [vetted](Store::vet).
    pub fn adopt(&mut self, turn: &Turn, effect: Effect) -> Played {
        self.enact(turn, effect, true)
    }

    fn enact(&mut self, turn: &Turn, effect: Effect, is_adopted: bool) -> Played {
        let despawned = self.seat.is_authority().then(|| last_states(self.store, &effect.writes, self.now)).flatten();
        let mut vacated = Vec::new();
        self.store.enact(turn, &effect.writes, self.now, |row| vacated.push(row));
        if self.seat.is_authority() {
            self.host.record_turn(turn, &effect, is_adopted, self.store);
        }
        if let Some(number) = self.own(turn) {
            self.settle(number, effect.verdict);
        }
        Played { effect, vacated, despawned: despawned.map(Box::new) }
    }

    /// Runs a turn on a predicted world, which reads will show. If the turn is one of this workspace's operations, its
    /// ticket gets the predicted verdict.
    pub fn predict(&mut self, world: &mut Store, turn: &Turn, seen: Option<&View>) -> Effect {
        self.host.reporter().evaluated(turn, true);
        let effect = world.play(turn, seen, self.now);
        if let Some(number) = self.own(turn) {
            self.host.record_verdict(number, effect.verdict, false);
        }
        effect
    }

    /// Runs a turn on a scratch store, which no read will show.
    pub fn work_out(&mut self, scratch: &mut Store, turn: &Turn) -> Effect {
        self.host.reporter().evaluated(turn, false);
        scratch.play(turn, None, self.now)
    }

    /// Gives the oldest of this workspace's pending operations its final verdict. Every later read must show its
    /// effect.
    pub fn settle(&mut self, number: u64, verdict: Verdict) {
        self.host.record_verdict(number, verdict, true);
    }

    /// Ends the game, with a reason.
    pub fn break_down(&mut self, why: Breakdown) {
        self.host.events().break_down(why);
    }

    fn own(&self, turn: &Turn) -> Option<u64> {
        turn.decides().filter(|id| id.player == self.seat.node.workspace()).map(|id| id.number)
    }
}
