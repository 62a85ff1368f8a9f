use std::collections::VecDeque;
use std::ops::Range;

use plugsync_workspace_model::{Master, Operation, Store, Time, Turn, View, Write};

use crate::host::NumberedVerdicts;
use crate::operations::OperationRequest;
use crate::wire::{Decoder, Malformed, Message};
use crate::{Answer, Call, CallId, Context, Delivery, Incoming, Replica};

/// A player's side.
#[derive(Default)]
pub(super) struct WritingClient {
    /// The writes of each operation that the authority has not answered yet.
    unacknowledged: VecDeque<Vec<Write>>,
    /// The store with those writes applied. `None` while there are none.
    predicted: Option<Store>,
    message: Message,
}

impl Replica for WritingClient {
    fn call(&mut self, _: CallId, call: Call<'_>, _: &mut Context<'_>) -> Answer {
        Answer::only_reads(call)
    }

    fn submit(&mut self, operation: Operation, cx: &mut Context<'_>) {
        self.message.begin(&OperationRequest::of(&operation, 0));
        let effect = cx.predict(self.predicted.get_or_insert_with(|| cx.store().clone()), &Turn::Act(operation), None);
        self.message.put_effect(&effect, cx.store().view().schema());
        cx.send(cx.seat().authority, Delivery::Reliable, &self.message);
        self.unacknowledged.push_back(effect.writes);
    }

    fn show(&self, _: Time, _: &Store, _: &[Range<usize>], view: &mut View) {
        if let Some(predicted) = &self.predicted {
            view.copy_all(predicted.view());
        }
    }

    fn receive(&mut self, message: Incoming<'_>, cx: &mut Context<'_>) -> Result<(), Malformed> {
        let mut decoder = Decoder::new(message.bytes);
        let now = cx.now();
        let authority = cx.seat().authority;
        let patch = decoder.take_patch(cx.store())?;
        let verdicts: NumberedVerdicts = decoder.take_last()?;
        patch.apply(cx.store_mut(), now);
        for (number, verdict) in verdicts {
            self.unacknowledged.pop_front();
            cx.settle(number, verdict);
        }
        self.predicted = (!self.unacknowledged.is_empty()).then(|| {
            let mut predicted = cx.store().clone();
            for writes in &self.unacknowledged {
                if predicted.check(writes, authority).is_ok() {
                    predicted.apply(writes, Master::first(authority), now);
                }
            }
            predicted
        });
        Ok(())
    }
}
