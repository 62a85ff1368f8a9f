//! A session's outputs, until its driver takes them.

use std::ops::Range;

use plugsync_cccm::Delivery;
use plugsync_cccm::wire::{Malformed, append};
use plugsync_workspace_model::{NodeId, Time};

use super::events::{Connection, Ending, Notice, Output};
use super::fragments::{FRAGMENT_BYTES, MAX_UNFRAGMENTED_BYTES};
use super::frame::{Frame, TunnelEvent};
use super::options::Limits;
use super::peer_connection::{PeerConnection, Tunnel};
use crate::Probe;

/// What the host or the client borrows while it handles one input.
pub(super) struct InputContext<'a, 'p> {
    /// The local time.
    pub(super) now: Time,
    pub(super) out: &'a mut OutputQueue,
    pub(super) probe: Option<&'a mut (dyn Probe + 'p)>,
}

#[derive(Default)]
pub(super) struct OutputQueue {
    /// The encoded messages, back to back.
    bytes: Vec<u8>,
    queue: Vec<Queued>,
    ending: Option<Ending>,
    protocol_error: Option<Malformed>,
}

enum Queued {
    Message(Connection, Delivery, Range<usize>),
    Direct(NodeId, Range<usize>),
    Other(Output<'static>),
}

impl OutputQueue {
    pub(super) fn send(&mut self, peer: &mut PeerConnection, frame: &Frame<'_>) {
        self.send_with(peer, frame, &[]);
    }

    /// Sends a frame and its payload, in fragments if they are long.
    pub(super) fn send_with(&mut self, peer: &mut PeerConnection, frame: &Frame<'_>, payload: &[u8]) {
        let (start, delivery) = (self.bytes.len(), frame.delivery());
        if let Some(Tunnel { id, .. }) = peer.tunnel {
            let event = TunnelEvent::Message { is_reliable: delivery == Delivery::Reliable };
            append(&Frame::Tunnel { id, event }, &mut self.bytes);
        }
        let inner_start = self.bytes.len();
        append(frame, &mut self.bytes);
        self.bytes.extend_from_slice(payload);
        let length = self.bytes.len() - inner_start;
        if delivery == Delivery::Reliable && length > MAX_UNFRAGMENTED_BYTES {
            let whole = self.bytes.split_off(inner_start);
            self.bytes.truncate(start);
            for fragment in whole.chunks(FRAGMENT_BYTES) {
                self.send_with(peer, &Frame::Fragment { length }, fragment);
            }
            return;
        }
        peer.stats.count_sent(delivery, length);
        let connection = peer.tunnel.map_or(peer.connection, |tunnel| tunnel.carrier);
        self.queue.push(Queued::Message(connection, delivery, start..self.bytes.len()));
    }

    /// Sends an event of a tunnel. It is never fragmented, and does not count in the statistics of the carrier.
    pub(super) fn send_in_tunnel(&mut self, tunnel: Tunnel, event: TunnelEvent<'_>, payload: &[u8]) {
        let (start, frame) = (self.bytes.len(), Frame::Tunnel { id: tunnel.id, event });
        append(&frame, &mut self.bytes);
        self.bytes.extend_from_slice(payload);
        self.queue.push(Queued::Message(tunnel.carrier, frame.delivery(), start..self.bytes.len()));
    }

    /// Counts a frame from a peer, and sends `Progress` if the peer's backlog has held its heartbeats up for long.
    #[inline]
    pub(super) fn report_progress(
        &mut self,
        peer: &mut PeerConnection,
        (frame, bytes): (&Frame<'_>, usize),
        now: Time,
        timeout: Time,
    ) {
        if frame.delivery() == Delivery::Reliable && peer.progress.is_due_after(bytes, now, timeout) {
            self.send(peer, &Frame::Progress);
        }
    }

    /// Sends a frame that is encoded already.
    pub(super) fn forward(&mut self, to: Connection, delivery: Delivery, frame: &[u8]) {
        let range = self.store(frame);
        self.queue.push(Queued::Message(to, delivery, range));
    }

    pub(super) fn send_direct(&mut self, to: NodeId, message: &[u8]) {
        let range = self.store(message);
        self.queue.push(Queued::Direct(to, range));
    }

    fn store(&mut self, bytes: &[u8]) -> Range<usize> {
        self.bytes.extend_from_slice(bytes);
        self.bytes.len() - bytes.len()..self.bytes.len()
    }

    /// Tells the transport, or the peer's gateway, what to accept from a peer.
    pub(super) fn set_limits(&mut self, peer: &PeerConnection, limits: Limits) {
        let Limits { message_bytes, messages_per_s, bytes_per_s, .. } = limits;
        match peer.tunnel {
            Some(tunnel) => {
                self.send_in_tunnel(tunnel, TunnelEvent::Allow { message_bytes, messages_per_s, bytes_per_s }, &[])
            }
            None => self.push(Output::Allow(peer.connection, message_bytes)),
        }
    }

    /// Sends `Bye`, and closes the connection.
    pub(super) fn close(&mut self, mut peer: PeerConnection, is_orderly: bool, why: &str) {
        self.send(&mut peer, &Frame::Bye { is_orderly, why });
        match peer.tunnel {
            Some(tunnel) => self.send_in_tunnel(tunnel, TunnelEvent::Closed(""), &[]),
            None => self.push(Output::Close(peer.connection)),
        }
    }

    pub(super) fn push(&mut self, output: Output<'static>) {
        self.queue.push(Queued::Other(output));
    }

    pub(super) fn notify(&mut self, notice: Notice) {
        self.push(Output::Notice(notice));
    }

    /// Ends the session. Only the first ending counts.
    pub(super) fn end(&mut self, ending: Ending) {
        if self.ending.is_none() {
            self.ending = Some(ending.clone());
            self.notify(Notice::Ended(ending));
        }
    }

    #[inline]
    pub(super) fn ending(&self) -> Option<&Ending> {
        self.ending.as_ref()
    }

    /// Records that a peer has sent a malformed message. Only the first is kept.
    pub(super) fn note_protocol_error(&mut self, malformed: Malformed) {
        self.protocol_error.get_or_insert(malformed);
    }

    #[inline]
    pub(super) fn protocol_error(&self) -> Option<Malformed> {
        self.protocol_error
    }

    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        self.queue.is_empty()
    }

    pub(super) fn drain(&mut self, mut take: impl FnMut(Output<'_>)) {
        for queued in self.queue.drain(..) {
            take(match queued {
                Queued::Message(connection, delivery, range) => Output::Send(connection, delivery, &self.bytes[range]),
                Queued::Direct(node, range) => Output::Direct(node, &self.bytes[range]),
                Queued::Other(output) => output,
            });
        }
        self.bytes.clear();
    }
}
