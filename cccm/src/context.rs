mod turns;

use std::collections::BTreeSet;

use plugsync_workspace_model::{CallError, Effect, FieldId, FieldKind, Master, NodeId, Store, Time};
use plugsync_workspace_model::{Value, WorkspaceId, Write};

use crate::wire::Message;
use crate::{CallId, Delivery, Host, ReplicaEvent, Seat, Timer};

/// A replica's access to its store, its peers and the clock while it handles one event.
pub struct Context<'a> {
    now: Time,
    seat: &'a Seat,
    store: &'a mut Store,
    host: &'a mut dyn Host,
    is_rejoin: bool,
}

impl<'a> Context<'a> {
    /// A context for one event.
    #[doc(hidden)]
    #[inline]
    pub fn new(now: Time, seat: &'a Seat, store: &'a mut Store, host: &'a mut dyn Host) -> Self {
        Self { now, seat, store, host, is_rejoin: false }
    }

    /// Says that the peer which joins in this event was playing already, under another module or on another server.
    #[doc(hidden)]
    pub fn mark_rejoin(&mut self) {
        self.is_rejoin = true;
    }

    pub(crate) fn is_rejoin(&self) -> bool {
        self.is_rejoin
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

    /// This copy of the store.
    #[inline]
    pub fn store(&self) -> &Store {
        self.store
    }

    /// This copy of the store, for applying what masters elsewhere have decided.
    #[inline]
    pub fn store_mut(&mut self) -> &mut Store {
        self.store
    }

    /// Whether [`commit`](Self::commit) would accept the writes.
    #[inline]
    pub fn check(&self, writer: WorkspaceId, writes: &[Write]) -> Result<(), CallError> {
        self.seat.permit(writer, writes)?;
        self.store.check(writes, self.seat.node)
    }

    /// Applies writes, if `writer` owns all their entities and this node is their master. Only committed writes are
    /// authoritative.
    pub fn commit(&mut self, writer: WorkspaceId, writes: &[Write]) -> Result<(), CallError> {
        self.check(writer, writes)?;
        self.store.apply(writes, Master::first(self.seat.node), self.now);
        self.host.record_writes(writes);
        Ok(())
    }

    /// Makes `master` the master of every entity that a workspace owns.
    pub fn hand_over(&mut self, owner: WorkspaceId, master: NodeId) {
        for row in Vec::from_iter(self.store.owned_by(owner).filter_map(|id| self.store.row(id))) {
            let epoch = self.store.masters()[row].epoch.saturating_add(1);
            self.store.hand_over(row, Master { node: master, epoch });
        }
    }

    /// Makes this node the master of every entity that a departed workspace owns, and returns the writes that despawn
    /// them. If a stored world keeps the entities for the player's return, the writes stop them instead.
    pub fn inherit_from(&mut self, owner: WorkspaceId) -> Vec<Write> {
        self.hand_over(owner, self.seat.node);
        if !self.host.may_return(owner) {
            return self.store.owned_by(owner).map(Write::Despawn).collect();
        }
        // Every field is written, because the old master can no longer repair an update that another copy has lost.
        let view = self.store.view();
        let mut writes = Vec::new();
        for entity in self.store.owned_by(owner).filter_map(|id| Some(view.entity(self.store.row(id)?))) {
            for (index, field) in view.schema().fields().iter().enumerate() {
                let is_rate = matches!(field.kind, FieldKind::Velocity | FieldKind::Acceleration);
                let value = if is_rate { Value::initial(&field.kind) } else { entity.get(FieldId(index)) };
                writes.push(Write::Set(entity.id(), FieldId(index), value));
            }
        }
        writes
    }

    /// [Inherits](Self::inherit_from) from every workspace that has entities and is not `present`, and commits the writes.
    #[doc(hidden)]
    pub fn inherit_from_absent(&mut self, present: &BTreeSet<WorkspaceId>) {
        let owners = BTreeSet::from_iter(self.store.view().ids().iter().map(|id| id.owner()));
        for absent in owners.difference(present) {
            let writes = self.inherit_from(*absent);
            let committed = self.commit(*absent, &writes);
            debug_assert!(committed.is_ok());
        }
    }

    /// Sends a message to a peer.
    #[inline]
    pub fn send(&mut self, to: NodeId, delivery: Delivery, message: &Message) {
        let delivery = if message.bytes().len() > Message::DATAGRAM { Delivery::Reliable } else { delivery };
        self.host.send(to, delivery, message);
    }

    /// How many more bytes the link to a peer can carry for this replica now. Messages past that are still sent, and
    /// reduce later allowances.
    pub fn allowance(&mut self, to: NodeId) -> usize {
        self.host.allowance(to)
    }

    /// Sends a datagram directly to another copy that is not a peer, which receives it in
    /// [`Replica::overhear`](crate::Replica::overhear).
    ///
    /// The datagram is dropped if it is too long, or if the driver has no direct route, so nothing may depend on it.
    pub fn send_aside(&mut self, to: NodeId, message: &Message) {
        if message.bytes().len() <= Message::DATAGRAM {
            self.host.send_aside(to, message);
        }
    }

    /// The store and the host, for a layer that stands between a replica and its node.
    #[doc(hidden)]
    pub fn parts(&mut self) -> (&mut Store, &mut dyn Host) {
        (self.store, self.host)
    }

    /// The host, for a layer that stands between a replica and its node.
    #[doc(hidden)]
    pub fn host(&mut self) -> &mut dyn Host {
        self.host
    }

    pub(crate) fn searched(&mut self, work: u64) {
        self.host.reporter().report(ReplicaEvent::Searched(work));
    }

    /// Has [`Replica::timer`](crate::Replica::timer) called once, at the time `at`.
    pub fn set_timer(&mut self, at: Time, timer: Timer) {
        self.host.events().set_timer(at.max(self.now), timer);
    }

    /// Answers a call that was deferred. A read returns what is shown once the current event has been handled.
    pub fn answer(&mut self, call: CallId, outcome: Result<(), CallError>) {
        self.host.events().answer(call, outcome);
    }
}

/// The result of playing a turn on this copy.
#[derive(Debug)]
#[non_exhaustive]
pub struct Played {
    /// The turn's verdict and writes.
    pub effect: Effect,
    /// For each despawn, the row that was removed.
    pub vacated: Vec<usize>,
    /// At the authority, the last states of the despawned entities.
    pub(crate) despawned: Option<Box<Store>>,
}
