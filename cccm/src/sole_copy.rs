//! A store that is not replicated, and the way that operations reach it.

use std::collections::BTreeMap;

use plugsync_workspace_model::architecture::Terms;
use plugsync_workspace_model::{CallError, NodeId, Operation, Schema, WorkspaceId};

use crate::operations::{OperationRequest, TurnScheduler};
use crate::replication::EyesTimer;
use crate::wire::{Decoder, Malformed, Message};
use crate::{Answer, Call, CallId, Context, Delivery, Incoming, PeerEvent, Replica, Timer};

/// The replica of a store that has no other copy, because it is centralized or on no sync connector. The default value
/// is for a type without rules.
#[derive(Default)]
pub struct SoleCopy {
    scheduler: Option<TurnScheduler>,
    forwarders: BTreeMap<WorkspaceId, NodeId>,
    eyes_timer: Option<EyesTimer>,
}

impl SoleCopy {
    /// The replica for a store of the given type.
    pub fn of(schema: &Schema) -> Self {
        Self { scheduler: schema.rules().map(TurnScheduler::new), ..Self::default() }
    }

    /// The replica for a connector's only copy.
    pub(crate) fn on(terms: &Terms) -> Self {
        Self { eyes_timer: EyesTimer::of(terms), ..Self::of(&terms.schema) }
    }

    /// Calls `action` on the scheduler, if the type has rules, and then plays the turns that are due.
    fn with_scheduler(&mut self, cx: &mut Context<'_>, action: impl FnOnce(&mut TurnScheduler, &mut Context<'_>)) {
        let Some(scheduler) = &mut self.scheduler else { return };
        action(scheduler, cx);
        while let Some(turn) = scheduler.next_due(cx) {
            let verdict = cx.play(&turn).effect.verdict;
            if let Some((id, forwarder)) = turn.decides().and_then(|id| Some((id, self.forwarders.get(&id.player)?))) {
                cx.send(*forwarder, Delivery::Reliable, Message::default().begin(&(id.number, verdict)));
            }
        }
    }
}

impl Replica for SoleCopy {
    fn begin(&mut self, cx: &mut Context<'_>) {
        if let Some(scheduler) = &self.scheduler {
            scheduler.set_step_timer(Timer(0), cx);
        }
        if let Some(eyes_timer) = self.eyes_timer {
            eyes_timer.set(cx);
        }
    }

    fn call(&mut self, _: CallId, call: Call<'_>, cx: &mut Context<'_>) -> Answer {
        Answer::Now(match call {
            Call::Read => Ok(()),
            Call::Write { writer, writes } => cx.commit(writer, writes),
        })
    }

    fn submit(&mut self, operation: Operation, cx: &mut Context<'_>) {
        self.with_scheduler(cx, |scheduler, cx| scheduler.schedule_operation(operation, 0, cx));
    }

    fn receive(&mut self, message: Incoming<'_>, cx: &mut Context<'_>) -> Result<(), Malformed> {
        self.scheduler.as_ref().ok_or(Malformed("an update for a store that has only one copy"))?;
        let operation = Decoder::new(message.bytes).take_last::<OperationRequest<'_>>()?.enrol(message.from, cx)?;
        self.forwarders.insert(message.from.workspace(), message.from);
        self.submit(operation, cx);
        Ok(())
    }

    fn timer(&mut self, timer: Timer, cx: &mut Context<'_>) {
        match self.eyes_timer.filter(|_| timer == EyesTimer::ID) {
            Some(eyes_timer) => eyes_timer.set(cx),
            None => self.with_scheduler(cx, |scheduler, cx| scheduler.set_step_timer(timer, cx)),
        }
    }

    fn peer(&mut self, event: PeerEvent, cx: &mut Context<'_>) {
        let PeerEvent::Left(peer) = event else { return };
        if self.scheduler.is_some() {
            self.forwarders.remove(&peer.workspace());
            return self.with_scheduler(cx, |scheduler, cx| scheduler.schedule_departure(peer.workspace(), cx));
        }
        let despawns = cx.inherit_from(peer.workspace());
        let removed = cx.commit(peer.workspace(), &despawns);
        debug_assert!(removed.is_ok());
    }
}

/// Stands in for a workspace's copy: it forwards operations to the sole copy, and receives their verdicts. It never
/// gets a call.
pub(crate) struct OperationForwarder;

impl Replica for OperationForwarder {
    fn call(&mut self, _: CallId, _: Call<'_>, _: &mut Context<'_>) -> Answer {
        Answer::Now(Err(CallError::NotMaster))
    }

    fn submit(&mut self, operation: Operation, cx: &mut Context<'_>) {
        cx.send(
            cx.seat().authority,
            Delivery::Reliable,
            Message::default().begin(&OperationRequest::of(&operation, 0)),
        );
    }

    fn receive(&mut self, message: Incoming<'_>, cx: &mut Context<'_>) -> Result<(), Malformed> {
        Decoder::new(message.bytes).take_last().map(|(number, verdict)| cx.settle(number, verdict))
    }
}
