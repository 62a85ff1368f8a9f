//! A session's outputs, until its driver takes them. Consecutive frames for one peer share a packet.

use std::collections::VecDeque;
use std::ops::Range;

use plugsync_cccm::Delivery;
use plugsync_cccm::wire::{Malformed, append};
use plugsync_workspace_model::{NodeId, Time};

use super::events::{Connection, Ending, Notice, Output};
use super::fragments::{FRAGMENT_BYTES, MAX_UNFRAGMENTED_BYTES};
use super::frame::{Frame, MAX_PACKET_BYTES, Stamp, TunnelEvent};
use super::options::Limits;
use super::peer_connection::{Heartbeat, PeerConnection, Tunnel};
use crate::Probe;

/// A heartbeat and its feedback take at most about this much of a packet.
const HEARTBEAT_BYTES: usize = 56;
/// The most that a `Data` frame adds to a message that fits in a packet, if it is not relayed.
const DATA_HEADER_BYTES: usize = 4;
/// How many packets are remembered for sharing, and the length below which a copy is cheaper than the search.
const RECENT_PACKETS: usize = 8;
const MIN_SHARED_BYTES: usize = 256;
const MAX_KEPT_BYTES: usize = 1 << 20;

/// What the host or the client borrows while it handles one input.
pub(super) struct InputContext<'a, 'p> {
    /// The local time.
    pub(super) now: Time,
    pub(super) out: &'a mut OutputQueue,
    pub(super) probe: Option<&'a mut (dyn Probe + 'p)>,
}

#[derive(Default)]
pub(super) struct OutputQueue {
    /// The local time of the input that is being handled.
    pub(super) now: Time,
    /// The encoded frames, back to back.
    bytes: Vec<u8>,
    queue: Vec<Queued>,
    /// The last few packets that start with a long frame. An equal one for another peer shares their bytes.
    recent: VecDeque<Range<usize>>,
    /// The frames after the first of each packet.
    further_frames: Vec<FurtherFrame>,
    /// Outputs are numbered from the session's start. This is the number of the first in `queue`.
    first_number: u64,
    /// No frame may join a packet with a lower number, since it would overtake an output that is not a packet.
    first_open: u64,
    /// A packet whose parts are apart in `bytes` is put together here.
    assembled: Vec<u8>,
    ending: Option<Ending>,
    protocol_error: Option<Malformed>,
}

enum Queued {
    Packet(QueuedPacket),
    Direct(NodeId, Range<usize>),
    Other(Box<Output<'static>>),
}

struct QueuedPacket {
    to: Connection,
    delivery: Delivery,
    /// The headers and the first frame.
    start: Range<usize>,
    /// The indices of the second frame and of the last, in `further_frames`.
    further: Option<(usize, usize)>,
    /// Its length, without a tunnel's header.
    length: usize,
}

struct FurtherFrame {
    range: Range<usize>,
    next: Option<usize>,
}

impl OutputQueue {
    /// Sends a frame reliably.
    pub(super) fn send(&mut self, peer: &mut PeerConnection, frame: &Frame<'_>) {
        self.send_with(peer, frame, &[]);
    }

    /// Sends a frame and its payload reliably.
    pub(super) fn send_with(&mut self, peer: &mut PeerConnection, frame: &Frame<'_>, payload: &[u8]) {
        self.add_frame(peer, Delivery::Reliable, frame, payload);
    }

    pub(super) fn send_datagram(&mut self, peer: &mut PeerConnection, frame: &Frame<'_>) {
        self.add_frame(peer, Delivery::Datagram, frame, &[]);
    }

    /// Sends a message between nodes. A datagram that has room takes the waiting heartbeat along.
    #[inline]
    pub(super) fn send_message(
        &mut self,
        peer: &mut PeerConnection,
        delivery: Delivery,
        far_end: Option<NodeId>,
        message: &[u8],
    ) {
        peer.on_message(self.now);
        if delivery == Delivery::Datagram {
            peer.last_datagram = self.now;
            if peer.heartbeat.is_some() && HEARTBEAT_BYTES + DATA_HEADER_BYTES + message.len() <= MAX_PACKET_BYTES {
                self.send_heartbeat(peer);
            }
        }
        self.add_frame(peer, delivery, &Frame::Data { far_end }, message);
    }

    /// Sends the waiting heartbeat, if it may wait no longer.
    #[inline]
    pub(super) fn send_heartbeat_if_due(&mut self, peer: &mut PeerConnection) {
        if peer.heartbeat.is_some_and(|(_, deadline)| deadline <= self.now) {
            self.send_heartbeat(peer);
        }
    }

    fn send_heartbeat(&mut self, peer: &mut PeerConnection) {
        let Some((heartbeat, _)) = peer.heartbeat.take() else { return };
        // A report counts the datagrams before its own, so it must start one.
        peer.open_packet = None;
        let (now, report) = (self.now, peer.report(self.now));
        let frame = match heartbeat {
            Heartbeat::Ping => Frame::Ping { sent: now, round_trip: peer.stats.round_trip(), report },
            Heartbeat::Pong { asked, shared, pause } => {
                Frame::Pong { asked: asked + now, shared: shared + now, report, pause_ms: pause.ms() as u32 }
            }
        };
        self.send_datagram(peer, &frame);
        self.send_feedback(peer);
    }

    pub(super) fn send_feedback(&mut self, peer: &mut PeerConnection) {
        let feedback = peer.incoming.take(self.now);
        self.send_datagram(peer, &Frame::Feedback(feedback));
    }

    /// Adds a frame to the peer's last packet if it can, and otherwise starts a packet, or several for a long frame.
    #[inline]
    fn add_frame(&mut self, peer: &mut PeerConnection, delivery: Delivery, frame: &Frame<'_>, payload: &[u8]) {
        let start = self.bytes.len();
        // A reliable backlog can fill a link's queue, so that no datagram gets through to measure it.
        let is_stamped = matches!(frame, Frame::Data { .. } | Frame::Fragment { .. }) && peer.outgoing.has_backlog();
        if let Some(Tunnel { id, .. }) = peer.tunnel {
            let event = TunnelEvent::message(delivery);
            self.start_packet(delivery, is_stamped);
            append(&Frame::Tunnel { id, event }, &mut self.bytes);
        }
        let packet_start = self.bytes.len();
        self.start_packet(delivery, is_stamped);
        let frame_start = self.bytes.len();
        frame.write_to(payload, &mut self.bytes);
        let mut length = self.bytes.len() - frame_start;
        if delivery == Delivery::Reliable && length > MAX_UNFRAGMENTED_BYTES {
            return self.fragment(peer, start, frame_start);
        }
        let open = peer.open_packet.filter(|_| frame.shares_packets());
        if !open.is_some_and(|number| self.join_packet(number, delivery, frame_start)) {
            length = self.bytes.len() - packet_start;
            let (to, range) = (peer.tunnel.map_or(peer.connection, |tunnel| tunnel.carrier), self.share(start));
            peer.open_packet = Some(self.push_packet(to, delivery, range, length)).filter(|_| frame.shares_packets());
            peer.stats.count_packet_sent(delivery);
        }
        peer.stats.count_bytes_sent(length);
        if delivery == Delivery::Reliable {
            peer.outgoing.on_sent(length, self.now);
        }
    }

    #[inline]
    fn start_packet(&mut self, delivery: Delivery, is_stamped: bool) {
        if is_stamped || delivery == Delivery::Datagram {
            self.bytes.extend_from_slice(&Stamp::at(self.now).header(delivery));
        }
    }

    /// Sends a frame and its payload, reliably or as a datagram.
    pub(super) fn send_as(&mut self, peer: &mut PeerConnection, delivery: Delivery, frame: &Frame<'_>, payload: &[u8]) {
        self.add_frame(peer, delivery, frame, payload);
    }

    /// Replaces the bytes from `start` with fragments of the frame at `frame_start`.
    #[cold]
    fn fragment(&mut self, peer: &mut PeerConnection, start: usize, frame_start: usize) {
        let whole = self.bytes.split_off(frame_start);
        self.bytes.truncate(start);
        for fragment in whole.chunks(FRAGMENT_BYTES) {
            self.send_with(peer, &Frame::Fragment { length: whole.len() }, fragment);
        }
    }

    /// Adds the bytes from `frame_start` to a packet, if that is still queued and has room.
    #[inline]
    fn join_packet(&mut self, number: u64, delivery: Delivery, frame_start: usize) -> bool {
        if number < self.first_open {
            return false;
        }
        let range = frame_start..self.bytes.len();
        let Some(Queued::Packet(packet)) = self.queue.get_mut((number - self.first_number) as usize) else {
            return false;
        };
        if packet.delivery != delivery || packet.length + range.len() > MAX_PACKET_BYTES {
            return false;
        }
        packet.length += range.len();
        let index = self.further_frames.len();
        match &mut packet.further {
            Some((_, last)) => self.further_frames[std::mem::replace(last, index)].next = Some(index),
            None => packet.further = Some((index, index)),
        }
        self.further_frames.push(FurtherFrame { range, next: None });
        true
    }

    /// Where to find the bytes from `start`. If a recent packet has the same, they are removed again.
    #[inline]
    fn share(&mut self, start: usize) -> Range<usize> {
        let range = start..self.bytes.len();
        if range.len() < MIN_SHARED_BYTES {
            return range;
        }
        let (earlier, new) = self.bytes.split_at(start);
        if let Some(equal) = self.recent.iter().find(|recent| earlier[(*recent).clone()] == *new).cloned() {
            self.bytes.truncate(start);
            return equal;
        }
        self.recent.truncate(RECENT_PACKETS - 1);
        self.recent.push_front(range.clone());
        range
    }

    /// Sends an event of a tunnel. It is never fragmented, and does not count in the statistics of the carrier.
    pub(super) fn send_in_tunnel(&mut self, tunnel: Tunnel, event: TunnelEvent<'_>, payload: &[u8]) {
        let (start, delivery) = (self.bytes.len(), event.delivery());
        self.start_packet(delivery, false);
        Frame::Tunnel { id: tunnel.id, event }.write_to(payload, &mut self.bytes);
        self.push_packet(tunnel.carrier, delivery, start..self.bytes.len(), 0);
    }

    /// Sends a player a packet of the host's. It is stamped again, so that the player estimates only its own
    /// link, and does not back off from a queue that all of the gateway's players share.
    pub(super) fn forward(&mut self, to: Connection, delivery: Delivery, packet: &[u8]) {
        let range = self.store(packet);
        Stamp::at(self.now).replace_in(&mut self.bytes[range.clone()]);
        self.push_packet(to, delivery, range, 0);
    }

    /// Likewise for a server's packet, which reaches the player in the tunnel that stands for that server.
    pub(super) fn forward_in_tunnel(&mut self, tunnel: Tunnel, delivery: Delivery, packet: &[u8]) {
        self.send_in_tunnel(tunnel, TunnelEvent::message(delivery), packet);
        let start = self.bytes.len() - packet.len();
        Stamp::at(self.now).replace_in(&mut self.bytes[start..]);
    }

    #[inline]
    fn push_packet(&mut self, to: Connection, delivery: Delivery, start: Range<usize>, length: usize) -> u64 {
        self.queue.push(Queued::Packet(QueuedPacket { to, delivery, start, further: None, length }));
        self.first_number + self.queue.len() as u64 - 1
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
        self.queue.push(Queued::Other(Box::new(output)));
        self.first_open = self.first_number + self.queue.len() as u64;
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
        self.first_number += self.queue.len() as u64;
        self.first_open = self.first_number;
        for queued in self.queue.drain(..) {
            take(match queued {
                Queued::Packet(QueuedPacket { to, delivery, start, further: None, .. }) => {
                    Output::Send(to, delivery, &self.bytes[start])
                }
                Queued::Packet(QueuedPacket { to, delivery, start, further: Some((second, _)), .. }) => {
                    self.assembled.clear();
                    self.assembled.extend_from_slice(&self.bytes[start]);
                    let mut next = Some(second);
                    while let Some(frame) = next.map(|index| &self.further_frames[index]) {
                        self.assembled.extend_from_slice(&self.bytes[frame.range.clone()]);
                        next = frame.next;
                    }
                    Output::Send(to, delivery, &self.assembled)
                }
                Queued::Direct(node, range) => Output::Direct(node, &self.bytes[range]),
                Queued::Other(output) => *output,
            });
        }
        self.bytes.clear();
        self.further_frames.clear();
        self.recent.clear();
        // A burst, such as the start of a large game, must not keep its memory for good.
        if self.bytes.capacity() > MAX_KEPT_BYTES {
            (self.bytes, self.queue, self.further_frames) = Default::default();
        }
    }
}
