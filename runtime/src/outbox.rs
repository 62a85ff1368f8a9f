use std::ops::Range;

use plugsync_cccm::Delivery;
use plugsync_persistence::{ReadBack, Record};
use plugsync_workspace_model::NodeId;

use crate::envelope::Envelope;
use crate::link_budget::LinkBudgets;
use crate::probe::ShiftViewPool;

/// The messages that a node has produced. After each call to the node, a driver sends them and clears the outbox.
#[derive(Debug, Default)]
pub struct Outbox {
    bytes: Vec<u8>,
    packets: Vec<OutboxEntry>,
    pub(crate) records: Vec<Record>,
    /// What the disk is to read once it has written the `records`.
    pub(crate) read_backs: Vec<ReadBack>,
    /// The last packet's envelope, and the offsets in `bytes` of that packet and of its content. If the next packet is
    /// identical, it shares these bytes.
    last: Option<(Envelope, usize, usize)>,
    pub(crate) shift_views: ShiftViewPool,
    pub(crate) budgets: LinkBudgets,
}

/// A [`Packet`] whose bytes are in the outbox's buffer.
#[derive(Debug)]
struct OutboxEntry {
    to: NodeId,
    delivery: Delivery,
    range: Range<usize>,
    /// The sync connector whose state the packet reveals, by which the commit gate finds the packet.
    sync: Option<u16>,
}

/// One message to send.
#[derive(Debug, Clone, Copy)]
pub struct Packet<'a> {
    /// The destination.
    pub to: NodeId,
    /// Whether the message must be sent reliably.
    pub delivery: Delivery,
    /// The bytes to hand to the destination. Consecutive packets with the same message share one slice.
    pub bytes: &'a [u8],
}

impl Outbox {
    /// The messages, in the order in which they were produced.
    #[inline]
    pub fn packets(&self) -> impl Iterator<Item = Packet<'_>> {
        self.packets.iter().map(|OutboxEntry { to, delivery, range, .. }| Packet {
            to: *to,
            delivery: *delivery,
            bytes: &self.bytes[range.clone()],
        })
    }

    /// Takes the records that a [saving](crate::Node::start) node wants written in one transaction. Usually there are none.
    pub fn take_records(&mut self) -> Vec<Record> {
        std::mem::take(&mut self.records)
    }

    /// Whether there is neither a message nor work for the disk.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.packets.is_empty() && self.records.is_empty() && self.read_backs.is_empty()
    }

    /// Removes the messages, and keeps their memory for reuse.
    #[inline]
    pub fn clear(&mut self) {
        self.bytes.clear();
        self.packets.clear();
        self.last = None;
    }

    /// Adds a message, and returns its encoded length with the envelope.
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
            Some((last, start, content_start)) if last == envelope && self.bytes[content_start..] == *content => start,
            _ => {
                let start = self.bytes.len();
                envelope.write_to(&mut self.bytes);
                self.last = Some((envelope, start, self.bytes.len()));
                self.bytes.extend_from_slice(content);
                start
            }
        };
        self.packets.push(OutboxEntry {
            to,
            delivery,
            range: start..self.bytes.len(),
            sync: sync.map(|sync| sync as u16),
        });
        self.bytes.len() - start
    }

    /// Takes a sync connector's messages to some recipients back out, so that the commit gate can hold them.
    pub(crate) fn withhold(
        &mut self,
        sync: usize,
        is_gated: impl Fn(NodeId) -> bool,
    ) -> impl Iterator<Item = Packet<'_>> {
        let withheld = self.packets.extract_if(.., move |entry| entry.sync == Some(sync as u16) && is_gated(entry.to));
        withheld.map(|OutboxEntry { to, delivery, range, .. }| Packet { to, delivery, bytes: &self.bytes[range] })
    }

    /// Puts back a message that was [withheld](Self::withhold). It cannot be withheld again.
    pub(crate) fn release(&mut self, Packet { to, delivery, bytes }: Packet<'_>) {
        self.packets.push(OutboxEntry {
            to,
            delivery,
            range: self.bytes.len()..self.bytes.len() + bytes.len(),
            sync: None,
        });
        self.bytes.extend_from_slice(bytes);
        self.last = None;
    }
}
