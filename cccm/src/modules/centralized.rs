use std::collections::BTreeMap;

use plugsync_workspace_model::architecture::Terms;
use plugsync_workspace_model::{NodeId, Operation, Schema, Time, WorkspaceId};
use serde::{Deserialize, Serialize};

use crate::operations::{Intent, Referee};
use crate::wire::{Decoder, Malformed, Message};
use crate::{Answer, Call, CallId, Cccm, Context, Delivery, Incoming, PeerEvent, Replica, Seat, Timer};

/// The hint for no replication: one copy, at the authority, and each remote call takes a round trip.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[non_exhaustive]
struct Centralized {}

#[typetag::serde]
impl Cccm for Centralized {
    fn replicates(&self) -> bool {
        false
    }

    fn takes_operations(&self, _: &Terms) -> bool {
        true
    }

    fn start(&self, terms: &Terms, seat: &Seat) -> Box<dyn Replica> {
        if seat.is_authority() { Box::new(SoleCopy::of(&terms.schema)) } else { Box::new(Courier) }
    }

    fn stops_within(&self, _: &Terms) -> Option<Time> {
        Some(Time::ZERO)
    }
}

/// The keeper of a store that has no other copy: centralized, or on no sync connector at all. The default has no rules.
#[derive(Default)]
pub struct SoleCopy {
    referee: Option<Referee>,
    couriers: BTreeMap<WorkspaceId, NodeId>,
}

impl SoleCopy {
    /// The keeper of a store of that type.
    pub fn of(schema: &Schema) -> Self {
        Self { referee: schema.rules().map(Referee::new), couriers: BTreeMap::new() }
    }

    /// Tells the referee something, and plays what is then due.
    fn referee(&mut self, cx: &mut Context<'_>, tell: impl FnOnce(&mut Referee, &mut Context<'_>)) {
        let Some(referee) = &mut self.referee else { return };
        tell(referee, cx);
        while let Some(turn) = referee.next_due(cx) {
            let verdict = cx.play(&turn).effect.verdict;
            if let Some((id, courier)) = turn.decides().and_then(|id| Some((id, self.couriers.get(&id.player)?))) {
                cx.send(*courier, Delivery::Reliable, Message::default().begin(&(id.number, verdict)));
            }
        }
    }
}

impl Replica for SoleCopy {
    fn begin(&mut self, cx: &mut Context<'_>) {
        self.referee.iter().for_each(|referee| referee.await_step(Timer(0), cx));
    }

    fn call(&mut self, _: CallId, call: Call<'_>, cx: &mut Context<'_>) -> Answer {
        Answer::Now(match call {
            Call::Read => Ok(()),
            Call::Write { writer, writes } => cx.commit(writer, writes),
        })
    }

    fn submit(&mut self, operation: Operation, cx: &mut Context<'_>) {
        self.referee(cx, |referee, cx| referee.take(operation, 0, cx));
    }

    fn receive(&mut self, message: Incoming<'_>, cx: &mut Context<'_>) -> Result<(), Malformed> {
        self.referee.as_ref().ok_or(Malformed("an update for a store that has only one copy"))?;
        let operation = Decoder::new(message.bytes).take_last::<Intent<'_>>()?.enrol(message.from, cx)?;
        self.couriers.insert(message.from.workspace(), message.from);
        self.submit(operation, cx);
        Ok(())
    }

    fn timer(&mut self, timer: Timer, cx: &mut Context<'_>) {
        self.referee(cx, |referee, cx| referee.await_step(timer, cx));
    }

    fn peer(&mut self, event: PeerEvent, cx: &mut Context<'_>) {
        let PeerEvent::Left(peer) = event else { return };
        if self.referee.is_some() {
            self.couriers.remove(&peer.workspace());
            return self.referee(cx, |referee, cx| referee.take_departure(peer.workspace(), cx));
        }
        let despawns = cx.inherit_from(peer.workspace());
        let removed = cx.commit(peer.workspace(), &despawns);
        debug_assert!(removed.is_ok());
    }
}

/// Where a workspace's copy would be, it carries operations to the sole copy, and verdicts back. No call comes to it.
struct Courier;

impl Replica for Courier {
    fn call(&mut self, _: CallId, _: Call<'_>, _: &mut Context<'_>) -> Answer {
        Answer::Now(Err(plugsync_workspace_model::CallError::NotMaster))
    }

    fn submit(&mut self, operation: Operation, cx: &mut Context<'_>) {
        cx.send(cx.seat().authority, Delivery::Reliable, Message::default().begin(&Intent::of(&operation, 0)));
    }

    fn receive(&mut self, message: Incoming<'_>, cx: &mut Context<'_>) -> Result<(), Malformed> {
        Decoder::new(message.bytes).take_last().map(|(number, verdict)| cx.settle(number, verdict))
    }
}
