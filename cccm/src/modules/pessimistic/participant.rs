use std::collections::VecDeque;
use std::sync::Arc;

use plugsync_workspace_model::{Master, Operation, Run, States, Write};

use super::{Order, Plea, TurnDecision};
use crate::operations::{Intent, Verdicts};
use crate::wire::{Decoder, Malformed, Message};
use crate::{Answer, Call, CallId, Context, Delivery, Incoming, Replica};

/// The side of every copy but the master's.
#[derive(Default)]
pub(super) struct Participant {
    /// Whether the copy equals the master's. Before the first snapshot, and while it is locked, it may not.
    is_open: bool,
    is_suspended: bool,
    reads: Vec<CallId>,
    /// Writes that were sent to the master, which decides them in order.
    writes: VecDeque<CallId>,
    /// Room for the writes of a round.
    accepted: Vec<Write>,
    message: Message,
}

impl Participant {
    fn load(mut decoder: Decoder<'_>, message: Incoming<'_>, cx: &mut Context<'_>) -> Result<(), Malformed> {
        let mut states = States::new(Arc::clone(cx.store().view().schema()));
        decoder.take_states(&mut states, message.sent)?;
        decoder.finish()?;
        let (store, master) = (cx.store_mut(), Master::first(message.from));
        let mut news = Vec::new();
        for (source, id) in states.view.ids().iter().enumerate() {
            let row = store.insert(*id, master);
            store.merge(&states, Run { source, row, len: 1 }, &mut news);
        }
        Ok(())
    }

    fn commit(&mut self, count: usize, mut decoder: Decoder<'_>, cx: &mut Context<'_>) -> Result<(), Malformed> {
        let (accepted, mut outcomes) = (&mut self.accepted, Vec::new());
        accepted.clear();
        for _ in 0..count {
            let TurnDecision { asker, outcome } = decoder.take()?;
            if outcome.is_ok() {
                decoder.take_writes(cx.store().view().schema(), accepted)?;
            }
            outcomes.extend((asker == Some(cx.seat().node)).then_some(outcome));
        }
        decoder.finish()?;
        if outcomes.len() > self.writes.len() || cx.store().check(accepted, cx.seat().authority).is_err() {
            return Err(Malformed("a commit that does not follow from the last"));
        }
        let (master, now) = (Master::first(cx.seat().authority), cx.now());
        cx.store_mut().apply(accepted, master, now);
        self.writes.drain(..outcomes.len()).zip(outcomes).for_each(|(call, outcome)| cx.answer(call, outcome));
        Ok(())
    }

    fn follow_round(mut decoder: Decoder<'_>, cx: &mut Context<'_>) -> Result<(), Malformed> {
        let (patch, now) = (decoder.take_patch(cx.store())?, cx.now());
        let verdicts: Verdicts = decoder.take_last()?;
        patch.apply(cx.store_mut(), now);
        verdicts.into_iter().for_each(|(number, verdict)| cx.settle(number, verdict));
        Ok(())
    }
}

impl Replica for Participant {
    fn submit(&mut self, operation: Operation, cx: &mut Context<'_>) {
        let plea = self.message.begin(&(Plea::Operation, Intent::of(&operation, 0)));
        cx.send(cx.seat().authority, Delivery::Reliable, plea);
    }

    fn call(&mut self, id: CallId, call: Call<'_>, cx: &mut Context<'_>) -> Answer {
        match call {
            Call::Read if self.is_open => cx.answer(id, Ok(())),
            Call::Read => self.reads.push(id),
            Call::Write { writer, writes } => {
                let plea = self.message.begin(&Plea::Write).put_writes(writes, cx.store().view().schema());
                match cx.seat().permit(writer, writes).and(plea) {
                    Ok(plea) => cx.send(cx.seat().authority, Delivery::Reliable, plea),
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
            Order::Snapshot => Self::load(decoder, message, cx)?,
            Order::Commit(count) => self.commit(count, decoder, cx)?,
            Order::Played => Self::follow_round(decoder, cx)?,
            Order::Lock => {
                decoder.finish()?;
                self.is_open = false;
                cx.send(message.from, Delivery::Reliable, self.message.begin(&Plea::Locked));
                return Ok(());
            }
            order @ (Order::Suspend | Order::Resume) => {
                decoder.finish()?;
                self.is_suspended = matches!(order, Order::Suspend);
            }
        }
        self.is_open = !self.is_suspended;
        if self.is_open {
            self.reads.drain(..).for_each(|call| cx.answer(call, Ok(())));
        }
        Ok(())
    }
}
