//! How the changes of a saved cluster reach the disk.
//!
//! Each server decides what to save of its own entities. It sends that to the one server with the disk, in every batch to it.
//! That server writes it, and does not keep it.
//!
//! The commit gate holds back what a server sends to anyone else until the disk's server has confirmed its changes.
//! So the disk gets each change before any that depends on it, and never holds half a trade.

use std::collections::BTreeSet;

use plugsync_cccm::{CommitReader, Context, Delivery, DiskRequest};
use plugsync_workspace_model::{EntityId, NodeId, Store, View};
use serde::{Deserialize, Serialize};

use super::MasteredItem;
use super::batch::ReplicationBatch;
use super::dirty_sets::ChangeUrgency;
use super::state::ServerState;
use super::unsaved::{Changes, UnsavedChanges};
use crate::Saving;
use crate::messages::ClusterMessage;

/// What a batch for the server with the disk has, besides the states to save.
#[derive(Serialize, Deserialize)]
pub(super) struct SavedPart {
    gone: Vec<EntityId>,
    /// Whether the batch is written at once, because its movement has already waited for the strategy's pause.
    skips_pause: bool,
    /// Whether the sender was asked for all that is unsaved, and has now sent it.
    is_gathered: bool,
}

impl ServerState {
    pub(super) fn is_disk_node(&self) -> bool {
        self.disk_node() == Some(self.seat.node)
    }

    /// Whether this server or the one with the disk may stop soon.
    fn saves_all_movement(&self) -> bool {
        let is_draining = !self.locator.shard_map.serving.contains(&self.seat.node);
        self.gathering.is_some() || (is_draining && !self.is_disk_node())
    }

    /// Runs at each interval, before the batches are sent.
    pub(super) fn save_due_movement(&mut self, cx: &mut Context<'_>) {
        let (saves_all, disk_node) = (self.saves_all_movement(), self.disk_node());
        let Some((unsaved, disk_node)) = self.unsaved.as_mut().zip(disk_node) else { return };
        match saves_all {
            true => unsaved.select_all(),
            false => unsaved.select_after_pause(cx.store(), cx.now()),
        }
        if unsaved.has_due() || self.gathering.is_some() {
            self.dirty.make_batch_due(disk_node);
        }
    }

    /// Runs after each event. At the server with the disk, it saves that server's own changes.
    pub(super) fn save_changes(&mut self, cx: &mut Context<'_>) {
        if self.is_disk_node()
            && self.select_movement(cx.store())
            && let Some(Changes { entities, gone, skips_pause }) = self.take_changes(cx.store())
        {
            self.save(self.seat.node, &entities, &gone, skips_pause, cx);
        }
    }

    /// Makes the movement due that may not wait for an interval, and returns whether anything is due.
    fn select_movement(&mut self, store: &Store) -> bool {
        let Some(unsaved) = &mut self.unsaved else { return false };
        if self.gathering.is_some() {
            unsaved.select_all();
        } else if self.saving == Saving::Awaited {
            // A confirmation covers all commits so far. The disk's server applies the strategy's pause.
            unsaved.select(store);
        }
        unsaved.has_due()
    }

    fn take_changes(&mut self, store: &Store) -> Option<Changes> {
        let mut unsaved = self.unsaved.take()?;
        let is_gone = |id| self.tombstones.has(MasteredItem::Entity(id));
        let changes = unsaved.take(store, is_gone, |row| self.is_source(row, store));
        self.unsaved = Some(unsaved);
        Some(changes)
    }

    /// If a batch is for the server with the disk, takes all that is due, and has the batch confirmed.
    pub(super) fn take_saved_part(
        &mut self,
        to: NodeId,
        batch: &mut ReplicationBatch,
        cx: &mut Context<'_>,
    ) -> Option<(View, SavedPart)> {
        self.disk_node().filter(|disk_node| *disk_node == to)?;
        self.select_movement(cx.store());
        let changes = self.take_changes(cx.store())?;
        // Until a hand-over is confirmed, its unsaved movement is with neither server.
        let is_gathered = self.has_gathered() && self.dirty.is_confirmed_by_all_but(to);
        if !changes.is_empty() {
            self.last_saving_batch = batch.index.unwrap_or_else(|| self.ask_for_confirmation(to, cx));
            batch.index = Some(self.last_saving_batch);
        }
        Some((changes.entities, SavedPart { gone: changes.gone, skips_pause: changes.skips_pause, is_gathered }))
    }

    /// Whether a datagram may go to a peer. No gate holds back those to the server with the disk, which must not show a state
    /// before it has been sent what is to be saved of it.
    pub(super) fn may_send_datagram_to(&self, peer: NodeId) -> bool {
        self.disk_node() != Some(peer) || (self.saving == Saving::InBackground && self.dirty.idle_backup().is_some())
    }

    pub(super) fn on_saved_part(&mut self, from: NodeId, entities: &View, part: &SavedPart, cx: &mut Context<'_>) {
        self.save(from, entities, &part.gone, part.skips_pause, cx);
        if let Some(awaited) = &mut self.gathering {
            match part.is_gathered {
                true => awaited.remove(&from),
                false => awaited.insert(from),
            };
        }
    }

    fn has_gathered(&self) -> bool {
        self.gathering.is_some() && self.clients.values().all(|client| client.has_arrived)
    }

    fn save(&mut self, from: NodeId, entities: &View, gone: &[EntityId], skips_pause: bool, cx: &mut Context<'_>) {
        if self.failover.has_report_of(from) {
            self.failover.restoration.saved_by_survivors.extend(entities.ids().iter().chain(gone));
        }
        if !entities.is_empty() || !gone.is_empty() {
            cx.host().ask_disk(DiskRequest::Save { entities, gone, skips_pause });
        }
    }

    /// Leaves the saving of an entity to the next server. Returns whether the disk has been sent, or will be sent from here, the
    /// state that is handed over.
    pub(super) fn hand_over_saving(&mut self, id: EntityId, store: &Store) -> bool {
        self.select_movement(store);
        self.unsaved.as_mut().is_some_and(|unsaved| !unsaved.release(id))
    }

    /// Records that an entity has come here, perhaps with movement that is not saved.
    pub(super) fn take_over_saving(&mut self, id: EntityId, cx: &mut Context<'_>) {
        if let Some(unsaved) = &mut self.unsaved {
            unsaved.record(id, ChangeUrgency::Moved);
        }
        self.delay_gathering(cx);
    }

    /// Called at a hand-over to this server. Its sender says that all is gathered as soon as this server confirms it, so the
    /// server with the disk must hear from here first.
    pub(super) fn delay_gathering(&self, cx: &mut Context<'_>) {
        if self.gathering.is_some() {
            self.require_backup(cx);
        }
    }

    /// Spares the disk a write of some entities that have just come here, and that their last master has saved.
    pub(super) fn skip_saving(&mut self, ids: &[EntityId]) {
        if let Some(unsaved) = &mut self.unsaved {
            ids.iter().for_each(|id| _ = unsaved.release(*id));
        }
    }

    /// Holds back a hand-over while states are on their way to the disk. They could otherwise arrive after the next master's, and
    /// overwrite those.
    pub(super) fn await_changes_in_flight(&mut self, cx: &mut Context<'_>) {
        if self.unsaved.as_ref().is_some_and(UnsavedChanges::has_due) {
            self.require_backup(cx);
        }
        cx.host().commit_log().require_up_to(CommitReader::Backup, self.last_saving_batch);
    }

    /// Makes all later output wait until the backup, if there is one, has every change so far.
    pub(super) fn require_backup(&self, cx: &mut Context<'_>) {
        if self.dirty.backup().is_some() {
            let log = cx.host().commit_log();
            log.append();
            log.require(CommitReader::Backup);
        }
    }

    /// See [`Replica::gather_unsaved`](plugsync_cccm::Replica::gather_unsaved).
    pub(super) fn gather_unsaved(&mut self, cx: &mut Context<'_>) -> bool {
        if !self.is_disk_node() {
            return true;
        }
        if self.gathering.is_none() {
            let peers = self.locator.shard_map.servers.iter().copied().filter(|it| self.dirty.knows(*it));
            for peer in self.gathering.insert(peers.collect()).iter() {
                cx.send(*peer, Delivery::Reliable, self.message.begin(&ClusterMessage::GatherUnsaved));
            }
        }
        self.save_changes(cx);
        self.has_gathered() && self.gathering.iter().flatten().all(|peer| !self.dirty.knows(*peer))
    }

    pub(super) fn on_gather_unsaved(&mut self, cx: &mut Context<'_>) {
        if let Some(disk_node) = self.disk_node().filter(|_| !self.is_disk_node()) {
            self.gathering = Some(BTreeSet::new());
            self.send_changes(disk_node, cx);
        }
    }
}
