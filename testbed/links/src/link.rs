use std::sync::Arc;

use plugsync_workspace_model::{Seed, Time};
use rand::RngExt;

use crate::bandwidth::BottleneckQueue;
use crate::delay::MAX_DELAY_MS;
use crate::{Arrivals, Conditions, Draw};

/// The headers of IPv4 and UDP.
pub const UDP_HEADER_BYTES: usize = 28;
/// The headers of IPv4 and UDP, plus about what QUIC and a session add to a message that is alone in its packet.
const HEADER_BYTES: usize = UDP_HEADER_BYTES + 32;
/// The approximate length of a ping or a pong.
const PING_BYTES: usize = 16;

/// One direction of the path between two nodes.
///
/// A packet's fate, which is its loss and its delay, is keyed by the time at which it is sent. So schemes that send at
/// the same time fare the same. Only the queue of a link with a bandwidth depends on earlier packets.
#[derive(Debug, Clone)]
pub struct Link {
    conditions: Arc<Conditions>,
    /// The delay between the two nodes' sites, which is added to every packet's delay.
    distance: Time,
    seed: Seed,
    /// The seed that both directions share, so that their recorded outages coincide.
    pair: Seed,
    /// When the last packet was sent, and how many earlier packets were sent at that same time.
    last_send: (Time, u64),
    queue: BottleneckQueue,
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
pub struct Transmission {
    /// When the packet and any duplicate of it arrive.
    pub arrivals: Arrivals,
    /// Whether the queue of a link with a bandwidth had no room for the packet.
    pub found_queue_full: bool,
}

impl Link {
    /// A link whose random draws all derive from `seed`.
    pub fn new(conditions: Arc<Conditions>, seed: Seed) -> Self {
        Self {
            conditions,
            distance: Time::ZERO,
            seed,
            pair: seed,
            last_send: (Time::MIN, 0),
            queue: BottleneckQueue::EMPTY,
        }
    }

    /// Adds `distance`, the delay between two sites, to the delay of every packet.
    #[must_use]
    pub fn stretched(self, distance: Time) -> Self {
        Self { distance, ..self }
    }

    /// Sets the seed of the recorded outages. Give both directions the same seed, so that they are down together.
    #[must_use]
    pub fn paired(self, pair: Seed) -> Self {
        Self { pair, ..self }
    }

    /// A new link with this link's conditions, and with random draws of its own for each `number`.
    pub fn sibling(&self, number: u64) -> Self {
        let [seed, pair] = [self.seed, self.pair].map(|seed| seed.named("siblings").numbered(number));
        Self::new(Arc::clone(&self.conditions), seed).paired(pair).stretched(self.distance)
    }

    /// Takes on another link's conditions. Packets in flight keep their arrival times.
    pub fn adopt(&mut self, other: Self) {
        self.conditions = other.conditions;
        self.distance = other.distance;
    }

    /// Sends a datagram of `bytes` without headers, and returns when it arrives.
    #[inline]
    pub fn datagram(&mut self, now: Time, bytes: usize) -> Arrivals {
        self.packet(now, bytes + HEADER_BYTES).arrivals
    }

    /// Sends a real UDP packet, whose `bytes` already include QUIC's headers. A full queue drops the packet.
    pub fn udp_packet(&mut self, now: Time, bytes: usize) -> Transmission {
        self.packet(now, bytes + UDP_HEADER_BYTES)
    }

    /// Sends a packet of a reliable stream, whose `bytes` include all headers. It waits however long the queue is.
    pub fn reliable_packet(&mut self, now: Time, bytes: usize) -> Transmission {
        let draw = self.draw(now);
        self.transmit(draw, bytes, Queueing::Wait, None)
    }

    /// When a ping that is sent now would arrive, unless it is lost. It meets the same conditions as a datagram, but
    /// leaves the link unchanged.
    pub fn ping(&self, now: Time) -> Option<Time> {
        let random = self.seed.named("pings").numbered(now.nanos() as u64).random();
        let (mut draw, mut queue) = (Draw { sent: now, link: self.seed, random }, self.queue);
        if let Some(bandwidth) = self.conditions.bandwidth {
            draw.sent = bandwidth.offer(&mut queue, now, PING_BYTES + HEADER_BYTES)?;
        }
        (!self.is_lost(&mut draw)).then(|| self.arrival(&mut draw))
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
    pub fn handshake_delay(&self, now: Time) -> Time {
        let random = self.seed.named("handshake").numbered(now.nanos() as u64).random();
        self.delay(&mut Draw { sent: now, link: self.seed, random })
    }

    #[inline(always)]
    fn packet(&mut self, now: Time, bytes: usize) -> Transmission {
        let draw = self.draw(now);
        self.transmit(draw, bytes, Queueing::DropIfFull, None)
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

    #[inline(always)]
    fn draw(&mut self, now: Time) -> Draw {
        self.last_send = (now, if self.last_send.0 == now { self.last_send.1 + 1 } else { 0 });
        let random = self.seed.numbered(now.nanos() as u64).numbered(self.last_send.1).random();
        Draw { sent: now, link: self.seed, random }
    }

    #[inline(always)]
    fn is_lost(&self, draw: &mut Draw) -> bool {
        let Conditions { independent_loss, bursts, outages, recorded_outages, .. } = &*self.conditions;
        draw.random.random::<f64>() < *independent_loss
            || bursts.is_some_and(|bursts| bursts.covers(self.seed, draw.sent))
            || outages.iter().any(|outage| outage.covers(draw.sent))
            || recorded_outages.as_ref().is_some_and(|recorded| recorded.covers(self.pair, draw.sent))
    }

    #[inline(always)]
    fn arrival(&self, draw: &mut Draw) -> Time {
        draw.sent + self.delay(draw)
    }

    #[inline(always)]
    fn delay(&self, draw: &mut Draw) -> Time {
        let model = &*self.conditions.delay;
        let ms = match self.conditions.wander {
            Some(wander) => model.at_level_ms(wander.level(self.seed, draw.sent), draw),
            None => model.draw_ms(draw),
        };
        Time::from_ms(ms.clamp(0.0, MAX_DELAY_MS)) + self.distance
    }
}
