//! Messages on a stream: each follows its length, which is a little-endian `u32`.
//!
//! `tokio_util`'s `LengthDelimitedCodec` is not used, because it reserves the announced length as soon as it has read
//! the prefix. Four bytes from a peer could then claim a buffer as large as the limit.

use std::mem;

use bytes::{Buf, Bytes};

const PREFIX_BYTES: usize = size_of::<u32>();

/// The message with its length in front, or `None` if the length does not fit in the prefix.
pub(super) fn frame(message: &[u8]) -> Option<Bytes> {
    let prefix = u32::try_from(message.len()).ok()?.to_le_bytes();
    Some([&prefix, message].concat().into())
}

/// The peer announced a message that is longer than allowed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct FrameTooLong {
    pub(super) announced: usize,
    pub(super) allowed: usize,
}

/// Reassembles messages from the chunks of a stream. It allocates for bytes received, never for bytes announced.
#[derive(Debug, Default)]
pub(super) struct FrameDecoder {
    /// The message's length, once its prefix is whole.
    length: Option<usize>,
    /// The bytes received so far of the prefix or, once `length` is known, of the message.
    partial: Vec<u8>,
}

impl FrameDecoder {
    /// Consumes `piece` up to the end of the next message. `None` means that `piece` is used up, and more bytes are
    /// needed.
    pub(super) fn next(&mut self, piece: &mut &[u8], allowed: usize) -> Result<Option<Bytes>, FrameTooLong> {
        if self.length.is_none() && self.fill(piece, PREFIX_BYTES) {
            self.length = Some(self.read_prefix(allowed)?);
        }
        if !self.length.is_some_and(|length| self.fill(piece, length)) {
            return Ok(None);
        }
        self.length = None;
        Ok(Some(mem::take(&mut self.partial).into()))
    }

    fn read_prefix(&mut self, allowed: usize) -> Result<usize, FrameTooLong> {
        let announced = self.partial.as_slice().get_u32_le() as usize;
        self.partial.clear();
        if announced > allowed { Err(FrameTooLong { announced, allowed }) } else { Ok(announced) }
    }

    /// Moves bytes from `piece` to `partial`, and returns whether `partial` now has `wanted` bytes.
    fn fill(&mut self, piece: &mut &[u8], wanted: usize) -> bool {
        let (taken, rest) = piece.split_at(piece.len().min(wanted - self.partial.len()));
        self.partial.extend_from_slice(taken);
        *piece = rest;
        self.partial.len() == wanted
    }
}
