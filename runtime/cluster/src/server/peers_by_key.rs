use std::collections::BTreeMap;

use plugsync_workspace_model::NodeId;

/// A set of peers for each entity or topic. A key without peers takes no memory.
pub(super) struct PeersByKey<K>(BTreeMap<K, Vec<NodeId>>);

impl<K> Default for PeersByKey<K> {
    fn default() -> Self {
        Self(BTreeMap::new())
    }
}

impl<K: Ord + Copy> PeersByKey<K> {
    pub(super) fn of(&self, key: K) -> &[NodeId] {
        self.0.get(&key).map_or(&[], Vec::as_slice)
    }

    /// Returns whether the peer is new for the key.
    pub(super) fn add(&mut self, key: K, peer: NodeId) -> bool {
        let peers = self.0.entry(key).or_default();
        let is_new = !peers.contains(&peer);
        peers.extend(is_new.then_some(peer));
        is_new
    }

    /// Removes and returns some of a key's peers.
    pub(super) fn remove_if(&mut self, key: K, is_removed: impl Fn(NodeId) -> bool) -> Vec<NodeId> {
        let Some(peers) = self.0.get_mut(&key) else { return Vec::new() };
        let removed = peers.extract_if(.., |peer| is_removed(*peer)).collect();
        if peers.is_empty() {
            self.0.remove(&key);
        }
        removed
    }

    /// The keys that have one of some peers.
    pub(super) fn keys_with(&self, is_meant: impl Fn(NodeId) -> bool) -> impl Iterator<Item = K> {
        self.0.iter().filter(move |(_, peers)| peers.iter().any(|peer| is_meant(*peer))).map(|(key, _)| *key)
    }

    pub(super) fn retain_peers(&mut self, is_peer: impl Fn(NodeId) -> bool) {
        self.0.retain(|_, peers| {
            peers.retain(|peer| is_peer(*peer));
            !peers.is_empty()
        });
    }
}
