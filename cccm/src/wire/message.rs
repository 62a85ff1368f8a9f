//! Builds and reads messages of plain `serde` values. The other files add entities and writes.

use postcard::ser_flavors::Flavor;
use serde::{Deserialize, Serialize};

/// Bytes from a peer that break the protocol.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error("a peer sent {0}")]
pub struct Malformed(pub &'static str);

/// A message being built. Reuse one, and nothing is allocated.
#[derive(Debug, Clone, Default)]
pub struct Message {
    pub(super) bytes: Vec<u8>,
    pub(super) states: usize,
    /// A reusable buffer for a range-coded column, whose length must be written before it.
    pub(super) scratch: Vec<u8>,
}

impl Message {
    /// The most bytes that a module may put in a datagram: 1,100, less room for the envelope.
    pub const DATAGRAM: usize = 1076;

    /// Clears the message and adds a first value, which usually says what kind of message this is.
    #[inline]
    pub fn begin(&mut self, head: &impl Serialize) -> &mut Self {
        self.bytes.clear();
        self.states = 0;
        self.put(head)
    }

    /// Adds any serializable value.
    #[inline]
    pub fn put(&mut self, value: &(impl Serialize + ?Sized)) -> &mut Self {
        append(value, &mut self.bytes);
        self
    }

    /// Adds all of another message.
    #[doc(hidden)]
    pub fn enclose(&mut self, other: &Self) -> &mut Self {
        self.bytes.extend_from_slice(&other.bytes);
        self.states += other.states;
        self
    }

    /// The encoded message.
    #[inline]
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// How many entities' states it carries, as counted by the encoders.
    #[inline]
    pub fn states(&self) -> usize {
        self.states
    }
}

/// Encodes a value onto the end of a buffer.
#[inline]
pub fn append(value: &(impl Serialize + ?Sized), buffer: &mut Vec<u8>) {
    // Writing to memory fails only for a sequence that does not know its length, which is a bug in its type.
    let written = postcard::serialize_with_flavor(value, VecAppender(buffer));
    debug_assert!(written.is_ok());
}

/// Appends to a buffer. Postcard's own writer calls `memcpy` for each number, though most take one byte.
struct VecAppender<'a>(&'a mut Vec<u8>);

impl Flavor for VecAppender<'_> {
    type Output = ();

    #[inline]
    fn try_push(&mut self, byte: u8) -> postcard::Result<()> {
        self.try_extend(&[byte])
    }

    #[inline]
    fn try_extend(&mut self, bytes: &[u8]) -> postcard::Result<()> {
        match bytes {
            [byte] => self.0.push(*byte),
            _ => self.0.extend_from_slice(bytes),
        }
        Ok(())
    }

    fn finalize(self) -> postcard::Result<()> {
        Ok(())
    }
}

/// Reads a message's values in order.
#[derive(Debug, Clone, Copy)]
pub struct Decoder<'a> {
    pub(super) rest: &'a [u8],
}

impl<'a> Decoder<'a> {
    /// Starts at the first byte.
    #[inline]
    pub fn new(bytes: &'a [u8]) -> Self {
        Self { rest: bytes }
    }

    /// Takes what [`Message::put`] added.
    #[inline]
    pub fn take<T: Deserialize<'a>>(&mut self) -> Result<T, Malformed> {
        let (value, rest) = postcard::take_from_bytes(self.rest).map_err(|_| Malformed("bytes that do not decode"))?;
        self.rest = rest;
        Ok(value)
    }

    /// Takes a value, which must be the last.
    pub fn take_last<T: Deserialize<'a>>(mut self) -> Result<T, Malformed> {
        let value = self.take()?;
        self.finish().map(|()| value)
    }

    /// Takes a count of items that each take at least one byte. The count is checked against the message's length, so
    /// it is safe to allocate for it.
    #[inline]
    pub(crate) fn take_count(&mut self) -> Result<usize, Malformed> {
        let count: usize = self.take()?;
        if count <= self.rest.len() { Ok(count) } else { Err(Malformed("a count larger than its message")) }
    }

    /// What has not been taken yet.
    #[inline]
    pub fn rest(self) -> &'a [u8] {
        self.rest
    }

    /// Checks that everything was taken.
    #[inline]
    pub fn finish(self) -> Result<(), Malformed> {
        if self.rest.is_empty() { Ok(()) } else { Err(Malformed("bytes after the end of a message")) }
    }
}
