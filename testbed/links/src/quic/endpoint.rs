//! One end of a connection: it builds packets, puts them on its link, and runs its timers.

use std::cmp::Ordering;
use std::collections::BinaryHeap;

use plugsync_workspace_model::Time;

use super::acks::{AckFrame, AckRequest, AckScheduler};
use super::config::{
    LENGTH_PREFIX_BYTES, MAX_PAYLOAD_BYTES, MAX_SEGMENT_BYTES, MIN_PAYLOAD_BYTES, PACKET_HEADER_BYTES,
    PING_FRAME_BYTES, PROBE_PACKETS, datagram_header_bytes, stream_header_bytes,
};
use super::recovery::LossRecovery;
use super::stream::{BlockedMessage, ReliableStream, StreamSegment};
use super::traffic::Traffic;
use crate::link::{Queueing, Transmission};
use crate::{Arrivals, Link, UDP_HEADER_BYTES};

/// A packet that the link has not lost, and that has not arrived yet.
#[derive(Debug, Clone, Copy)]
pub(super) struct PacketInTransit {
    arrival: Time,
    number: u64,
    request: AckRequest,
    ack: Option<AckFrame>,
}

/// The packet of the latest message. Messages that are sent in the same instant share it while it has room.
#[derive(Debug, Clone, Copy)]
struct OpenPacket {
    sent: Time,
    number: u64,
    /// It leaves ACK frames out of account, so that they cannot change which messages are lost together.
    room: usize,
    is_lost: bool,
    has_stream_frame: bool,
}

#[derive(Debug, Clone)]
pub(super) struct QuicEndpoint<M> {
    /// The link that this end sends on.
    pub(super) link: Link,
    /// The messages that this end has sent reliably.
    pub(super) stream: ReliableStream<M>,
    pub(super) traffic: Traffic,
    /// How long this end waits in silence for an acknowledgement, before it sends a ping.
    pub(super) keep_alive: Option<Time>,
    is_stopped: bool,
    /// When this end last sent or received a packet.
    last_active: Time,
    stream_offset: u64,
    open_packet: Option<OpenPacket>,
    in_transit: BinaryHeap<PacketInTransit>,
    acks: AckScheduler,
    recovery: LossRecovery,
}

impl<M> QuicEndpoint<M> {
    pub(super) fn new(link: Link, now: Time, rtt: Time, keep_alive: Option<Time>) -> Self {
        Self {
            link,
            stream: ReliableStream::new(),
            traffic: Traffic::default(),
            keep_alive,
            is_stopped: false,
            last_active: now,
            stream_offset: 0,
            open_packet: None,
            in_transit: BinaryHeap::new(),
            acks: AckScheduler::new(now),
            recovery: LossRecovery::new(rtt),
        }
    }

    pub(super) fn stop(&mut self) {
        self.is_stopped = true;
        self.stream.abandon();
    }

    #[inline]
    pub(super) fn is_stopped(&self) -> bool {
        self.is_stopped
    }

    /// Whether the latest message was sent at this very time.
    #[inline]
    pub(super) fn has_sent_at(&self, now: Time) -> bool {
        self.open_packet.is_some_and(|open| open.sent == now)
    }

    #[inline]
    pub(super) fn send_datagram(&mut self, now: Time, length: usize) -> Arrivals {
        self.send_frame(now, length, datagram_header_bytes(length) + length, None)
    }

    pub(super) fn send_reliable(&mut self, now: Time, length: usize, message: M) {
        let place = self.stream.next_place();
        let mut blocked = BlockedMessage { message, length, missing_segments: 0, arrival: now };
        for start in (0..length.max(1)).step_by(MAX_SEGMENT_BYTES) {
            let part = (length - start).min(MAX_SEGMENT_BYTES);
            let bytes = if start == 0 { LENGTH_PREFIX_BYTES + part } else { part };
            let header = stream_header_bytes(self.stream_offset, bytes);
            self.stream_offset += bytes as u64;
            let arrival = self.send_frame(now, part, bytes, Some(header)).first();
            self.recovery.add_segment(StreamSegment {
                message: place,
                bytes: bytes as u16,
                is_missing: arrival.is_none(),
            });
            match arrival {
                Some(arrival) => blocked.arrival = blocked.arrival.max(arrival),
                None => blocked.missing_segments += 1,
            }
        }
        self.stream.push(blocked);
    }

    /// When the next of this end's packets reaches the peer, or `Time::MAX` if none is on its way.
    #[inline]
    pub(super) fn next_arrival(&self) -> Time {
        self.in_transit.peek().map_or(Time::MAX, |packet| packet.arrival)
    }

    /// Takes the packet that [`next_arrival`](Self::next_arrival) is about, for the peer to receive.
    #[inline]
    pub(super) fn pop_arrival(&mut self) -> Option<PacketInTransit> {
        let packet = self.in_transit.pop()?;
        self.recovery.on_arrived(packet.number);
        Some(packet)
    }

    #[inline]
    pub(super) fn receive(&mut self, now: Time, packet: PacketInTransit) {
        if self.is_stopped {
            return;
        }
        self.last_active = self.last_active.max(now);
        self.acks.on_packet(now, packet.number, packet.request);
        if let Some(ack) = packet.ack {
            self.acks.confirm(self.recovery.on_ack(now, ack));
            self.retransmit(now);
        }
    }

    /// When the earliest timer expires, or `Time::MAX` if none is set.
    #[inline]
    pub(super) fn next_deadline(&self) -> Time {
        if self.is_stopped {
            return Time::MAX;
        }
        self.acks.deadline().min(self.recovery.deadline()).min(self.keep_alive_deadline())
    }

    /// Handles one timer that has expired.
    #[inline]
    pub(super) fn handle_deadline(&mut self, now: Time) {
        if self.recovery.deadline() <= now {
            self.handle_loss_timer(now);
        } else if self.keep_alive_deadline() <= now {
            self.send_control(now, AckRequest::Normal, PING_FRAME_BYTES, Queueing::Transparent);
        } else {
            self.send_control(now, AckRequest::None, 0, Queueing::Transparent);
        }
    }

    #[inline]
    fn keep_alive_deadline(&self) -> Time {
        let rtt = self.recovery.smoothed_rtt();
        let interval = self.keep_alive.filter(|_| self.recovery.awaits_ack());
        interval.map_or(Time::MAX, |interval| self.last_active + interval.max(rtt + rtt))
    }

    /// Quinn's probes carry no stream data. They only draw an acknowledgement, which then shows what was lost.
    #[cold]
    fn handle_loss_timer(&mut self, now: Time) {
        if self.recovery.on_timeout(now) {
            for _ in 0..PROBE_PACKETS {
                self.send_control(now, AckRequest::Immediate, PING_FRAME_BYTES, Queueing::Transparent);
            }
        }
        self.retransmit(now);
    }

    #[inline]
    fn retransmit(&mut self, now: Time) {
        while !self.recovery.lost_segments().is_empty() {
            self.retransmit_packet(now);
        }
    }

    /// Sends as many of the lost segments as fit in one packet.
    #[cold]
    fn retransmit_packet(&mut self, now: Time) {
        let mut payload = 0;
        let mut count = 0;
        let mut previous = None;
        let mut queueing = Queueing::Transparent;
        for segment in self.recovery.lost_segments() {
            let bytes = usize::from(segment.bytes);
            // Neighbours in the stream share a frame.
            let is_adjacent = previous.is_some_and(|previous| previous + 1 == segment.message);
            let frame = if is_adjacent { bytes } else { stream_header_bytes(self.stream_offset, bytes) + bytes };
            if count > 0 && payload + frame > MAX_PAYLOAD_BYTES {
                break;
            }
            payload += frame;
            count += 1;
            previous = Some(segment.message);
            // A spurious retransmission takes no room in the queue, so it moves no arrival on a link without loss.
            if segment.is_missing {
                queueing = Queueing::Wait;
            }
        }
        let arrival = self.send_control(now, AckRequest::Normal, payload, queueing);
        for _ in 0..count {
            let Some(mut segment) = self.recovery.pop_lost_segment() else { break };
            if let Some(arrival) = arrival.filter(|_| segment.is_missing) {
                self.stream.repair(segment.message, arrival);
                segment.is_missing = false;
            }
            self.recovery.add_segment(segment);
        }
    }

    /// Sends a datagram, or a stream segment for the first time, in the open packet if that has room.
    ///
    /// The link sees `length` bytes of a message. The packet grows by `bytes`, and for a segment also by `stream_header`
    /// unless it has a STREAM frame already.
    #[inline]
    fn send_frame(&mut self, now: Time, length: usize, bytes: usize, stream_header: Option<usize>) -> Arrivals {
        let with_header = bytes + stream_header.unwrap_or(0);
        let size_in = |open: &OpenPacket| if open.has_stream_frame { bytes } else { with_header };
        let shared = self.open_packet.filter(|open| open.sent == now && size_in(open) <= open.room);
        let queueing = if stream_header.is_some() { Queueing::Wait } else { Queueing::DropIfFull };
        let transmission = self.link.transmit_message(now, length, queueing, shared.map(|open| open.is_lost));
        let Transmission { arrivals, found_queue_full } = transmission;
        if found_queue_full && queueing == Queueing::DropIfFull {
            self.traffic.dropped += 1;
            return arrivals;
        }
        let is_lost = arrivals.first().is_none();
        let mut open = shared.unwrap_or(OpenPacket {
            sent: now,
            number: 0,
            room: MAX_PAYLOAD_BYTES,
            is_lost,
            has_stream_frame: false,
        });
        let size = size_in(&open);
        if shared.is_some() && self.recovery.is_last(open.number) {
            self.traffic.bytes += size as u64;
        } else {
            open.number = self.recovery.next_number();
            let (ack, packet_bytes) = self.build_packet(now, with_header);
            self.traffic.count_packet(packet_bytes, queueing, found_queue_full);
            self.track(now, AckRequest::Normal, ack, arrivals.first());
        }
        open.room = open.room.saturating_sub(size);
        open.has_stream_frame |= stream_header.is_some();
        self.open_packet = Some(open);
        arrivals
    }

    /// Sends a packet that QUIC makes by itself: an acknowledgement, a ping or a retransmission. Returns its arrival.
    #[inline]
    fn send_control(&mut self, now: Time, request: AckRequest, payload: usize, queueing: Queueing) -> Option<Time> {
        let (ack, bytes) = self.build_packet(now, payload);
        let transmission = self.link.transmit_control(now, self.recovery.next_number(), bytes, queueing);
        self.traffic.count_packet(bytes, queueing, transmission.found_queue_full);
        self.track(now, request, ack, transmission.arrivals.first());
        transmission.arrivals.first()
    }

    /// The ACK frame of the next packet, and the packet's size with all headers.
    #[inline]
    fn build_packet(&mut self, now: Time, payload: usize) -> (Option<AckFrame>, usize) {
        let (ack, ack_bytes) = self.acks.take_frame(now, self.recovery.smoothed_rtt()).unzip();
        let payload = (payload + ack_bytes.unwrap_or(0)).max(MIN_PAYLOAD_BYTES);
        (ack, UDP_HEADER_BYTES + PACKET_HEADER_BYTES + payload)
    }

    #[inline]
    fn track(&mut self, now: Time, request: AckRequest, ack: Option<AckFrame>, arrival: Option<Time>) {
        if let Some(arrival) = arrival {
            self.in_transit.push(PacketInTransit { arrival, number: self.recovery.next_number(), request, ack });
        }
        self.recovery.on_sent(now, request != AckRequest::None, ack, arrival.is_none());
        self.last_active = self.last_active.max(now);
    }
}

/// The earliest arrival is the greatest, so that it is at the top of a heap.
impl Ord for PacketInTransit {
    #[inline]
    fn cmp(&self, other: &Self) -> Ordering {
        (other.arrival, other.number).cmp(&(self.arrival, self.number))
    }
}

impl PartialOrd for PacketInTransit {
    #[inline]
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for PacketInTransit {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for PacketInTransit {}
