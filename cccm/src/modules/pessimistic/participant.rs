use std::collections::VecDeque;
use std::sync::Arc;

use plugsync_workspace_model::{Master, Operation, Run, States, Write};

use super::messages::{CoordinatorMessage, ParticipantMessage, WriteOutcome};
use crate::host::NumberedVerdicts;
use crate::operations::OperationRequest;
use crate::wire::{Decoder, Malformed, Message};
use crate::{Answer, Call, CallId, Context, Delivery, Incoming, Replica};

/// The side of every copy but the master's.
#[derive(Default)]
pub(super) struct Participant {
    /// Whether the copy is known to equal the master's. It is not before the first snapshot, nor while it is locked.
    is_current: bool,
    is_suspended: bool,
    reads: Vec<CallId>,
    /// Writes that were sent to the master, which decides them in order.
    writes: VecDeque<CallId>,
    /// A reusable buffer for the writes of a round.
    accepted: Vec<Write>,
    message: Message,
}

impl Participant {
    fn load(mut decoder: Decoder<'_>, message: Incoming<'_>, cx: &mut Context<'_>) -> Result<(), Malformed> {
        let mut states = States::new(Arc::clone(cx.store().view().schema()));
        decoder.take_states(&mut states, message.sent)?;
        decoder.finish()?;
        let store = cx.store_mut();
        let master = Master::first(message.from);
        let mut news = Vec::new();
        for (source, id) in states.view.ids().iter().enumerate() {
            let row = store.insert(*id, master);
            store.merge(&states, Run { source, row, len: 1 }, &mut news);
        }
        Ok(())
    }

    fn commit(&mut self, count: usize, mut decoder: Decoder<'_>, cx: &mut Context<'_>) -> Result<(), Malformed> {
        let accepted = &mut self.accepted;
        let mut outcomes = Vec::new();
        accepted.clear();
        for _ in 0..count {
            let WriteOutcome { requester, outcome } = decoder.take()?;
            if outcome.is_ok() {
                decoder.take_writes(cx.store().view().schema(), accepted)?;
            }
            outcomes.extend((requester == Some(cx.seat().node)).then_some(outcome));
        }
        decoder.finish()?;
        if outcomes.len() > self.writes.len() || cx.store().check(accepted, cx.seat().authority).is_err() {
            return Err(Malformed("a commit that does not follow from the last"));
        }
        let master = Master::first(cx.seat().authority);
        let now = cx.now();
        cx.store_mut().apply(accepted, master, now);
        for (call, outcome) in self.writes.drain(..outcomes.len()).zip(outcomes) {
            cx.answer(call, outcome);
        }
        Ok(())
    }

    fn apply_round(mut decoder: Decoder<'_>, cx: &mut Context<'_>) -> Result<(), Malformed> {
        let patch = decoder.take_patch(cx.store())?;
        let now = cx.now();
        let verdicts: NumberedVerdicts = decoder.take_last()?;
        patch.apply(cx.store_mut(), now);
        for (number, verdict) in verdicts {
            cx.settle(number, verdict);
        }
        Ok(())
    }
}

impl Replica for Participant {
    fn submit(&mut self, operation: Operation, cx: &mut Context<'_>) {
        let request = self.message.begin(&(ParticipantMessage::Operation, OperationRequest::of(&operation, 0)));
        cx.send(cx.seat().authority, Delivery::Reliable, request);
    }

    fn call(&mut self, id: CallId, call: Call<'_>, cx: &mut Context<'_>) -> Answer {
        match call {
            Call::Read if self.is_current => cx.answer(id, Ok(())),
            Call::Read => self.reads.push(id),
            Call::Write { writer, writes } => {
                let request =
                    self.message.begin(&ParticipantMessage::Write).put_writes(writes, cx.store().view().schema());
                match cx.seat().permit(writer, writes).and(request) {
                    Ok(request) => cx.send(cx.seat().authority, Delivery::Reliable, request),
                    Err(refusal) => return Answer::Now(Err(refusal)),
                }
                self.writes.push_back(id);
            }
        }
        Answer::Later
    }

    fn receive(&mut self, message: Incoming<'_>, cx: &mut Context<'_>) -> Result<(), Malformed> {
        let mut decoder = Decoder::new(message.bytes);
        match decoder.take()? {
            CoordinatorMessage::Snapshot => Self::load(decoder, message, cx)?,
            CoordinatorMessage::Commit(count) => self.commit(count, decoder, cx)?,
            CoordinatorMessage::Played => Self::apply_round(decoder, cx)?,
            CoordinatorMessage::Lock => {
                decoder.finish()?;
                self.is_current = false;
                cx.send(message.from, Delivery::Reliable, self.message.begin(&ParticipantMessage::Locked));
                return Ok(());
            }
            message_kind @ (CoordinatorMessage::Suspend | CoordinatorMessage::Resume) => {
                decoder.finish()?;
                self.is_suspended = matches!(message_kind, CoordinatorMessage::Suspend);
            }
        }
        self.is_current = !self.is_suspended;
        if self.is_current {
            for call in self.reads.drain(..) {
                cx.answer(call, Ok(()));
            }
        }
        Ok(())
    }
}
