//! In a divided world that is not saved: what lets the survivors of a crash rebuild the dead server's entities.
//!
//! A server's backup holds all of that server's entities. Another peer holds only some, and may be sent one half of a
//! trade before the backup has either. So each batch to such a peer also has a *journal* of all changes that the backup
//! has not confirmed. The peer keeps that aside, and merges it only if the sender dies.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use plugsync_cccm::CommitIndex;
use plugsync_workspace_model::{EntityId, Master, NodeId, States};

/// The number of a change, counted from 1 at each server.
pub(super) type ChangeNumber = u64;

#[derive(Default)]
pub(super) struct Backups {
    /// Earlier backups. They stay backups until the current one has confirmed that it holds everything.
    pub(super) former: BTreeSet<NodeId>,
    /// The entities with a change that the backup has not confirmed, each with the last such change.
    unconfirmed: BTreeMap<EntityId, ChangeNumber>,
    last_change: ChangeNumber,
    last_confirmed: ChangeNumber,
    /// The batches that the backup has yet to confirm, each with the last change that it holds.
    in_flight: VecDeque<(CommitIndex, ChangeNumber)>,
    /// For each peer that is keeping a journal of this server's, the last change in it.
    journalled: BTreeMap<NodeId, ChangeNumber>,
    /// The servers whose backup this one is. A dead one stays until its failover is complete.
    pub(super) protected: BTreeSet<NodeId>,
    journals: BTreeMap<NodeId, VecDeque<Journal>>,
}

/// The unconfirmed changes that came with one batch.
pub(super) struct Journal {
    pub(super) last_change: ChangeNumber,
    pub(super) states: States,
    pub(super) masters: Vec<Master>,
    pub(super) gone: Vec<EntityId>,
}

impl Backups {
    pub(super) fn record_change(&mut self, id: EntityId) {
        self.last_change += 1;
        self.unconfirmed.insert(id, self.last_change);
    }

    pub(super) fn has_unconfirmed(&self) -> bool {
        !self.unconfirmed.is_empty()
    }

    /// The last change so far, and the last that the backup has confirmed.
    pub(super) fn progress(&self) -> (ChangeNumber, ChangeNumber) {
        (self.last_change, self.last_confirmed)
    }

    /// Changes to another backup, or to none.
    pub(super) fn replace(&mut self, old: Option<NodeId>, new: Option<NodeId>) {
        self.in_flight.clear();
        self.former.extend(old);
        match new {
            Some(new) => _ = self.former.remove(&new),
            None => self.confirm_up_to(self.last_change),
        }
    }

    pub(super) fn on_sent_to_backup(&mut self, index: CommitIndex) {
        self.in_flight.push_back((index, self.last_change));
    }

    /// Handles a confirmation from the current backup. Returns whether that now holds everything.
    pub(super) fn on_confirmed(&mut self, index: CommitIndex) -> bool {
        let mut is_complete = false;
        while let Some((_, change)) = self.in_flight.pop_front_if(|(sent, _)| *sent <= index) {
            self.confirm_up_to(change);
            is_complete = true;
        }
        is_complete
    }

    fn confirm_up_to(&mut self, change: ChangeNumber) {
        self.last_confirmed = change;
        self.unconfirmed.retain(|_, last| *last > change);
    }

    /// The entities for the journal in a peer's next batch, sorted.
    pub(super) fn next_journal(&mut self, peer: NodeId) -> Vec<EntityId> {
        let sent = self.journalled.remove(&peer).unwrap_or_default();
        if self.has_unconfirmed() {
            self.journalled.insert(peer, self.last_change);
        }
        self.unconfirmed.iter().filter(|(_, change)| **change > sent).map(|(id, _)| *id).collect()
    }

    /// The peers that are keeping a journal which they no longer need.
    pub(super) fn with_stale_journals(&self) -> impl Iterator<Item = NodeId> {
        self.journalled.iter().filter(|(_, last)| **last <= self.last_confirmed).map(|(peer, _)| *peer)
    }

    /// Keeps a peer's journal, and drops its earlier ones that its backup has since `confirmed`.
    pub(super) fn keep_journal(&mut self, from: NodeId, journal: Journal, confirmed: ChangeNumber) {
        let journals = self.journals.entry(from).or_default();
        journals.retain(|it| it.last_change > confirmed);
        journals.extend((!journal.masters.is_empty() || !journal.gone.is_empty()).then_some(journal));
    }

    /// Forgets the peers that have died, and returns their journals.
    pub(super) fn retain_peers(&mut self, is_peer: impl Fn(NodeId) -> bool) -> Vec<(NodeId, VecDeque<Journal>)> {
        self.former.retain(|peer| is_peer(*peer));
        self.journalled.retain(|peer, _| is_peer(*peer));
        self.journals.extract_if(.., |peer, _| !is_peer(*peer)).collect()
    }
}
