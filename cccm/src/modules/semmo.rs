//! SEMMO, after Gupta, Demers and Gehrke: the authority only orders moves, and each client evaluates its own.
//!
//! For each move, the authority sends its *closure*: the uncommitted moves that it depends on, and the committed
//! entities that they all read. The client runs them on a scratch store, and returns what its move wrote. Results are
//! committed in the authority's order, and reach the copies as followed states.

mod sequencer;
mod task;

use std::ops::Range;

use plugsync_workspace_model::architecture::{SendingAttribute, Terms};
use plugsync_workspace_model::{Operation, PlugIn, Positive, Problem, Store, Time, View};
use serde::{Deserialize, Serialize};

use super::non_predictive::NonPredictive;
use crate::module::{PLAYERS_RUN_THE_RULES, following_for, require_follower, require_no_steps};
use crate::operations::OperationRequest;
use crate::wire::{Malformed, Message};
use crate::{Answer, Call, CallId, Cccm, Context, Delivery, Following, Incoming, PeerEvent, Replica};
use crate::{Seat, Timer, Tunable};
use sequencer::SemmoSequencer;
use task::{EvaluationTask, SemmoMessage};

/// The authority orders moves and runs none. It trusts each client with the entities that its moves touch.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
struct Semmo {
    /// How long later moves wait for a client's result, before that client's moves are aborted. It must exceed a round
    /// trip.
    timeout_ms: Positive,
    /// The follower that shows what has been committed.
    shown: PlugIn<dyn Cccm>,
}

impl Default for Semmo {
    fn default() -> Self {
        Self { timeout_ms: Positive::clamped(2000.0), shown: PlugIn::new(Box::new(NonPredictive {})) }
    }
}

#[typetag::serde]
impl Cccm for Semmo {
    fn check(&self, terms: &Terms) -> Result<(), Problem> {
        require_no_steps(terms, "Semmo")?;
        Problem::unless_within("timeout_ms", self.timeout_ms.get(), 1.0..=60_000.0)?;
        require_follower(&self.shown, terms).map_err(|problem| problem.at("shown"))
    }

    fn tunables(&self) -> Vec<(&'static str, Tunable)> {
        vec![("shown", Tunable::Module)]
    }

    fn takes_operations(&self, _: &Terms) -> bool {
        true
    }

    fn obstacle_to(&self, attribute: SendingAttribute, _: &Terms) -> Option<&'static str> {
        (attribute == SendingAttribute::Visibility).then_some(PLAYERS_RUN_THE_RULES)
    }

    fn start(&self, terms: &Terms, seat: &Seat) -> Box<dyn Replica> {
        let following = following_for(&*self.shown, terms, seat);
        match terms.schema.rules().filter(|_| seat.is_authority()) {
            Some(rules) => Box::new(SemmoSequencer::new(rules, following, Time::from_ms(self.timeout_ms.get()))),
            None => Box::new(SemmoClient { following, message: Message::default() }),
        }
    }
}

/// A client's side.
struct SemmoClient {
    following: Following,
    message: Message,
}

impl Replica for SemmoClient {
    fn call(&mut self, id: CallId, call: Call<'_>, cx: &mut Context<'_>) -> Answer {
        self.following.call(id, call, cx)
    }

    fn submit(&mut self, operation: Operation, cx: &mut Context<'_>) {
        let request = SemmoMessage::Move(OperationRequest::of(&operation, 0));
        cx.send(
            cx.seat().authority,
            Delivery::Reliable,
            Following::begin_embedder_message(&mut self.message).put(&request),
        );
    }

    fn show(&self, now: Time, store: &Store, rows: &[Range<usize>], view: &mut View) {
        self.following.show(now, store, rows, view);
    }

    fn show_all(&self, now: Time, store: &Store, view: &mut View) {
        self.following.show_all(now, store, view);
    }

    fn receive(&mut self, message: Incoming<'_>, cx: &mut Context<'_>) -> Result<(), Malformed> {
        let Some(decoder) = Following::embedder_payload(message.bytes) else {
            return self.following.receive(message, cx);
        };
        let task = EvaluationTask::read(decoder, cx.store())?;
        let effect = task.work_out(cx);
        let result = Following::begin_embedder_message(&mut self.message).put(&SemmoMessage::Result(task.evaluation));
        result.put_effect(&effect, cx.store().view().schema());
        cx.send(message.from, Delivery::Reliable, &self.message);
        Ok(())
    }

    fn timer(&mut self, timer: Timer, cx: &mut Context<'_>) {
        self.following.timer(timer, cx);
    }

    fn peer(&mut self, event: PeerEvent, cx: &mut Context<'_>) {
        self.following.peer(event, cx);
    }
}
