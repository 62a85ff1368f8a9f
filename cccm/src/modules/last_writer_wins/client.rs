use std::collections::VecDeque;
use std::ops::Range;

use plugsync_workspace_model::{Master, Operation, Store, Time, Turn, View, Write};

use crate::operations::OperationRequest;
use crate::wire::{Malformed, Message};
use crate::{Answer, Call, CallId, Context, Delivery, Following, Incoming, PeerEvent, Replica, Timer};

/// A player's side. Reads show the store itself, so an entity is gone as soon as its despawn arrives.
pub(super) struct WritingClient {
    following: Following,
    /// The number and the writes of each operation that has no verdict yet.
    unsettled: VecDeque<(u64, Vec<Write>)>,
    /// The store with those writes applied. `None` while there are none.
    predicted: Option<Store>,
    message: Message,
}

impl WritingClient {
    pub(super) fn new(following: Following) -> Self {
        Self { following, unsettled: VecDeque::new(), predicted: None, message: Message::default() }
    }

    /// Applies the writes of the unsettled operations to the store as it is now.
    fn predict_again(&mut self, cx: &Context<'_>) {
        let authority = cx.seat().authority;
        self.unsettled.retain(|(number, _)| Some(*number) > self.following.last_settled());
        self.predicted = (!self.unsettled.is_empty()).then(|| {
            let mut predicted = cx.store().clone();
            for (_, writes) in &self.unsettled {
                if predicted.check(writes, authority).is_ok() {
                    predicted.apply(writes, Master::first(authority), cx.now());
                }
            }
            predicted
        });
    }
}

impl Replica for WritingClient {
    fn call(&mut self, _: CallId, call: Call<'_>, _: &mut Context<'_>) -> Answer {
        Answer::only_reads(call)
    }

    fn submit(&mut self, operation: Operation, cx: &mut Context<'_>) {
        let number = operation.id.number;
        Following::begin_embedder_message(&mut self.message).put(&OperationRequest::of(&operation, 0));
        let effect = cx.predict(self.predicted.get_or_insert_with(|| cx.store().clone()), &Turn::Act(operation), None);
        self.message.put_effect(&effect, cx.store().view().schema());
        cx.send(cx.seat().authority, Delivery::Reliable, &self.message);
        self.unsettled.push_back((number, effect.writes));
    }

    fn show(&self, _: Time, _: &Store, _: &[Range<usize>], view: &mut View) {
        if let Some(predicted) = &self.predicted {
            view.copy_all(predicted.view());
        }
    }

    fn receive(&mut self, message: Incoming<'_>, cx: &mut Context<'_>) -> Result<(), Malformed> {
        self.following.receive(message, cx).map(|()| self.predict_again(cx))
    }

    fn timer(&mut self, timer: Timer, cx: &mut Context<'_>) {
        self.following.timer(timer, cx);
        self.predict_again(cx);
    }

    fn peer(&mut self, event: PeerEvent, cx: &mut Context<'_>) {
        self.following.peer(event, cx);
    }
}
