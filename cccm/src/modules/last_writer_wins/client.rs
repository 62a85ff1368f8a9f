use std::collections::VecDeque;
use std::ops::Range;

use plugsync_workspace_model::{Master, Operation, Store, Time, Turn, View, Write};

use crate::operations::{OperationRequest, RepairThrottle};
use crate::wire::{Malformed, Message};
use crate::{Answer, Call, CallId, Context, Delivery, Following, Incoming, PeerEvent, Replica, Timer};

const REPAIR_TIMER: Timer = Timer(1);

/// A player's side. Reads show the store itself, so an entity is gone as soon as its despawn arrives.
pub(super) struct WritingClient {
    following: Following,
    /// The number and the writes of each operation that has no verdict yet.
    unsettled: VecDeque<(u64, Vec<Write>)>,
    /// The store with those writes applied. `None` while there are none.
    predicted: Option<Store>,
    /// Whether the store or the unsettled operations have changed since `predicted` was made.
    is_stale: bool,
    throttle: RepairThrottle,
    message: Message,
}

impl WritingClient {
    pub(super) fn new(following: Following) -> Self {
        Self {
            following,
            unsettled: VecDeque::new(),
            predicted: None,
            is_stale: false,
            throttle: RepairThrottle::new(REPAIR_TIMER),
            message: Message::default(),
        }
    }

    /// Called when the follower may have changed the store, or settled operations.
    fn on_change(&mut self, cx: &mut Context<'_>) {
        self.unsettled.retain(|(number, _)| Some(*number) > self.following.last_settled());
        self.is_stale = true;
        if self.unsettled.is_empty() || self.throttle.admits(cx) {
            self.refresh(cx);
        }
    }

    /// Applies the writes of the unsettled operations to the store as it is now.
    fn refresh(&mut self, cx: &Context<'_>) {
        if !std::mem::take(&mut self.is_stale) {
            return;
        }
        let authority = cx.seat().authority;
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
    fn call(&mut self, _: CallId, call: Call<'_>, cx: &mut Context<'_>) -> Answer {
        self.refresh(cx);
        Answer::only_reads(call)
    }

    fn submit(&mut self, operation: Operation, cx: &mut Context<'_>) {
        self.refresh(cx);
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
        self.following.receive(message, cx).map(|()| self.on_change(cx))
    }

    fn timer(&mut self, timer: Timer, cx: &mut Context<'_>) {
        if timer != REPAIR_TIMER {
            self.following.timer(timer, cx);
        }
        self.on_change(cx);
    }

    fn peer(&mut self, event: PeerEvent, cx: &mut Context<'_>) {
        self.following.peer(event, cx);
    }
}
