//! The order in which one peer's pending entities are sent.
//!
//! If they do not all fit, this is a priority accumulator: an entity's priority grows in each round that it waits, and
//! the highest go first. So entities are sent in the ratio of their weights, and none starves.

use plugsync_workspace_model::{FieldId, Store, Time, Value};

use super::feed::PeerFeed;
use super::messages::MessageKind;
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

    /// Keeps what is expected to fit in `allowance` bytes, rounded up to a whole entity.
    ///
    /// Spawns and updates each get half, and whatever the other leaves, so a joiner plays while its world arrives.
    pub(super) fn limit(&mut self, allowance: usize, feed: &mut PeerFeed, weights: Weights<'_>, store: &Store) {
        let counts = [self.spawns.len(), self.updates.len()];
        let sizes = feed.bytes_per_state;
        feed.is_turn_of_spawns ^= allowance > 0;
        let (first, second) = if feed.is_turn_of_spawns { (0, 1) } else { (1, 0) };
        let allowance = allowance as f64;
        let reserved = (counts[second] as f64 * sizes[second]).min(allowance / 2.0);
        let mut fitting = [0; 2];
        fitting[first] = counts[first].min(((allowance - reserved) / sizes[first]).ceil() as usize);
        fitting[second] = ((allowance - fitting[first] as f64 * sizes[first]) / sizes[second]).ceil() as usize;
        self.limit_spawns(fitting[0], feed, weights, store);
        self.limit_updates(fitting[1], feed, weights);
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
        self.has_waiting = true;
        self.ranked.clear();
        self.ranked.extend(self.updates.drain(..).map(|index| (weights.accumulate(feed, index), index)));
        self.ranked.select_nth_unstable_by(count, highest_first);
        self.updates.extend(self.ranked[..count].iter().map(|(_, index)| *index));
        self.updates.sort_unstable();
    }

    /// Keeps the `count` spawns that are the most important and the nearest to the player's eyes, best first.
    fn limit_spawns(&mut self, count: usize, feed: &mut PeerFeed, weights: Weights<'_>, store: &Store) {
        if count >= self.spawns.len() && self.spawns.len() < MIN_RANKED_SPAWNS {
            return;
        }
        let eyes = Vec::from_iter(store.eyes(feed.player()).take(MAX_EYES).map(|(_, at)| at));
        self.ranked.clear();
        for index in self.spawns.drain(..) {
            let position = weights.table.sent.world_position(feed.subscriptions[index].row);
            let distance = eyes.iter().map(|eye| eye.distance(position)).reduce(f64::min).unwrap_or(1.0);
            self.ranked.push((weights.accumulate(feed, index) / distance.max(f64::MIN_POSITIVE), index));
        }
        if count < self.ranked.len() {
            self.has_waiting = true;
            self.ranked.select_nth_unstable_by(count, highest_first);
            self.ranked.truncate(count);
        }
        self.ranked.sort_unstable_by(highest_first);
        self.spawns.extend(self.ranked.iter().map(|(_, index)| *index));
    }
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
