//! One copy of a store with the replica in front of it, and what a probe sees of the two.

use std::collections::{BTreeMap, BTreeSet};
use std::slice;
use std::sync::Arc;

use plugsync_cccm::wire::Malformed;
use plugsync_cccm::{CommitLog, Context, Event, Incoming, PeerEvent, Replica, Seat, SoleCopy, Timer};
use plugsync_cluster::Saving;
use plugsync_persistence::{SaveBatcher, Saved, SavedStore};
use plugsync_refinery::{PartId, PartKind, Plan, RoleId};
use plugsync_workspace_model::architecture::{ComponentId, Masters, Ownership};
use plugsync_workspace_model::{NodeId, Operation, Schema, Seed, Store, Time, Turn, View, WorkspaceId};

use super::deduplication::DeduplicationTable;
use super::host::{ReplicaHost, ReplicaIoState};
use crate::node::events::{EventQueues, Wakeup};
use crate::node::io::NodeIo;
use crate::node::visit::Visit;
use crate::placement::{
    authority, cluster_saving, cluster_strategy, empty_copy, first_state, has_several_masters, message_epoch,
};
use crate::{Caller, Observation, Source};

/// A store that is declared on this node. It stays empty while its connector's module keeps the only copy elsewhere.
pub(crate) struct StoreCopy {
    host: ReplicaIoState,
    part: PartId,
    component: ComponentId,
    store: Store,
    has_rules: bool,
    /// Whether this is the only authority's copy, and players send it entities that they are the masters of.
    receives_from_masters: bool,
    saving: Saving,
    /// The connector whose entities are the players' eyes, if interest management here uses another one's.
    pub(super) eyes: Option<usize>,
    /// The actors on this node that call the copy.
    callers: Vec<Caller>,
    /// The send time of the newest message that has come from another copy.
    newest_message: Time,
    seat: Seat,
    replica: Box<dyn Replica>,
    /// The roles whose nodes are the replica's peers.
    peer_roles: Vec<RoleId>,
}

impl StoreCopy {
    /// Creates an empty copy that has no module yet.
    pub(super) fn new(
        index: usize,
        plan: &Plan,
        component: ComponentId,
        schema: &Arc<Schema>,
        node: NodeId,
        seed: Seed,
    ) -> Self {
        let sync = plan.architecture().sync_of(component);
        let has_rules = schema.rules().is_some();
        let unsynchronized_ownership = if has_rules { Ownership::Rules } else { Ownership::Authority };
        Self {
            host: ReplicaIoState { copy: index, sync, ..ReplicaIoState::default() },
            part: plan.allocated(component),
            component,
            store: sync.map_or_else(|| Store::under(node, Arc::clone(schema), Time::ZERO), |it| empty_copy(plan, it)),
            has_rules,
            receives_from_masters: false,
            saving: sync.map_or(Saving::Never, |sync| cluster_saving(plan, sync)),
            eyes: None,
            callers: Vec::new(),
            newest_message: Time::MIN,
            seat: Seat {
                node,
                authority: sync.map_or(node, |sync| authority(plan, sync)),
                ownership: sync.map_or(unsynchronized_ownership, |it| plan.architecture().syncs[it].terms.ownership),
                seed,
            },
            replica: Box::new(SoleCopy::of(schema)),
            peer_roles: Vec::new(),
        }
    }

    /// Fills the copy if it is the store's only master or the one that saves it, and starts its first module.
    pub(super) fn start(
        &mut self,
        plan: &Plan,
        saved: Option<&Saved>,
        events: &mut EventQueues,
        io: &mut NodeIo<'_, '_>,
    ) {
        let is_only_master =
            self.seat.is_authority() && self.sync().is_none_or(|sync| !has_several_masters(plan, sync));
        self.receives_from_masters = is_only_master && self.seat.ownership == Ownership::Spawner;
        let is_saved_here = self.seat.is_authority() && self.saving != Saving::Never;
        if let Some((saved, stored)) = saved.zip(self.stored_in(saved)).filter(|(_, stored)| stored.is_paged) {
            return self.start_paged(plan, saved, stored, events, io);
        }
        let is_filled = (is_only_master || is_saved_here) && self.fill(plan, saved, events, io);
        if let Some(batcher) = self.host.batcher.as_mut().filter(|_| is_saved_here) {
            batcher.start_buffering(&self.store);
        }
        // The other servers get a saved world from here, even an empty one.
        self.start_module(plan, is_filled || is_saved_here, events, io);
    }

    fn stored_in<'a>(&self, saved: Option<&'a Saved>) -> Option<&'a SavedStore> {
        saved?.stores.get(&self.component)
    }

    /// Fills the copy from a stored world, or else by its rules. Returns whether it did either.
    fn fill(&mut self, plan: &Plan, saved: Option<&Saved>, events: &mut EventQueues, io: &mut NodeIo<'_, '_>) -> bool {
        let stored = self.stored_in(saved);
        if let Some(stored) = stored {
            copy_stored(stored, &mut self.store, io.now);
        }
        let is_filled = stored.is_some() || (self.has_rules && self.store.found(io.now).is_ok());
        let is_resumed = saved.is_some_and(|saved| saved.time > Time::ZERO);
        io.observe(self.sync(), Observation::Began { store: &self.store, is_resumed });

        let Some((saved, strategy)) = saved.zip(plan.architecture().persistent.get(&self.component)) else {
            return is_filled;
        };
        let departures =
            self.start_saving(SaveBatcher::new(self.component, strategy.clone(), &self.store, stored), saved);
        if self.seat.ownership == Ownership::Spawner {
            self.inherit_from_absent(&BTreeSet::from([io.node.workspace()]), events, io);
        }
        for turn in departures.values() {
            self.with_replica(events, io, |_, cx| cx.play(turn));
        }
        is_filled
    }

    /// Starts the module on an empty copy, and has it read a divided world from the disk.
    fn start_paged(
        &mut self,
        plan: &Plan,
        saved: &Saved,
        stored: &SavedStore,
        events: &mut EventQueues,
        io: &mut NodeIo<'_, '_>,
    ) {
        // The testbed's disk gives the entities too, and its probe measures what the crash has lost from those.
        let mut shown = self.store.clone();
        copy_stored(stored, &mut shown, io.now);
        io.observe(self.sync(), Observation::Began { store: &shown, is_resumed: saved.time > Time::ZERO });

        let Some(strategy) = plan.architecture().persistent.get(&self.component) else { return };
        let batcher = SaveBatcher::buffered(self.component, strategy.clone(), self.store.view().schema(), stored);
        let departures = self.start_saving(batcher, saved);
        self.start_module(plan, false, events, io);
        let node_of = |player: WorkspaceId| {
            self.peer_roles.iter().map(|role| role.node(player.instance)).find(|node| node.workspace() == player)
        };
        let departures =
            departures.into_iter().map(|(player, turn)| (node_of(player).unwrap_or(NodeId::new(player, 0)), turn));
        let departures = departures.collect();
        self.with_replica(events, io, |replica, cx| replica.load_from_disk(departures, cx));
    }

    /// Returns the departure of each player who was present when the last run ended, which the store has not yet seen.
    fn start_saving(&mut self, batcher: SaveBatcher, saved: &Saved) -> BTreeMap<WorkspaceId, Turn> {
        self.host.batcher = Some(Box::new(batcher));
        // The first commit is the state that the copy starts from, which a new world has yet to save.
        self.host.append_commit(|_| {});
        for player in saved.players.values().filter(|_| self.seat.ownership == Ownership::Spawner) {
            self.host.deduplication.allow_return(*player);
        }
        let can_return = BTreeSet::from_iter(saved.players.values().copied().chain([self.seat.node.workspace()]));
        let departure = |player| if can_return.contains(&player) { Turn::Pause(player) } else { Turn::Leave(player) };
        let present = self.stored_in(Some(saved)).into_iter().flat_map(|stored| &stored.present);
        present.map(|player| (*player, departure(*player))).collect()
    }

    /// Between two modules: despawns the entities of the workspaces that are not `present`, or stops those entities if
    /// their player may return.
    pub(crate) fn inherit_from_absent(
        &mut self,
        present: &BTreeSet<WorkspaceId>,
        events: &mut EventQueues,
        io: &mut NodeIo<'_, '_>,
    ) {
        self.with_replica(events, io, |_, cx| cx.inherit_from_absent(present));
    }

    /// The copy's index on its node.
    #[inline]
    pub(crate) fn index(&self) -> usize {
        self.host.copy
    }

    #[inline]
    pub(crate) fn sync(&self) -> Option<usize> {
        self.host.sync
    }

    /// The epoch in the running module's messages. `None` between two modules.
    #[inline]
    pub(crate) fn epoch(&self) -> Option<u32> {
        self.host.epoch
    }

    pub(crate) fn part(&self) -> PartId {
        self.part
    }

    pub(crate) fn component(&self) -> ComponentId {
        self.component
    }

    #[inline]
    pub(crate) fn store(&self) -> &Store {
        &self.store
    }

    #[inline]
    pub(crate) fn has_rules(&self) -> bool {
        self.has_rules
    }

    pub(crate) fn deduplication(&self) -> &DeduplicationTable {
        &self.host.deduplication
    }

    /// Whether the rules have yet to handle the departure of a player, here or at another server of a cluster.
    pub(crate) fn is_departure_pending(&self, player: WorkspaceId) -> bool {
        self.host.deduplication.contains(player) || self.replica.is_departure_pending(player)
    }

    pub(crate) fn cluster_saving(&self) -> Saving {
        self.saving
    }

    /// The node that saves the store, if the store is a cluster's and is saved.
    pub(crate) fn cluster_disk_node(&self) -> Option<NodeId> {
        self.saving.disk_node(&self.seat)
    }

    pub(crate) fn commit_log(&self) -> &CommitLog {
        &self.host.commit_log
    }

    pub(crate) fn commit_log_mut(&mut self) -> &mut CommitLog {
        &mut self.host.commit_log
    }

    /// The tracker of the copy's unsaved changes, if the copy is saved.
    pub(crate) fn batcher(&self) -> Option<&SaveBatcher> {
        self.host.batcher.as_deref()
    }

    /// The [batcher](Self::batcher), with the store that it takes its batches from.
    pub(crate) fn batcher_and_store(&mut self) -> Option<(&mut SaveBatcher, &Store)> {
        Some((self.host.batcher.as_deref_mut()?, &self.store))
    }

    /// Makes the players see this copy from where their entities in `other` are now.
    pub(super) fn borrow_eyes(&mut self, other: &Self) {
        other.store.lend_eyes(&mut self.store);
    }

    /// If this copy is one of several masters, has it report the turns that it runs.
    pub(crate) fn report_operations(&mut self, to: NodeId) {
        self.host.reports_operations_to = Some(to);
    }

    pub(crate) fn watch_whole_world(&mut self, now: Time) {
        self.replica.watch_whole_world(now);
    }

    pub(crate) fn is_audited_here(&self, row: usize) -> bool {
        self.replica.is_audited_here(row, &self.store)
    }

    pub(crate) fn add_caller(&mut self, caller: Caller) {
        self.callers.push(caller);
    }

    /// Puts the store under the rules of `schema`.
    pub(crate) fn set_schema(&mut self, schema: &Arc<Schema>) {
        self.store.set_schema(schema);
    }

    /// Starts the module that `plan` puts in front of this copy, if the plan uses the copy or the store has rules. If
    /// the store `is_filled`, the module takes over its contents.
    pub(crate) fn start_module(
        &mut self,
        plan: &Plan,
        is_filled: bool,
        events: &mut EventQueues,
        io: &mut NodeIo<'_, '_>,
    ) {
        if let Some(sync) = self.sync().filter(|_| self.has_rules || plan.parts().contains_key(&self.part)) {
            let connector = &plan.architecture().syncs[sync];
            let attributes = (&connector.terms, &connector.placement, connector.routing);
            let module = (&*connector.cccm as _, plan.epochs()[sync]);
            self.replica =
                plugsync_cluster::start(module, attributes, &self.seat, cluster_strategy(plan, sync), || {
                    first_state(plan, sync)
                });
            self.host.epoch = Some(message_epoch(plan, sync));
            self.host.module_epoch = plan.epochs()[sync];
            self.choose_eyes(plan, sync);
            self.peer_roles = peer_roles(plan, self.part, sync);
        }
        self.with_replica(events, io, |replica, cx| {
            if is_filled {
                replica.take_over(cx);
            }
            replica.begin(cx);
        });
    }

    fn choose_eyes(&mut self, plan: &Plan, sync: usize) {
        self.eyes = plan.architecture().eyes_of(sync).filter(|_| self.seat.is_authority());
        if self.eyes.is_none() {
            self.store.forget_lent_eyes();
        }
    }

    /// Stops the module, and keeps the store.
    pub(crate) fn stop_module(&mut self, events: &mut EventQueues) {
        self.replica = Box::new(SoleCopy::default());
        self.host.epoch = None;
        self.host.furthest_tick = 0;
        self.host.deduplication.forget_undecided();
        self.peer_roles.clear();
        self.callers.clear();
        self.cancel_timers(events);
    }

    /// Where there are several masters, changes to the module, attributes and rules of `plan`. The callers stay.
    pub(crate) fn replace_module(&mut self, plan: &Plan, events: &mut EventQueues, io: &mut NodeIo<'_, '_>) {
        let Some(sync) = self.sync().filter(|_| self.epoch().is_some()) else { return };
        let (connector, epoch) = (&plan.architecture().syncs[sync], plan.epochs()[sync]);
        let Some(module) = plugsync_cluster::start_wrapped(&*connector.cccm, &connector.terms, &self.seat) else {
            return;
        };
        (self.host.furthest_tick, self.host.module_epoch) = (0, epoch);
        self.cancel_timers(events);
        self.set_schema(&connector.terms.schema);
        self.choose_eyes(plan, sync);
        if self.seat.is_authority() {
            io.observe(Some(sync), Observation::Amended(&self.store));
            io.observe(Some(sync), Observation::SwapStarted(&connector.terms));
        }
        io.observe(Some(sync), Observation::Swapped { epoch });
        self.with_replica(events, io, |replica, cx| replica.replace_module(module, epoch, &connector.terms, cx));
    }

    fn cancel_timers(&self, events: &mut EventQueues) {
        events.cancel_timers(|wakeup| matches!(wakeup, Wakeup::Replica(copy, _) if copy == self.index()));
    }

    /// Replaces the store with an `empty` one, starts the module of `plan`, and gives it the authority as a peer.
    pub(super) fn restart_empty(
        &mut self,
        empty: Store,
        plan: &Plan,
        events: &mut EventQueues,
        io: &mut NodeIo<'_, '_>,
    ) {
        self.store = empty;
        self.start_module(plan, false, events, io);
        self.on_peer(PeerEvent::Joined(self.seat.authority), events, io);
    }

    #[inline]
    fn is_peer(&self, node: NodeId) -> bool {
        self.peer_roles.contains(&RoleId::of(node))
    }

    /// Whether a node may send to the replica: any of its peers may and, with several masters, so may the registry.
    #[inline]
    pub(crate) fn accepts_from(&self, node: NodeId, plan: &Plan) -> bool {
        self.is_peer(node)
            || (node == NodeId::REGISTRY && self.sync().is_some_and(|sync| has_several_masters(plan, sync)))
    }

    /// Tells the replica that a node has joined or left, if the node is one of the replica's peers.
    pub(crate) fn on_peer(&mut self, event: PeerEvent, events: &mut EventQueues, io: &mut NodeIo<'_, '_>) {
        if matches!(event, PeerEvent::Joined(node) | PeerEvent::Left(node) if self.is_peer(node)) {
            self.with_replica(events, io, |replica, cx| replica.peer(event, cx));
        }
    }

    /// Joins a node that was playing under the old module to the new one.
    pub(crate) fn on_rejoined(&mut self, node: NodeId, events: &mut EventQueues, io: &mut NodeIo<'_, '_>) {
        if self.is_peer(node) {
            self.with_replica(events, io, |replica, cx| {
                cx.mark_rejoin();
                replica.peer(PeerEvent::Joined(node), cx);
            });
        }
    }

    /// Records where a player's operation numbers start, and whether this store is kept for the player's return.
    pub(super) fn on_visit(&mut self, Visit { workspace, key, first }: Visit) {
        let is_peer = self.peer_roles.iter().any(|role| role.node(0).workspace().index == workspace.index);
        if first > 0 {
            self.host.deduplication.number_from(workspace, first);
        }
        let is_cluster = self.saving != Saving::Never;
        if key.is_some() && (self.host.batcher.is_some() || is_cluster) {
            self.host.deduplication.allow_return(workspace);
        }
        // The disk's node does not see the operations that other servers run, so it takes every player to have made some.
        let is_player = workspace.index != self.seat.authority.workspace().index;
        if let Some(batcher) =
            self.host.batcher.as_mut().filter(|_| is_cluster && self.has_rules && is_player && is_peer)
        {
            batcher.note_presence(workspace, true);
        }
    }

    #[inline]
    pub(crate) fn on_timer(&mut self, timer: Timer, events: &mut EventQueues, io: &mut NodeIo<'_, '_>) {
        self.with_replica_observed(Event::Timer(timer), events, io, |replica, cx| replica.timer(timer, cx));
    }

    #[inline]
    pub(crate) fn receive(
        &mut self,
        message: Incoming<'_>,
        events: &mut EventQueues,
        io: &mut NodeIo<'_, '_>,
    ) -> Result<(), Malformed> {
        self.newest_message = self.newest_message.max(message.sent);
        let version = |store: &Store| (store.revision(), store.view().len());
        let before = version(&self.store);
        let outcome =
            self.with_replica_observed(Event::Message(message), events, io, |replica, cx| replica.receive(message, cx));
        // A player commits to its own copy. The authority's commit is the merge of what the player then sends.
        if self.receives_from_masters && version(&self.store) != before {
            let owner = message.from.workspace();
            self.host.append_commit(|batcher| batcher.note_received(owner));
            io.observe(self.sync(), Observation::Received { owner });
        }
        outcome
    }

    pub(crate) fn submit(&mut self, operation: Operation, events: &mut EventQueues, io: &mut NodeIo<'_, '_>) {
        self.with_replica(events, io, |replica, cx| replica.submit(operation, cx));
    }

    /// See [`Replica::restore`].
    pub(crate) fn restore(&mut self, entities: &View, events: &mut EventQueues, io: &mut NodeIo<'_, '_>) {
        self.with_replica(events, io, |replica, cx| replica.restore(entities, cx));
    }

    /// See [`Replica::awaited`].
    pub(crate) fn awaited_peers(&self, now: Time, found: &mut dyn FnMut(NodeId, Time)) {
        self.replica.awaited(now, found);
    }

    /// The world as the module has predicted it, or else the store.
    pub(crate) fn predicted(&self) -> &Store {
        self.replica.predicted().unwrap_or(&self.store)
    }

    /// Keeps a player's entities when the player leaves, or no longer does.
    pub(crate) fn keep_for_return(&mut self, player: WorkspaceId, is_kept: bool) {
        match is_kept {
            true => self.host.deduplication.allow_return(player),
            false => self.host.deduplication.forbid_return(player),
        }
    }

    /// A view of the store's type that holds no entities.
    pub(crate) fn empty_view(&self) -> View {
        View::new(Arc::clone(self.store.view().schema()))
    }

    /// Fills `view` with what a read returns now.
    #[inline]
    pub(crate) fn show(&self, now: Time, view: &mut View) {
        view.copy_from(self.store.view(), slice::from_ref(&(0..self.store.view().len())));
        self.replica.show_all(now, &self.store, view);
    }

    /// How up to date the copy is, for a probe.
    #[inline]
    pub(crate) fn source(&self) -> Source<'_> {
        // An authority is never behind: other workspaces' calls take effect there without any message from a copy.
        Source {
            copy: Some(&self.store),
            heard: if self.seat.is_authority() { Time::MAX } else { self.newest_message },
        }
    }

    /// Runs `handler` with the replica, and the context through which a replica reaches its store and its node.
    #[inline]
    pub(crate) fn with_replica<T>(
        &mut self,
        events: &mut EventQueues,
        io: &mut NodeIo<'_, '_>,
        handler: impl FnOnce(&mut dyn Replica, &mut Context<'_>) -> T,
    ) -> T {
        let now = io.now;
        let mut host = ReplicaHost { state: &mut self.host, events, io };
        handler(&mut *self.replica, &mut Context::new(now, &self.seat, &mut self.store, &mut host))
    }

    /// Runs `handler` as [`with_replica`](Self::with_replica) does. It also shows the probe where a read would show,
    /// before and after, the entities that `event` touches.
    #[inline]
    pub(crate) fn with_replica_observed<T>(
        &mut self,
        event: Event<'_>,
        events: &mut EventQueues,
        io: &mut NodeIo<'_, '_>,
        handler: impl FnOnce(&mut dyn Replica, &mut Context<'_>) -> T,
    ) -> T {
        let schema = self.store.view().schema();
        let is_observed = !self.callers.is_empty()
            && schema.position().is_some()
            && io.probe.as_ref().is_some_and(|probe| probe.wants_shifts(io.now));
        let Some(sync) = self.sync().filter(|_| is_observed) else { return self.with_replica(events, io, handler) };
        let mut views = io.outbox.shift_views.take(sync, schema);
        let is_touched = views.take_before(event, &*self.replica, &self.store, io.now);
        let tick_before = self.host.furthest_tick;

        let result = self.with_replica(events, io, handler);

        // An event that advances to a new tick is ordinary progress, not a correction, so it is not reported.
        if is_touched && tick_before == self.host.furthest_tick {
            let shifts = views.take_after(&*self.replica, &self.store, io.now);
            io.observe(Some(sync), Observation::Shifted { callers: &self.callers, shifts });
        }
        io.outbox.shift_views.put_back(sync, views);
        result
    }
}

fn copy_stored(stored: &SavedStore, store: &mut Store, now: Time) {
    store.overwrite(stored.entities.view(), now);
    store.set_tick(store.view().schema().rules().map_or(0, |rules| rules.tick_at(now)));
}

/// The roles whose nodes are the peers of a copy's replica.
///
/// A client's only peers are the servers. A master's peers are the other copies or, if there are no other copies, the
/// nodes that send it calls or operations.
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
