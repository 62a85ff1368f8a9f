//! What one peer has, and what it is still owed.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use plugsync_workspace_model::{EntityId, NodeId, Time};

use super::allowance::Allowance;
use super::intake::{Ack, HISTORY};
use super::{Kind, Removal};
use crate::wire::{Coded, Message};

/// Past this many unacknowledged messages, the oldest can no longer give bases.
const MOST_UNACKNOWLEDGED: usize = 1024;
/// What the runtime puts in front of a message, once a game has run for some minutes.
pub(super) const ENVELOPE_BYTES: usize = 10;

pub(super) struct Feed {
    pub(super) peer: NodeId,
    pub(super) subscriptions: BTreeMap<EntityId, Subscription>,
    /// The entities that are owed something.
    pub(super) waiting: BTreeSet<EntityId>,
    pub(super) gone: Vec<Removal>,
    pub(super) allowance: Option<Allowance>,
    last_number: u64,
    last_spawn_heard: u64,
    unacknowledged: BTreeMap<u64, Vec<(EntityId, Base)>>,
}

/// One entity, as one peer has it.
#[derive(Default)]
pub(super) struct Subscription {
    pub(super) owed: Option<Kind>,
    /// It grows while something is owed.
    pub(super) priority: f64,
    is_announced: bool,
    /// The number of the message that announced it, and when that was sent.
    since: u64,
    announced_at: Time,
    /// How many of its states have been sent.
    count: u64,
    /// The last of them, and whether the peer was told that it rests there.
    last: Option<(Rc<Coded>, bool)>,
    base: Option<Base>,
}

/// A state that was sent.
pub(super) struct Base {
    pub(super) number: u64,
    pub(super) state: Rc<Coded>,
    count: u64,
}

impl Subscription {
    /// Whether a message would tell the peer nothing, as when only a hidden field has been written.
    pub(super) fn repeats(&self, kind: Kind, state: &Coded, now: Time) -> bool {
        let is_news = |has_rested: bool| match kind {
            Kind::Update => false,
            Kind::Rest => !has_rested,
            // By its age, a later spawn of the same state can tell the peer that the entity rests.
            Kind::Spawn => now > self.announced_at,
            _ => true,
        };
        self.last.as_ref().is_some_and(|(last, has_rested)| **last == *state && !is_news(*has_rested))
    }

    pub(super) fn base(&self, kind: Kind) -> Option<&Base> {
        self.base.as_ref().filter(|base| kind != Kind::Spawn && self.count - base.count < HISTORY)
    }
}

impl Feed {
    pub(super) fn new(peer: NodeId) -> Self {
        let (subscriptions, waiting, gone, allowance, unacknowledged) = Default::default();
        Self { peer, subscriptions, waiting, gone, allowance, last_number: 0, last_spawn_heard: 0, unacknowledged }
    }

    /// Notes that an entity is to be sent. Only a spawn can be the first that the peer hears of it.
    pub(super) fn owe(&mut self, id: EntityId, kind: Kind) {
        let new = || Subscription { is_announced: kind != Kind::Spawn, ..Subscription::default() };
        let owed = &mut self.subscriptions.entry(id).or_insert_with(new).owed;
        *owed = owed.filter(|owed| *owed == Kind::Spawn).or(Some(kind));
        self.waiting.insert(id);
    }

    /// Has the peer drop an entity, unless it is known not to have heard of it.
    pub(super) fn withdraw(&mut self, removal: Removal) {
        self.waiting.remove(&removal.id);
        if self.subscriptions.remove(&removal.id).is_none_or(|subscription| subscription.is_announced) {
            self.gone.push(removal);
        }
    }

    pub(super) fn next_number(&mut self) -> u64 {
        self.last_number += 1;
        self.last_number
    }

    /// Notes that a state has gone into the message with that number.
    pub(super) fn note(
        &mut self,
        (id, state): (EntityId, Rc<Coded>),
        (kind, number): (Kind, u64),
        has_deltas: bool,
        now: Time,
    ) {
        let Entry::Occupied(subscription) = self.subscriptions.entry(id) else { return };
        let subscription = subscription.into_mut();
        if kind == Kind::Spawn {
            (subscription.is_announced, subscription.since, subscription.base) = (true, number, None);
            subscription.announced_at = now;
        }
        subscription.count += 1;
        subscription.last = Some((Rc::clone(&state), kind == Kind::Rest));
        // A datagram may overtake the spawn. The peer then ignores the entity, or keeps its state until an earlier despawn.
        if has_deltas && (kind == Kind::Spawn || subscription.since <= self.last_spawn_heard) {
            let base = Base { number, state, count: subscription.count };
            self.unacknowledged.entry(number).or_default().push((id, base));
            if self.unacknowledged.len() > MOST_UNACKNOWLEDGED {
                self.unacknowledged.pop_first();
            }
        }
    }

    pub(super) fn hear(&mut self, ack: Ack) {
        self.last_spawn_heard = self.last_spawn_heard.max(ack.last_spawn);
        while let Some(oldest) = self.unacknowledged.first_entry().filter(|oldest| *oldest.key() <= ack.newest) {
            for (id, base) in oldest.remove().into_iter().filter(|(_, base)| ack.covers(base.number)) {
                if let Some(subscription) = self.subscriptions.get_mut(&id).filter(|it| it.since <= base.number) {
                    subscription.base = Some(base);
                }
            }
        }
    }

    /// Counts a message against the peer's budget.
    pub(super) fn charge(&mut self, message: &Message) {
        if let Some(allowance) = &mut self.allowance {
            allowance.spend(ENVELOPE_BYTES + message.bytes().len());
        }
    }
}
