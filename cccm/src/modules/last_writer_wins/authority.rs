use plugsync_workspace_model::{Effect, Operation, Rulebook, Turn};

use crate::operations::OperationRequest;
use crate::wire::Malformed;
use crate::{Answer, Call, CallId, Context, Following, Incoming, PeerEvent, Replica, Timer};

/// The authority's side. It takes what the players say that their operations wrote.
pub(super) struct TrustingAuthority {
    rules: Rulebook,
    following: Following,
}

impl TrustingAuthority {
    pub(super) fn new(rules: &Rulebook, following: Following) -> Self {
        Self { rules: rules.clone(), following }
    }

    fn play(&mut self, turn: &Turn, cx: &mut Context<'_>) {
        let played = cx.play(turn);
        self.following.replicate_turn(turn, &played, cx);
    }

    /// Trusts the effect that a player claims, as long as its writes are valid at all.
    fn adopt(&mut self, turn: &Turn, effect: Effect, cx: &mut Context<'_>) {
        let Turn::Act(operation) = turn else { return self.play(turn, cx) };
        let footprint = self.rules.touches(&operation.bytes);
        match footprint.and_then(|footprint| cx.store().vet(operation, footprint.as_ref(), &effect.writes)) {
            Ok(()) => {
                let played = cx.adopt(turn, effect);
                self.following.replicate_turn(turn, &played, cx);
            }
            Err(why) => self.play(&Turn::Refusal(operation.id, why), cx),
        }
    }
}

impl Replica for TrustingAuthority {
    fn take_over(&mut self, cx: &mut Context<'_>) {
        self.following.take_over(cx);
    }

    fn call(&mut self, _: CallId, call: Call<'_>, _: &mut Context<'_>) -> Answer {
        Answer::only_reads(call)
    }

    fn submit(&mut self, operation: Operation, cx: &mut Context<'_>) {
        let turn = cx.admit(operation, self.rules.tick_at(cx.now()));
        self.play(&turn, cx);
    }

    fn receive(&mut self, message: Incoming<'_>, cx: &mut Context<'_>) -> Result<(), Malformed> {
        let Some(mut decoder) = self.following.receive_from_player(message)? else { return Ok(()) };
        let request = decoder.take::<OperationRequest<'_>>()?;
        let effect = decoder.take_effect(cx.store().view().schema())?;
        let operation = decoder.finish().and_then(|()| request.enrol(message.from, cx))?;
        let turn = cx.admit(operation, self.rules.tick_at(cx.now()));
        self.adopt(&turn, effect, cx);
        Ok(())
    }

    fn timer(&mut self, timer: Timer, cx: &mut Context<'_>) {
        self.following.timer(timer, cx);
    }

    fn peer(&mut self, event: PeerEvent, cx: &mut Context<'_>) {
        self.following.peer(event, cx);
        if let PeerEvent::Left(player) = event
            && let Some(turn) = cx.departure(player.workspace())
        {
            self.play(&turn, cx);
        }
    }
}
