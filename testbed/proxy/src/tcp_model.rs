//! When the bytes of a TCP connection would arrive over two emulated links. It does no I/O.
//!
//! A lost segment is sent again, and holds up all that follows it. The timers are those of Linux for a thin stream, such
//! as a game's. There is no congestion control.

use std::collections::VecDeque;

use plugsync_links::{Direction, Link};
use plugsync_workspace_model::Time;

use crate::Traffic;

/// The headers of IPv4, and of TCP with timestamps.
const HEADER_BYTES: usize = 52;
const MAX_SEGMENT_BYTES: usize = 1448;
/// With nothing sent after it, a lost segment is sent again this long after its acknowledgement was due.
const MIN_TIMEOUT: Time = Time::from_ms(200.0);
/// The time-out doubles with each loss of the same segment, this many times at most.
const MAX_BACKOFFS: u32 = 6;
/// The acknowledgement of a single segment waits this long for data to travel with.
const DELAYED_ACK: Time = Time::from_ms(40.0);
/// A sender must wait while this many bytes or segments are on their way.
const WINDOW_BYTES: usize = 256 << 10;
const WINDOW_SEGMENTS: usize = 4096;

/// Both directions of one connection.
pub struct TcpModel {
    streams: [Stream; 2],
}

struct Stream {
    link: Link,
    segments: VecDeque<Segment>,
    bytes: usize,
    /// The delay of the last packet that got through.
    delay: Time,
    /// When a segment arrived that has not been acknowledged yet.
    unacknowledged_since: Option<Time>,
    unreported: Traffic,
}

struct Segment {
    bytes: Vec<u8>,
    sent: Time,
    /// When it arrives or, if it is lost, when it is sent again.
    due: Time,
    is_lost: bool,
    backoffs: u32,
}

impl TcpModel {
    /// A connection over the links up and down.
    pub fn new(links: [Link; 2], now: Time) -> Self {
        let stream = |link: Link| Stream {
            delay: link.handshake_delay(now),
            link,
            segments: VecDeque::new(),
            bytes: 0,
            unacknowledged_since: None,
            unreported: Traffic::default(),
        };
        Self { streams: links.map(stream) }
    }

    fn round_trip(&self) -> Time {
        self.streams[0].delay + self.streams[1].delay
    }

    /// Whether the sender may send more.
    pub fn has_room(&self, direction: Direction) -> bool {
        let stream = &self.streams[direction as usize];
        stream.bytes < WINDOW_BYTES && stream.segments.len() < WINDOW_SEGMENTS
    }

    /// Sends bytes at once, as a socket with `TCP_NODELAY` does.
    pub fn send(&mut self, direction: Direction, now: Time, bytes: &[u8]) {
        let waiting = self.streams[direction.opposite() as usize].unacknowledged_since.take();
        if waiting.is_some_and(|since| now - since > DELAYED_ACK) {
            self.count_acknowledgement(direction);
        }
        for bytes in bytes.chunks(MAX_SEGMENT_BYTES) {
            let stream = &mut self.streams[direction as usize];
            stream.bytes += bytes.len();
            stream.segments.push_back(Segment { bytes: bytes.into(), sent: now, due: now, is_lost: true, backoffs: 0 });
            let last = stream.segments.len() - 1;
            self.transmit(direction, last, now);
        }
    }

    fn transmit(&mut self, direction: Direction, index: usize, now: Time) {
        let (round_trip, return_delay) = (self.round_trip(), self.streams[direction.opposite() as usize].delay);
        let stream = &mut self.streams[direction as usize];
        let segment = &mut stream.segments[index];
        let bytes = segment.bytes.len() + HEADER_BYTES;
        let transmission = stream.link.reliable_packet(now, bytes);
        stream.unreported = [stream.unreported, Traffic::of_packet(bytes, transmission)].into_iter().sum();
        let arrival = transmission.arrivals.first();
        let timeout = Time::from_nanos((round_trip + MIN_TIMEOUT).nanos() << segment.backoffs.min(MAX_BACKOFFS));
        (segment.sent, segment.due, segment.is_lost) = (now, arrival.unwrap_or(now + timeout), arrival.is_none());
        segment.backoffs += 1;
        let Some(arrival) = arrival else { return };
        stream.delay = arrival - now;
        // This segment's acknowledgement shows the earlier ones to be lost. RACK allows a quarter of a round trip for
        // reordering.
        let patience = Time::from_nanos(round_trip.nanos() / 4 * 5);
        for lost in stream.segments.iter_mut().filter(|it| it.is_lost && it.sent <= now) {
            lost.due = lost.due.min((arrival + return_delay).max(lost.sent + patience));
        }
    }

    fn count_acknowledgement(&mut self, direction: Direction) {
        let unreported = &mut self.streams[direction as usize].unreported;
        unreported.packets += 1;
        unreported.bytes += HEADER_BYTES as u64;
    }

    /// When to call [`receive`](Self::receive) next. `None` if nothing is on its way.
    pub fn next_due(&self, direction: Direction) -> Option<Time> {
        let segments = self.streams[direction as usize].segments.iter().enumerate();
        segments.filter(|(index, it)| *index == 0 || it.is_lost).map(|(_, it)| it.due).min()
    }

    /// Sends again what is due for that, and returns the bytes that have arrived in order.
    pub fn receive(&mut self, direction: Direction, now: Time) -> Vec<u8> {
        for index in 0..self.streams[direction as usize].segments.len() {
            let segment = &self.streams[direction as usize].segments[index];
            if segment.is_lost && segment.due <= now {
                self.transmit(direction, index, now);
            }
        }
        let mut arrived = Vec::new();
        let has_arrived = |segment: &mut Segment| !segment.is_lost && segment.due <= now;
        while let Some(segment) = self.streams[direction as usize].segments.pop_front_if(has_arrived) {
            let stream = &mut self.streams[direction as usize];
            stream.bytes -= segment.bytes.len();
            arrived.extend(segment.bytes);
            // Every second segment is acknowledged at once, and one that has waited too long was acknowledged alone.
            let waiting = stream.unacknowledged_since.take();
            if waiting.is_none_or(|since| now - since > DELAYED_ACK) {
                stream.unacknowledged_since = Some(now);
            }
            if waiting.is_some() {
                self.count_acknowledgement(direction.opposite());
            }
        }
        arrived
    }

    /// The packets in one direction since the last call.
    pub fn take_traffic(&mut self, direction: Direction) -> Traffic {
        std::mem::take(&mut self.streams[direction as usize].unreported)
    }
}
