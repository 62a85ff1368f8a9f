//! The order in which one peer's pending entities are sent.
//!
//! If they do not all fit, this is a priority accumulator: an entity's priority grows in each round that it waits, and
//! the highest go first. So entities are sent in the ratio of their weights, and none starves.

use plugsync_workspace_model::architecture::Visibility;
use plugsync_workspace_model::{FieldId, Store, Time, Value};

use super::feed::PeerFeed;
use super::messages::{ByKind, MessageKind};
use super::state_table::StateTable;

/// The bounds of an entity's weight, so that the lowest priority is still sent eventually.
const WEIGHT_BOUNDS: (f64, f64) = (0.01, 100.0);
/// Fewer spawns than this arrive in a moment, so they go in the order of their ids, which takes the fewest bytes.
const MIN_RANKED_SPAWNS: usize = 256;
/// A player with more entities than this is taken to look from the first of them.
const MAX_EYES: usize = 16;

/// Each list holds indices of a feed's subscriptions. Reuse one queue, and nothing is allocated.
#[derive(Default)]
pub(super) struct SendQueue {
    pub(super) spawns: Vec<usize>,
    /// The entities that the peer has been sent already.
    pub(super) updates: Vec<usize>,
    /// Whether some subscription stays pending whatever the link can carry.
    pub(super) has_waiting: bool,
    resting: Vec<usize>,
    ranked: Vec<(f64, usize)>,
}

impl SendQueue {
    /// Lists what is due, in the order of the ids. Unless it `takes_updates`, only spawns are.
    pub(super) fn fill(&mut self, feed: &mut PeerFeed, table: &StateTable, takes_updates: bool, now: Time) {
        self.spawns.clear();
        self.updates.clear();
        self.has_waiting = false;
        for index in 0..feed.subscriptions.len() {
            match feed.due(index, table, now) {
                Some(MessageKind::Spawn) => self.spawns.push(index),
                Some(_) if takes_updates => self.updates.push(index),
                _ => self.has_waiting |= feed.subscriptions[index].pending.is_some(),
            }
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.spawns.is_empty() && self.updates.is_empty()
    }

    /// Keeps what is expected to fit in `allowance` bytes, rounded up to a whole entity. Returns whether that leaves any
    /// out.
    ///
    /// Spawns and updates each get half, and whatever the other leaves, so a joiner plays while its world arrives.
    pub(super) fn limit(&mut self, allowance: usize, feed: &mut PeerFeed, weights: Weights<'_>, store: &Store) -> bool {
        let ByKind { spawns: spawn_bytes, updates: update_bytes } = feed.bytes_per_state;
        let counts = (self.spawns.len(), self.updates.len());
        feed.is_turn_of_spawns ^= allowance > 0;
        let (spawns, updates) = if feed.is_turn_of_spawns {
            share(allowance, (counts.0, spawn_bytes), (counts.1, update_bytes))
        } else {
            let (updates, spawns) = share(allowance, (counts.1, update_bytes), (counts.0, spawn_bytes));
            (spawns, updates)
        };
        self.limit_spawns(spawns, feed, weights, store);
        self.limit_updates(updates, feed, weights);
        self.spawns.len() + self.updates.len() < counts.0 + counts.1
    }

    /// The queue's entities, by the kind of packet that they need, in the order in which those are sent.
    pub(super) fn by_kind(&mut self, feed: &PeerFeed) -> [(MessageKind, &mut Vec<usize>); 3] {
        let is_resting = |index: &mut usize| feed.subscriptions[*index].pending == Some(MessageKind::Rest);
        self.resting.clear();
        self.resting.extend(self.updates.extract_if(.., is_resting));
        [
            (MessageKind::Spawn, &mut self.spawns),
            (MessageKind::Rest, &mut self.resting),
            (MessageKind::Update, &mut self.updates),
        ]
    }

    /// Keeps the `count` updates with the highest priorities, in the order of the ids.
    fn limit_updates(&mut self, count: usize, feed: &mut PeerFeed, weights: Weights<'_>) {
        if count >= self.updates.len() {
            return;
        }
        self.ranked.clear();
        self.ranked.extend(self.updates.drain(..).map(|index| (weights.accumulate(feed, index), index)));
        self.ranked.select_nth_unstable_by(count, highest_first);
        self.updates.extend(self.ranked[..count].iter().map(|(_, index)| *index));
        self.updates.sort_unstable();
    }

    /// Keeps the `count` spawns that are the most important and the nearest to the player's eyes, best first.
    fn limit_spawns(&mut self, count: usize, feed: &mut PeerFeed, weights: Weights<'_>, store: &Store) {
        if count == 0 || (count >= self.spawns.len() && self.spawns.len() < MIN_RANKED_SPAWNS) {
            return self.spawns.truncate(count);
        }
        // The order of the spawns must not reveal positions that are hidden.
        let is_public = |field: FieldId| weights.table.visibility(field.0) == Visibility::Everyone;
        let max_eyes = if store.view().schema().position().is_some_and(is_public) { MAX_EYES } else { 0 };
        let eyes = Vec::from_iter(store.eyes(feed.player()).take(max_eyes).map(|(_, at)| at));
        self.ranked.clear();
        for index in self.spawns.drain(..) {
            let position = weights.table.sent.world_position(feed.subscriptions[index].row);
            let distance = eyes.iter().map(|eye| eye.distance(position)).reduce(f64::min).unwrap_or(1.0);
            self.ranked.push((weights.accumulate(feed, index) / distance.max(f64::MIN_POSITIVE), index));
        }
        if count < self.ranked.len() {
            self.ranked.select_nth_unstable_by(count, highest_first);
            self.ranked.truncate(count);
        }
        self.ranked.sort_unstable_by(highest_first);
        self.spawns.extend(self.ranked.iter().map(|(_, index)| *index));
    }
}

/// Divides an allowance between two lists, each given as its length and its bytes for an entity. Returns how many of each
/// fit. The first list gets the last entity that does not fit whole.
fn share(allowance: usize, (first, first_bytes): (usize, f64), (second, second_bytes): (usize, f64)) -> (usize, usize) {
    let allowance = allowance as f64;
    let reserved = (second as f64 * second_bytes).min(allowance / 2.0);
    let of_first = first.min(((allowance - reserved) / first_bytes).ceil() as usize);
    (of_first, ((allowance - of_first as f64 * first_bytes) / second_bytes).ceil() as usize)
}

fn highest_first(one: &(f64, usize), other: &(f64, usize)) -> std::cmp::Ordering {
    other.0.total_cmp(&one.0).then(one.1.cmp(&other.1))
}

/// The rate at which each entity's priority grows.
#[derive(Clone, Copy)]
pub(super) struct Weights<'a> {
    pub(super) table: &'a StateTable,
    pub(super) field: Option<FieldId>,
}

impl Weights<'_> {
    /// Raises a subscription's priority for one round of waiting, and returns it.
    fn accumulate(self, feed: &mut PeerFeed, index: usize) -> f64 {
        let subscription = &mut feed.subscriptions[index];
        let weight = match self.field.map(|field| self.table.sent.view().entity(subscription.row).get(field)) {
            Some(Value::Number(number)) => number,
            Some(Value::Int(int)) => int as f64,
            _ => 1.0,
        };
        subscription.priority += weight.clamp(WEIGHT_BOUNDS.0, WEIGHT_BOUNDS.1);
        subscription.priority
    }
}
