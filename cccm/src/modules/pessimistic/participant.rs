use std::collections::VecDeque;

use plugsync_workspace_model::{CallError, Operation};

use super::messages::{CoordinatorMessage, ParticipantMessage};
use crate::host::NumberedVerdicts;
use crate::operations::OperationRequest;
use crate::wire::{Decoder, Malformed, Message};
use crate::{Answer, Call, CallId, Context, Delivery, Incoming, MirrorReceiver, Replica};

/// The side of every copy but the master's.
#[derive(Default)]
pub(super) struct Participant {
    /// Whether the copy is known to equal the master's. It is not before the first snapshot, nor while it is locked.
    is_current: bool,
    is_suspended: bool,
    reads: Vec<CallId>,
    /// Writes that were sent to the master, which decides them in order.
    writes: VecDeque<CallId>,
    mirror: MirrorReceiver,
    message: Message,
}

impl Participant {
    fn commit(
        &mut self,
        mut decoder: Decoder<'_>,
        message: Incoming<'_>,
        cx: &mut Context<'_>,
    ) -> Result<(), Malformed> {
        let (outcomes, verdicts): (Vec<Result<(), CallError>>, NumberedVerdicts) =
            match cx.store().view().schema().rules() {
                Some(_) => (Vec::new(), decoder.take()?),
                None => (decoder.take()?, Vec::new()),
            };
        if outcomes.len() > self.writes.len() {
            return Err(Malformed("a commit that does not follow from the last"));
        }
        self.mirror.apply(decoder, (message.from, message.sent), cx.store_mut())?;
        for (call, outcome) in self.writes.drain(..outcomes.len()).zip(outcomes) {
            cx.answer(call, outcome);
        }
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
            CoordinatorMessage::Commit => self.commit(decoder, message, cx)?,
            CoordinatorMessage::Lock => {
                decoder.finish()?;
                self.is_current = false;
                cx.send(message.from, Delivery::Reliable, self.message.begin(&ParticipantMessage::Locked));
                return Ok(());
            }
            CoordinatorMessage::Suspend => {
                self.mirror.apply(decoder, (message.from, message.sent), cx.store_mut())?;
                self.is_suspended = true;
            }
            CoordinatorMessage::Resume => {
                decoder.finish()?;
                self.is_suspended = false;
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
