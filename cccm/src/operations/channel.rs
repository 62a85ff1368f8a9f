//! Delivers items once and in order, without waiting a round trip for a loss to be repaired.
//!
//! Each datagram repeats every item that has not been acknowledged. Items that outgrow a datagram are sent reliably
//! instead, once.

use std::collections::VecDeque;

use plugsync_workspace_model::NodeId;

use crate::wire::{Decoder, Malformed, Message};
use crate::{Context, Delivery};

/// One end of the channel to one peer.
#[derive(Default)]
pub(crate) struct RedundantChannel {
    waiting: VecDeque<Vec<u8>>,
    /// How many items came before those in `waiting`.
    first: u64,
    received: u64,
}

/// A message that has been read, and not yet [accepted](RedundantChannel::accept).
pub(crate) struct ChannelPacket<'a> {
    acknowledged: u64,
    /// The items that are new.
    pub(crate) items: Vec<&'a [u8]>,
    /// Whether the message held any items, new or not, so that its sender needs an acknowledgement.
    pub(crate) needs_ack: bool,
}

impl RedundantChannel {
    pub(crate) fn push(&mut self, item: &Message) {
        self.waiting.push_back(item.bytes().into());
    }

    pub(crate) fn is_idle(&self) -> bool {
        self.waiting.is_empty()
    }

    /// Ends a message with the waiting items, and sends it.
    pub(crate) fn send(&mut self, to: NodeId, delivery: Delivery, message: &mut Message, cx: &mut Context<'_>) {
        message.put(&(self.received, self.first, &self.waiting));
        if delivery == Delivery::Reliable || message.bytes().len() > Message::DATAGRAM {
            self.first += self.waiting.drain(..).len() as u64;
        }
        cx.send(to, delivery, message);
    }

    /// Reads the end of a message. `None` means that the message has overtaken a reliable one, and must be ignored
    /// whole.
    pub(crate) fn read<'a>(&self, mut decoder: Decoder<'a>) -> Result<Option<ChannelPacket<'a>>, Malformed> {
        let ((acknowledged, first), count): ((u64, u64), _) = (decoder.take()?, decoder.take_count()?);
        let known = self.received.checked_sub(first);
        let mut items = Vec::new();
        for index in 0..count as u64 {
            items.extend(Some(decoder.take::<&[u8]>()?).filter(|_| known.is_some_and(|known| index >= known)));
        }
        decoder.finish()?;
        if acknowledged > self.first + self.waiting.len() as u64 {
            return Err(Malformed("an acknowledgement of what was never sent"));
        }
        Ok(known.map(|_| ChannelPacket { acknowledged, items, needs_ack: count > 0 }))
    }

    pub(crate) fn accept(&mut self, packet: &ChannelPacket<'_>) {
        self.received += packet.items.len() as u64;
        self.first += self.waiting.drain(..packet.acknowledged.saturating_sub(self.first) as usize).len() as u64;
    }
}

impl<'a> ChannelPacket<'a> {
    /// Decodes each new item as one value.
    pub(crate) fn values<T: serde::Deserialize<'a>>(&self) -> Result<Vec<T>, Malformed> {
        self.items.iter().map(|item| Decoder::new(item).take_last()).collect()
    }
}
