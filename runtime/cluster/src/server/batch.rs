//! What a zone server sends its peers.

use std::collections::{BTreeMap, BTreeSet};
use std::mem;

use plugsync_cccm::{CommitIndex, CommitReader, Context, Delivery, last_written};
use plugsync_workspace_model::architecture::Ownership;
use plugsync_workspace_model::{EntityId, Master, NodeId, Store, Time};
use serde::{Deserialize, Serialize};

use super::backups::ChangeNumber;
use super::clients::ClientHandOver;
use super::failover::FailoverReport;
use super::state::ServerState;
use super::{MasteredItem, SCAN_LOCK};
use crate::Saving;
use crate::messages::{ClusterMessage, Topic};

/// The part of a replication batch that follows its four lists of states: current states, the first states of new
/// entities, the last states of despawned ones, and the journal's. In a saved cluster, the [saved part](super::saving) comes
/// before it. A peer applies a whole batch at once, so it never holds half a trade.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct ReplicationBatch {
    pub(super) scope: BatchScope,
    /// If present, the batch's index in its sender's commit log, which the receiver must confirm.
    pub(super) index: Option<CommitIndex>,
    /// One for each current state.
    pub(super) statuses: Vec<EntityStatus>,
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
    /// The last failover that the sender knows to be complete.
    pub(super) completed_failover: u64,
    pub(super) divided: Option<DividedPart>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct EntityStatus {
    /// `None` if the master is the sender, as it mostly is.
    master: Option<NodeId>,
    epoch: u32,
    /// If the entity is at rest, how long before the batch it was last written.
    pub(super) rest: Option<Time>,
}

impl EntityStatus {
    pub(super) fn master(&self, sender: NodeId) -> Master {
        Master { node: self.master.unwrap_or(sender), epoch: self.epoch }
    }
}

/// What a batch has only in a divided world.
#[derive(Serialize, Deserialize)]
pub(super) struct DividedPart {
    pub(super) withdrawn: Vec<EntityId>,
    /// The receiver's last request for the entities that it has subscribed to. This batch has those.
    pub(super) answered: u64,
    /// Whether the receiver now holds all of the sender's entities.
    pub(super) is_for_backup: bool,
    /// The [journal](super::backups): the master of each of its states, and the entities that are gone.
    pub(super) journal_masters: Vec<Master>,
    pub(super) journal_gone: Vec<EntityId>,
    /// The sender's last change, and the last that its backup has confirmed.
    pub(super) progress: (ChangeNumber, ChangeNumber),
}

#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum BatchScope {
    #[default]
    Changes,
    /// Everything that the sender knows and the receiver needs, which is enough to start from.
    World,
    /// What the sender knows of the dead servers' entities and players.
    FailoverReport(FailoverReport),
}

impl ServerState {
    /// Sends the peers one interval's changes.
    pub(super) fn publish(&mut self, is_checkpoint: bool, cx: &mut Context<'_>) {
        self.distribute(cx.store());
        if is_checkpoint {
            for peer in self.backups.with_stale_journals() {
                self.dirty.make_batch_due(peer);
            }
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
            let may_lose_moves = may_lose_moves && self.may_send_datagram_to(node);
            let Some(peer) = self.dirty.peer(node) else { continue };
            let has_news = peer.is_batch_due || !peer.dirty_items.is_empty() || !peer.withdrawn.is_empty();
            if has_news || !(may_lose_moves || peer.moved.is_empty()) {
                self.send_changes(node, cx);
            } else {
                moved.push((node, Vec::from_iter(mem::take(&mut peer.moved))));
            }
        }
        moved.retain(|(_, entities)| !entities.is_empty());
        self.with_movement(cx, |exchange, cx| exchange.send_movement(moved.into_iter(), cx));
    }

    /// Asks the backup to confirm the changes that the commit gate is holding back from the clients, or that would
    /// otherwise go into journals.
    pub(super) fn sync_backup(&mut self, cx: &mut Context<'_>) {
        if self.locator.is_divided() && self.dirty.has_undistributed_alterations() {
            self.distribute(cx.store());
        }
        if (cx.host().commit_log().awaits(CommitReader::Backup) || self.backups.has_unconfirmed())
            && let Some(backup) = self.dirty.idle_backup()
        {
            self.send_confirmed(backup, cx);
        }
    }

    pub(super) fn confirm(&mut self, from: NodeId, index: CommitIndex, cx: &mut Context<'_>) {
        if !self.dirty.confirm(from, index) {
            return;
        }
        cx.host().commit_log().mark_safe(CommitReader::Backup, index);
        if self.dirty.backup() == Some(from) && self.backups.on_confirmed(index) {
            self.release_former_backups(cx.store());
        }
    }

    pub(super) fn release_former_backups(&mut self, store: &Store) {
        for peer in mem::take(&mut self.backups.former) {
            self.dirty.make_batch_due(peer);
            self.shadows.to_review.extend(store.view().ids());
        }
    }

    pub(super) fn send_changes(&mut self, to: NodeId, cx: &mut Context<'_>) {
        self.send_batch(to, ReplicationBatch::default(), cx);
    }

    /// Sends a peer every commit that it lacks, and asks for a confirmation. The batch gets an index of its own, since
    /// it may hold hand-overs, which the module does not commit.
    pub(super) fn send_confirmed(&mut self, to: NodeId, cx: &mut Context<'_>) {
        let index = self.ask_for_confirmation(to, cx);
        self.send_batch(to, ReplicationBatch { index: Some(index), ..ReplicationBatch::default() }, cx);
        if self.dirty.backup() == Some(to) {
            self.backups.on_sent_to_backup(index);
        }
    }

    /// Returns the index for a batch that a peer must confirm.
    pub(super) fn ask_for_confirmation(&mut self, peer: NodeId, cx: &mut Context<'_>) -> CommitIndex {
        let index = cx.host().commit_log().append();
        self.dirty.await_confirmation(peer, index);
        index
    }

    /// Sends some peers enough to start from.
    pub(super) fn send_world(&mut self, peers: &[NodeId], cx: &mut Context<'_>) {
        let (store, mut near) = (cx.store(), Vec::new());
        for row in (0..store.view().len()).filter(|_| self.locator.is_divided() && !peers.is_empty()) {
            let (entity, master) = (store.view().entity(row), store.masters()[row]);
            self.find_near(entity, &mut near);
            near.extend(self.subscriptions.subscribers(Topic::Everything));
            // After a failover, a server may not know that a dead one has named it.
            near.push(master.node);
            for peer in near.iter().filter(|peer| peers.contains(peer)) {
                self.dirty.add_entity(*peer, entity.id());
            }
            if peers.contains(&master.node) {
                self.shadows.await_arrival(entity.id(), master);
            }
        }
        for &to in peers {
            match self.locator.is_divided() {
                true => self.mark_dirty(to, [].into_iter()),
                false => self.mark_all_dirty(to, cx.store()),
            }
            if let Some(peer) = self.dirty.peer(to) {
                peer.has_world = true;
            }
            self.send_large_batch(to, BatchScope::World, cx);
        }
    }

    pub(super) fn send_large_batch(&mut self, to: NodeId, scope: BatchScope, cx: &mut Context<'_>) {
        self.send_batch(to, ReplicationBatch { scope, ..ReplicationBatch::default() }, cx);
        self.exchange.forget_batches_to(to);
    }

    pub(super) fn mark_all_dirty(&mut self, to: NodeId, store: &Store) {
        self.mark_dirty(to, store.view().ids().iter().copied());
    }

    /// Makes some entities dirty for a peer, and with them the scan lock, every player and every tombstone.
    pub(super) fn mark_dirty(&mut self, to: NodeId, entities: impl Iterator<Item = EntityId>) {
        if let Some(peer) = self.dirty.peer(to) {
            let entities = entities.chain([SCAN_LOCK]).map(MasteredItem::Entity);
            let players = self.homes.keys().copied().map(MasteredItem::Player);
            peer.dirty_items.extend(entities.chain(players).chain(self.tombstones.keys()));
        }
    }

    /// Fills a batch with everything that is dirty for a peer, and sends it.
    fn send_batch(&mut self, to: NodeId, mut batch: ReplicationBatch, cx: &mut Context<'_>) {
        let to_save = self.take_saved_part(to, &mut batch, cx);
        let store = cx.store();
        let mut rows = Vec::new();
        self.distribute(store);
        let Some(peer) = self.dirty.peer(to) else { return };
        peer.is_batch_due = false;
        let saved_hand_overs = mem::take(&mut peer.saved_hand_overs);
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
        let status = |row: &usize| {
            let (Master { node, epoch }, is_resting) =
                (store.masters()[*row], self.dirty.is_resting(store.view().ids()[*row]));
            let rest = is_resting.then(|| cx.now() - last_written(store, *row));
            EntityStatus { master: Some(node).filter(|node| *node != self.seat.node), epoch, rest }
        };
        batch.statuses = rows.iter().map(status).collect();
        batch.completed_failover = self.failover.completed;
        drop(lifetimes);
        let ids = Vec::from_iter(rows.iter().map(|row| store.view().ids()[*row]));
        let mut journal_rows = Vec::new();
        batch.divided = self.locator.is_divided().then(|| self.divided_part(to, &ids, &mut journal_rows, store));

        let lifetimes = self.lifetimes.borrow();
        let message = self.message.begin(&ClusterMessage::ReplicationBatch);
        self.exchange.put_batch(to, ids, message, store, cx.now());
        let lists = [(lifetimes.first.store(), first_rows), (lifetimes.last.store(), last_rows), (store, journal_rows)];
        for (store, rows) in lists {
            message.put_states(store.states(), &rows, cx.now());
        }
        if self.saving != Saving::Never {
            message.put(&saved_hand_overs);
        }
        if let Some((entities, part)) = to_save {
            message.put_view(&entities, &Vec::from_iter(0..entities.len())).put(&part);
        }
        cx.send(to, Delivery::Reliable, message.put(&batch));
    }

    /// Records that a peer is being `sent` some sorted entities, and lists the rows of its journal.
    fn divided_part(
        &mut self,
        to: NodeId,
        sent: &[EntityId],
        journal_rows: &mut Vec<usize>,
        store: &Store,
    ) -> DividedPart {
        for &id in sent {
            if self.shadows.holders.add(id, to) {
                self.shadows.to_review.insert(id);
            }
        }
        let (withdrawn, answered) =
            self.dirty.peer(to).map(|peer| (mem::take(&mut peer.withdrawn), peer.last_request)).unwrap_or_default();
        let withdrawn = Vec::from_iter(withdrawn.into_iter().filter(|id| sent.binary_search(id).is_err()));
        self.exchange.withdraw(to, &withdrawn);

        let is_for_backup = self.dirty.backup() == Some(to) || self.backups.former.contains(&to);
        // A backup gets the same changes as current states, so it needs no journal.
        let mut journal_gone = self.backups.next_journal(to);
        journal_gone.retain(|_| !is_for_backup);
        journal_rows.extend(journal_gone.iter().filter_map(|id| store.row(*id)));
        journal_gone.retain(|id| self.tombstones.has(MasteredItem::Entity(*id)));
        let journal_masters = journal_rows.iter().map(|row| store.masters()[*row]).collect();
        DividedPart {
            withdrawn,
            answered,
            is_for_backup,
            journal_masters,
            journal_gone,
            progress: self.backups.progress(),
        }
    }
}
