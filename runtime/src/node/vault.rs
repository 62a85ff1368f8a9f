//! A saved store's archive, and the news of it that must not be told before the disk has caught up.

use std::collections::VecDeque;

use plugsync_cccm::Delivery;
use plugsync_persistence::SaveBatcher;
use plugsync_workspace_model::NodeId;

use super::docket::Origin;
use super::operations::Telling;

/// A disk that lets more than this pile up is taken to have hung.
const MOST_BYTES: usize = 512 << 20;

pub(super) struct Vault {
    pub(super) archive: SaveBatcher,
    held: VecDeque<Held>,
    /// So many of them tell of nothing but what has been cut already.
    covered: usize,
    bytes: usize,
}

pub(super) enum Held {
    Message(NodeId, Delivery, Vec<u8>),
    /// For an actor of the authority's own workspace.
    Verdict(Origin, Telling),
}

impl Held {
    fn bytes(&self) -> usize {
        size_of::<Self>() + if let Self::Message(.., bytes) = self { bytes.len() } else { 0 }
    }
}

impl Vault {
    pub(super) fn new(archive: SaveBatcher) -> Self {
        Self { archive, held: VecDeque::new(), covered: 0, bytes: 0 }
    }

    pub(super) fn hold(&mut self, held: Held) {
        self.bytes += held.bytes();
        self.held.push_back(held);
    }

    pub(super) fn is_overfull(&self) -> bool {
        self.bytes > MOST_BYTES
    }

    /// Notes that all which is held may go once the disk is idle, unless a change has yet to be cut.
    pub(super) fn cover(&mut self) {
        if self.archive.due().is_none() {
            self.covered = self.held.len();
        }
    }

    /// The next that may go, now that the disk is idle.
    pub(super) fn release(&mut self) -> Option<Held> {
        self.covered = self.covered.checked_sub(1)?;
        self.held.pop_front().inspect(|held| self.bytes -= held.bytes())
    }

    /// Drops the messages for a peer that has left. It may come back under the same id.
    pub(super) fn forget(&mut self, peer: NodeId) {
        let is_for_peer = |held: &Held| matches!(held, Held::Message(to, ..) if *to == peer);
        self.covered -= self.held.iter().take(self.covered).filter(|held| is_for_peer(held)).count();
        self.held.retain(|held| !is_for_peer(held));
        self.bytes = self.held.iter().map(Held::bytes).sum();
    }
}
