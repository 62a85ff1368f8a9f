use std::collections::VecDeque;
use std::ops::Range;

use plugsync_workspace_model::{Master, Operation, Store, Time, Turn, View, Write};

use crate::operations::{Intent, Verdicts};
use crate::wire::{Decoder, Malformed, Message};
use crate::{Answer, Call, CallId, Context, Delivery, Incoming, Replica};

/// A player's side.
#[derive(Default)]
pub(super) struct Claimant {
    /// What each operation wrote that the authority has not answered.
    claims: VecDeque<Vec<Write>>,
    /// The store with those writes, if there are any.
    claimed: Option<Store>,
    message: Message,
}

impl Replica for Claimant {
    fn call(&mut self, _: CallId, call: Call<'_>, _: &mut Context<'_>) -> Answer {
        Answer::only_reads(call)
    }

    fn submit(&mut self, operation: Operation, cx: &mut Context<'_>) {
        self.message.begin(&Intent::of(&operation, 0));
        let effect = cx.predict(self.claimed.get_or_insert_with(|| cx.store().clone()), &Turn::Act(operation), None);
        self.message.put_effect(&effect, cx.store().view().schema());
        cx.send(cx.seat().authority, Delivery::Reliable, &self.message);
        self.claims.push_back(effect.writes);
    }

    fn show(&self, _: Time, _: &Store, _: &[Range<usize>], view: &mut View) {
        self.claimed.iter().for_each(|claimed| view.copy_all(claimed.view()));
    }

    fn receive(&mut self, message: Incoming<'_>, cx: &mut Context<'_>) -> Result<(), Malformed> {
        let (mut decoder, now, authority) = (Decoder::new(message.bytes), cx.now(), cx.seat().authority);
        let patch = decoder.take_patch(cx.store())?;
        let verdicts: Verdicts = decoder.take_last()?;
        patch.apply(cx.store_mut(), now);
        for (number, verdict) in verdicts {
            self.claims.pop_front();
            cx.settle(number, verdict);
        }
        self.claimed = (!self.claims.is_empty()).then(|| {
            let mut claimed = cx.store().clone();
            for writes in &self.claims {
                if claimed.check(writes, authority).is_ok() {
                    claimed.apply(writes, Master::first(authority), now);
                }
            }
            claimed
        });
        Ok(())
    }
}
