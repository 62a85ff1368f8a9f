//! A zone server: a copy that is the master of some of the world.
//!
//! In a *divided* world it holds its own entities, [shadows](shadows) of those near its zones, and whatever it has
//! [subscribed](subscriptions) to. Otherwise it holds the whole world.
//!
//! What the servers know only grows: the latest write of each field, the master with the highest epoch of each *item*
//! (an entity or a player), and the items that are gone. So updates can arrive by any route, in any order, and twice.
//!
//! Only an item's master raises its epoch. It does so to name the next master, and then stops writing the item. A
//! server that learns that it is named is the master. The one exception is the [failover](failover) after a server
//! dies.
//!
//! A server's *backup* is a reader of its commit log. The node's commit gate holds a change back from the players until
//! a second server has confirmed it, so that no crash undoes what a player has seen. Movement is exempt: the next
//! update would replace it anyway.
//!
//! If the store is [saved](saving), the server with the disk is every server's backup. In a divided world it keeps no copy:
//! it [loads](loading) the world in pages, and a failover [restores](restoring) the entities from the disk.

mod absent_owners;
mod backups;
mod barrier;
mod batch;
mod clients;
mod departures;
mod dirty_sets;
mod draining;
mod failover;
mod fetching;
mod hand_over;
mod loading;
mod lookups;
mod membership;
mod peers_by_key;
mod receiving;
mod recent;
mod relevance;
mod restoring;
mod saving;
mod shadows;
mod state;
mod step_split;
mod subscriptions;
mod transactions;
mod unsaved;
mod views;

use std::collections::BTreeSet;
use std::mem;
use std::ops::Range;

use plugsync_cccm::wire::{Decoder, Malformed};
use plugsync_cccm::{
    Answer, Call, CallId, Context, Delivery, Event, Incoming, MasterExchange, Movable, PeerEvent, Replica, Seat, Timer,
};
use plugsync_persistence::Persistence;
use plugsync_workspace_model::architecture::{Masters, Terms};
use plugsync_workspace_model::{
    EntityId, Master, NodeId, Operation, PlugIn, States, Store, Time, Turn, View, WorkspaceId,
};
use serde::{Deserialize, Serialize};

use crate::layer::with_layer;
use crate::messages::{ClusterMessage, LoadReport};
use crate::shard_map::ShardLocator;
use state::ServerState;

/// The server's own timer, which fires at every interval. No module that can be wrapped uses this number.
const INTERVAL_TIMER: Timer = Timer(u32::MAX);
/// How often distant peers are sent movement, and the zone allocator is sent the load.
const CHECKPOINT: Time = Time::from_secs(1.0);

/// The id under which the *scan lock* is claimed and handed over, as if it were an entity. A turn that goes through all
/// entities needs it, since no entity stands for those that another server is about to spawn. The whole world goes with it.
const SCAN_LOCK: EntityId = EntityId { spawner: NodeId::REGISTRY, counter: 0 };

/// Anything that has a master.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
enum MasteredItem {
    Entity(EntityId),
    /// A player's master, its *home*, runs its operations and serves it.
    Player(NodeId),
}

pub(crate) struct ZoneServer {
    module: Box<dyn Movable>,
    /// The seat that the module sees, in which this node is the authority.
    seat: Seat,
    state: ServerState,
    /// The world that the first servers start from. Without one, a server gets the world from its peers.
    first_state: Option<Store>,
    interval: Time,
    next_checkpoint: Time,
    /// The module's timers that came due while the commit log was backlogged.
    paused_timers: BTreeSet<Timer>,
    /// The operations of this server's own actors that have not been submitted to the module.
    own_operations: Vec<Operation>,
    incoming: States,
}

impl ZoneServer {
    pub(crate) fn new(
        (mut module, module_epoch): (Box<dyn Movable>, u32),
        terms: &Terms,
        (outer_seat, seat): (Seat, Seat),
        locator: ShardLocator,
        strategy: Option<&PlugIn<dyn Persistence>>,
        first_state: Option<Store>,
    ) -> Self {
        Self {
            state: ServerState::new(
                terms,
                (outer_seat, module_epoch),
                locator,
                strategy,
                module.shadows().share_lifetimes(),
            ),
            module,
            seat,
            first_state,
            interval: terms.interval,
            next_checkpoint: Time::MIN,
            paused_timers: BTreeSet::new(),
            own_operations: Vec::new(),
            incoming: States::new(terms.schema.clone()),
        }
    }

    /// Calls the module, with this server as a layer between it and the node.
    fn with_module<T>(
        &mut self,
        cx: &mut Context<'_>,
        handler: impl FnOnce(&mut dyn Movable, &mut Context<'_>) -> T,
    ) -> T {
        with_layer(&mut self.state, &self.seat, cx, |cx| handler(&mut *self.module, cx))
    }

    /// Does the work that the last event has made possible or necessary.
    fn after_event(&mut self, cx: &mut Context<'_>) {
        self.complete_lookups(cx);
        self.continue_loading(cx);
        self.submit_own_operations(cx);
        self.run_ready_transactions(cx);
        self.state.send_subscriptions(cx);
        self.state.serve_claims(cx);
        self.state.save_changes(cx);
        self.state.sync_backup(cx);
        if !cx.host().commit_log().is_backlogged() {
            for timer in mem::take(&mut self.paused_timers) {
                cx.set_timer(cx.now(), timer);
            }
        }
    }

    fn on_interval(&mut self, cx: &mut Context<'_>) {
        let is_checkpoint = cx.now() >= self.next_checkpoint;
        if is_checkpoint {
            self.next_checkpoint = self.next_checkpoint.next_tick_after(cx.now(), CHECKPOINT);
            self.state.expire(cx.now(), cx.store());
            self.state.renew_subscriptions(cx.store(), cx.now());
            let due = self.state.shadows.take_due(cx.now());
            self.review_shadows(due, cx);
        }
        self.state.count_load(cx.store());
        self.hand_over_misplaced(cx);
        self.serve_clients_with_views(cx);
        self.detect_rests(cx);
        self.state.save_due_movement(cx);
        self.state.publish(is_checkpoint, cx);
        self.state.lifetimes.borrow_mut().drop_sent(cx.now());
        if is_checkpoint {
            self.state.report(cx);
        }
        self.set_interval_timer(cx);
    }

    fn set_interval_timer(&self, cx: &mut Context<'_>) {
        // The module sends with the same phase, and goes first.
        let next = self.seat.seed.phase(self.interval).next_tick_after(cx.now(), self.interval);
        cx.set_timer(next.min(self.next_checkpoint), INTERVAL_TIMER);
    }

    fn handle_message(&mut self, message: Incoming<'_>, cx: &mut Context<'_>) -> Result<(), Malformed> {
        let mut decoder = Decoder::new(message.bytes);
        let from = message.from;
        if from == NodeId::REGISTRY {
            return self.on_shard_map(decoder.take_last()?, cx);
        }
        let header = decoder.take()?;
        if !self.state.is_zone_server(from) {
            return self.on_client_message(header, Incoming { bytes: decoder.rest(), ..message }, cx);
        } else if !self.state.dirty.knows(from) {
            // The sender has been removed from the shard map. Only what the survivors knew of it by then counts.
            return Ok(());
        }
        match header {
            ClusterMessage::Movement { module_epoch } if module_epoch != self.state.module_epoch => Ok(()),
            ClusterMessage::Movement { .. } => self.on_movement(Incoming { bytes: decoder.rest(), ..message }, cx),
            ClusterMessage::ReplicationBatch => self.on_batch(decoder, message, cx),
            ClusterMessage::StoredEntities(part) => self.on_stored_entities(part, decoder, message, cx),
            ClusterMessage::Confirm(index) => decoder.finish().map(|()| self.state.confirm(from, index, cx)),
            ClusterMessage::Fetch(claims) => decoder.finish().map(|()| self.state.transactions.add_claims(claims)),
            ClusterMessage::Subscribe(change) => decoder.finish().map(|()| self.state.on_subscribe(from, &change, cx)),
            ClusterMessage::GatherUnsaved => decoder.finish().map(|()| self.state.on_gather_unsaved(cx)),
            _ => Err(Malformed("a message that is not for a peer server")),
        }
    }
}

impl ServerState {
    fn report(&mut self, cx: &mut Context<'_>) {
        let loads = self.loads.iter_mut().map(std::mem::take).enumerate().filter(|(_, load)| *load > 0).collect();
        if self.masters == Masters::Servers && self.has_world {
            let progress = self.drain_progress(cx.store());
            let report = LoadReport { version: self.locator.shard_map.version, loads, progress };
            cx.send(NodeId::REGISTRY, Delivery::Reliable, self.message.begin(&report));
        }
    }
}

impl Replica for ZoneServer {
    fn take_over(&mut self, cx: &mut Context<'_>) {
        (self.state.has_world, self.state.loading.is_complete) = (true, true);
        self.with_module(cx, |module, cx| module.take_over(cx));
    }

    fn load_from_disk(&mut self, departures: Vec<(NodeId, Turn)>, cx: &mut Context<'_>) {
        self.state.departures.extend(departures);
        self.state.loading.ask_for_page(None, cx);
    }

    fn is_departure_pending(&self, player: WorkspaceId) -> bool {
        self.state.homes.range(player.nodes()).next().is_some() || self.state.departures.is_pending(player)
    }

    fn is_audited_here(&self, row: usize, store: &Store) -> bool {
        // Peers are not trusted to audit themselves.
        self.state.masters == Masters::Everyone || self.state.is_source(row, store)
    }

    fn watch_whole_world(&mut self, now: Time) {
        self.state.watch_whole_world(now);
    }

    fn gather_unsaved(&mut self, cx: &mut Context<'_>) -> bool {
        self.state.gather_unsaved(cx)
    }

    fn restore(&mut self, stored: &View, cx: &mut Context<'_>) {
        if !self.state.loading.accept_page(stored) {
            self.on_read_back(stored, cx);
        }
        self.after_event(cx);
    }

    fn begin(&mut self, cx: &mut Context<'_>) {
        let now = cx.now();
        let store = cx.store_mut();
        store.share(self.seat.node);
        store.set_tick(store.view().schema().rules().map_or(0, |rules| rules.tick_at(now)));
        self.with_module(cx, |module, cx| module.begin(cx));
        self.next_checkpoint = self.seat.seed.phase(self.interval).next_tick_after(now, CHECKPOINT);
        self.set_interval_timer(cx);
    }

    fn call(&mut self, id: CallId, call: Call<'_>, cx: &mut Context<'_>) -> Answer {
        let answer = match call {
            Call::Write { writer, writes } => self.write(id, writer, writes, cx),
            Call::Read if !self.state.loading.is_complete => self.state.loading.hold_read(id),
            _ => self.with_module(cx, |module, cx| module.call(id, call, cx)),
        };
        self.after_event(cx);
        answer
    }

    fn submit(&mut self, operation: Operation, cx: &mut Context<'_>) {
        self.own_operations.push(operation);
        self.after_event(cx);
    }

    fn show(&self, now: Time, store: &Store, rows: &[Range<usize>], view: &mut View) {
        self.module.show(now, store, rows, view);
    }

    fn show_all(&self, now: Time, store: &Store, view: &mut View) {
        self.module.show_all(now, store, view);
    }

    fn receive(&mut self, message: Incoming<'_>, cx: &mut Context<'_>) -> Result<(), Malformed> {
        let result = self.handle_message(message, cx);
        self.after_event(cx);
        result
    }

    fn timer(&mut self, timer: Timer, cx: &mut Context<'_>) {
        if timer == INTERVAL_TIMER {
            self.on_interval(cx);
        } else if cx.host().commit_log().is_backlogged() {
            self.paused_timers.insert(timer);
        } else {
            self.with_module(cx, |module, cx| module.timer(timer, cx));
        }
        self.after_event(cx);
    }

    fn peer(&mut self, event: PeerEvent, cx: &mut Context<'_>) {
        match event {
            PeerEvent::Joined(node) => self.on_peer_joined(node, cx),
            PeerEvent::Left(node) => self.on_peer_left(node, cx),
            _ => {}
        }
        self.after_event(cx);
    }

    fn replace_module(&mut self, mut module: Box<dyn Movable>, epoch: u32, terms: &Terms, cx: &mut Context<'_>) {
        let players = Vec::from_iter(self.state.clients.keys().copied());
        let clients = Vec::from_iter(players.into_iter().filter_map(|player| self.release_client(player, cx)));
        // The peers have yet to be sent the first and last states that the old module has recorded.
        let lifetimes = module.shadows().share_lifetimes();
        lifetimes.swap(&self.state.lifetimes);
        (self.module, self.interval) = (module, terms.interval);
        (self.state.module_epoch, self.state.lifetimes) = (epoch, lifetimes);
        self.state.set_terms(terms, cx);
        self.paused_timers.clear();
        self.with_module(cx, |module, cx| {
            module.take_over(cx);
            module.begin(cx);
        });
        self.set_interval_timer(cx);
        for (client, hand_over_data) in clients {
            let home = Master { node: self.seat.node, epoch: client.home_epoch.saturating_add(1) };
            self.set_home(client.node, home, hand_over_data, cx);
        }
        self.after_event(cx);
    }

    fn touches(&self, event: Event<'_>, store: &Store, rows: &mut Vec<Range<usize>>) {
        let Event::Message(message) = event else { return };
        let mut decoder = Decoder::new(message.bytes);
        let list_rows = |first: EntityId, len, rows: &mut Vec<_>| {
            store.locate(len, |step| first.later(step), |run| rows.push(run.rows()));
        };
        match decoder.take() {
            _ if message.from == NodeId::REGISTRY => {}
            Ok(ClusterMessage::Module { .. }) => {
                self.module.touches(Event::Message(Incoming { bytes: decoder.rest(), ..message }), store, rows);
            }
            Ok(ClusterMessage::ReplicationBatch) => {
                MasterExchange::peek_batch(decoder, |first, len| list_rows(first, len, rows));
            }
            Ok(ClusterMessage::Movement { module_epoch }) if module_epoch == self.state.module_epoch => {
                MasterExchange::peek_movement(decoder.rest(), |first, len| list_rows(first, len, rows));
            }
            _ => {}
        }
    }
}
