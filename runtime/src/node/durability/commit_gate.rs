//! Holds a master's output until the commits that it may reveal are safe with every reader that must have them.

use std::collections::VecDeque;

use plugsync_cccm::{CommitIndex, CommitLog, CommitReader, Delivery};
use plugsync_workspace_model::NodeId;

use crate::Packet;
use crate::node::verdict::AddressedVerdict;

/// If more output than this is waiting for the disk, the disk is assumed to have hung.
const MAX_HELD_BYTES: usize = 512 << 20;
/// With this many outputs waiting for a backup, the master pauses its module, so that no more pile up. Only a server
/// that has long been cut off from its backup holds so many.
const MAX_HELD_OUTPUTS: usize = 1 << 18;

#[derive(Default)]
pub(super) struct CommitGate {
    /// The outputs in order, each with the commit that it depends on.
    held: VecDeque<(CommitIndex, GatedOutput)>,
    /// The memory that `held` takes up.
    bytes: usize,
}

pub(super) enum GatedOutput {
    Message {
        to: NodeId,
        delivery: Delivery,
        bytes: Vec<u8>,
    },
    /// A final verdict for an actor of the master's own workspace.
    Verdict(AddressedVerdict),
}

impl GatedOutput {
    fn size(&self) -> usize {
        size_of::<(CommitIndex, Self)>() + if let Self::Message { bytes, .. } = self { bytes.len() } else { 0 }
    }
}

impl CommitGate {
    /// Whether new output may go at once: it depends on no unsafe commit, and would overtake nothing.
    pub(super) fn is_open(&self, log: &CommitLog) -> bool {
        self.held.is_empty() && log.is_safe(log.last_required())
    }

    pub(super) fn hold_message(&mut self, Packet { to, delivery, bytes }: Packet<'_>, log: &CommitLog) {
        // A paused module still acknowledges its players' messages. Dropping those is safe: players resend what is not
        // acknowledged.
        if delivery == Delivery::Reliable || !self.is_backlogged(log) {
            self.hold(GatedOutput::Message { to, delivery, bytes: bytes.into() }, log);
        }
    }

    pub(super) fn hold(&mut self, output: GatedOutput, log: &CommitLog) {
        self.bytes += output.size();
        self.held.push_back((log.last_required(), output));
    }

    pub(super) fn is_backlogged(&self, log: &CommitLog) -> bool {
        self.held.len() >= MAX_HELD_OUTPUTS && log.awaits(CommitReader::Backup)
    }

    pub(super) fn has_disk_hung(&self, log: &CommitLog) -> bool {
        self.bytes > MAX_HELD_BYTES && log.awaits(CommitReader::Disk)
    }

    /// Takes the oldest output, if the commit that it depends on is safe.
    pub(super) fn pop_safe(&mut self, log: &CommitLog) -> Option<GatedOutput> {
        let (_, output) = self.held.pop_front_if(|(index, _)| log.is_safe(*index))?;
        self.bytes -= output.size();
        Some(output)
    }

    pub(super) fn drop_messages_to(&mut self, peer: NodeId) {
        self.held.retain(|(_, output)| !matches!(output, GatedOutput::Message { to, .. } if *to == peer));
        self.bytes = self.held.iter().map(|(_, output)| output.size()).sum();
    }
}
