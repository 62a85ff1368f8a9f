//! Runs the stages of the pipeline for all peers of one copy.

use std::collections::{BTreeMap, BTreeSet};
use std::mem;

use plugsync_workspace_model::architecture::{Budget, Terms, Visibility};
use plugsync_workspace_model::{EntityId, FieldId, NodeId, Store, Time, Value, View, WorkspaceId};
use serde::Serialize;

use super::byte_budget::ByteBudget;
use super::feed::{PeerFeed, PublishedChange};
use super::messages::{MessageKind, Removal};
use super::packets::{PacketBuilder, PacketRun, Sharing};
use super::relevance::Relevance;
use super::send_queue::{SendQueue, Weights};
use super::state_table::StateTable;
use super::subscription::Subscription;
use crate::wire::{Decoder, Malformed, Message};
use crate::{Context, Delivery, ReplicaEvent, Seat};

pub(crate) struct Publisher {
    seat: Seat,
    table: StateTable,
    relevance: Option<Relevance>,
    /// Whether each peer is served when its module [asks](Self::put_pending), and its interest is found only then.
    is_pulled: bool,
    feeds: BTreeMap<WorkspaceId, PeerFeed>,
    /// The peers that may have pending messages, in order and perhaps twice.
    busy: Vec<WorkspaceId>,
    queue: SendQueue,
    builder: PacketBuilder,
    budget: Option<Budget>,
    interval: Time,
    /// The entities whose spawns have been sent since this list was last drained. Only a threshold needs them.
    announced: Option<Vec<EntityId>>,
    /// Of the current flush: the updates that were due, and those that had to wait for the link.
    due_updates: usize,
    deferred_updates: usize,
    /// Reusable buffers.
    changes: Vec<PublishedChange>,
    rows: [Vec<usize>; 2],
}

/// A row of the store that has changed, and the kind of message that it needs.
pub(crate) type Change = (usize, MessageKind);

/// What a flush may send, besides despawns.
#[derive(Clone, Copy)]
pub(crate) enum FlushScope {
    /// Only spawns. A flush between two frames can send no update, because a frame has one state of an entity.
    Spawns,
    /// Everything, as the frame with this number.
    Frame(u64),
}

/// An entity that has left the store.
#[derive(Clone, Copy)]
pub(crate) struct RemovedEntity {
    pub(crate) id: EntityId,
    /// The peer that the removal came from, which need not be told.
    pub(crate) source: Option<NodeId>,
    pub(crate) at: Time,
}

impl Publisher {
    /// The authority is sent everything, so only the authority hides fields, filters entities or keeps to a budget.
    pub(crate) fn new(terms: &Terms, seat: &Seat, updates: Delivery) -> Self {
        let mut sending = terms.sending.clone();
        if !seat.is_authority() {
            sending.budget = None;
            sending.interest = None;
            sending.visibility.fill(Visibility::Everyone);
        }
        let sharing = match sending.interest {
            Some(_) => Sharing::Nothing,
            None if sending.visibility.contains(&Visibility::Owner) => Sharing::Encodings,
            None => Sharing::Everything,
        };
        Self {
            seat: *seat,
            table: StateTable::new(terms, &sending.visibility),
            builder: PacketBuilder::new(updates, sending.deltas, sharing),
            relevance: sending.interest.map(|interest| Relevance::new(&*interest, seat)),
            is_pulled: false,
            feeds: BTreeMap::new(),
            busy: Vec::new(),
            queue: SendQueue::default(),
            budget: sending.budget,
            interval: terms.interval,
            announced: (updates == Delivery::Reliable).then(Vec::new),
            due_updates: 0,
            deferred_updates: 0,
            changes: Vec::new(),
            rows: Default::default(),
        }
    }

    pub(super) fn pulled(self) -> Self {
        Self { is_pulled: true, ..self }
    }

    pub(super) fn sending_every_field(mut self) -> Self {
        self.builder.encoder.sends_every_field = true;
        self
    }

    pub(crate) fn has_interest(&self) -> bool {
        self.relevance.is_some()
    }

    /// Whether there may be something to send at the next interval, even if the store does not change.
    pub(crate) fn has_backlog(&self) -> bool {
        !self.busy.is_empty() || (self.relevance.as_ref().is_some_and(|it| it.has_lent_eyes) && !self.feeds.is_empty())
    }

    pub(super) fn has_hidden_fields(&self) -> bool {
        self.table.has_hidden_fields
    }

    pub(super) fn has_peer(&self, peer: NodeId) -> bool {
        self.feeds.contains_key(&peer.workspace())
    }

    /// The entities whose spawns have been sent to some peer since the last call, if updates are reliable.
    pub(crate) fn take_announced(&mut self) -> impl Iterator<Item = EntityId> {
        self.announced.iter_mut().flat_map(|announced| announced.drain(..))
    }

    /// Tells interest management about rows that have changed, whether or not they are to be sent.
    pub(crate) fn update_interest(&mut self, store: &Store, rows: &[usize]) {
        if let Some(Relevance { matcher, .. }) = &mut self.relevance {
            matcher.update(store, rows);
        }
    }

    /// How much work interest management has done since the last call.
    pub(crate) fn take_search_work(&mut self) -> Option<u64> {
        self.relevance.as_mut().map(|relevance| relevance.matcher.take_work())
    }

    fn start_round(&mut self) {
        self.table.round += 1;
        self.builder.start_round();
    }

    /// Starts a peer's feed, with a spawn pending for each of its entities. Under interest management those are only
    /// its own for now, unless it needs `all_at_once`.
    pub(super) fn subscribe(&mut self, peer: NodeId, all_at_once: bool, store: &Store) {
        self.start_round();
        let player = peer.workspace();
        let [rows, found] = &mut self.rows;
        rows.clear();
        found.clear();
        if let Some(relevance) = &mut self.relevance {
            relevance.matcher.join(player);
            relevance.update_eyes(player, store);
        }
        match &mut self.relevance {
            Some(Relevance { matcher, .. }) if all_at_once => {
                rows.extend(matcher.entities_for(player, store).iter().filter_map(|id| store.row(*id)))
            }
            Some(_) => rows.extend(store.owned_by(player).filter(|id| id.is_of(player)).filter_map(|id| store.row(id))),
            None => rows.extend(store.rows_by_id()),
        }
        rows.retain(|row| self.seat.towards(store.masters()[*row].node) != Some(peer));
        self.table.refresh(store, rows, found);
        let mut feed = PeerFeed { last_pull: self.table.round, ..PeerFeed::new(peer) };
        feed.subscriptions.extend(found.iter().map(|row| Subscription::owed(self.table.sent.view().ids()[*row], *row)));
        self.feeds.insert(player, feed);
    }

    /// Starts to serve a peer, and sends it its own entities at once. The others go as its link and its budget allow.
    ///
    /// `returning` are the rows that the peer is to be the master of again.
    pub(crate) fn add_peer(&mut self, peer: NodeId, returning: &[usize], cx: &mut Context<'_>) {
        let player = peer.workspace();
        // A peer that was playing already must not see entities vanish, and may be about to get verdicts whose effects
        // it must show.
        let is_urgent = cx.is_rejoin();
        self.subscribe(peer, is_urgent, cx.store());
        self.send_returning(peer, returning, cx);
        let Some(feed) = self.feeds.get_mut(&player) else { return };
        let is_first = |index: &usize| is_urgent || feed.subscriptions[*index].id.is_of(player);
        let mut first = Vec::from_iter((0..feed.subscriptions.len()).filter(is_first));
        let run = PacketRun { kind: MessageKind::Spawn, frame: 0 };
        self.builder.send(run, (feed, &mut first), usize::MAX, &mut self.table, cx);
        feed.byte_budget = ByteBudget::of(self.budget, self.interval, cx.now());
        self.send_pending(player, FlushScope::Spawns, cx);
    }

    /// Sends a peer some rows that it is to be the master of again.
    pub(crate) fn send_returning(&mut self, peer: NodeId, rows: &[usize], cx: &mut Context<'_>) {
        if let Some(feed) = self.feeds.get(&peer.workspace()).filter(|_| !rows.is_empty()) {
            self.builder.send_exact(feed, rows, cx);
        }
    }

    pub(crate) fn remove_peer(&mut self, peer: NodeId) {
        self.feeds.remove(&peer.workspace());
        if let Some(Relevance { matcher, .. }) = &mut self.relevance {
            matcher.leave(peer.workspace());
        }
    }

    /// Drops the state of an entity that has left the store. The peers are told by [`publish`](Self::publish).
    pub(crate) fn forget(&mut self, id: EntityId) {
        self.table.remove(id);
    }

    /// Handles the rest of an acknowledgement.
    pub(crate) fn on_ack(&mut self, from: NodeId, decoder: Decoder<'_>) -> Result<(), Malformed> {
        let bytes = decoder.rest().len();
        let ack = decoder.take_last()?;
        let Some(feed) = self.feeds.get_mut(&from.workspace()) else { return Ok(()) };
        if let Some(byte_budget) = &mut feed.byte_budget {
            byte_budget.spend(bytes + size_of::<MessageKind>());
        }
        let was_waiting = feed.in_flight.has_reliable();
        feed.on_ack(ack);
        // In a world at rest, no later flush would free the memory that a joiner's backlog took.
        if was_waiting && !feed.in_flight.has_reliable() && !feed.is_new && self.relevance.is_none() {
            feed.drop_settled(0);
        }
        Ok(())
    }

    /// Makes removals and changes pending for the peers that they concern. Both lists get sorted.
    pub(crate) fn publish(
        &mut self,
        removed: &mut [RemovedEntity],
        changes: &mut Vec<Change>,
        store: &Store,
        now: Time,
    ) {
        self.start_round();
        removed.sort_unstable_by_key(|removed| removed.id);
        for removed in &*removed {
            self.table.remove(removed.id);
        }
        self.refresh(changes, store);
        let removal = |removed: &RemovedEntity| Removal { id: removed.id, age: Some(now - removed.at) };
        let Some(relevance) = &mut self.relevance else {
            let has_news = !(removed.is_empty() && changes.is_empty());
            for (player, feed) in self.feeds.iter_mut().filter(|(_, feed)| has_news || feed.is_new) {
                feed.is_new = false;
                if !removed.is_empty() {
                    let peer = Some(feed.peer);
                    feed.withdraw(removed.iter().filter(|removed| removed.source != peer).map(removal));
                }
                feed.mark_changes(&self.changes);
                self.busy.push(*player);
            }
            return;
        };
        if self.is_pulled {
            return;
        }
        if relevance.has_lent_eyes {
            for player in self.feeds.keys() {
                relevance.update_eyes(*player, store);
            }
        }
        let removal_of = |id| {
            let despawned = removed.binary_search_by_key(&id, |removed| removed.id);
            despawned.map_or(Removal { id, age: None }, |index| removal(&removed[index]))
        };
        while let Some(player) = relevance.matcher.next_due_player() {
            let Some(feed) = self.feeds.get_mut(&player) else {
                relevance.matcher.leave(player);
                continue;
            };
            relevance.apply((feed, self.table.round - 1), removal_of, &mut self.table, store);
            self.busy.push(player);
        }
    }

    /// Like [`publish`](Self::publish), for a caller that decides itself which entities each peer is owed an update of.
    /// Each list is sorted.
    pub(super) fn publish_to_each(
        &mut self,
        owed: impl Iterator<Item = (NodeId, Vec<EntityId>)>,
        store: &Store,
        now: Time,
    ) {
        self.start_round();
        for (peer, ids) in owed {
            let rows = ids.into_iter().filter_map(|id| Some((id, self.table.refresh_one(store, id)?)));
            self.changes.clear();
            self.changes.extend(rows.map(|(id, row)| PublishedChange {
                id,
                row,
                kind: MessageKind::Update,
                source: None,
                previous: 0,
            }));
            let new =
                || PeerFeed { byte_budget: ByteBudget::of(self.budget, self.interval, now), ..PeerFeed::new(peer) };
            self.feeds.entry(peer.workspace()).or_insert_with(new).mark_changes(&self.changes);
            self.busy.push(peer.workspace());
        }
    }

    /// Adds one batch to a reliable message, with what a peer lacks of some entities. Their list is sorted.
    pub(super) fn put_entities(
        &mut self,
        (peer, ids): (NodeId, Vec<EntityId>),
        frame: u64,
        message: &mut Message,
        store: &Store,
        now: Time,
    ) {
        self.publish_to_each([(peer, ids)].into_iter(), store, now);
        self.busy.clear();
        let Some(feed) = self.feeds.get_mut(&peer.workspace()) else { return };
        let indices = Vec::from_iter(self.changes.iter().filter_map(|change| feed.index_of(change.id)));
        self.builder.put_whole_update(frame, (feed, &indices), &mut self.table, message, now);
    }

    /// For a caller of [`publish_to_each`](Self::publish_to_each): forgets what a peer has of some sorted entities.
    pub(super) fn unsubscribe(&mut self, peer: NodeId, ids: &[EntityId]) {
        if let Some(feed) = self.feeds.get_mut(&peer.workspace()).filter(|_| !ids.is_empty()) {
            feed.subscriptions.retain(|it| ids.binary_search(&it.id).is_err());
        }
    }

    /// For a caller of [`publish_to_each`](Self::publish_to_each): frees what is kept for peers that are gone, and for
    /// entities that are gone or were last sent before `idle_since`.
    pub(super) fn expire(&mut self, is_peer: impl Fn(NodeId) -> bool, idle_since: Time, store: &Store) {
        self.feeds.retain(|_, feed| is_peer(feed.peer));
        let mut is_used = vec![false; self.table.sent.view().len()];
        for feed in self.feeds.values_mut() {
            feed.subscriptions
                .retain(|it| store.row(it.id).is_some() && (it.sent_at >= idle_since || it.pending.is_some()));
            for row in feed.subscriptions.iter().filter_map(|it| self.table.row(it.id, it.row)) {
                is_used[row] = true;
            }
        }
        let unused = self.table.sent.view().ids().iter().zip(is_used).filter(|(_, is_used)| !is_used);
        for id in Vec::from_iter(unused.map(|(id, _)| *id)) {
            self.table.remove(id);
        }
    }

    /// Brings the changed rows into the state table, and lists them in `self.changes`, by id.
    fn refresh(&mut self, changes: &mut Vec<Change>, store: &Store) {
        let ids = store.view().ids();
        // A new entity may also be listed as resting. Only its spawn is kept.
        changes.sort_unstable_by_key(|(row, kind)| (ids[*row], *kind != MessageKind::Spawn));
        changes.dedup_by_key(|(row, _)| *row);
        let [rows, found] = &mut self.rows;
        rows.clear();
        found.clear();
        for &(row, kind) in &*changes {
            // A joiner may have been sent a later state of a new entity than the first state that is published now.
            if kind == MessageKind::Spawn && self.table.is_ahead_of(store, row) {
                self.table.remove(ids[row]);
            }
            rows.push(row);
        }
        self.table.refresh(store, rows, found);
        self.changes.clear();
        self.changes.extend(changes.iter().zip(&*found).map(|(&(source, kind), &row)| {
            let (previous, _) = mem::replace(&mut self.table.published[row], (self.table.round, kind));
            PublishedChange {
                id: ids[source],
                row,
                kind,
                source: self.seat.towards(store.masters()[source].node),
                previous,
            }
        }));
    }

    /// Sends each peer what is pending for it, as far as its link and its budget allow.
    pub(crate) fn flush(&mut self, scope: FlushScope, cx: &mut Context<'_>) {
        self.busy.sort_unstable();
        self.busy.dedup();
        let count = self.busy.len();
        for index in 0..count {
            self.send_pending(self.busy[index], scope, cx);
        }
        self.busy.drain(..count);
        self.builder.datagrams.flush(cx);
        if self.due_updates > 0 {
            let (due, deferred) = (mem::take(&mut self.due_updates), mem::take(&mut self.deferred_updates));
            cx.host().reporter().report(ReplicaEvent::Flushed { due, deferred });
        }
    }

    fn send_pending(&mut self, player: WorkspaceId, scope: FlushScope, cx: &mut Context<'_>) {
        let Self { table, queue, builder, .. } = self;
        let Some(feed) = self.feeds.get_mut(&player) else { return };
        builder.send_despawns(feed, cx);
        let frame = match scope {
            FlushScope::Frame(frame) => Some(frame),
            // On a full link, spawns must wait to share the allowance with the updates.
            FlushScope::Spawns if feed.is_limited => return self.busy.push(player),
            FlushScope::Spawns => None,
        };
        queue.fill(feed, table, frame.is_some(), cx.now());
        feed.is_limited = false;
        if !queue.is_empty() {
            let budget = feed.byte_budget.as_mut().map_or(usize::MAX, |byte_budget| byte_budget.left_at(cx.now()));
            let mut allowance = budget.min(cx.allowance(feed.peer));
            let weights = Weights { table, field: self.budget.and_then(|budget| budget.priority) };
            let due = queue.updates.len();
            feed.is_limited = queue.limit(allowance, feed, weights, cx.store());
            self.due_updates += due;
            if allowance < budget {
                self.deferred_updates += due - queue.updates.len();
            }
            if let Some(announced) = &mut self.announced {
                announced.extend(queue.spawns.iter().map(|index| feed.subscriptions[*index].id));
            }
            for (kind, indices) in queue.by_kind(feed) {
                let run = PacketRun { kind, frame: frame.unwrap_or_default() };
                allowance = allowance.saturating_sub(builder.send(run, (feed, indices), allowance, table, cx));
            }
            feed.is_limited |= allowance == 0;
            queue.has_waiting |= table.has_hidden_fields && !queue.spawns.is_empty();
        }
        if queue.has_waiting || feed.is_limited {
            self.busy.push(player);
        }
        if let Some(frame) = frame.filter(|_| self.relevance.is_none()) {
            feed.drop_settled(frame);
        }
    }

    /// Sends a peer verdicts, with the states of the entities that its operations have `written`. A receipt waits for
    /// neither the link nor the budget, and nor do the spawns that it needs.
    pub(crate) fn send_receipt(
        &mut self,
        peer: NodeId,
        (verdicts, written): (&impl Serialize, &BTreeSet<EntityId>),
        cx: &mut Context<'_>,
    ) {
        self.start_round();
        let Self { table, builder, .. } = self;
        let Some(feed) = self.feeds.get_mut(&peer.workspace()) else { return };
        // The receipt is selected from a feed of its own, since the peer's has no subscription for an entity at rest.
        let mut receipt = PeerFeed::new(peer);
        let mut spawns = Vec::new();
        for &id in written {
            let index = feed.index_of(id);
            if index.is_none() && self.relevance.is_some() {
                continue;
            }
            let Some(row) = table.refresh_one(cx.store(), id) else { continue };
            let Some(index) = index else {
                receipt.subscriptions.push(Subscription::current(id, row, table.published[row].0));
                continue;
            };
            feed.subscriptions[index].row = row;
            receipt.subscriptions.push(feed.subscriptions[index]);
            spawns.extend((feed.subscriptions[index].pending == Some(MessageKind::Spawn)).then_some(index));
        }
        let run = PacketRun { kind: MessageKind::Spawn, frame: 0 };
        builder.send(run, (feed, &mut spawns), usize::MAX, table, cx);
        // A receipt is reliable too, so it arrives after every reliable packet so far.
        receipt.in_flight.reliable_round = table.round;
        let all = Vec::from_iter(0..receipt.subscriptions.len());
        builder.encoder.select((&mut receipt, &all), MessageKind::Receipt, None, table);
        builder.send_receipt(verdicts, feed, table, cx);
    }

    /// Adds all that is pending for a peer to a reliable message: the removals, and then one batch.
    pub(super) fn put_pending(&mut self, peer: NodeId, frame: u64, message: &mut Message, store: &Store, now: Time) {
        let Self { table, queue, builder, .. } = self;
        let Some(feed) = self.feeds.get_mut(&peer.workspace()) else { return };
        self.busy.clear();
        if let Some(relevance) = &mut self.relevance {
            relevance.update_eyes(peer.workspace(), store);
            let since = mem::replace(&mut feed.last_pull, table.round);
            relevance.apply((feed, since), |id| Removal { id, age: None }, table, store);
        }
        message.put(&feed.removals);
        feed.removals.clear();
        queue.fill(feed, table, true, now);
        queue.updates.append(&mut queue.spawns);
        queue.updates.sort_unstable();
        builder.put_whole_update(frame, (feed, &queue.updates), table, message, now);
        if self.relevance.is_none() {
            feed.drop_settled(frame);
        }
    }

    pub(super) fn has_state_of(&self, id: EntityId) -> bool {
        self.table.sent.row(id).is_some()
    }

    /// The entities that the state table has, and the store no longer has.
    pub(super) fn missing_from(&self, store: &Store) -> impl Iterator<Item = EntityId> {
        let is_missing =
            |(row, id): &(usize, &EntityId)| store.view().ids().get(*row) != Some(id) && store.row(**id).is_none();
        self.table.sent.view().ids().iter().enumerate().filter(is_missing).map(|(_, id)| *id)
    }

    /// Whether a player may be told of an entity.
    pub(crate) fn may_disclose(&self, player: WorkspaceId, id: EntityId) -> bool {
        let is_subscribed = || self.feeds.get(&player).is_some_and(|feed| feed.index_of(id).is_some());
        !self.has_interest() || id.is_of(player) || is_subscribed()
    }

    /// Blanks the fields that a player may not see.
    pub(crate) fn hide_fields(&self, player: WorkspaceId, view: &mut View) {
        if !self.table.has_hidden_fields {
            return;
        }
        let schema = view.schema().clone();
        let ids = view.ids().to_vec();
        view.adjust(0, &ids, |id, entity| {
            for field in self.table.fields().filter(|field| !self.table.visibility(*field).admits(player, *id)) {
                entity.set(FieldId(field), &Value::initial(&schema.fields()[field].kind));
            }
        });
    }
}
