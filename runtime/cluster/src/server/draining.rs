//! When a server that is being drained may stop.
//!
//! Its stop starts a failover, as a crash does. Where only its backup holds its entities, it first gets rid of them all, so
//! that a crash of that backup during the failover loses nothing.

use std::mem;

use plugsync_cccm::Context;
use plugsync_workspace_model::Store;
use plugsync_workspace_model::architecture::Ownership;

use super::ZoneServer;
use super::state::ServerState;
use crate::messages::DrainProgress;
use crate::shard_map::ShardMap;

impl ServerState {
    /// Whether this server is being drained, and may stop only once it has no entity. The first server is usually the
    /// host, which keeps running.
    pub(super) fn must_empty(&self) -> bool {
        self.relies_on_backups()
            && self.seat.ownership == Ownership::Rules
            && !self.seat.is_authority()
            && !self.locator.shard_map.serving.contains(&self.seat.node)
    }

    pub(super) fn drain_progress(&self, store: &Store) -> DrainProgress {
        let has_work = !self.clients.is_empty() || !self.awaiting_admission.is_empty() || !self.transactions.is_empty();
        if has_work || !self.dirty.is_confirmed() || self.is_needed_as_backup() {
            DrainProgress::Busy
        } else if !self.must_empty() {
            DrainProgress::Idle
        } else if self.barrier.pending().is_some() || (0..store.view().len()).any(|row| self.answers_for(row, store)) {
            // Until the barrier is complete, a peer may still hand something over under an older shard map.
            DrainProgress::Busy
        } else {
            DrainProgress::Empty
        }
    }

    /// Whether the world could be lost if this server stopped now. A server that will be the last one gets no other
    /// backup, so nothing waits for that.
    fn is_needed_as_backup(&self) -> bool {
        let ShardMap { servers, serving, .. } = &self.locator.shard_map;
        let is_last = |server: &_| {
            let backup = servers.iter().position(|it| it == server).and_then(|index| self.locator.backup_of(index));
            serving[..] == [*server] && backup == Some(self.seat.node)
        };
        let protects_another = !self.backups.protected.iter().all(is_last);
        self.relies_on_backups() && (protects_another || self.is_failover_pending())
    }
}

impl ZoneServer {
    /// Runs the operations of this server's own actors, unless they would bring entities to a server that must be empty. A
    /// drain is called off if all other servers die, and the operations then run late.
    pub(super) fn submit_own_operations(&mut self, cx: &mut Context<'_>) {
        // They also follow this server's own departure from the world's last run.
        let has_resumed =
            self.state.loading.is_complete && !self.state.departures.is_pending(self.seat.node.workspace());
        if has_resumed && !self.state.must_empty() {
            for operation in mem::take(&mut self.own_operations) {
                self.with_module(cx, |module, cx| module.submit(operation, cx));
            }
        }
    }
}
