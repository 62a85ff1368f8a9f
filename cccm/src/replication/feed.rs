//! What one peer is owed, and what it has acknowledged.

use plugsync_workspace_model::{EntityId, NodeId, Time, WorkspaceId};

use super::acks::{Ack, AckPacing, InFlight};
use super::byte_budget::ByteBudget;
use super::messages::{ByKind, MessageKind, Removal};
use super::state_table::StateTable;
use super::subscription::{REST_AFTER, Subscription};

/// A feed gives back the memory of more unused subscriptions than this.
const MAX_SPARE_SUBSCRIPTIONS: usize = 4096;

pub(super) struct PeerFeed {
    pub(super) peer: NodeId,
    /// Sorted by id. Under interest management, these are the peer's entities of interest. Otherwise an entity has a
    /// subscription only while the peer may be behind on it, so a world at rest takes no memory here.
    pub(super) subscriptions: Vec<Subscription>,
    pub(super) removals: Vec<Removal>,
    pub(super) in_flight: InFlight,
    pub(super) ack_pacing: AckPacing,
    pub(super) byte_budget: Option<ByteBudget>,
    /// The recent size of a state, with its share of the packet's header.
    pub(super) bytes_per_state: ByKind<f64>,
    /// Whether the last interval left states unsent, for want of room.
    pub(super) is_limited: bool,
    /// For a peer that is served on request, the round in which its interest was last found.
    pub(super) last_pull: u64,
    /// Whether nothing has been published since the peer joined. The first changes may announce entities that it was
    /// sent on joining, so until then no subscription is dropped.
    pub(super) is_new: bool,
    /// If only one entity fits, spawns and updates take turns.
    pub(super) is_turn_of_spawns: bool,
}

/// A changed entity, as the state table has published it.
#[derive(Clone, Copy)]
pub(super) struct PublishedChange {
    pub(super) id: EntityId,
    pub(super) row: usize,
    pub(super) kind: MessageKind,
    /// The peer that the change came from.
    pub(super) source: Option<NodeId>,
    /// The round of the entity's previous change.
    pub(super) previous: u64,
}

impl PeerFeed {
    pub(super) fn new(peer: NodeId) -> Self {
        Self {
            peer,
            subscriptions: Vec::new(),
            removals: Vec::new(),
            in_flight: InFlight::default(),
            ack_pacing: AckPacing::default(),
            byte_budget: None,
            bytes_per_state: ByKind { spawns: 64.0, updates: 64.0 },
            is_limited: false,
            last_pull: 0,
            is_new: true,
            is_turn_of_spawns: false,
        }
    }

    pub(super) fn player(&self) -> WorkspaceId {
        self.peer.workspace()
    }

    pub(super) fn index_of(&self, id: EntityId) -> Option<usize> {
        find(&self.subscriptions, id, 0).ok()
    }

    /// Queues removals, which are sorted by id, except those of entities that the peer was never sent.
    pub(super) fn withdraw(&mut self, removals: impl Iterator<Item = Removal> + Clone) {
        let is_unsent = |id| self.index_of(id).is_some_and(|index| !self.subscriptions[index].is_announced());
        let known = Vec::from_iter(removals.clone().filter(|removal| !is_unsent(removal.id)));
        self.removals.extend(known);
        let mut ids = removals.map(|removal| removal.id).peekable();
        self.subscriptions.retain(|subscription| {
            while ids.next_if(|id| *id < subscription.id).is_some() {}
            ids.peek() != Some(&subscription.id)
        });
    }

    /// Without interest management: marks every change as pending. `changes` is sorted by id.
    pub(super) fn mark_changes(&mut self, changes: &[PublishedChange]) {
        let known = self.subscriptions.len();
        let mut next = 0;
        for change in changes.iter().filter(|change| change.source != Some(self.peer)) {
            match find(&self.subscriptions[..known], change.id, next) {
                Ok(index) => {
                    self.subscriptions[index].row = change.row;
                    self.subscriptions[index].mark_pending(change.kind);
                    next = index + 1;
                }
                Err(_) if change.kind == MessageKind::Spawn => {
                    self.subscriptions.push(Subscription::owed(change.id, change.row));
                }
                Err(_) => {
                    let mut subscription = Subscription::current(change.id, change.row, change.previous);
                    subscription.mark_pending(change.kind);
                    self.subscriptions.push(subscription);
                }
            }
        }
        if !self.subscriptions[known.saturating_sub(1)..].is_sorted_by_key(|subscription| subscription.id) {
            // A stable sort merges the two sorted runs in linear time.
            self.subscriptions.sort_by_key(|subscription| subscription.id);
        }
    }

    /// What is to be sent for a subscription now. Nothing is, if it would tell the peer nothing new, as when only a
    /// hidden field has been written.
    #[inline]
    pub(super) fn due(&mut self, index: usize, table: &StateTable, now: Time) -> Option<MessageKind> {
        let player = self.player();
        let subscription = &mut self.subscriptions[index];
        let kind = subscription.pending?;
        subscription.row = table.row(subscription.id, subscription.row)?;
        if subscription.sent_round == 0 || table.has_news(subscription.row, subscription.sent_round, player) {
            return Some(kind);
        }
        subscription.pending = match kind {
            // A later spawn of the same state has a greater age, from which the peer can tell that the entity is at rest.
            MessageKind::Spawn if now > subscription.sent_at => Some(kind),
            MessageKind::Rest if !table.has_hidden_fields => Some(kind),
            MessageKind::Update | MessageKind::Rest if table.has_hidden_fields && !subscription.has_rested => {
                // Writes to hidden fields must not put off the reliable state at rest: that would reveal them, and
                // leave a lost update unrepaired.
                if now - subscription.sent_at < REST_AFTER {
                    return None;
                }
                Some(MessageKind::Rest)
            }
            _ => None,
        };
        subscription.pending
    }

    pub(super) fn on_ack(&mut self, ack: Ack) {
        let subscriptions = &mut self.subscriptions;
        let mut next = 0;
        self.in_flight.on_ack(ack, |datagram, id, is_recorded| {
            if let Ok(index) = find(subscriptions, id, next) {
                subscriptions[index].on_arrived(datagram.round, is_recorded.then_some(datagram.frame));
                next = index + 1;
            }
        });
    }

    /// Drops the subscriptions of the entities that the peer is sure to have at rest.
    pub(super) fn drop_settled(&mut self, frame: u64) {
        let reliable_round = self.in_flight.reliable_round;
        self.subscriptions.retain(|it| {
            !it.has_rested || it.pending.is_some() || it.since(reliable_round) < it.sent_round || it.has_baseline(frame)
        });
        if self.subscriptions.capacity() > MAX_SPARE_SUBSCRIPTIONS + 4 * self.subscriptions.len() {
            self.subscriptions.shrink_to(2 * self.subscriptions.len());
        }
    }
}

/// A binary search that first tries `guess`, because entities are mostly looked up in order.
#[inline]
fn find(subscriptions: &[Subscription], id: EntityId, guess: usize) -> Result<usize, usize> {
    match subscriptions.get(guess) {
        Some(subscription) if subscription.id == id => Ok(guess),
        _ => subscriptions.binary_search_by_key(&id, |subscription| subscription.id),
    }
}
