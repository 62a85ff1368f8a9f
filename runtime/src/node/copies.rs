//! A copy of a store with the replica in front of it, and what a probe sees of the two.

use std::collections::BTreeSet;
use std::ops::Range;
use std::slice;
use std::sync::Arc;

use plugsync_cccm::{Context, Event, PeerEvent, Replica, Seat, SoleCopy};
use plugsync_persistence::{SaveBatcher, Saved};
use plugsync_refinery::{PartId, PartKind, Plan, RoleId};
use plugsync_workspace_model::architecture::{ComponentId, Masters, Ownership, ValidKind};
use plugsync_workspace_model::{EntitySetVersion, NodeId, Seed, Store, Time, Turn, View};

use super::docket::{Docket, Service};
use super::glance::Glance;
use super::host::{CopyHost, Post};
use super::vault::Vault;
use super::{Alarm, Io, Shared};
use crate::roster::{authority, empty_copy, first_state, is_spread};
use crate::{Caller, Observation, Source};

/// A store that is declared on this node. While its connector is centralized elsewhere, it is empty.
pub(super) struct Guarded {
    pub(super) post: Post,
    pub(super) part: PartId,
    pub(super) component: ComponentId,
    pub(super) store: Store,
    pub(super) has_rules: bool,
    pub(super) docket: Docket,
    /// The actors on this node that call it.
    pub(super) callers: Vec<Caller>,
    /// When the newest message that it has had from another copy was sent.
    pub(super) heard: Time,
    seat: Seat,
    replica: Box<dyn Replica>,
    /// The roles whose nodes the replica hears of.
    peer_roles: Vec<RoleId>,
}

pub(super) fn start(
    plan: &Plan,
    seed: Seed,
    saved: Option<&Saved>,
    shared: &mut Shared,
    io: &mut Io<'_, '_>,
) -> Vec<Guarded> {
    let (architecture, node) = (plan.architecture(), io.node);
    let mut copies = Vec::new();
    for (id, component) in architecture.components().filter(|(id, _)| plan.home(*id) == RoleId::of(node)) {
        let ValidKind::Store(schema) = &component.kind else { continue };
        let (sync, has_rules) = (architecture.sync_of(id), schema.rules().is_some());
        let alone = if has_rules { Ownership::Rules } else { Ownership::Authority };
        let mut copy = Guarded {
            post: Post { place: copies.len(), sync, ..Post::default() },
            part: plan.allocated(id),
            component: id,
            store: sync.map_or_else(|| Store::under(node, Arc::clone(schema), Time::ZERO), |it| empty_copy(plan, it)),
            has_rules,
            docket: Docket::default(),
            callers: Vec::new(),
            heard: Time::MIN,
            seat: Seat {
                node,
                authority: sync.map_or(node, |sync| authority(plan, sync)),
                ownership: sync.map_or(alone, |sync| architecture.syncs[sync].terms.ownership),
                seed: seed.named(&component.name),
            },
            replica: Box::new(SoleCopy::of(schema)),
            peer_roles: Vec::new(),
        };
        let is_only_master = copy.seat.is_authority() && sync.is_none_or(|sync| !is_spread(plan, sync));
        let is_full = is_only_master && copy.fill(plan, saved, shared, io);
        copy.install(plan, is_full, shared, io);
        copies.push(copy);
    }
    copies
}

/// A master's peers are the other copies or, if there are none, the nodes that send it calls or operations.
fn peer_roles(plan: &Plan, store: PartId, sync: usize) -> Vec<RoleId> {
    let authority = plan.authority(sync);
    let home = plan.parts()[&authority].role;
    let connector = &plan.architecture().syncs[sync];
    match connector.terms.masters {
        Masters::Authority | Masters::Servers if store != authority => return vec![home],
        Masters::Authority => {}
        _ => return connector.stores.iter().map(|store| plan.home(*store)).collect(),
    }
    if connector.terms.ownership == Ownership::Rules {
        return connector.stores.iter().map(|store| plan.home(*store)).filter(|role| *role != home).collect();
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
    /// Fills the only master's copy from a stored world, or else by its rules. Returns whether it did either.
    fn fill(&mut self, plan: &Plan, saved: Option<&Saved>, shared: &mut Shared, io: &mut Io<'_, '_>) -> bool {
        let stored = saved.and_then(|saved| saved.stores.get(&self.component));
        if let Some(stored) = stored {
            self.store.overwrite(stored.entities.view(), io.now);
            self.store.set_tick(self.store.view().schema().rules().map_or(0, |rules| rules.tick_at(io.now)));
        }
        let is_full = stored.is_some() || (self.has_rules && self.store.found(io.now).is_ok());
        let is_resumed = saved.is_some_and(|saved| saved.time > Time::ZERO);
        io.observe(self.post.sync, Observation::Began { store: &self.store, is_resumed });

        let Some((saved, strategy)) = saved.zip(plan.architecture().persistent.get(&self.component)) else {
            return is_full;
        };
        let archive = SaveBatcher::new(self.component, strategy.clone(), &self.store, stored.cloned());
        self.post.vault = Some(Box::new(Vault::new(archive)));
        let regulars = BTreeSet::from_iter(saved.players.values().copied().chain([io.node.workspace()]));
        for &player in stored.iter().flat_map(|stored| &stored.present) {
            let turn = if regulars.contains(&player) { Turn::Pause(player) } else { Turn::Leave(player) };
            self.handle(shared, io, |_, cx| cx.play(&turn));
        }
        is_full
    }

    /// Starts the module that `plan` puts in front of this copy, if it has any use for it. The store may be `full`.
    pub(super) fn install(&mut self, plan: &Plan, is_full: bool, shared: &mut Shared, io: &mut Io<'_, '_>) {
        if let Some(sync) = self.post.sync.filter(|_| self.has_rules || plan.parts().contains_key(&self.part)) {
            let connector = &plan.architecture().syncs[sync];
            let attributes = (&connector.terms, &connector.placement, connector.routing);
            self.replica =
                plugsync_cluster::start(&*connector.cccm, attributes, &self.seat, || first_state(plan, sync));
            (self.post.epoch, self.peer_roles) = (Some(plan.epochs()[sync]), peer_roles(plan, self.part, sync));
        }
        self.handle(shared, io, |replica, cx| {
            if is_full {
                replica.take_over(cx);
            }
            replica.begin(cx);
        });
    }

    /// Ends the module, and keeps the store.
    pub(super) fn retire(&mut self, shared: &mut Shared) {
        (self.replica, self.post.epoch, self.post.frontier) = (Box::new(SoleCopy::default()), None, 0);
        self.post.books.strike_undecided();
        self.docket.service = Service::Held;
        self.peer_roles.clear();
        self.callers.clear();
        shared.timers.cancel(|alarm| matches!(alarm, Alarm::Replica(copy, _) if copy == self.post.place));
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

    /// See [`Replica::awaited`].
    pub(super) fn awaited(&self, now: Time) -> Vec<(NodeId, Time)> {
        self.replica.awaited(now)
    }

    /// Puts what a read returns now into `view`.
    #[inline]
    pub(super) fn show(&self, now: Time, view: &mut View) {
        view.copy_from(self.store.view(), slice::from_ref(&(0..self.store.view().len())));
        self.replica.show_all(now, &self.store, view);
    }

    #[inline]
    pub(super) fn source(&self) -> Source<'_> {
        // Other workspaces' calls take effect at an authority without any message from a copy.
        Source { copy: Some(&self.store), heard: if self.seat.is_authority() { Time::MAX } else { self.heard } }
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
        let mut host = CopyHost { post: &mut self.post, shared, io };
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
        let is_watched = !self.callers.is_empty() && io.probe.as_ref().is_some_and(|probe| probe.wants_shifts(io.now));
        let Some(sync) = self.post.sync.filter(|_| is_watched) else { return self.handle(shared, io, handler) };
        let mut glance = io.outbox.glances.borrow(sync, self.store.view().schema());
        let (census, frontier) = (self.store.view().census(), self.post.frontier);
        glance.rows.clear();
        // Under rules, a replica may show other entities than its store has.
        if self.has_rules {
            glance.rows.push(0..self.store.view().len());
        } else {
            self.replica.touches(event, &self.store, &mut glance.rows);
        }
        let is_touched = !glance.rows.is_empty();
        if is_touched {
            show_rows(&*self.replica, &self.store, &glance.rows, io.now, &mut glance.before);
        }

        let result = self.handle(shared, io, handler);

        // An event that steps on is no correction.
        if is_touched && frontier == self.post.frontier {
            self.look_again(census, io.now, &mut glance);
            let Glance { before, after, .. } = &*glance;
            io.observe(Some(sync), Observation::Shifted { callers: &self.callers, before, after });
        }
        io.outbox.glances.give_back(sync, glance);
        result
    }

    /// Fills a glance's second view, and leaves both with the same entities.
    #[inline]
    fn look_again(&self, census: EntitySetVersion, now: Time, glance: &mut Glance) {
        if self.has_rules {
            self.show(now, &mut glance.after);
            return glance.align();
        }
        if !census.matches(self.store.view().census()) {
            glance.follow_rows(&self.store);
        }
        show_rows(&*self.replica, &self.store, &glance.rows, now, &mut glance.after);
    }
}

#[inline]
fn show_rows(replica: &dyn Replica, store: &Store, rows: &[Range<usize>], now: Time, view: &mut View) {
    view.copy_from(store.view(), rows);
    replica.show(now, store, rows, view);
}
