//! What each peer server still has to be sent, and how urgently.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::mem;

use plugsync_cccm::{CommitIndex, REST_AFTER};
use plugsync_workspace_model::{EntityId, NodeId, Store, Time};

use super::MasteredItem;
use crate::shard_map::ShardLocator;

/// The urgency of a change. Each level includes those before it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum ChangeUrgency {
    /// Nearby peers are sent it at the next interval, and the others at the next checkpoint.
    Moved,
    /// Like `Moved`, but it must not be lost.
    Rested,
    /// All peers are sent it at the next interval, in one batch with every other such change.
    Altered,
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
    near: Vec<NodeId>,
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
    /// The last index that the peer has been asked to confirm, and the last that it has confirmed.
    asked: CommitIndex,
    confirmed: CommitIndex,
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
            None => locator.routing.backup(own_index, servers.len()).map(|index| servers[index]),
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

    /// Adds each new change to the dirty sets of the peers that must get it from this server.
    pub(super) fn distribute(&mut self, store: &Store, locator: &ShardLocator) {
        for ((item, source), change) in mem::take(&mut self.undistributed) {
            let others = self.peers.iter_mut().filter(|(node, _)| Some(**node) != source);
            let (MasteredItem::Entity(id), ChangeUrgency::Moved | ChangeUrgency::Rested) = (item, change) else {
                let receivers = others.filter(|(_, peer)| peer.is_neighbour || source.is_none());
                for (_, peer) in receivers {
                    peer.dirty_items.insert(item);
                }
                continue;
            };
            let Some(row) = store.row(id) else { continue };
            let is_narrowed = locator.interested_servers(store.view().entity(row), &mut self.near);
            for (node, peer) in others.filter(|(_, peer)| peer.is_neighbour) {
                match !is_narrowed || self.near.contains(node) || Some(*node) == self.backup {
                    true if change == ChangeUrgency::Moved => peer.moved.insert(id),
                    true => peer.dirty_items.insert(item),
                    false => peer.far.insert(id),
                };
            }
        }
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
