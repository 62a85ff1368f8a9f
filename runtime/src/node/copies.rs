//! A copy of a store with the replica in front of it, and what a probe sees of the two.

use std::ops::Range;
use std::slice;
use std::sync::Arc;

use plugsync_cccm::wire::Message;
use plugsync_cccm::{CallId, Context, Delivery, Event, Host, Replica, Seat, SoleCopy, Timer};
use plugsync_refinery::{PartId, PartKind, Plan, RoleId};
use plugsync_workspace_model::architecture::{Ownership, ValidKind};
use plugsync_workspace_model::{CallError, NodeId, Seed, Store, Time, View, Write};

use super::{Alarm, Io, Shared};
use crate::envelope::Lane;
use crate::{Caller, Observation};

pub(super) struct Guarded {
    pub(super) part: PartId,
    pub(super) sync: Option<usize>,
    pub(super) epoch: u32,
    pub(super) store: Store,
    /// The actors on this node that call it.
    pub(super) callers: Vec<Caller>,
    place: usize,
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
    for (id, part) in plan.parts().iter().filter(|(_, part)| part.role == RoleId::of(node)) {
        let component = architecture.component(part.component);
        let (&PartKind::Store { sync }, ValidKind::Store(schema)) = (&part.kind, &component.kind) else { continue };
        let mut seat =
            Seat { node, authority: node, ownership: Ownership::Authority, seed: seed.named(&component.name) };
        let (replica, peer_roles): (Box<dyn Replica>, _) = match sync {
            None => (Box::new(SoleCopy), Vec::new()),
            Some(sync) => {
                let connector = &architecture.syncs[sync];
                seat.authority = plan.parts()[&plan.authority(sync)].role.node(0);
                seat.ownership = connector.terms.ownership;
                (connector.cccm.start(&connector.terms, &seat), peer_roles(plan, *id, sync))
            }
        };
        let empty = View::new(Arc::clone(schema));
        copies.push(Guarded {
            part: *id,
            sync,
            epoch: 0,
            store: Store::new(Arc::clone(schema)),
            callers: Vec::new(),
            place: copies.len(),
            seat,
            replica,
            peer_roles,
            glance: Glance { rows: Vec::new(), before: empty.clone(), after: empty },
        });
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
    #[inline]
    pub(super) fn is_peer(&self, node: NodeId) -> bool {
        self.peer_roles.contains(&RoleId::of(node))
    }

    /// Puts what a read returns now into `view`.
    #[inline]
    pub(super) fn show(&self, now: Time, view: &mut View) {
        show_rows(&*self.replica, &self.store, slice::from_ref(&(0..self.store.view().len())), now, view);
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
        if io.probe.is_some() && !self.callers.is_empty() {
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
    epoch: u32,
    shared: &'a mut Shared,
    io: &'a mut Io<'io, 'p>,
}

impl Host for CopyHost<'_, '_, '_> {
    fn send(&mut self, to: NodeId, delivery: Delivery, message: &Message) {
        if let Some(sync) = self.sync {
            let lane = Lane::Sync { connector: sync as u16, epoch: self.epoch };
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
