use std::sync::Arc;

use plugsync_workspace_model::{Seed, Time};
use rand::RngExt;

use crate::bandwidth::Queue;
use crate::delay::LONGEST_DELAY_MS;
use crate::{Arrivals, Conditions, Delay, Draw};

/// A reliable message travels in packets of this many bytes, each of which can be lost.
const PACKET_BYTES: usize = 1100;
/// The headers of IPv4 and UDP.
pub const UDP_HEADER_BYTES: usize = 28;
/// Those, and about what QUIC and a session add to a message that has a packet to itself.
const HEADER_BYTES: usize = UDP_HEADER_BYTES + 32;
/// About the length of a ping, or of its answer.
const PING_BYTES: usize = 16;
/// How long past a round trip a sender waits before it sends again: QUIC's default allowance for a delayed answer.
const ACK_DELAY: Time = Time::from_ms(25.0);
/// A packet that is lost this often in a row breaks the stream for good. An outage or a burst counts once.
const MOST_TRIES: u32 = 1000;

/// One direction between two nodes.
///
/// A packet's fate is keyed by the time at which it is sent, so schemes that send at the same time fare the same. Only
/// the queue of a link with a bandwidth depends on what went before.
#[derive(Debug, Clone)]
pub struct Link {
    conditions: Arc<Conditions>,
    /// What it adds to each delay.
    distance: Time,
    seed: Seed,
    /// The seed that it shares with the other direction, so that both are down at once.
    pair: Seed,
    /// The time of the last packet, and how many went before it at that time.
    latest: (Time, u64),
    /// When the last reliable message arrives. `None` once the stream is broken.
    stream_tail: Option<Time>,
    queue: Queue,
    /// Reliable packets that wait out an outage or a burst. In `queue`, their later times would block all the others.
    held: Queue,
    troubles: PacketIncidents,
}

/// Packets that did not simply leave once.
#[derive(Debug, Clone, Copy, Default)]
pub struct PacketIncidents {
    /// Datagrams for which the queue had no room.
    pub dropped: u32,
    /// Reliable packets that waited for longer than the queue holds.
    pub delayed: u32,
    /// Reliable packets that were sent again.
    pub resent: u32,
}

/// How a packet uses the queue of a link that has a bandwidth.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Queueing {
    DropIfFull,
    /// The packet waits however long the queue is.
    Wait,
    /// The packet waits or is dropped as with `DropIfFull`, but holds up no other packet.
    Transparent,
}

/// What a link did with a packet.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Transmission {
    pub(crate) arrivals: Arrivals,
    pub(crate) found_queue_full: bool,
}

impl Link {
    /// A link whose fates all follow from `seed`.
    pub fn new(conditions: Arc<Conditions>, seed: Seed) -> Self {
        let (queue, held) = (Queue::EMPTY, Queue::EMPTY);
        Self {
            conditions,
            distance: Time::ZERO,
            seed,
            pair: seed,
            latest: (Time::MIN, 0),
            stream_tail: Some(Time::MIN),
            queue,
            held,
            troubles: PacketIncidents::default(),
        }
    }

    /// The same link between sites that are this far apart.
    #[must_use]
    pub fn stretched(self, distance: Time) -> Self {
        Self { distance, ..self }
    }

    /// The same link as one direction of two, which are given the same seed here.
    #[must_use]
    pub fn paired(self, pair: Seed) -> Self {
        Self { pair, ..self }
    }

    /// One of many links with the same conditions as this, each with fates of its own.
    pub fn sibling(&self, number: u64) -> Self {
        let [seed, pair] = [self.seed, self.pair].map(|seed| seed.named("siblings").numbered(number));
        Self::new(Arc::clone(&self.conditions), seed).paired(pair).stretched(self.distance)
    }

    /// Takes on another link's conditions. What is on its way stays so, and no reliable message overtakes it.
    pub fn adopt(&mut self, other: Self) {
        (self.conditions, self.distance) = (other.conditions, other.distance);
    }

    /// The troubles since the last call.
    #[inline]
    pub fn take_troubles(&mut self) -> PacketIncidents {
        std::mem::take(&mut self.troubles)
    }

    /// When a datagram that is sent now arrives.
    #[inline]
    pub fn datagram(&mut self, now: Time, bytes: usize) -> Arrivals {
        self.packet(now, bytes + HEADER_BYTES)
    }

    /// The same for a real UDP packet, whose `bytes` hold QUIC's headers already.
    pub fn udp_packet(&mut self, now: Time, bytes: usize) -> Arrivals {
        self.packet(now, bytes + UDP_HEADER_BYTES)
    }

    /// When a reliable message that is sent now is handed over: once all its packets, and all before, have arrived.
    pub fn reliable(&mut self, now: Time, bytes: usize) -> Option<Time> {
        for packet in 0..bytes.div_ceil(PACKET_BYTES).max(1) {
            let bytes = (bytes - packet * PACKET_BYTES).min(PACKET_BYTES) + HEADER_BYTES;
            self.stream_tail = self.stream_tail.and_then(|tail| Some(self.insist(now, bytes)?.max(tail)));
        }
        self.stream_tail
    }

    /// When a ping that is sent now arrives, unless it is lost. It meets what a datagram would, and changes nothing.
    pub fn ping(&self, now: Time) -> Option<Time> {
        let random = self.seed.named("pings").numbered(now.nanos() as u64).random();
        let (mut draw, mut queue) = (Draw { sent: now, link: self.seed, random }, self.queue);
        if let Some(bandwidth) = self.conditions.bandwidth {
            draw.sent = bandwidth.offer(&mut queue, now, PING_BYTES + HEADER_BYTES)?;
        }
        self.fly(&mut draw)
    }

    /// Sends a message, or a segment of one, for the first time. `shared_loss` says whether the packet that it joins is
    /// lost, if it joins one.
    #[inline]
    pub(crate) fn transmit_message(
        &mut self,
        now: Time,
        bytes: usize,
        queueing: Queueing,
        shared_loss: Option<bool>,
    ) -> Transmission {
        let draw = self.draw(now);
        self.transmit(draw, bytes + HEADER_BYTES, queueing, shared_loss)
    }

    /// Sends a packet that QUIC makes by itself, whose `bytes` include all headers. It changes no message's random draws.
    #[inline]
    pub(crate) fn transmit_control(
        &mut self,
        now: Time,
        number: u64,
        bytes: usize,
        queueing: Queueing,
    ) -> Transmission {
        // The messages of one instant are numbered up from 0, so these keys count down from the largest.
        let random = self.seed.numbered(now.nanos() as u64).numbered(!number).random();
        self.transmit(Draw { sent: now, link: self.seed, random }, bytes, queueing, None)
    }

    /// The delay of a packet that is neither queued nor lost, for a connection's first estimate of the round trip.
    pub(crate) fn handshake_delay(&self, now: Time) -> Time {
        let random = self.seed.named("handshake").numbered(now.nanos() as u64).random();
        self.delay(&*self.conditions.delay, &mut Draw { sent: now, link: self.seed, random })
    }

    #[inline(always)]
    fn packet(&mut self, now: Time, bytes: usize) -> Arrivals {
        let draw = self.draw(now);
        let Transmission { arrivals, found_queue_full } = self.transmit(draw, bytes, Queueing::DropIfFull, None);
        self.troubles.dropped = self.troubles.dropped.saturating_add(found_queue_full.into());
        arrivals
    }

    // This function and its parts are on the testbed's hot path. As calls, they would make a plain link a quarter slower.
    #[inline(always)]
    fn transmit(
        &mut self,
        mut draw: Draw,
        bytes: usize,
        queueing: Queueing,
        shared_loss: Option<bool>,
    ) -> Transmission {
        let mut found_queue_full = false;
        if let Some(bandwidth) = self.conditions.bandwidth {
            found_queue_full = bandwidth.is_full(self.queue, draw.sent);
            if found_queue_full && queueing != Queueing::Wait {
                return Transmission { arrivals: Arrivals::default(), found_queue_full };
            }
            let mut queue = self.queue;
            draw.sent = bandwidth.send(&mut queue, draw.sent, bytes);
            if queueing != Queueing::Transparent {
                self.queue = queue;
            }
        }
        // The loss is drawn even if it is shared, so that the delay takes the same random numbers either way.
        let own_loss = self.is_lost(&mut draw);
        let original = (!shared_loss.unwrap_or(own_loss)).then(|| self.arrival(&mut draw));
        let duplicate = self.conditions.duplicate;
        let is_duplicated = duplicate > 0.0 && original.is_some() && draw.random.random::<f64>() < duplicate;
        let copy = is_duplicated.then(|| self.arrival(&mut draw));
        Transmission { arrivals: Arrivals { original, copy }, found_queue_full }
    }

    fn insist(&mut self, now: Time, bytes: usize) -> Option<Time> {
        let mut draw = self.draw(now);
        if let Some(bandwidth) = self.conditions.bandwidth {
            self.troubles.delayed = self.troubles.delayed.saturating_add(bandwidth.is_full(self.queue, now).into());
            draw.sent = bandwidth.send(&mut self.queue, now, bytes);
        }
        for _ in 0..MOST_TRIES {
            if let Some(arrival) = self.fly(&mut draw) {
                return Some(arrival);
            }
            draw.sent = self.next_try(now, bytes, &mut draw);
        }
        None
    }

    /// When a lost packet, of a message that is sent now, leaves again.
    #[cold]
    fn next_try(&mut self, now: Time, bytes: usize, draw: &mut Draw) -> Time {
        self.troubles.resent = self.troubles.resent.saturating_add(1);
        let noticed = self.arrival(draw) + self.delay(&*self.conditions.delay_back, draw) + ACK_DELAY;
        let clear = self.clear_after(draw.sent);
        let Some(bandwidth) = self.conditions.bandwidth else { return noticed.max(clear) };
        // The queue makes room for it at once, so that over time the link carries no more than it can.
        bandwidth.send(&mut self.queue, now, bytes);
        if clear > noticed { bandwidth.send(&mut self.held, clear, bytes) } else { noticed + bandwidth.time_for(bytes) }
    }

    #[inline(always)]
    fn draw(&mut self, now: Time) -> Draw {
        self.latest = (now, if self.latest.0 == now { self.latest.1 + 1 } else { 0 });
        let random = self.seed.numbered(now.nanos() as u64).numbered(self.latest.1).random();
        Draw { sent: now, link: self.seed, random }
    }

    #[inline(always)]
    fn fly(&self, draw: &mut Draw) -> Option<Time> {
        (!self.is_lost(draw)).then(|| self.arrival(draw))
    }

    #[inline(always)]
    fn is_lost(&self, draw: &mut Draw) -> bool {
        let Conditions { lone_loss, bursts, outages, recorded_outages, .. } = &*self.conditions;
        draw.random.random::<f64>() < *lone_loss
            || bursts.is_some_and(|bursts| bursts.cover(self.seed, draw.sent))
            || outages.iter().any(|outage| outage.end_after(draw.sent).is_some())
            || recorded_outages.as_ref().is_some_and(|recorded| recorded.end_after(self.pair, draw.sent).is_some())
    }

    /// When the outages and the burst that cover a time are over, if any do.
    fn clear_after(&self, at: Time) -> Time {
        let Conditions { bursts, outages, recorded_outages, .. } = &*self.conditions;
        let burst = bursts.filter(|bursts| bursts.cover(self.seed, at)).map(|bursts| bursts.end_after(self.seed, at));
        let recorded = recorded_outages.as_ref().and_then(|recorded| recorded.end_after(self.pair, at));
        outages.iter().filter_map(|outage| outage.end_after(at)).chain(burst).chain(recorded).fold(at, Time::max)
    }

    #[inline(always)]
    fn arrival(&self, draw: &mut Draw) -> Time {
        draw.sent + self.delay(&*self.conditions.delay, draw)
    }

    #[inline(always)]
    fn delay(&self, model: &dyn Delay, draw: &mut Draw) -> Time {
        let ms = match self.conditions.wander {
            Some(wander) => model.at_level_ms(wander.level(self.seed, draw.sent), draw),
            None => model.draw_ms(draw),
        };
        Time::from_ms(ms.clamp(0.0, LONGEST_DELAY_MS)) + self.distance
    }
}
