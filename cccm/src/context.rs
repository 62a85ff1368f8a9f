use plugsync_workspace_model::{CallError, Master, NodeId, Store, Time, WorkspaceId, Write};

use crate::wire::Message;
use crate::{CallId, Seat, Timer};

/// How a message travels.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Delivery {
    /// It may be lost, late or doubled. One that is longer than [`Message::DATAGRAM`] is sent reliably instead.
    Datagram,
    /// It arrives once, in order with the other reliable messages to that peer.
    Reliable,
}

/// What a node does on a replica's behalf. Modules see it only through [`Context`].
pub trait Host {
    /// Queues a message.
    fn send(&mut self, to: NodeId, delivery: Delivery, message: &Message);
    /// Sets a timer.
    fn set_timer(&mut self, at: Time, timer: Timer);
    /// Answers a call that waited.
    fn answer(&mut self, call: CallId, outcome: Result<(), CallError>);
    /// Learns of writes that took effect at their entities' master.
    fn committed(&mut self, writes: &[Write]);
}

/// A replica's hold on the world while it handles one event.
pub struct Context<'a> {
    now: Time,
    seat: &'a Seat,
    store: &'a mut Store,
    host: &'a mut dyn Host,
}

impl<'a> Context<'a> {
    /// A context for one event.
    #[inline]
    pub fn new(now: Time, seat: &'a Seat, store: &'a mut Store, host: &'a mut dyn Host) -> Self {
        Self { now, seat, store, host }
    }

    /// The time now.
    #[inline]
    pub fn now(&self) -> Time {
        self.now
    }

    /// This copy's place on its connector.
    #[inline]
    pub fn seat(&self) -> &'a Seat {
        self.seat
    }

    /// This copy.
    #[inline]
    pub fn store(&self) -> &Store {
        self.store
    }

    /// This copy, to bring it in line with what masters elsewhere have decided.
    #[inline]
    pub fn store_mut(&mut self) -> &mut Store {
        self.store
    }

    /// Applies writes as their entities' master, if `writer` may make them all. This is what makes them true.
    pub fn commit(&mut self, writer: WorkspaceId, writes: &[Write]) -> Result<(), CallError> {
        self.seat.permit(writer, writes)?;
        self.store.check(writes)?;
        self.store.apply(writes, Master::first(self.seat.node), self.now);
        self.host.committed(writes);
        Ok(())
    }

    /// The writes that remove all that a workspace owns. They can always be committed in its name.
    pub fn departure_of(&self, owner: WorkspaceId) -> Vec<Write> {
        self.store.owned_by(owner).map(Write::Despawn).collect()
    }

    /// Sends a message to a peer.
    #[inline]
    pub fn send(&mut self, to: NodeId, delivery: Delivery, message: &Message) {
        let delivery = if message.bytes().len() > Message::DATAGRAM { Delivery::Reliable } else { delivery };
        self.host.send(to, delivery, message);
    }

    /// Has [`Replica::timer`](crate::Replica::timer) called once, at that time.
    pub fn set_timer(&mut self, at: Time, timer: Timer) {
        self.host.set_timer(at.max(self.now), timer);
    }

    /// Answers a call that was put off. A read returns what is shown when the present event has been handled.
    pub fn answer(&mut self, call: CallId, outcome: Result<(), CallError>) {
        self.host.answer(call, outcome);
    }
}
