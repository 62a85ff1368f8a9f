//! Holds one saved store's output until the changes that it reveals are on disk.

use std::collections::VecDeque;

use plugsync_cccm::Delivery;
use plugsync_workspace_model::NodeId;

use crate::node::verdict::AddressedVerdict;

/// If more output than this is waiting for the disk, the disk is assumed to have hung.
const MAX_HELD_BYTES: usize = 512 << 20;

#[derive(Default)]
pub(super) struct CommitGate {
    held: VecDeque<GatedOutput>,
    /// How many outputs at the front of `held` reveal only changes that are already in a batch.
    batched: usize,
    /// The memory that `held` takes up.
    bytes: usize,
}

pub(super) enum GatedOutput {
    Message {
        to: NodeId,
        delivery: Delivery,
        bytes: Vec<u8>,
    },
    /// A final verdict for an actor of the authority's own workspace.
    Verdict(AddressedVerdict),
}

impl GatedOutput {
    fn size(&self) -> usize {
        size_of::<Self>() + if let Self::Message { bytes, .. } = self { bytes.len() } else { 0 }
    }
}

impl CommitGate {
    pub(super) fn hold(&mut self, output: GatedOutput) {
        self.bytes += output.size();
        self.held.push_back(output);
    }

    pub(super) fn is_overfull(&self) -> bool {
        self.bytes > MAX_HELD_BYTES
    }

    /// Records that every change so far is in a batch, so that all held output may go once the disk is idle.
    pub(super) fn mark_all_batched(&mut self) {
        self.batched = self.held.len();
    }

    /// Takes the oldest output, if the changes that it reveals are in a batch. Call this only while the disk is idle,
    /// since only then is every batch durable.
    pub(super) fn pop_batched(&mut self) -> Option<GatedOutput> {
        self.batched = self.batched.checked_sub(1)?;
        let output = self.held.pop_front()?;
        self.bytes -= output.size();
        Some(output)
    }

    pub(super) fn drop_messages_to(&mut self, peer: NodeId) {
        let is_for_peer = |output: &GatedOutput| matches!(output, GatedOutput::Message { to, .. } if *to == peer);
        self.batched -= self.held.iter().take(self.batched).filter(|output| is_for_peer(output)).count();
        self.held.retain(|output| !is_for_peer(output));
        self.bytes = self.held.iter().map(GatedOutput::size).sum();
    }
}
