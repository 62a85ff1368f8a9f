//! Sends each peer its own selection and encoding, for a connector with deltas, visibility, a budget or interest.

use std::collections::{BTreeMap, BTreeSet};
use std::mem;

use plugsync_workspace_model::architecture::{Budget, Terms, Visibility};
use plugsync_workspace_model::{EntityId, FieldId, Matcher, NodeId, Store, Time, Value, View, WorkspaceId};
use serde::Serialize;

use super::byte_budget::ByteBudget;
use super::feed::PeerFeed;
use super::packed_receiver::Ack;
use super::packet_builder::{ONE_DATAGRAM, PacketBuilder};
use super::sender::RemovedEntity;
use super::{MessageKind, Removal, source};
use crate::{Context, Delivery, Seat};

/// The bounds of an entity's weight, so that the lowest priority is still sent eventually.
const WEIGHT_BOUNDS: (f64, f64) = (0.01, 100.0);

pub(super) struct PeerFeeds {
    feeds: BTreeMap<WorkspaceId, PeerFeed>,
    /// The peers that may have pending messages.
    busy: BTreeSet<WorkspaceId>,
    builder: PacketBuilder,
    matcher: Option<Box<dyn Matcher>>,
    budget: Option<Budget>,
    interval: Time,
}

/// A changed entity, the kind of message that it needs, and the peer that the change came from.
pub(super) type EntityChange = (EntityId, MessageKind, Option<NodeId>);

impl PeerFeeds {
    /// `None` if all peers can be sent the same bytes. The authority is sent everything, so only the authority filters.
    pub(super) fn new(terms: &Terms, seat: &Seat, updates: Delivery) -> Option<Self> {
        let mut sending = terms.sending.clone();
        if !seat.is_authority() {
            sending.budget = None;
            sending.interest = None;
            sending.visibility.fill(Visibility::Everyone);
        }
        sending.differs_by_peer().then(|| Self {
            feeds: BTreeMap::new(),
            busy: BTreeSet::new(),
            matcher: sending.interest.map(|scope| scope.matcher()),
            builder: PacketBuilder::new(terms, sending.visibility, updates),
            budget: sending.budget,
            interval: terms.interval,
        })
    }

    pub(super) fn has_interest(&self) -> bool {
        self.matcher.is_some()
    }

    pub(super) fn has_backlog(&self) -> bool {
        !self.busy.is_empty()
    }

    /// Tells interest management about rows that have changed, whether or not they are to be sent.
    pub(super) fn update_interest(&mut self, store: &Store, rows: &[usize]) {
        if let Some(matcher) = &mut self.matcher {
            matcher.update(store, rows);
        }
    }

    /// The entities whose spawns have been sent to some peer since the last call.
    pub(super) fn take_announced(&mut self) -> impl Iterator<Item = EntityId> {
        self.builder.announced.drain(..)
    }

    /// Starts a peer's feed, and sends it its own entities at once. Other entities may have to wait for the peer's
    /// budget, or for the next evaluation of its interest.
    pub(super) fn add_peer(&mut self, peer: NodeId, cx: &mut Context<'_>) {
        let player = peer.workspace();
        // A peer that has submitted operations is rejoining after a swap. It is about to get verdicts, and must then
        // show their effects.
        let is_urgent = cx.departure(player).is_some();
        let own = Vec::from_iter(cx.store().owned_by(player).filter(|id| id.is_of(player)));
        if let Some(matcher) = &mut self.matcher {
            matcher.join(player);
        }
        let entities = match &mut self.matcher {
            Some(matcher) if is_urgent => matcher.entities_for(player, cx.store()),
            Some(_) => &own,
            None => cx.store().view().ids(),
        };
        let mut feed = PeerFeed::new(peer);
        for id in entities.iter().filter(|id| !comes_from(peer, **id, cx)) {
            feed.mark_pending(*id, MessageKind::Spawn);
        }
        self.builder.start_round();
        // One message, because a transport would take a large store in pieces for a backlog that the peer is not
        // reading.
        let first = if is_urgent { Vec::from_iter(feed.pending_entities.iter().copied()) } else { own };
        for id in first {
            self.builder.pack_pending(id, &mut feed, usize::MAX, cx);
        }
        self.builder.send_states(&mut feed, cx);
        feed.byte_budget = self.budget.map(|budget| ByteBudget::new(budget, self.interval, cx.now()));
        self.feeds.insert(player, feed);
        self.send_pending(player, usize::MAX, cx);
    }

    pub(super) fn remove_peer(&mut self, peer: NodeId) {
        self.feeds.remove(&peer.workspace());
        if let Some(matcher) = &mut self.matcher {
            matcher.leave(peer.workspace());
        }
    }

    pub(super) fn on_ack(&mut self, from: NodeId, ack: Ack) {
        if let Some(feed) = self.feeds.get_mut(&from.workspace()) {
            feed.on_ack(ack);
        }
    }

    /// Sends one interval's removals and changes. Both lists are sorted by entity id.
    pub(super) fn send_changes(&mut self, removed: &[RemovedEntity], changes: &[EntityChange], cx: &mut Context<'_>) {
        match &mut self.matcher {
            Some(matcher) => {
                while let Some(player) = matcher.next_due_player() {
                    let entities = matcher.entities_for(player, cx.store());
                    if let Some(feed) = self.feeds.get_mut(&player) {
                        apply_interest(feed, entities, removed, changes, cx);
                        self.busy.insert(player);
                    }
                }
                cx.searched(matcher.take_work());
            }
            None if removed.is_empty() && changes.is_empty() => {}
            None => {
                for (player, feed) in &mut self.feeds {
                    let peer = Some(feed.peer);
                    for removed in removed.iter().filter(|removed| removed.source != peer) {
                        feed.withdraw(removed.removal(cx.now()));
                    }
                    for (id, kind, _) in changes.iter().filter(|(.., source)| *source != peer) {
                        feed.mark_pending(*id, *kind);
                    }
                    self.busy.insert(*player);
                }
            }
        }
        self.builder.start_round();
        for player in mem::take(&mut self.busy) {
            self.send_pending(player, ONE_DATAGRAM, cx);
        }
        self.builder.datagrams.flush(cx);
    }

    /// Sends a peer its pending entities, highest accumulated priority first, until its budget is spent.
    fn send_pending(&mut self, player: WorkspaceId, max_bytes: usize, cx: &mut Context<'_>) {
        let Some(feed) = self.feeds.get_mut(&player) else { return };
        if let Some(byte_budget) = &mut feed.byte_budget {
            byte_budget.fill(cx.now());
        }
        self.builder.send_despawns(feed, cx);
        let mut queue = Vec::from_iter(feed.pending_entities.iter().map(|id| (*id, 0.0)));
        if let Some(budget) = self.budget {
            for (id, priority) in &mut queue {
                let Some(subscription) = feed.subscriptions.get_mut(id) else { continue };
                subscription.priority += weight(*id, budget.priority, cx.store());
                *priority = subscription.priority;
            }
            queue.sort_by(|a, b| b.1.total_cmp(&a.1));
        }
        for (id, _) in queue {
            if feed.byte_budget.as_ref().is_some_and(|byte_budget| !byte_budget.exceeds(self.builder.unsent_bytes())) {
                self.busy.insert(player);
                break;
            }
            self.builder.pack_pending(id, feed, max_bytes, cx);
        }
        self.builder.send_states(feed, cx);
    }

    /// Must be called after [`send_changes`](Self::send_changes). A receipt ignores the budget, and so do the spawns
    /// that it needs.
    pub(super) fn send_receipt(
        &mut self,
        peer: NodeId,
        (verdicts, written): (&impl Serialize, &BTreeSet<EntityId>),
        cx: &mut Context<'_>,
    ) {
        let Some(feed) = self.feeds.get_mut(&peer.workspace()) else { return };
        for id in written {
            if feed.subscriptions.get(id).is_some_and(|subscription| subscription.pending == Some(MessageKind::Spawn)) {
                self.builder.pack_pending(*id, feed, ONE_DATAGRAM, cx);
            }
        }
        self.builder.send_states(feed, cx);
        for id in written {
            self.builder.pack((*id, MessageKind::Receipt), feed, usize::MAX, cx);
        }
        self.builder.send_receipt(verdicts, feed, cx);
    }

    /// Whether a player may be told of an entity.
    pub(super) fn may_disclose(&self, player: WorkspaceId, id: EntityId) -> bool {
        let is_subscribed = || self.feeds.get(&player).is_some_and(|feed| feed.subscriptions.contains_key(&id));
        !self.has_interest() || id.is_of(player) || is_subscribed()
    }

    /// Blanks the fields that a player may not see.
    pub(super) fn hide_fields(&self, player: WorkspaceId, view: &mut View) {
        let schema = view.schema().clone();
        let ids = view.ids().to_vec();
        view.adjust(0, &ids, |id, entity| {
            let fields = schema.fields().iter().zip(&self.builder.visibility).zip((0..).map(FieldId));
            for ((declared, _), field) in fields.filter(|((_, visibility), _)| !visibility.admits(player, *id)) {
                entity.set(field, &Value::initial(&declared.kind));
            }
        });
    }
}

/// Updates a feed to the entities that its player is now interested in.
fn apply_interest(
    feed: &mut PeerFeed,
    entities: &[EntityId],
    removed: &[RemovedEntity],
    changes: &[EntityChange],
    cx: &Context<'_>,
) {
    let lost = feed.subscriptions.keys().filter(|id| entities.binary_search(id).is_err());
    for id in Vec::from_iter(lost.copied()) {
        let despawned = removed.binary_search_by_key(&id, |removed| removed.id);
        feed.withdraw(despawned.map_or(Removal { id, age: None }, |index| removed[index].removal(cx.now())));
    }
    for id in entities {
        if feed.subscriptions.contains_key(id) {
            let index = changes.binary_search_by_key(id, |(id, ..)| *id);
            if let Ok(index) = index {
                feed.mark_pending(*id, changes[index].1);
            }
        } else if !comes_from(feed.peer, *id, cx) {
            feed.mark_pending(*id, MessageKind::Spawn);
        }
    }
}

fn comes_from(peer: NodeId, id: EntityId, cx: &Context<'_>) -> bool {
    cx.store().row(id).is_some_and(|row| source(row, cx) == Some(peer))
}

fn weight(id: EntityId, field: Option<FieldId>, store: &Store) -> f64 {
    let weight = match field.zip(store.row(id)).map(|(field, row)| store.view().entity(row).get(field)) {
        Some(Value::Number(number)) => number,
        Some(Value::Int(int)) => int as f64,
        _ => 1.0,
    };
    weight.clamp(WEIGHT_BOUNDS.0, WEIGHT_BOUNDS.1)
}
