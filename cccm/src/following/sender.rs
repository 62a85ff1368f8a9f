//! Decides which changes are due at each interval.

mod first_and_last;

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::mem;
use std::rc::Rc;

use plugsync_workspace_model::architecture::{Ownership, Terms};
use plugsync_workspace_model::{DVec3, Effect, EntityId, NodeId, OperationId, Store, Time};

use super::receipts::PendingReceipts;
use super::source;
use super::threshold_filter::{ThresholdFilter, last_written};
use crate::replication::{Change, FlushScope, MessageKind, Publisher, REST_AFTER, RemovedEntity};
use crate::wire::Message;
use crate::{Context, Delivery, Lifetimes, Seat, Timer};

pub(super) struct StateSender {
    interval: Time,
    /// The time of the last tick, or of the first if there has been none. Ticks are whole intervals apart.
    last_tick: Time,
    /// When the pending timer fires. A timer that was set earlier, for a later time, is ignored.
    timer_at: Option<Time>,
    peers: BTreeSet<NodeId>,
    /// For each row, the last tick at which it was found changed. `None` until its spawn has been sent.
    last_sent: Vec<Option<Time>>,
    /// The store's revision at the last tick, and when a peer was last [taken on](Self::start_serving).
    revision_sent: u64,
    revision_served: u64,
    removed: Vec<UnsentRemoval>,
    lifetimes: Rc<RefCell<Lifetimes>>,
    /// Whether `lifetimes` is also sent to other masters.
    shares_lifetimes: bool,
    /// Whether the peers' follower shows the past, and so needs every entity's first and last states.
    shows_past: bool,
    /// Entities of other masters that have come to rest, each with the time of its last write.
    rested: BTreeMap<EntityId, Time>,
    /// Whether a peer has joined since the last tick. If so, it already has an earlier state of the new entities.
    has_new_peer: bool,
    filter: Option<ThresholdFilter>,
    due: DueRows,
    pub(super) publisher: Box<Publisher>,
    /// Reusable buffers for what is handed to the publisher.
    changes: Vec<Change>,
    removals: Vec<RemovedEntity>,
    receipts: PendingReceipts,
}

/// An entity that has been removed since the last tick.
#[derive(Clone, Copy)]
struct UnsentRemoval {
    entity: RemovedEntity,
    /// The last tick at which the entity was found changed. `None` if its spawn has not been sent.
    last_sent: Option<Time>,
}

/// The changed rows, sorted by what a tick does with them.
#[derive(Default)]
struct DueRows {
    new: Vec<usize>,
    changing: Vec<usize>,
    resting: Vec<usize>,
    /// The rows for which this copy need not send a state at rest later.
    done: Vec<usize>,
}

impl DueRows {
    fn clear(&mut self) {
        for rows in [&mut self.new, &mut self.changing, &mut self.resting, &mut self.done] {
            rows.clear();
        }
    }
}

impl StateSender {
    pub(super) fn new(terms: &Terms, seat: &Seat, filter: Option<ThresholdFilter>, shows_past: bool) -> Self {
        let updates = if filter.is_some() { Delivery::Reliable } else { Delivery::Datagram };
        let publisher = Box::new(Publisher::new(terms, seat, updates));
        let filter = filter.map(|filter| filter.for_relayed_states(publisher.has_interest()));
        Self {
            interval: terms.interval,
            last_tick: seat.seed.phase(terms.interval),
            timer_at: None,
            peers: BTreeSet::new(),
            last_sent: Vec::new(),
            revision_sent: 0,
            revision_served: 0,
            removed: Vec::new(),
            lifetimes: Rc::new(RefCell::new(Lifetimes::new(terms))),
            shares_lifetimes: false,
            shows_past,
            rested: BTreeMap::new(),
            has_new_peer: false,
            filter,
            due: DueRows::default(),
            publisher,
            changes: Vec::new(),
            removals: Vec::new(),
            receipts: PendingReceipts::default(),
        }
    }

    pub(super) fn push(&mut self) {
        self.last_sent.push(None);
    }

    pub(super) fn swap_remove(&mut self, row: usize, id: EntityId, source: Option<NodeId>, at: Time) {
        let last_sent = self.last_sent.swap_remove(row);
        if let Some(filter) = &mut self.filter {
            filter.forget(id);
        }
        self.publisher.forget(id);
        if self.has_peer_besides(source) {
            self.removed.push(UnsentRemoval { entity: RemovedEntity { id, source, at }, last_sent });
        }
    }

    /// Records that every peer already has a row's entity.
    pub(super) fn mark_sent(&mut self, row: usize, now: Time) {
        self.last_sent[row] = Some(now);
    }

    /// Tells interest management about every row of a store that this replica takes over.
    pub(super) fn update_all_interest(&mut self, store: &Store) {
        self.publisher.update_interest(store, &Vec::from_iter(0..store.view().len()));
    }

    pub(super) fn add_peer(&mut self, peer: NodeId, cx: &mut Context<'_>) {
        // An entity that the peer will be the master of again must reach it exactly, with nothing quantized or hidden.
        let owned = cx.store().owned_by(peer.workspace()).filter_map(|id| cx.store().row(id));
        let returning = Vec::from_iter(owned.filter(|row| source(*row, cx) == Some(peer)));
        self.introduce(peer, &returning, cx);
    }

    /// Like [`add_peer`](Self::add_peer), for a peer that already has its own entities.
    pub(super) fn start_serving(&mut self, peer: NodeId, cx: &mut Context<'_>) {
        // Players may arrive by the thousand within one interval, and each must not cost a pass over all its changes.
        let (store, since) = (cx.store(), mem::replace(&mut self.revision_served, cx.store().revision()));
        let unseen = store.changed().iter().copied().filter(|row| store.revision_of(*row) > since);
        self.publisher.update_interest(store, &Vec::from_iter(unseen));
        self.introduce(peer, &[], cx);
    }

    fn introduce(&mut self, peer: NodeId, returning: &[usize], cx: &mut Context<'_>) {
        self.publisher.add_peer(peer, returning, cx);
        if let Some(filter) = self.filter.as_ref().filter(|_| cx.seat().ownership == Ownership::Spawner) {
            let mut message = Message::default();
            if filter.holds_relayed_states {
                cx.send(peer, Delivery::Reliable, message.begin(&MessageKind::SendEveryChange));
            } else {
                for earlier in &self.peers {
                    cx.send(*earlier, Delivery::Reliable, message.begin(&MessageKind::PeerJoined));
                }
            }
        }
        self.peers.insert(peer);
        self.has_new_peer = true;
        self.on_peer_joined();
    }

    /// Leaves the threshold to the authority, which must know where each player is to manage its interest.
    pub(super) fn drop_threshold(&mut self) {
        self.filter = None;
    }

    pub(super) fn on_peer_joined(&mut self) {
        if let Some(filter) = &mut self.filter {
            filter.force_all_next_states();
        }
    }

    pub(super) fn relay_rest(&mut self, row: usize, cx: &Context<'_>) {
        if self.has_peer_besides(source(row, cx)) {
            self.rested.insert(cx.store().view().ids()[row], last_written(cx.store(), row));
        }
    }

    pub(super) fn remove_peer(&mut self, peer: NodeId) {
        self.peers.remove(&peer);
        self.receipts.forget(peer);
        self.publisher.remove_peer(peer);
    }

    /// Queues an operation's verdict for the next tick, if its player is a peer.
    pub(super) fn queue_verdict(&mut self, id: OperationId, effect: &Effect) {
        let peer = self.peers.range(NodeId::new(id.player, 0)..).next().filter(|peer| peer.workspace() == id.player);
        if let Some(peer) = peer {
            self.receipts.add(*peer, id, effect);
        }
    }

    /// Schedules the next tick, if any peer could need the change that has just come from `source`.
    #[inline]
    pub(super) fn schedule_tick(&mut self, source: Option<NodeId>, cx: &mut Context<'_>) {
        let is_imminent = self.timer_at.is_some_and(|timer_at| timer_at - cx.now() <= self.interval);
        if !is_imminent && self.has_peer_besides(source) {
            self.tick_after(cx.now(), cx);
        }
    }

    #[inline]
    fn has_peer_besides(&self, source: Option<NodeId>) -> bool {
        // A peer's own move can bring other entities into its interest.
        let is_concerned = |only: &NodeId| Some(*only) != source || self.publisher.has_interest();
        self.peers.len() > 1 || self.peers.first().is_some_and(is_concerned)
    }

    #[inline]
    fn tick_after(&mut self, time: Time, cx: &mut Context<'_>) {
        let tick = self.last_tick.next_tick_after(time, self.interval);
        if self.timer_at.is_none_or(|timer_at| tick < timer_at) {
            self.timer_at = Some(tick);
            cx.set_timer(tick, Timer(0));
        }
    }

    pub(super) fn tick(&mut self, cx: &mut Context<'_>) {
        let Some(now) = self.timer_at.take_if(|timer_at| *timer_at <= cx.now()) else { return };
        self.last_tick = now;
        let is_idle = self.revision_sent == cx.store().revision();
        let restored = self.restore_removed(cx);
        self.classify_changes(cx);
        if self.shows_past && !self.due.new.is_empty() {
            self.send_first_states(cx);
        }
        self.update_interest(cx.store());
        if let Some(filter) = &mut self.filter {
            filter.retain_needed(&self.due.new, &mut self.due.changing, &self.due.resting, cx);
        }
        self.send_due(FlushScope::Frame((now.nanos() / self.interval.nanos().max(1)) as u64), cx);
        for row in &self.due.done {
            cx.store_mut().settle(*row);
        }
        if !restored.is_empty() {
            self.remove_again(restored, cx);
        }
        self.lifetimes.borrow_mut().drop_sent(cx.now());
        if !self.receipts.is_empty() {
            self.receipts.send(&mut self.publisher, cx);
        }
        for id in self.publisher.take_announced() {
            if let Some(filter) = &mut self.filter {
                filter.force_next_states(id);
            }
        }

        // While nothing is written, sleep until the first entity comes to rest, rather than scan them all at every
        // interval.
        let mut waiting_since = cx.store().changed().iter().filter_map(|row| self.last_sent[*row]);
        let next = match is_idle {
            _ if self.publisher.has_backlog() => Some(now),
            true => waiting_since.min().map(|sent| sent + REST_AFTER),
            false => waiting_since.next().map(|_| now),
        };
        if let Some(time) = next {
            self.tick_after(time, cx);
        }
    }

    fn update_interest(&mut self, store: &Store) {
        if self.publisher.has_interest() {
            let DueRows { new, changing, resting, .. } = &self.due;
            self.publisher.update_interest(store, &[&new[..], changing, resting].concat());
        }
    }

    /// Sends the despawns, and then the rows that are due.
    fn send_due(&mut self, scope: FlushScope, cx: &mut Context<'_>) {
        let DueRows { new, changing, resting, .. } = &self.due;
        self.changes.clear();
        for (kind, rows) in [(MessageKind::Spawn, new), (MessageKind::Update, changing), (MessageKind::Rest, resting)] {
            self.changes.extend(rows.iter().map(|row| (*row, kind)));
        }
        self.removals.clear();
        self.removals.extend(self.removed.drain(..).map(|removed| removed.entity));
        self.publisher.publish(&mut self.removals, &mut self.changes, cx.store(), cx.now());
        if let Some(work) = self.publisher.take_search_work() {
            cx.searched(work);
        }
        self.publisher.flush(scope, cx);
    }

    fn classify_changes(&mut self, cx: &Context<'_>) {
        let store = cx.store();
        let now = cx.now();
        // A peer that gets two states of a new entity must be told when the entity is at rest: a follower estimates a
        // velocity from the two, and a relay may forward the second by datagram.
        let is_announced_once = !self.has_new_peer && !self.shows_past;
        self.due.clear();
        let DueRows { new, changing, resting, done } = &mut self.due;
        for &row in store.changed() {
            let (list, is_done) = match self.last_sent[row] {
                None => (&mut *new, is_announced_once && store.view().entity(row).velocity() == DVec3::ZERO),
                Some(_) if store.revision_of(row) > self.revision_sent => (&mut *changing, false),
                Some(sent) if now - sent >= REST_AFTER => (&mut *resting, true),
                Some(_) => continue,
            };
            list.push(row);
            if is_done || source(row, cx).is_some() {
                done.push(row);
            }
            self.last_sent[row] = Some(now);
        }
        if !self.rested.is_empty() {
            let rested = mem::take(&mut self.rested).into_iter().filter_map(|(id, at)| Some((store.row(id)?, at)));
            let still =
                BTreeSet::from_iter(rested.filter(|(row, at)| last_written(store, *row) == *at).map(|(row, _)| row));
            changing.retain(|row| !still.contains(row));
            resting.retain(|row| !still.contains(row));
            resting.extend(still);
        }
        self.has_new_peer = false;
        self.revision_sent = store.revision();
    }
}
