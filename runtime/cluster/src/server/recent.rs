use std::collections::{BTreeMap, VecDeque};

use plugsync_workspace_model::{Time, limits};

/// Five times the longest time-out. A peer whose messages are any later has been removed from the shard map.
const LIFETIME: Time = Time::from_secs(600.0);

/// Facts that are kept for as long as a late message could contradict them.
pub(super) struct RecentFacts<K, V> {
    facts: BTreeMap<K, (Time, V)>,
    by_age: VecDeque<(Time, K)>,
}

impl<K, V> Default for RecentFacts<K, V> {
    fn default() -> Self {
        Self { facts: BTreeMap::new(), by_age: VecDeque::new() }
    }
}

impl<K: Ord + Copy, V: Copy> RecentFacts<K, V> {
    pub(super) fn insert(&mut self, key: K, value: V, now: Time) {
        self.facts.insert(key, (now, value));
        self.by_age.push_back((now, key));
    }

    pub(super) fn remove(&mut self, key: K) {
        self.facts.remove(&key);
    }

    pub(super) fn get(&self, key: K) -> Option<V> {
        self.facts.get(&key).map(|(_, value)| *value)
    }

    pub(super) fn has(&self, key: K) -> bool {
        self.facts.contains_key(&key)
    }

    pub(super) fn keys(&self) -> impl Iterator<Item = K> {
        self.facts.keys().copied()
    }

    pub(super) fn values(&self) -> impl Iterator<Item = V> {
        self.facts.values().map(|(_, value)| *value)
    }

    /// The facts that are so young that no peer can have forgotten a later one.
    pub(super) fn young(&self, now: Time) -> impl Iterator<Item = (K, V)> {
        let is_young = move |at: Time| (now - at).nanos() < LIFETIME.nanos() / 2;
        self.facts.iter().filter(move |(_, (at, _))| is_young(*at)).map(|(key, (_, value))| (*key, *value))
    }

    pub(super) fn expire(&mut self, now: Time) {
        while let Some((at, key)) =
            self.by_age.pop_front_if(|(at, _)| now - *at > LIFETIME || self.facts.len() > limits::ENTITIES)
        {
            if self.facts.get(&key).is_some_and(|(inserted, _)| *inserted == at) {
                self.facts.remove(&key);
            }
        }
    }
}
