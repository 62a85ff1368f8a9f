//! Turns what QUIC has received on one connection into messages.

use std::sync::atomic::Ordering::Relaxed;

use bytes::Bytes;
use quinn_proto::{Connection, Dir, ReadError, StreamId};

use crate::transport::close_reason::CloseReason;
use crate::transport::framing::FrameDecoder;
use crate::transport::handle::SharedConnectionState;

#[derive(Default)]
pub(super) struct StreamReader {
    stream: Option<StreamId>,
    decoder: FrameDecoder,
}

impl StreamReader {
    /// Delivers messages for as long as the connection's quota has room. Returns whether all that has arrived is read.
    pub(super) fn read(
        &mut self,
        quic: &mut Connection,
        shared: &SharedConnectionState,
        mut deliver: impl FnMut(Bytes),
    ) -> Result<bool, CloseReason> {
        self.stream = self.stream.or_else(|| quic.streams().accept(Dir::Uni));
        let Some(stream) = self.stream else { return Ok(true) };
        let mut stream = quic.recv_stream(stream);
        // Dropping the chunks gives the peer credit for them.
        let mut chunks = stream.read(true).map_err(|_| CloseReason::StreamBroken)?;
        while shared.quota.has_room_for_reliable() {
            let chunk = match chunks.next(usize::MAX) {
                Ok(Some(chunk)) => chunk,
                // The end of the stream is the peer's goodbye. Unlike QUIC's CONNECTION_CLOSE, it is retransmitted.
                Ok(None) => return Err(CloseReason::PeerFinished),
                Err(ReadError::Blocked) => return Ok(true),
                Err(ReadError::Reset(_)) => return Err(CloseReason::StreamBroken),
            };
            let mut piece = &chunk.bytes[..];
            while let Some(message) =
                self.decoder.next(&mut piece, shared.allowed.load(Relaxed)).map_err(CloseReason::ReceivedTooLong)?
            {
                shared.quota.add_reliable(&message);
                deliver(message);
            }
        }
        Ok(false)
    }
}

pub(super) fn read_datagrams(quic: &mut Connection, shared: &SharedConnectionState, mut deliver: impl FnMut(Bytes)) {
    while let Some(datagram) = quic.datagrams().recv() {
        if shared.quota.admit_datagram(&datagram, shared.allowed.load(Relaxed)) {
            // Quinn's bytes are a slice of a whole packet. Copying them keeps the memory within the quota.
            deliver(Bytes::copy_from_slice(&datagram));
        }
    }
}
