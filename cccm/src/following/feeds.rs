//! Sends each peer its own selection and encoding, for a connector with deltas, visibility, a budget or interest.

use std::collections::{BTreeMap, BTreeSet};
use std::mem;

use plugsync_workspace_model::architecture::{Budget, Terms, Visibility};
use plugsync_workspace_model::{EntityId, FieldId, Matcher, NodeId, Store, Time, Value, View, WorkspaceId};
use serde::Serialize;

use super::allowance::Allowance;
use super::courier::{Courier, ONE_DATAGRAM};
use super::feed::Feed;
use super::intake::Ack;
use super::sender::Gone;
use super::{Kind, Removal, source};
use crate::{Context, Delivery, Seat};

/// A priority is kept within these, so that the lowest is still sent in the end.
const PRIORITIES: (f64, f64) = (0.01, 100.0);

pub(super) struct Feeds {
    feeds: BTreeMap<WorkspaceId, Feed>,
    /// The peers that may be owed something.
    busy: BTreeSet<WorkspaceId>,
    courier: Courier,
    matcher: Option<Box<dyn Matcher>>,
    budget: Option<Budget>,
    interval: Time,
}

/// What has happened to an entity, and the peer that knows already.
pub(super) type TransportEvent = (EntityId, Kind, Option<NodeId>);

impl Feeds {
    /// `None` if all peers can be sent the same bytes. The authority is sent everything, so only it selects.
    pub(super) fn new(terms: &Terms, seat: &Seat, updates: Delivery) -> Option<Self> {
        let mut sending = terms.sending.clone();
        if !seat.is_authority() {
            (sending.budget, sending.interest) = (None, None);
            sending.visibility.fill(Visibility::Everyone);
        }
        sending.differs_by_peer().then(|| Self {
            feeds: BTreeMap::new(),
            busy: BTreeSet::new(),
            matcher: sending.interest.map(|scope| scope.matcher()),
            courier: Courier::new(terms, sending.visibility, updates),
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

    /// Learns of rows that have changed, whether or not they are to be sent.
    pub(super) fn follow(&mut self, store: &Store, rows: &[usize]) {
        self.matcher.iter_mut().for_each(|matcher| matcher.update(store, rows));
    }

    /// The entities that some peer has been told of since the last call.
    pub(super) fn take_announced(&mut self) -> impl Iterator<Item = EntityId> {
        self.courier.announced.drain(..)
    }

    /// Sends a peer its own entities at once. The others may have to wait for its budget, or for the next look at its interest.
    pub(super) fn welcome(&mut self, peer: NodeId, cx: &mut Context<'_>) {
        let player = peer.workspace();
        // One that has played is back from a swap, and is about to be told verdicts whose effects it must then show.
        let is_urgent = cx.departure(player).is_some();
        let own = Vec::from_iter(cx.store().owned_by(player).filter(|id| id.is_of(player)));
        self.matcher.iter_mut().for_each(|matcher| matcher.join(player));
        let entities = match &mut self.matcher {
            Some(matcher) if is_urgent => matcher.look(player, cx.store()),
            Some(_) => &own,
            None => cx.store().view().ids(),
        };
        let mut feed = Feed::new(peer);
        entities.iter().filter(|id| !comes_from(peer, **id, cx)).for_each(|id| feed.owe(*id, Kind::Spawn));
        self.courier.start_round();
        // In pieces, a large store would look to a transport like a backlog that the peer is not reading.
        let first = if is_urgent { Vec::from_iter(feed.waiting.iter().copied()) } else { own };
        first.into_iter().for_each(|id| self.courier.pack_owed(id, &mut feed, usize::MAX, cx));
        self.courier.post_states(&mut feed, cx);
        feed.allowance = self.budget.map(|budget| Allowance::new(budget, self.interval, cx.now()));
        self.feeds.insert(player, feed);
        self.serve(player, usize::MAX, cx);
    }

    pub(super) fn leave(&mut self, peer: NodeId) {
        self.feeds.remove(&peer.workspace());
        self.matcher.iter_mut().for_each(|matcher| matcher.leave(peer.workspace()));
    }

    pub(super) fn hear(&mut self, from: NodeId, ack: Ack) {
        self.feeds.get_mut(&from.workspace()).into_iter().for_each(|feed| feed.hear(ack));
    }

    /// One interval's work. Both lists are in the order of their ids.
    pub(super) fn spread(&mut self, gone: &[Gone], happenings: &[TransportEvent], cx: &mut Context<'_>) {
        match &mut self.matcher {
            Some(matcher) => {
                while let Some(player) = matcher.stirred() {
                    let entities = matcher.look(player, cx.store());
                    if let Some(feed) = self.feeds.get_mut(&player) {
                        select(feed, entities, gone, happenings, cx);
                        self.busy.insert(player);
                    }
                }
                cx.searched(matcher.take_work());
            }
            None if gone.is_empty() && happenings.is_empty() => {}
            None => {
                for (player, feed) in &mut self.feeds {
                    let peer = Some(feed.peer);
                    for gone in gone.iter().filter(|gone| gone.source != peer) {
                        feed.withdraw(gone.removal(cx.now()));
                    }
                    for (id, kind, _) in happenings.iter().filter(|(.., source)| *source != peer) {
                        feed.owe(*id, *kind);
                    }
                    self.busy.insert(*player);
                }
            }
        }
        self.courier.start_round();
        mem::take(&mut self.busy).into_iter().for_each(|player| self.serve(player, ONE_DATAGRAM, cx));
        self.courier.datagrams.flush(cx);
    }

    /// Sends a peer what it is owed, the longest overdue first, until its allowance is spent.
    fn serve(&mut self, player: WorkspaceId, most_bytes: usize, cx: &mut Context<'_>) {
        let Some(feed) = self.feeds.get_mut(&player) else { return };
        feed.allowance.iter_mut().for_each(|allowance| allowance.fill(cx.now()));
        self.courier.post_despawns(feed, cx);
        let mut queue = Vec::from_iter(feed.waiting.iter().map(|id| (*id, 0.0)));
        if let Some(budget) = self.budget {
            for (id, priority) in &mut queue {
                let Some(subscription) = feed.subscriptions.get_mut(id) else { continue };
                subscription.priority += weight(*id, budget.priority, cx.store());
                *priority = subscription.priority;
            }
            queue.sort_by(|a, b| b.1.total_cmp(&a.1));
        }
        for (id, _) in queue {
            if feed.allowance.as_ref().is_some_and(|allowance| !allowance.outlasts(self.courier.unsent_bytes())) {
                self.busy.insert(player);
                break;
            }
            self.courier.pack_owed(id, feed, most_bytes, cx);
        }
        self.courier.post_states(feed, cx);
    }

    /// Must follow [`spread`](Self::spread). A receipt does not wait for the budget, and nor do the spawns that it needs.
    pub(super) fn send_receipt(
        &mut self,
        peer: NodeId,
        (verdicts, written): (&impl Serialize, &BTreeSet<EntityId>),
        cx: &mut Context<'_>,
    ) {
        let Some(feed) = self.feeds.get_mut(&peer.workspace()) else { return };
        for id in written {
            if feed.subscriptions.get(id).is_some_and(|subscription| subscription.owed == Some(Kind::Spawn)) {
                self.courier.pack_owed(*id, feed, ONE_DATAGRAM, cx);
            }
        }
        self.courier.post_states(feed, cx);
        written.iter().for_each(|id| self.courier.pack((*id, Kind::Receipt), feed, usize::MAX, cx));
        self.courier.post_receipt(verdicts, feed, cx);
    }

    /// Whether a player may be told of an entity.
    pub(super) fn discloses(&self, player: WorkspaceId, id: EntityId) -> bool {
        let is_subscribed = || self.feeds.get(&player).is_some_and(|feed| feed.subscriptions.contains_key(&id));
        !self.has_interest() || id.is_of(player) || is_subscribed()
    }

    /// Blanks the fields that a player may not see.
    pub(super) fn censor(&self, player: WorkspaceId, view: &mut View) {
        let (schema, ids) = (view.schema().clone(), view.ids().to_vec());
        view.adjust(0, &ids, |id, entity| {
            let fields = schema.fields().iter().zip(&self.courier.visibility).zip((0..).map(FieldId));
            for ((declared, _), field) in fields.filter(|((_, visibility), _)| !visibility.admits(player, *id)) {
                entity.set(field, &Value::initial(&declared.kind));
            }
        });
    }
}

/// Brings a feed in line with the entities that its player is now interested in.
fn select(feed: &mut Feed, entities: &[EntityId], gone: &[Gone], happenings: &[TransportEvent], cx: &Context<'_>) {
    let lost = feed.subscriptions.keys().filter(|id| entities.binary_search(id).is_err());
    for id in Vec::from_iter(lost.copied()) {
        let despawned = gone.binary_search_by_key(&id, |gone| gone.id);
        feed.withdraw(despawned.map_or(Removal { id, age: None }, |place| gone[place].removal(cx.now())));
    }
    for id in entities {
        if feed.subscriptions.contains_key(id) {
            let place = happenings.binary_search_by_key(id, |(id, ..)| *id);
            place.into_iter().for_each(|place| feed.owe(*id, happenings[place].1));
        } else if !comes_from(feed.peer, *id, cx) {
            feed.owe(*id, Kind::Spawn);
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
    weight.clamp(PRIORITIES.0, PRIORITIES.1)
}
