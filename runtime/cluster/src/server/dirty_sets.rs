//! What each peer server still has to be sent, and how urgently.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::mem;

use plugsync_cccm::{CommitIndex, REST_AFTER};
use plugsync_workspace_model::{EntityId, NodeId, Time};

use super::MasteredItem;
use crate::shard_map::ShardLocator;

/// The urgency of a change. Each level includes those before it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum ChangeUrgency {
    /// Only the peers that lack the entity, and need it, are sent it.
    Unchanged,
    /// Nearby peers are sent it at the next interval, and the others at the next checkpoint.
    Moved,
    /// Like `Moved`, but it must not be lost.
    Rested,
    /// All peers that hold it are sent it at the next interval, in one batch with every other such change.
    Altered,
}

/// How far an entity is from a peer's zones.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Distance {
    Near,
    Far,
}

#[derive(Default)]
pub(super) struct DirtySets {
    peers: BTreeMap<NodeId, PeerServer>,
    backup: Option<NodeId>,
    /// Changes that have not been distributed to the peers' sets yet, each with the peer that it came from.
    undistributed: BTreeMap<(MasteredItem, Option<NodeId>), ChangeUrgency>,
    /// The entities that are not known to be at rest, each with the time of its last change if that change originated
    /// here.
    moving: BTreeMap<EntityId, Option<Time>>,
    /// The changes that originated here, in order of time.
    recent: VecDeque<(Time, EntityId)>,
    /// Whether some undistributed change is more than movement.
    has_alterations: bool,
}

#[derive(Default)]
pub(super) struct PeerServer {
    /// A peer that is not a neighbour gets changes through other servers, and from here only with a hand-over.
    pub(super) is_neighbour: bool,
    /// Whether the peer has had the world from the start, or has been sent it from here.
    pub(super) has_world: bool,
    pub(super) dirty_items: BTreeSet<MasteredItem>,
    pub(super) moved: BTreeSet<EntityId>,
    /// The moved entities that are far from the peer's zones, and wait for the next checkpoint.
    far: BTreeSet<EntityId>,
    /// The entities that the peer is to drop.
    pub(super) withdrawn: BTreeSet<EntityId>,
    /// The entities that are being handed over to the peer, and have no unsaved movement. It saves any other again.
    pub(super) saved_hand_overs: Vec<EntityId>,
    /// Whether the peer needs a batch at the next interval, even an empty one.
    pub(super) is_batch_due: bool,
    /// The peer's last request for an answer to its subscriptions.
    pub(super) last_request: u64,
    /// The last index that the peer has been asked to confirm, and the last that it has confirmed.
    asked: CommitIndex,
    confirmed: CommitIndex,
}

impl PeerServer {
    fn add(&mut self, id: EntityId, change: ChangeUrgency, distance: Distance) {
        match (change, distance) {
            (ChangeUrgency::Unchanged, _) => false,
            (ChangeUrgency::Moved | ChangeUrgency::Rested, Distance::Far) => self.far.insert(id),
            (ChangeUrgency::Moved, Distance::Near) => self.moved.insert(id),
            (ChangeUrgency::Rested | ChangeUrgency::Altered, _) => self.dirty_items.insert(MasteredItem::Entity(id)),
        };
    }
}

impl DirtySets {
    /// Applies a new shard map, and returns the peers that have become neighbours.
    pub(super) fn apply_shard_map(
        &mut self,
        locator: &ShardLocator,
        own_index: usize,
        disk_node: Option<NodeId>,
    ) -> Vec<NodeId> {
        let servers = &locator.shard_map.servers;
        let mut earlier = mem::take(&mut self.peers);
        let mut new_neighbours = Vec::new();
        for (index, node) in servers.iter().enumerate().filter(|(index, _)| *index != own_index) {
            let peer = earlier.remove(node).unwrap_or_default();
            let is_neighbour = locator.routing.are_neighbours(index, own_index) || disk_node == Some(*node);
            new_neighbours.extend((is_neighbour && !peer.is_neighbour).then_some(*node));
            let has_world = peer.has_world || disk_node.map_or(locator.shard_map.version == 1, |it| it == *node);
            self.peers.insert(*node, PeerServer { is_neighbour, has_world, ..peer });
        }
        self.backup = match disk_node {
            Some(node) => Some(node).filter(|node| *node != servers[own_index]),
            None => locator.backup_of(own_index),
        };
        new_neighbours
    }

    pub(super) fn knows(&self, node: NodeId) -> bool {
        self.peers.contains_key(&node)
    }

    pub(super) fn peer(&mut self, node: NodeId) -> Option<&mut PeerServer> {
        self.peers.get_mut(&node)
    }

    pub(super) fn neighbours(&self) -> Vec<NodeId> {
        self.peers.iter().filter(|(_, peer)| peer.is_neighbour).map(|(node, _)| *node).collect()
    }

    pub(super) fn backup(&self) -> Option<NodeId> {
        self.backup
    }

    /// The backup, unless it still has a batch to confirm. Changes accumulate meanwhile, and are sent together.
    pub(super) fn idle_backup(&self) -> Option<NodeId> {
        self.backup.filter(|backup| self.peers.get(backup).is_some_and(|it| it.confirmed >= it.asked))
    }

    pub(super) fn await_confirmation(&mut self, node: NodeId, index: CommitIndex) {
        self.peers.entry(node).and_modify(|peer| peer.asked = index);
    }

    /// Records a peer's confirmation. Returns `false` instead if the peer was never sent that much of the log.
    pub(super) fn confirm(&mut self, node: NodeId, index: CommitIndex) -> bool {
        let Some(peer) = self.peers.get_mut(&node).filter(|peer| index <= peer.asked) else { return false };
        peer.confirmed = index;
        true
    }

    pub(super) fn is_confirmed(&self) -> bool {
        self.peers.values().all(|peer| peer.confirmed >= peer.asked)
    }

    pub(super) fn is_confirmed_by_all_but(&self, node: NodeId) -> bool {
        self.peers.iter().all(|(other, peer)| *other == node || peer.confirmed >= peer.asked)
    }

    /// Records a change to an entity that originates here.
    pub(super) fn record_local_change(&mut self, id: EntityId, change: ChangeUrgency, now: Time) {
        self.mark(MasteredItem::Entity(id), change, None);
        if self.moving.insert(id, Some(now)) != Some(Some(now)) {
            self.recent.push_back((now, id));
        }
    }

    /// Has all peers told who an item's master is, or that the item is gone.
    pub(super) fn announce(&mut self, item: MasteredItem) {
        self.mark(item, ChangeUrgency::Altered, None);
    }

    pub(super) fn mark(&mut self, item: MasteredItem, change: ChangeUrgency, source: Option<NodeId>) {
        self.has_alterations |= change == ChangeUrgency::Altered;
        self.undistributed.entry((item, source)).and_modify(|noted| *noted = change.max(*noted)).or_insert(change);
    }

    /// Marks an entity as moving, and leaves it to a peer to say when it is at rest.
    pub(super) fn set_moving(&mut self, id: EntityId) {
        self.moving.insert(id, None);
    }

    /// Marks an entity as at rest, and returns whether it was moving.
    pub(super) fn set_resting(&mut self, id: EntityId) -> bool {
        self.moving.remove(&id).is_some()
    }

    pub(super) fn is_resting(&self, id: EntityId) -> bool {
        !self.moving.contains_key(&id)
    }

    /// Returns the entities that have come to rest.
    pub(super) fn detect_rests(&mut self, now: Time) -> Vec<EntityId> {
        let mut rested = Vec::new();
        while let Some((changed, id)) = self.recent.pop_front_if(|(changed, _)| now - *changed >= REST_AFTER) {
            if self.moving.get(&id) == Some(&Some(changed)) {
                self.set_resting(id);
                self.mark(MasteredItem::Entity(id), ChangeUrgency::Rested, None);
                rested.push(id);
            }
        }
        rested
    }

    pub(super) fn has_undistributed_alterations(&self) -> bool {
        self.has_alterations
    }

    pub(super) fn take_undistributed(&mut self) -> BTreeMap<(MasteredItem, Option<NodeId>), ChangeUrgency> {
        self.has_alterations = false;
        mem::take(&mut self.undistributed)
    }

    /// Makes an item dirty for all peers or, if it has come from a `source`, for the other neighbours.
    pub(super) fn add_for_all(&mut self, item: MasteredItem, source: Option<NodeId>) {
        for (node, peer) in &mut self.peers {
            if source.is_none_or(|source| peer.is_neighbour && source != *node) {
                peer.dirty_items.insert(item);
            }
        }
    }

    /// Adds an entity's change for each neighbour but its `source`. `near` is sorted.
    pub(super) fn add_for_neighbours(
        &mut self,
        id: EntityId,
        change: ChangeUrgency,
        source: Option<NodeId>,
        near: &[NodeId],
    ) {
        for (node, peer) in self.peers.iter_mut().filter(|(node, peer)| peer.is_neighbour && Some(**node) != source) {
            peer.add(id, change, if near.binary_search(node).is_ok() { Distance::Near } else { Distance::Far });
        }
    }

    /// Adds an entity's change for one node, if that is a peer.
    pub(super) fn add(&mut self, node: NodeId, id: EntityId, change: ChangeUrgency, distance: Distance) {
        if let Some(peer) = self.peers.get_mut(&node) {
            peer.add(id, change, distance);
        }
    }

    /// Has a peer sent an entity reliably, or told that it is gone.
    pub(super) fn add_entity(&mut self, node: NodeId, id: EntityId) {
        self.add(node, id, ChangeUrgency::Altered, Distance::Near);
    }

    pub(super) fn withdraw(&mut self, node: NodeId, id: EntityId) {
        if let Some(peer) = self.peers.get_mut(&node) {
            peer.moved.remove(&id);
            peer.far.remove(&id);
            peer.withdrawn.insert(id);
        }
    }

    pub(super) fn make_batch_due(&mut self, node: NodeId) {
        self.peers.entry(node).and_modify(|peer| peer.is_batch_due = true);
    }

    /// Makes distant movement due. A peer that is not a neighbour keeps only the dirty items that `may_be_lost`.
    pub(super) fn checkpoint(&mut self, may_be_lost: impl Fn(MasteredItem) -> bool) {
        for peer in self.peers.values_mut() {
            peer.dirty_items.extend(mem::take(&mut peer.far).into_iter().map(MasteredItem::Entity));
            if !peer.is_neighbour {
                peer.dirty_items.retain(|item| may_be_lost(*item));
            }
        }
    }
}
