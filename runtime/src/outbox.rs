use std::ops::Range;

use plugsync_cccm::Delivery;
use plugsync_workspace_model::NodeId;

use crate::envelope::Envelope;

/// The messages that a node has produced. A driver sends them and clears it after each call to the node.
#[derive(Debug, Default)]
pub struct Outbox {
    bytes: Vec<u8>,
    packets: Vec<(NodeId, Delivery, Range<usize>)>,
}

/// One message to send.
#[derive(Debug, Clone, Copy)]
pub struct Packet<'a> {
    /// The node that it is for.
    pub to: NodeId,
    /// How it must travel.
    pub delivery: Delivery,
    /// What to hand to that node.
    pub bytes: &'a [u8],
}

impl Outbox {
    /// The messages, in the order in which they were produced.
    #[inline]
    pub fn packets(&self) -> impl Iterator<Item = Packet<'_>> {
        self.packets.iter().map(|(to, delivery, range)| Packet {
            to: *to,
            delivery: *delivery,
            bytes: &self.bytes[range.clone()],
        })
    }

    /// Forgets the messages, and keeps the memory.
    #[inline]
    pub fn clear(&mut self) {
        self.bytes.clear();
        self.packets.clear();
    }

    /// Returns the encoded length.
    #[inline]
    pub(crate) fn push(&mut self, to: NodeId, delivery: Delivery, envelope: Envelope, content: &[u8]) -> usize {
        let start = self.bytes.len();
        envelope.write_to(&mut self.bytes);
        self.bytes.extend_from_slice(content);
        self.packets.push((to, delivery, start..self.bytes.len()));
        self.bytes.len() - start
    }
}
