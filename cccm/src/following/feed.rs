//! What one peer has been sent, and what is still pending for it.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use plugsync_workspace_model::{EntityId, NodeId, Time};

use super::byte_budget::ByteBudget;
use super::packed_receiver::{Ack, MAX_BASELINES};
use super::{MessageKind, Removal};
use crate::wire::{CodedState, Message};

/// Past this many unacknowledged messages, the states in the oldest can no longer become baselines.
const MAX_UNACKNOWLEDGED: usize = 1024;
/// The size of the runtime's header on a message, once a game has run for some minutes.
pub(super) const ENVELOPE_BYTES: usize = 10;

pub(super) struct PeerFeed {
    pub(super) peer: NodeId,
    pub(super) subscriptions: BTreeMap<EntityId, Subscription>,
    /// The entities for which a message is pending.
    pub(super) pending_entities: BTreeSet<EntityId>,
    pub(super) removals: Vec<Removal>,
    pub(super) byte_budget: Option<ByteBudget>,
    last_number: u64,
    last_spawn_acked: u64,
    unacknowledged: BTreeMap<u64, Vec<(EntityId, DeltaBaseline)>>,
}

/// The replication state of one entity for one peer.
#[derive(Default)]
pub(super) struct Subscription {
    pub(super) pending: Option<MessageKind>,
    /// Accumulates while a message is pending.
    pub(super) priority: f64,
    is_announced: bool,
    /// The number of the message that carried the entity's spawn, and when that message was sent.
    spawn_number: u64,
    spawn_sent: Time,
    /// How many states of the entity have been sent.
    count: u64,
    /// The last state that was sent, and whether the peer was told that the entity is at rest in it.
    last: Option<(Rc<CodedState>, bool)>,
    baseline: Option<DeltaBaseline>,
}

/// A state that was sent, which later states can be encoded against once it is acknowledged.
pub(super) struct DeltaBaseline {
    pub(super) number: u64,
    pub(super) state: Rc<CodedState>,
    count: u64,
}

impl Subscription {
    /// Whether a message would tell the peer nothing new, as when only a hidden field has been written.
    pub(super) fn repeats(&self, kind: MessageKind, state: &CodedState, now: Time) -> bool {
        let is_new_information = |has_rested: bool| match kind {
            MessageKind::Update => false,
            MessageKind::Rest => !has_rested,
            // A later spawn of the same state has a greater age, from which the peer can tell that the entity is at
            // rest.
            MessageKind::Spawn => now > self.spawn_sent,
            _ => true,
        };
        self.last.as_ref().is_some_and(|(last, has_rested)| **last == *state && !is_new_information(*has_rested))
    }

    pub(super) fn baseline(&self, kind: MessageKind) -> Option<&DeltaBaseline> {
        self.baseline
            .as_ref()
            .filter(|baseline| kind != MessageKind::Spawn && self.count - baseline.count < MAX_BASELINES)
    }
}

impl PeerFeed {
    pub(super) fn new(peer: NodeId) -> Self {
        Self {
            peer,
            subscriptions: BTreeMap::new(),
            pending_entities: BTreeSet::new(),
            removals: Vec::new(),
            byte_budget: None,
            last_number: 0,
            last_spawn_acked: 0,
            unacknowledged: BTreeMap::new(),
        }
    }

    /// Marks an entity as pending. Unless `kind` is a spawn, the peer is taken to know the entity already.
    pub(super) fn mark_pending(&mut self, id: EntityId, kind: MessageKind) {
        let new = || Subscription { is_announced: kind != MessageKind::Spawn, ..Subscription::default() };
        let pending = &mut self.subscriptions.entry(id).or_insert_with(new).pending;
        *pending = pending.filter(|pending| *pending == MessageKind::Spawn).or(Some(kind));
        self.pending_entities.insert(id);
    }

    /// Queues an entity's removal, unless the peer is known never to have been sent the entity.
    pub(super) fn withdraw(&mut self, removal: Removal) {
        self.pending_entities.remove(&removal.id);
        if self.subscriptions.remove(&removal.id).is_none_or(|subscription| subscription.is_announced) {
            self.removals.push(removal);
        }
    }

    pub(super) fn next_number(&mut self) -> u64 {
        self.last_number += 1;
        self.last_number
    }

    /// Records that a state has been packed into the message with the given number.
    pub(super) fn record_sent(
        &mut self,
        (id, state): (EntityId, Rc<CodedState>),
        (kind, number): (MessageKind, u64),
        has_deltas: bool,
        now: Time,
    ) {
        let Entry::Occupied(subscription) = self.subscriptions.entry(id) else { return };
        let subscription = subscription.into_mut();
        if kind == MessageKind::Spawn {
            subscription.is_announced = true;
            subscription.spawn_number = number;
            subscription.baseline = None;
            subscription.spawn_sent = now;
        }
        subscription.count += 1;
        subscription.last = Some((Rc::clone(&state), kind == MessageKind::Rest));
        // A datagram may overtake the spawn. The peer then ignores the entity, or keeps its state only until an earlier
        // despawn arrives. So a state can be a baseline only once the spawn is acknowledged.
        if has_deltas && (kind == MessageKind::Spawn || subscription.spawn_number <= self.last_spawn_acked) {
            let baseline = DeltaBaseline { number, state, count: subscription.count };
            self.unacknowledged.entry(number).or_default().push((id, baseline));
            if self.unacknowledged.len() > MAX_UNACKNOWLEDGED {
                self.unacknowledged.pop_first();
            }
        }
    }

    pub(super) fn on_ack(&mut self, ack: Ack) {
        self.last_spawn_acked = self.last_spawn_acked.max(ack.last_spawn);
        while let Some(oldest) = self.unacknowledged.first_entry().filter(|oldest| *oldest.key() <= ack.newest) {
            for (id, baseline) in oldest.remove().into_iter().filter(|(_, baseline)| ack.covers(baseline.number)) {
                if let Some(subscription) =
                    self.subscriptions.get_mut(&id).filter(|it| it.spawn_number <= baseline.number)
                {
                    subscription.baseline = Some(baseline);
                }
            }
        }
    }

    /// Counts a message against the peer's budget.
    pub(super) fn charge(&mut self, message: &Message) {
        if let Some(byte_budget) = &mut self.byte_budget {
            byte_budget.spend(ENVELOPE_BYTES + message.bytes().len());
        }
    }
}
