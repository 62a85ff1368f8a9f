//! Items that arrive once and in order, without waiting a round trip for a loss to be repaired.
//!
//! Each datagram repeats all that has not been acknowledged. What outgrows a datagram goes reliably instead, once.

use std::collections::VecDeque;

use plugsync_workspace_model::NodeId;

use crate::wire::{Decoder, Malformed, Message};
use crate::{Context, Delivery};

/// One end, for one peer.
#[derive(Default)]
pub(crate) struct Channel {
    waiting: VecDeque<Vec<u8>>,
    /// How many items came before those.
    first: u64,
    received: u64,
}

/// A message that has been read, and not yet [taken](Channel::take).
pub(crate) struct Arrival<'a> {
    acknowledged: u64,
    /// The items that are new.
    pub(crate) items: Vec<&'a [u8]>,
    /// Whether it held any at all, so that its sender wants an answer.
    pub(crate) wants_answer: bool,
}

impl Channel {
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

    /// Reads the end of a message. `None` is for one that has overtaken a reliable one, and must be ignored whole.
    pub(crate) fn read<'a>(&self, mut decoder: Decoder<'a>) -> Result<Option<Arrival<'a>>, Malformed> {
        let ((acknowledged, first), count): ((u64, u64), _) = (decoder.take()?, decoder.take_count()?);
        let (known, mut items) = (self.received.checked_sub(first), Vec::new());
        for place in 0..count as u64 {
            items.extend(Some(decoder.take::<&[u8]>()?).filter(|_| known.is_some_and(|known| place >= known)));
        }
        decoder.finish()?;
        if acknowledged > self.first + self.waiting.len() as u64 {
            return Err(Malformed("an acknowledgement of what was never sent"));
        }
        Ok(known.map(|_| Arrival { acknowledged, items, wants_answer: count > 0 }))
    }

    pub(crate) fn take(&mut self, arrival: &Arrival<'_>) {
        self.received += arrival.items.len() as u64;
        self.first += self.waiting.drain(..arrival.acknowledged.saturating_sub(self.first) as usize).len() as u64;
    }
}

impl<'a> Arrival<'a> {
    /// The new items, if each is one value.
    pub(crate) fn values<T: serde::Deserialize<'a>>(&self) -> Result<Vec<T>, Malformed> {
        self.items.iter().map(|item| Decoder::new(item).take_last()).collect()
    }
}
