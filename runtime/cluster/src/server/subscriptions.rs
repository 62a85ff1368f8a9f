//! What a server asks its peers for beyond its zones and their borders, and what they ask of it.
//!
//! A subscription is *complete* once every peer has answered twice. One round is not enough: an entity could be handed
//! from a server that has yet to answer to one that already has.

use std::collections::{BTreeMap, BTreeSet};
use std::mem;

use plugsync_workspace_model::{NodeId, Time};

use super::peers_by_key::PeersByKey;
use crate::messages::{SubscriptionChange, Topic};

/// A subscription ends this long after it was last needed.
const KEPT: Time = Time::from_secs(10.0);

#[derive(Default)]
pub(super) struct Subscriptions {
    /// This server's topics, each with when it was last needed.
    own: BTreeMap<Topic, Time>,
    incomplete: BTreeMap<Topic, Progress>,
    /// The topics that have been added or removed since the peers were last told.
    changed: BTreeSet<Topic>,
    /// Whether an incomplete subscription may be able to go on, so that not every event must look at them all.
    may_progress: bool,
    last_request: u64,
    /// For each peer, the last request that it has answered.
    answered: BTreeMap<NodeId, u64>,
    subscribers: PeersByKey<Topic>,
}

/// The numbers are those of requests.
#[derive(Clone, Copy)]
enum Progress {
    Unasked,
    FirstRound(u64),
    SecondRound(u64),
}

impl Subscriptions {
    /// Starts or extends a subscription.
    pub(super) fn subscribe(&mut self, topic: Topic, now: Time) {
        if self.own.insert(topic, now).is_none() {
            self.changed.insert(topic);
            self.may_progress = true;
            self.incomplete.insert(topic, Progress::Unasked);
        }
    }

    /// Extends a subscription, if there is one.
    pub(super) fn extend(&mut self, topic: Topic, now: Time) {
        self.own.entry(topic).and_modify(|needed| *needed = now);
    }

    pub(super) fn has(&self, topic: Topic) -> bool {
        self.own.contains_key(&topic)
    }

    /// Whether this server has been sent every entity of a topic.
    pub(super) fn is_complete(&self, topic: Topic) -> bool {
        self.has(topic) && !self.incomplete.contains_key(&topic)
    }

    /// Ends the subscriptions that have not been needed for a while, and returns their topics.
    pub(super) fn expire(&mut self, now: Time) -> Vec<Topic> {
        let ended = Vec::from_iter(self.own.extract_if(.., |_, needed| now - *needed >= KEPT).map(|(topic, _)| topic));
        for topic in &ended {
            self.incomplete.remove(topic);
            self.changed.insert(*topic);
        }
        ended
    }

    pub(super) fn on_answer(&mut self, from: NodeId, request: u64) {
        if let Some(answered) = self.answered.get_mut(&from).filter(|answered| **answered < request) {
            (*answered, self.may_progress) = (request, true);
        }
    }

    /// Completes the subscriptions whose second round is over, and returns whether there were any.
    pub(super) fn complete_answered(&mut self) -> bool {
        if !self.may_progress {
            return false;
        }
        let (before, answered) = (self.incomplete.len(), self.answered_by_all());
        self.incomplete.retain(|_, progress| !matches!(progress, Progress::SecondRound(it) if *it <= answered));
        self.incomplete.len() < before
    }

    fn answered_by_all(&self) -> u64 {
        self.answered.values().copied().min().unwrap_or(u64::MAX)
    }

    /// What all peers must be told now, if anything.
    pub(super) fn next_change(&mut self) -> Option<SubscriptionChange> {
        if !mem::take(&mut self.may_progress) && self.changed.is_empty() {
            return None;
        }
        let (answered, next) = (self.answered_by_all(), self.last_request + 1);
        for progress in self.incomplete.values_mut() {
            *progress = match *progress {
                Progress::Unasked => Progress::FirstRound(next),
                Progress::FirstRound(request) if request <= answered => Progress::SecondRound(next),
                _ => continue,
            };
            self.last_request = next;
        }
        // With no peer, no answer will come to end the round.
        self.may_progress = self.answered.is_empty() && !self.incomplete.is_empty();
        if self.last_request < next && self.changed.is_empty() {
            return None;
        }
        let (added, removed) = mem::take(&mut self.changed).into_iter().partition(|topic| self.has(*topic));
        Some(SubscriptionChange { added, removed, request: self.last_request })
    }

    /// Starts both rounds again, because the answers so far have not covered every server's entities.
    pub(super) fn restart_rounds(&mut self) {
        self.may_progress = true;
        for progress in self.incomplete.values_mut() {
            *progress = Progress::Unasked;
        }
    }

    /// Adds a peer, and returns what it must be told, if anything.
    pub(super) fn add_peer(&mut self, peer: NodeId) -> Option<SubscriptionChange> {
        self.answered.insert(peer, 0);
        self.restart_rounds();
        let added = Vec::from_iter(self.own.keys().copied());
        (!added.is_empty()).then_some(SubscriptionChange { added, removed: Vec::new(), request: self.last_request })
    }

    /// Forgets the peers that have died.
    pub(super) fn retain_peers(&mut self, is_peer: impl Fn(NodeId) -> bool) {
        self.answered.retain(|peer, _| is_peer(*peer));
        self.subscribers.retain_peers(is_peer);
    }

    pub(super) fn subscribers(&self, topic: Topic) -> &[NodeId] {
        self.subscribers.of(topic)
    }

    /// Records a peer's change.
    pub(super) fn apply(&mut self, from: NodeId, change: &SubscriptionChange) {
        for topic in change.added.iter().chain(&change.removed) {
            self.subscribers.remove_if(*topic, |peer| peer == from);
        }
        for topic in &change.added {
            self.subscribers.add(*topic, from);
        }
    }
}
