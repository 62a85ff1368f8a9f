//! Messages on a stream: each follows its length, which is four bytes, least significant first.

use std::mem;

use bytes::{Buf, Bytes};

const PREFIX_BYTES: usize = size_of::<u32>();

/// The message behind its length, unless the length cannot be written.
pub(super) fn frame(message: &[u8]) -> Option<Bytes> {
    let prefix = u32::try_from(message.len()).ok()?.to_le_bytes();
    Some([&prefix, message].concat().into())
}

/// A message was announced that is longer than allowed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct TooLong {
    pub(super) announced: usize,
    pub(super) allowed: usize,
}

/// Puts messages together from the pieces of a stream. It takes memory for bytes received, never for bytes announced.
#[derive(Debug, Default)]
pub(super) struct Decoder {
    /// The message's length, once its prefix is whole.
    length: Option<usize>,
    /// What has come of the prefix, or else of the message.
    partial: Vec<u8>,
}

impl Decoder {
    /// Consumes `piece` up to the end of the next message. `None` means that all of it is used, and more is needed.
    pub(super) fn next(&mut self, piece: &mut &[u8], allowed: usize) -> Result<Option<Bytes>, TooLong> {
        if self.length.is_none() && self.fill(piece, PREFIX_BYTES) {
            self.length = Some(self.read_prefix(allowed)?);
        }
        if !self.length.is_some_and(|length| self.fill(piece, length)) {
            return Ok(None);
        }
        self.length = None;
        Ok(Some(mem::take(&mut self.partial).into()))
    }

    fn read_prefix(&mut self, allowed: usize) -> Result<usize, TooLong> {
        let announced = self.partial.as_slice().get_u32_le() as usize;
        self.partial.clear();
        if announced > allowed { Err(TooLong { announced, allowed }) } else { Ok(announced) }
    }

    /// Returns whether `partial` now has all the bytes that are wanted.
    fn fill(&mut self, piece: &mut &[u8], wanted: usize) -> bool {
        let (taken, rest) = piece.split_at(piece.len().min(wanted - self.partial.len()));
        self.partial.extend_from_slice(taken);
        *piece = rest;
        self.partial.len() == wanted
    }
}
