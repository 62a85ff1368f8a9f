//! The messages of one connection that QUIC has had no room for.

use std::collections::VecDeque;
use std::slice;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use bytes::Bytes;
use quinn_proto::{Connection, Dir, SendDatagramError, StreamId};

use crate::transport::handle::SharedConnectionState;
use crate::transport::limits::{MAX_DATAGRAM_WAIT, MESSAGE_OVERHEAD};

#[derive(Default)]
pub(super) struct Outgoing {
    stream: Option<StreamId>,
    frames: VecDeque<Bytes>,
    /// Each has its deadline. If they went straight to quinn, it would drop its oldest and cut a long burst short.
    datagrams: VecDeque<(Instant, Bytes)>,
    has_warned: bool,
    is_finished: bool,
}

impl Outgoing {
    pub(super) fn push_frame(&mut self, frame: Bytes) {
        self.frames.push_back(frame);
    }

    /// A datagram that QUIC refuses for good is lost, as any datagram may be.
    pub(super) fn push_datagram(&mut self, quic: &mut Connection, datagram: Bytes, now: Instant) {
        let refused = if self.datagrams.is_empty() {
            quic.datagrams().send(datagram, false)
        } else {
            Err(SendDatagramError::Blocked(datagram))
        };
        if let Err(SendDatagramError::Blocked(datagram)) = refused {
            self.datagrams.push_back((now + MAX_DATAGRAM_WAIT, datagram));
        }
    }

    /// Passes on the datagrams that QUIC has room for, and drops those that have waited too long.
    pub(super) fn write_datagrams(&mut self, quic: &mut Connection, now: Instant) {
        while let Some((deadline, datagram)) = self.datagrams.pop_front() {
            if deadline < now {
                if !std::mem::replace(&mut self.has_warned, true) {
                    let peer = quic.remote_address();
                    tracing::warn!(
                        "updates for {peer} are dropped: it has gone, or the game sends more than the link carries"
                    );
                }
            } else if let Err(SendDatagramError::Blocked(datagram)) = quic.datagrams().send(datagram, false) {
                return self.datagrams.push_front((deadline, datagram));
            }
        }
    }

    /// Passes on as much of the stream as QUIC has room for. If the connection `is_closing`, ends the stream after it.
    pub(super) fn write_stream(&mut self, quic: &mut Connection, shared: &SharedConnectionState, is_closing: bool) {
        if self.is_finished || (self.frames.is_empty() && !is_closing) {
            return;
        }
        self.stream = self.stream.or_else(|| quic.streams().open(Dir::Uni));
        let Some(stream) = self.stream else { return };
        let mut stream = quic.send_stream(stream);
        while let Some(frame) = self.frames.front_mut() {
            // If the peer has stopped the stream, the backlog grows until the handle or the session gives up.
            let Ok(written) = stream.write_chunks(slice::from_mut(frame)) else { return };
            shared.written.fetch_add((written.bytes + written.chunks * MESSAGE_OVERHEAD) as u64, Relaxed);
            if written.chunks == 0 {
                return;
            }
            self.frames.pop_front();
        }
        if is_closing {
            self.is_finished = true;
            // It fails only if the peer has stopped the stream. The connection then lingers, and is closed.
            let _ = stream.finish();
        }
    }
}
