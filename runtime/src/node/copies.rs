//! A copy of a store with the replica in front of it, and what a probe sees of the two.

use std::ops::Range;
use std::slice;
use std::sync::Arc;

use plugsync_cccm::wire::Message;
use plugsync_cccm::{CallId, Context, Delivery, Event, Host, PeerEvent, Replica, Seat, SoleCopy, Timer};
use plugsync_refinery::{PartId, PartKind, Plan, RoleId};
use plugsync_workspace_model::architecture::{ComponentId, Ownership, ValidKind};
use plugsync_workspace_model::{CallError, NodeId, Seed, Store, Time, View, Write};

use super::{Alarm, Io, Shared};
use crate::envelope::Lane;
use crate::roster::authority;
use crate::{Caller, Observation};

/// A store that is declared on this node. While its connector is centralized elsewhere, it is empty and unused.
pub(super) struct Guarded {
    pub(super) place: usize,
    pub(super) part: PartId,
    pub(super) component: ComponentId,
    pub(super) sync: Option<usize>,
    /// The epoch of the replica's module. `None` between two modules.
    pub(super) epoch: Option<u32>,
    pub(super) store: Store,
    /// The actors on this node that call it.
    pub(super) callers: Vec<Caller>,
    seat: Seat,
    replica: Box<dyn Replica>,
    /// The roles whose nodes the replica hears of.
    peer_roles: Vec<RoleId>,
    glance: Glance,
}

/// Room for looking at some entities before and after an event.
struct Glance {
    rows: Vec<Range<usize>>,
    before: View,
    after: View,
}

pub(super) fn start(plan: &Plan, node: NodeId, seed: Seed) -> Vec<Guarded> {
    let architecture = plan.architecture();
    let mut copies = Vec::new();
    for (id, component) in architecture.components().filter(|(id, _)| plan.home(*id) == RoleId::of(node)) {
        let ValidKind::Store(schema) = &component.kind else { continue };
        let (sync, empty) = (architecture.sync_of(id), View::new(Arc::clone(schema)));
        let mut copy = Guarded {
            place: copies.len(),
            part: plan.allocated(id),
            component: id,
            sync,
            epoch: None,
            store: Store::new(Arc::clone(schema)),
            callers: Vec::new(),
            seat: Seat {
                node,
                authority: sync.map_or(node, |sync| authority(plan, sync)),
                ownership: sync.map_or(Ownership::Authority, |sync| architecture.syncs[sync].terms.ownership),
                seed: seed.named(&component.name),
            },
            replica: Box::new(SoleCopy),
            peer_roles: Vec::new(),
            glance: Glance { rows: Vec::new(), before: empty.clone(), after: empty },
        };
        copy.install(plan);
        copies.push(copy);
    }
    copies
}

/// The authority's peers are the other copies or, if there are none, the other workspaces that call it.
fn peer_roles(plan: &Plan, store: PartId, sync: usize) -> Vec<RoleId> {
    let authority = plan.authority(sync);
    let home = plan.parts()[&authority].role;
    if store != authority {
        return vec![home];
    }
    let takes_part = |id: PartId, kind: &PartKind| match kind {
        PartKind::Cccm { sync: other, .. } => *other == sync,
        PartKind::Transmitter { .. } => plan.store_behind(id) == store,
        _ => false,
    };
    let parts = plan.parts().iter().filter(|(_, part)| !part.role.shares_workspace_with(home));
    parts.filter(|(id, part)| takes_part(**id, &part.kind)).map(|(_, part)| part.role).collect()
}

impl Guarded {
    /// Starts the module that `plan` puts in front of this copy, if it keeps the copy at all.
    pub(super) fn install(&mut self, plan: &Plan) {
        if let Some(sync) = self.sync.filter(|_| plan.parts().contains_key(&self.part)) {
            let connector = &plan.architecture().syncs[sync];
            self.replica = connector.cccm.start(&connector.terms, &self.seat);
            (self.epoch, self.peer_roles) = (Some(plan.epochs()[sync]), peer_roles(plan, self.part, sync));
        }
    }

    /// Ends the module, and keeps the store.
    pub(super) fn retire(&mut self, shared: &mut Shared) {
        (self.replica, self.epoch) = (Box::new(SoleCopy), None);
        self.peer_roles.clear();
        self.callers.clear();
        shared.timers.cancel(|alarm| matches!(alarm, Alarm::Replica(copy, _) if copy == self.place));
    }

    pub(super) fn empty(&mut self) {
        self.store = Store::new(Arc::clone(self.store.view().schema()));
    }

    #[inline]
    pub(super) fn is_peer(&self, node: NodeId) -> bool {
        self.peer_roles.contains(&RoleId::of(node))
    }

    /// Tells the replica of a node that has come or gone, if that is one of its peers.
    pub(super) fn tell(&mut self, event: PeerEvent, shared: &mut Shared, io: &mut Io<'_, '_>) {
        if matches!(event, PeerEvent::Joined(node) | PeerEvent::Left(node) if self.is_peer(node)) {
            self.handle(shared, io, |replica, cx| replica.peer(event, cx));
        }
    }

    /// Puts what a read returns now into `view`.
    #[inline]
    pub(super) fn show(&self, now: Time, view: &mut View) {
        self.show_first(self.store.view().len(), now, view);
    }

    /// The same for the first rows only.
    #[inline]
    pub(super) fn show_first(&self, rows: usize, now: Time, view: &mut View) {
        show_rows(&*self.replica, &self.store, slice::from_ref(&(0..rows)), now, view);
    }

    /// Lets the replica handle something.
    #[inline]
    pub(super) fn handle<T>(
        &mut self,
        shared: &mut Shared,
        io: &mut Io<'_, '_>,
        handler: impl FnOnce(&mut dyn Replica, &mut Context<'_>) -> T,
    ) -> T {
        let now = io.now;
        let mut host = CopyHost { copy: self.place, sync: self.sync, epoch: self.epoch, shared, io };
        handler(&mut *self.replica, &mut Context::new(now, &self.seat, &mut self.store, &mut host))
    }

    /// Lets the replica handle an event, and shows a probe what that did to the entities which it touches.
    #[inline]
    pub(super) fn watch<T>(
        &mut self,
        event: Event<'_>,
        shared: &mut Shared,
        io: &mut Io<'_, '_>,
        handler: impl FnOnce(&mut dyn Replica, &mut Context<'_>) -> T,
    ) -> T {
        self.glance.rows.clear();
        if !self.callers.is_empty() && io.probe.as_ref().is_some_and(|probe| probe.wants_shifts(io.now)) {
            self.replica.touches(event, &self.store, &mut self.glance.rows);
        }
        if self.glance.rows.is_empty() {
            return self.handle(shared, io, handler);
        }
        let Glance { rows, before, .. } = &mut self.glance;
        show_rows(&*self.replica, &self.store, rows, io.now, before);

        let census = self.store.view().census();
        let result = self.handle(shared, io, handler);
        if !census.matches(self.store.view().census()) {
            self.glance.follow_rows(&self.store);
        }

        let Glance { rows, before, after } = &mut self.glance;
        show_rows(&*self.replica, &self.store, rows, io.now, after);
        io.observe(self.sync, Observation::Shifted { callers: &self.callers, before, after });
        result
    }
}

#[inline]
fn show_rows(replica: &dyn Replica, store: &Store, rows: &[Range<usize>], now: Time, view: &mut View) {
    view.copy_from(store.view(), rows);
    replica.show(now, store, rows, view);
}

impl Glance {
    /// Finds the entities again after an event that has moved or removed rows.
    fn follow_rows(&mut self, store: &Store) {
        let (ids, mut survivors) = (self.before.ids(), Vec::new());
        self.rows.clear();
        store.locate(
            ids.len(),
            |place| ids[place],
            |run| {
                survivors.push(run.sources());
                self.rows.push(run.rows());
            },
        );
        self.after.copy_from(&self.before, &survivors);
        std::mem::swap(&mut self.before, &mut self.after);
    }
}

struct CopyHost<'a, 'io, 'p> {
    copy: usize,
    sync: Option<usize>,
    epoch: Option<u32>,
    shared: &'a mut Shared,
    io: &'a mut Io<'io, 'p>,
}

impl Host for CopyHost<'_, '_, '_> {
    fn send(&mut self, to: NodeId, delivery: Delivery, message: &Message) {
        if let Some((sync, epoch)) = self.sync.zip(self.epoch) {
            let lane = Lane::Sync { connector: sync as u16, epoch };
            self.io.send(to, delivery, lane, self.sync, message);
        }
    }

    fn set_timer(&mut self, at: Time, timer: Timer) {
        self.shared.set_alarm(at, Alarm::Replica(self.copy, timer));
    }

    fn answer(&mut self, call: CallId, outcome: Result<(), CallError>) {
        self.shared.answers.push_back((self.copy, call, outcome));
    }

    fn committed(&mut self, writes: &[Write]) {
        self.io.observe(self.sync, Observation::Committed(writes));
    }
}
