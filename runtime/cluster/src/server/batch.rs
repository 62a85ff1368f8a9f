//! What a zone server sends its peers.

use std::collections::{BTreeMap, BTreeSet};
use std::mem;

use plugsync_cccm::{CommitIndex, CommitReader, Context, Delivery};
use plugsync_workspace_model::architecture::Ownership;
use plugsync_workspace_model::{Master, NodeId, Store, Time};
use serde::{Deserialize, Serialize};

use super::clients::ClientHandOver;
use super::state::ServerState;
use super::{MasteredItem, SCAN_LOCK};
use crate::messages::ClusterMessage;

/// The part of a replication batch that follows its three lists of states: current states, the first states of new
/// entities, and the last states of despawned ones. A peer applies a whole batch at once, so it never holds half a
/// trade.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct ReplicationBatch {
    pub(super) scope: BatchScope,
    /// If present, the batch's index in its sender's commit log, which the receiver must confirm.
    pub(super) index: Option<CommitIndex>,
    /// For each current state, its master, and whether the entity is at rest.
    pub(super) masters: Vec<(Master, bool)>,
    /// For each first state, its master.
    pub(super) first_masters: Vec<Master>,
    /// For each last state, its master, and how long before the batch its entity was despawned.
    pub(super) despawns: Vec<(Master, Time)>,
    /// Players and their homes. Each comes with its hand-over data until its new home is known to have that data.
    pub(super) homes: Vec<(NodeId, Master, Option<ClientHandOver>)>,
    pub(super) gone: Vec<MasteredItem>,
    /// For the players among `homes` and `gone` who have returned to a stored world, the visit that the news is of.
    pub(super) visits: BTreeMap<NodeId, u64>,
    /// The master of the scan lock, in a batch that has the whole world.
    pub(super) scan_lock: Option<Master>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum BatchScope {
    #[default]
    Changes,
    /// Everything that the sender knows, which is enough to start from.
    World,
    /// Everything that the sender knows, for the failover of this version of the shard map, and whether the sender has
    /// the world.
    FailoverReport(u64, bool),
}

impl ServerState {
    /// Sends the peers one interval's changes.
    pub(super) fn publish(&mut self, is_checkpoint: bool, cx: &mut Context<'_>) {
        self.dirty.distribute(cx.store(), &self.locator);
        if is_checkpoint {
            // Until a peer has confirmed a change, every hand-over carries it, so that no crash splits a trade.
            let is_confirmed = self.locator.confirms && !cx.host().commit_log().awaits(CommitReader::Backup);
            let is_known = |item| match item {
                _ if self.tombstones.has(item) => true,
                MasteredItem::Entity(id) => cx.store().row(id).is_some(),
                MasteredItem::Player(player) => self.homes.contains_key(&player),
            };
            self.dirty.checkpoint(|item| !is_confirmed && is_known(item));
        }
        // A movement datagram holds all of an entity's fields, so for a store with rules it could show one half of an
        // operation.
        let may_lose_moves = self.seat.ownership != Ownership::Rules;
        let mut moved = Vec::new();
        for node in self.dirty.neighbours() {
            let Some(peer) = self.dirty.peer(node) else { continue };
            if !peer.dirty_items.is_empty() || !(may_lose_moves || peer.moved.is_empty()) {
                self.send_batch(node, ReplicationBatch::default(), cx);
            } else {
                moved.push((node, Vec::from_iter(mem::take(&mut peer.moved))));
            }
        }
        moved.retain(|(_, entities)| !entities.is_empty());
        self.with_movement(cx, |movement, cx| movement.send(moved.into_iter(), cx));
    }

    /// Asks the backup to confirm the changes that the commit gate is holding back from the clients.
    pub(super) fn sync_backup(&mut self, cx: &mut Context<'_>) {
        if cx.host().commit_log().awaits(CommitReader::Backup)
            && let Some(backup) = self.dirty.idle_backup()
        {
            self.send_confirmed(backup, cx);
        }
    }

    pub(super) fn confirm(&mut self, from: NodeId, index: CommitIndex, cx: &mut Context<'_>) {
        if self.dirty.confirm(from, index) {
            cx.host().commit_log().mark_safe(CommitReader::Backup, index);
        }
    }

    /// Sends a peer every commit that it lacks, and asks for a confirmation. The batch gets an index of its own, since
    /// it may hold hand-overs, which the module does not commit.
    pub(super) fn send_confirmed(&mut self, to: NodeId, cx: &mut Context<'_>) {
        let index = cx.host().commit_log().append();
        self.dirty.await_confirmation(to, index);
        self.send_batch(to, ReplicationBatch { index: Some(index), ..ReplicationBatch::default() }, cx);
    }

    pub(super) fn send_all(&mut self, to: NodeId, scope: BatchScope, cx: &mut Context<'_>) {
        self.mark_all_dirty(to, cx.store());
        if let Some(peer) = self.dirty.peer(to) {
            peer.has_world |= scope == BatchScope::World;
        }
        self.send_batch(to, ReplicationBatch { scope, ..ReplicationBatch::default() }, cx);
    }

    pub(super) fn mark_all_dirty(&mut self, to: NodeId, store: &Store) {
        if let Some(peer) = self.dirty.peer(to) {
            let entities = store.view().ids().iter().copied().chain([SCAN_LOCK]).map(MasteredItem::Entity);
            peer.dirty_items.extend(
                entities.chain(self.homes.keys().copied().map(MasteredItem::Player)).chain(self.tombstones.all()),
            );
        }
    }

    /// Fills a batch with everything that is dirty for a peer, and sends it.
    fn send_batch(&mut self, to: NodeId, mut batch: ReplicationBatch, cx: &mut Context<'_>) {
        let store = cx.store();
        let mut rows = Vec::new();
        self.dirty.distribute(store, &self.locator);
        let Some(peer) = self.dirty.peer(to) else { return };
        let mut items: BTreeSet<_> = mem::take(&mut peer.dirty_items);
        items.extend(mem::take(&mut peer.moved).into_iter().map(MasteredItem::Entity));
        let lifetimes = self.lifetimes.borrow();
        let first = lifetimes.first.store();
        let last = lifetimes.last.store();
        let mut first_rows = Vec::new();
        let mut last_rows = Vec::new();
        for item in items {
            if let MasteredItem::Entity(id) = item {
                let despawned = lifetimes.last.time_of(id).filter(|_| self.tombstones.has(item));
                if let Some((row, at)) = last.row(id).zip(despawned) {
                    last_rows.push(row);
                    batch.despawns.push((last.masters()[row], cx.now() - at));
                }
                if let Some(row) = first.row(id).filter(|_| despawned.is_some() || store.row(id).is_some()) {
                    first_rows.push(row);
                    batch.first_masters.push(first.masters()[row]);
                }
            }
            if let MasteredItem::Player(player) = item {
                batch.visits.extend(self.visits.get_key_value(&player));
            }
            match item {
                _ if self.tombstones.has(item) => batch.gone.push(item),
                MasteredItem::Player(player) => {
                    let hand_over_data = || self.client_hand_overs.get(&player).cloned();
                    batch.homes.extend(self.homes.get(&player).map(|home| (player, *home, hand_over_data())));
                }
                MasteredItem::Entity(SCAN_LOCK) => batch.scan_lock = Some(self.scan_lock),
                MasteredItem::Entity(id) => rows.extend(store.row(id)),
            }
        }
        let master_and_rest = |row: &usize| (store.masters()[*row], self.dirty.is_resting(store.view().ids()[*row]));
        batch.masters = rows.iter().map(master_and_rest).collect();
        let message = self.message.begin(&ClusterMessage::ReplicationBatch);
        for (store, rows) in [(store, rows), (first, first_rows), (last, last_rows)] {
            message.put_states(store.states(), &rows, cx.now());
        }
        cx.send(to, Delivery::Reliable, message.put(&batch));
    }
}
