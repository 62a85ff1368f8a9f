//! The messages that are in flight, and their buffers.

use std::mem;
use std::rc::Rc;

use plugsync_links::Direction;
use plugsync_runtime::Delivery;

pub(crate) const MAX_BYTES_IN_FLIGHT: usize = 1 << 30;
/// Roughly the memory that a message takes, besides its bytes.
const OVERHEAD: usize = 96;
/// Buffers up to this size and above it are pooled apart, so that a small message never holds a large buffer.
const LARGE_BYTES: usize = 1500;
/// Heartbeats and other short messages differ in length, and all fit a buffer of this size without reallocation.
const MIN_BUFFER_BYTES: usize = 64;

#[derive(Clone)]
pub(crate) struct Message {
    pub(crate) connection: u32,
    pub(crate) direction: Direction,
    pub(crate) delivery: Delivery,
    pub(crate) stage: MessageStage,
    /// `None` for the end of the connection. Equal messages to several nodes share one buffer.
    pub(crate) bytes: Option<Rc<Vec<u8>>>,
}

impl Message {
    pub(crate) fn len(&self) -> usize {
        self.bytes.as_ref().map_or(0, |bytes| bytes.len())
    }
}

/// What a message is waiting for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum MessageStage {
    /// Its sender, whose capacity is limited.
    Sender,
    Link,
    /// Its receiver, whose capacity is limited.
    Receiver,
}

#[derive(Default)]
pub(crate) struct MessagePool {
    slots: Vec<Option<Message>>,
    free: Vec<u32>,
    /// Unused buffers: small ones, and large ones.
    spare: [Vec<Rc<Vec<u8>>>; 2],
    bytes_in_flight: usize,
}

impl MessagePool {
    #[inline]
    pub(crate) fn copy(&mut self, message: &[u8]) -> Rc<Vec<u8>> {
        let mut shared = self.spare[usize::from(message.len() > LARGE_BYTES)].pop().unwrap_or_default();
        let bytes = Rc::make_mut(&mut shared);
        bytes.clear();
        bytes.shrink_to(LARGE_BYTES.max(2 * message.len()));
        bytes.reserve_exact(message.len().max(MIN_BUFFER_BYTES));
        bytes.extend_from_slice(message);
        shared
    }

    /// Keeps a buffer for reuse, unless another message still shares it.
    #[inline]
    pub(crate) fn recycle(&mut self, bytes: Rc<Vec<u8>>) {
        if Rc::strong_count(&bytes) == 1 {
            self.spare[usize::from(bytes.len() > LARGE_BYTES)].push(bytes);
        }
    }

    /// Stores a message, and returns its slot.
    #[inline]
    pub(crate) fn insert(&mut self, message: Message) -> u32 {
        self.bytes_in_flight += message.len() + OVERHEAD;
        let Some(slot) = self.free.pop() else {
            self.slots.push(Some(message));
            return self.slots.len() as u32 - 1;
        };
        self.slots[slot as usize] = Some(message);
        slot
    }

    #[inline]
    pub(crate) fn remove(&mut self, slot: u32) -> Option<Message> {
        let message = mem::take(&mut self.slots[slot as usize])?;
        self.free.push(slot);
        self.bytes_in_flight -= message.len() + OVERHEAD;
        Some(message)
    }

    #[inline]
    pub(crate) fn bytes_in_flight(&self) -> usize {
        self.bytes_in_flight
    }
}
