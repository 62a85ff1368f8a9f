use std::ops::Range;

use plugsync_cccm::Delivery;
use plugsync_persistence::Record;
use plugsync_workspace_model::NodeId;

use crate::envelope::Envelope;
use crate::node::Glances;

/// The messages that a node has produced. A driver sends them and clears it after each call to the node.
#[derive(Debug, Default)]
pub struct Outbox {
    bytes: Vec<u8>,
    /// Each with the sync connector that it tells of.
    packets: Vec<(NodeId, Delivery, Range<usize>, Option<u16>)>,
    pub(crate) records: Vec<Record>,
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
        self.packets.iter().map(|(to, delivery, range, _)| Packet {
            to: *to,
            delivery: *delivery,
            bytes: &self.bytes[range.clone()],
        })
    }

    /// Takes what a node that [saves](crate::Node::start) wants written in one transaction, which is mostly nothing.
    pub fn take_records(&mut self) -> Vec<Record> {
        std::mem::take(&mut self.records)
    }

    /// Whether there is neither a message nor a record.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.packets.is_empty() && self.records.is_empty()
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
    pub(crate) fn push(
        &mut self,
        to: NodeId,
        delivery: Delivery,
        envelope: Envelope,
        sync: Option<usize>,
        content: &[u8],
    ) -> usize {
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
        self.packets.push((to, delivery, start..self.bytes.len(), sync.map(|sync| sync as u16)));
        self.bytes.len() - start
    }

    /// Takes the messages of a sync connector out again.
    pub(crate) fn withhold(&mut self, sync: usize) -> impl Iterator<Item = Packet<'_>> {
        let withheld = self.packets.extract_if(.., move |(.., of)| *of == Some(sync as u16));
        withheld.map(|(to, delivery, range, _)| Packet { to, delivery, bytes: &self.bytes[range] })
    }

    /// Adds one that was withheld.
    pub(crate) fn release(&mut self, Packet { to, delivery, bytes }: Packet<'_>) {
        self.packets.push((to, delivery, self.bytes.len()..self.bytes.len() + bytes.len(), None));
        self.bytes.extend_from_slice(bytes);
        self.last = None;
    }
}
