use std::ops::Range;

use plugsync_cccm::Delivery;
use plugsync_workspace_model::NodeId;

use crate::envelope::Envelope;
use crate::node::Glances;

/// The messages that a node has produced. A driver sends them and clears it after each call to the node.
#[derive(Debug, Default)]
pub struct Outbox {
    bytes: Vec<u8>,
    packets: Vec<(NodeId, Delivery, Range<usize>)>,
    /// The last packet's envelope, and where in `bytes` that packet and its content start.
    last: Option<(Envelope, usize, usize)>,
    pub(crate) glances: Glances,
}

/// One message to send.
#[derive(Debug, Clone, Copy)]
pub struct Packet<'a> {
    /// The node that it is for.
    pub to: NodeId,
    /// How it must travel.
    pub delivery: Delivery,
    /// What to hand to that node. A message that goes to several in a row is the same slice for each.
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

    /// Whether there is no message.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.packets.is_empty()
    }

    /// Forgets the messages, and keeps the memory.
    #[inline]
    pub fn clear(&mut self) {
        self.bytes.clear();
        self.packets.clear();
        self.last = None;
    }

    /// Returns the encoded length.
    #[inline]
    pub(crate) fn push(&mut self, to: NodeId, delivery: Delivery, envelope: Envelope, content: &[u8]) -> usize {
        let start = match self.last {
            Some((last, start, inside)) if last == envelope && self.bytes[inside..] == *content => start,
            _ => {
                let start = self.bytes.len();
                envelope.write_to(&mut self.bytes);
                self.last = Some((envelope, start, self.bytes.len()));
                self.bytes.extend_from_slice(content);
                start
            }
        };
        self.packets.push((to, delivery, start..self.bytes.len()));
        self.bytes.len() - start
    }
}
