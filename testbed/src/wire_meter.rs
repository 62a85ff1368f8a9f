//! Counts the UDP packets that a player's connection would need in a live game.
//!
//! It follows the messages that the testbed sends, and adds what QUIC and the session would: headers, acknowledgements,
//! repeats and heartbeats. It changes no message's fate.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use plugsync_links::{Direction, PacketIncidents, UDP_HEADER_BYTES};
use plugsync_runtime::{Delivery, WireTraffic};
use plugsync_workspace_model::Time;

/// QUIC's short header has flags, a connection id of 8 bytes and a packet number, and the cipher adds a tag of 16.
const QUIC_HEADER_BYTES: usize = 1 + 8 + 1 + 16;
/// What is left for frames in a packet of 1,200 bytes.
const PACKET_ROOM: usize = 1200 - QUIC_HEADER_BYTES;
/// A DATAGRAM frame's type and length.
const DATAGRAM_FRAME_BYTES: usize = 3;
/// A STREAM frame's type, stream, offset and length.
const STREAM_FRAME_BYTES: usize = 7;
const ACK_FRAME_BYTES: usize = 8;
/// A message on the stream follows its length.
const LENGTH_BYTES: usize = 4;
/// The session's own header of a message.
const SESSION_BYTES: usize = 3;
/// The session's ping, its answer, and a challenge or its echo.
const PING_BYTES: usize = 9;
const PONG_BYTES: usize = 19;
const CHALLENGE_BYTES: usize = 7;

/// A receiver acknowledges every second packet at once, and a lone one after this long.
const MAX_ACK_DELAY: Time = Time::from_ms(25.0);
const PING_PAUSE: Time = Time::from_ms(500.0);
const CHALLENGE_PERIOD: Time = Time::from_ms(1100.0);
/// The server pings a connection that has been quiet for this long.
const KEEP_ALIVE: Time = Time::from_ms(250.0);

pub(crate) struct WireMeter {
    traffic: WireTraffic,
    /// By the direction in which each sends.
    ends: [Endpoint; 2],
    /// The packets on their way that ask for an acknowledgement, each with the direction that it goes in.
    in_flight: BinaryHeap<Reverse<(Time, usize, Content)>>,
    next_ping: Time,
    next_challenge: Time,
    /// When the server last sent or received anything.
    quiet_since: Time,
}

#[derive(Clone, Copy)]
struct Endpoint {
    /// When its last packet left, and how much room that has. What is sent in the same instant shares it.
    open_packet: (Time, usize),
    /// When it must acknowledge what it has received, unless it sends something else first.
    ack_due: Time,
    /// How long its last packet took. Its heartbeats take as long.
    delay: Time,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Content {
    NeedsNoReply,
    Ping,
    Challenge,
}

const UP: usize = Direction::Up as usize;
const DOWN: usize = Direction::Down as usize;

impl WireMeter {
    /// For a connection that is open from now on.
    pub(crate) fn new(now: Time) -> Self {
        let end = Endpoint { open_packet: (Time::MIN, 0), ack_due: Time::MAX, delay: Time::ZERO };
        Self {
            traffic: WireTraffic::default(),
            ends: [end; 2],
            in_flight: BinaryHeap::new(),
            next_ping: now + PING_PAUSE,
            next_challenge: now + CHALLENGE_PERIOD,
            quiet_since: now,
        }
    }

    /// Counts a message of so many bytes, and what its link made of it.
    pub(crate) fn message(
        &mut self,
        now: Time,
        direction: Direction,
        (delivery, bytes): (Delivery, usize),
        (arrival, troubles): (Option<Time>, PacketIncidents),
    ) {
        self.run_until(now);
        self.traffic.dropped += u64::from(troubles.dropped);
        self.traffic.delayed += u64::from(troubles.delayed);
        if troubles.dropped > 0 {
            return;
        }
        if let Some(arrival) = arrival.filter(|_| troubles.resent == 0) {
            self.ends[direction as usize].delay = arrival - now;
        }
        self.send(now, direction as usize, (delivery, SESSION_BYTES + bytes), arrival, Content::NeedsNoReply);
        for _ in 0..troubles.resent {
            self.count_packet(STREAM_FRAME_BYTES + (LENGTH_BYTES + SESSION_BYTES + bytes).min(PACKET_ROOM));
        }
    }

    /// All that the connection has carried before now, since the last call.
    pub(crate) fn take(&mut self, now: Time) -> WireTraffic {
        self.run_until(now);
        std::mem::take(&mut self.traffic)
    }

    fn run_until(&mut self, end: Time) {
        loop {
            let arrival = self.in_flight.peek().map_or(Time::MAX, |Reverse((at, ..))| *at);
            let [up_ack, down_ack] = self.ends.map(|it| it.ack_due);
            let heartbeat = self.next_ping.min(self.next_challenge).min(self.quiet_since + KEEP_ALIVE);
            let now = arrival.min(up_ack).min(down_ack).min(heartbeat);
            if now >= end {
                return;
            } else if now == arrival {
                self.receive(now);
            } else if now == up_ack || now == down_ack {
                self.acknowledge(now, if now == up_ack { UP } else { DOWN });
            } else if now == self.next_ping {
                self.next_ping = now + PING_PAUSE;
                self.heartbeat(now, UP, (Delivery::Datagram, PING_BYTES), Content::Ping);
            } else if now == self.next_challenge {
                self.next_challenge = now + CHALLENGE_PERIOD;
                self.heartbeat(now, DOWN, (Delivery::Reliable, CHALLENGE_BYTES), Content::Challenge);
            } else {
                self.heartbeat(now, DOWN, (Delivery::Datagram, 0), Content::NeedsNoReply);
            }
        }
    }

    fn receive(&mut self, now: Time) {
        let Some(Reverse((_, direction, content))) = self.in_flight.pop() else { return };
        let receiver = 1 - direction;
        let ack_due = &mut self.ends[receiver].ack_due;
        *ack_due = if *ack_due == Time::MAX { now + MAX_ACK_DELAY } else { now };
        if direction == UP {
            self.quiet_since = self.quiet_since.max(now);
        }
        match content {
            Content::NeedsNoReply => {}
            Content::Ping => self.heartbeat(now, receiver, (Delivery::Datagram, PONG_BYTES), Content::NeedsNoReply),
            Content::Challenge => {
                self.heartbeat(now, receiver, (Delivery::Reliable, CHALLENGE_BYTES), Content::NeedsNoReply);
            }
        }
    }

    fn acknowledge(&mut self, now: Time, sender: usize) {
        self.ends[sender].ack_due = Time::MAX;
        self.count_packet(ACK_FRAME_BYTES);
        self.quiet_since = self.quiet_since.max(now);
    }

    fn heartbeat(&mut self, now: Time, sender: usize, message: (Delivery, usize), content: Content) {
        // A viewer sends no message that would show the delay upwards.
        let delay = Some(self.ends[sender].delay).filter(|it| *it > Time::ZERO).unwrap_or(self.ends[1 - sender].delay);
        self.send(now, sender, message, Some(now + delay), content);
    }

    fn send(
        &mut self,
        now: Time,
        sender: usize,
        (delivery, bytes): (Delivery, usize),
        arrival: Option<Time>,
        content: Content,
    ) {
        if sender == DOWN {
            self.quiet_since = now;
        }
        let (frame_bytes, mut left) = match delivery {
            Delivery::Datagram => (DATAGRAM_FRAME_BYTES, bytes),
            Delivery::Reliable => (STREAM_FRAME_BYTES, LENGTH_BYTES + bytes),
        };
        loop {
            let (opened, mut room) = self.ends[sender].open_packet;
            // A datagram is never split, and the stream fills whatever room there is.
            let least = frame_bytes + if delivery == Delivery::Datagram { left } else { 1 };
            if opened != now || room < least || content != Content::NeedsNoReply {
                room = self.start_packet(sender);
                self.in_flight.extend(arrival.map(|at| Reverse((at, sender, content))));
            }
            let part = left.min(room - frame_bytes);
            self.traffic.bytes += (frame_bytes + part) as u64;
            self.ends[sender].open_packet = (now, room - frame_bytes - part);
            left -= part;
            if left == 0 {
                return;
            }
        }
    }

    /// Returns the room that is left in it. An acknowledgement that is due rides along.
    fn start_packet(&mut self, sender: usize) -> usize {
        let has_ack = std::mem::replace(&mut self.ends[sender].ack_due, Time::MAX) != Time::MAX;
        let ack_bytes = if has_ack { ACK_FRAME_BYTES } else { 0 };
        self.count_packet(ack_bytes);
        PACKET_ROOM - ack_bytes
    }

    fn count_packet(&mut self, frame_bytes: usize) {
        self.traffic.packets += 1;
        self.traffic.bytes += (UDP_HEADER_BYTES + QUIC_HEADER_BYTES + frame_bytes) as u64;
    }
}
