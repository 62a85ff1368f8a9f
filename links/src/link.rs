use plugsync_workspace_model::{Seed, Time};
use rand::RngExt;

use crate::delay::LONGEST_DELAY_MS;
use crate::{Draw, Network};

/// A reliable message travels in packets of this many bytes, each of which can be lost.
const PACKET_BYTES: usize = 1100;
/// How long past a round trip a sender waits before it sends again: QUIC's default allowance for a delayed answer.
const ACK_DELAY: Time = Time::from_ms(25.0);
/// A packet that is lost this often in a row breaks the stream for good.
const MOST_TRIES: u32 = 1000;

/// One direction between two nodes.
///
/// A packet's fate is keyed by the time at which it is sent, so schemes that send at the same time fare the same.
#[derive(Debug, Clone)]
pub struct Link {
    network: Network,
    seed: Seed,
    /// The time of the last packet, and how many went before it at that time.
    latest: (Time, u64),
    /// When the last reliable message arrives. `None` once the stream is broken.
    stream_tail: Option<Time>,
}

impl Link {
    /// A link whose fates all follow from `seed`.
    pub fn new(network: Network, seed: Seed) -> Self {
        Self { network, seed, latest: (Time::MIN, 0), stream_tail: Some(Time::MIN) }
    }

    /// When a datagram that is sent now arrives, unless it is lost.
    pub fn datagram(&mut self, now: Time) -> Option<Time> {
        let mut draw = self.draw(now);
        self.fly(&mut draw)
    }

    /// When a reliable message that is sent now is handed over: once all its packets, and all before, have arrived.
    pub fn reliable(&mut self, now: Time, bytes: usize) -> Option<Time> {
        for _ in 0..bytes.div_ceil(PACKET_BYTES).max(1) {
            self.stream_tail = self.stream_tail.and_then(|tail| Some(self.insist(now)?.max(tail)));
        }
        self.stream_tail
    }

    fn insist(&mut self, now: Time) -> Option<Time> {
        let mut draw = self.draw(now);
        (0..MOST_TRIES).find_map(|_| {
            let arrival = self.fly(&mut draw);
            if arrival.is_none() {
                let round_trip = self.delay(&mut draw) + self.delay(&mut draw);
                draw.sent = draw.sent + round_trip + ACK_DELAY;
            }
            arrival
        })
    }

    fn draw(&mut self, now: Time) -> Draw {
        self.latest = (now, if self.latest.0 == now { self.latest.1 + 1 } else { 0 });
        let random = self.seed.numbered(now.nanos() as u64).numbered(self.latest.1).random();
        Draw { sent: now, link: self.seed, random }
    }

    fn fly(&self, draw: &mut Draw) -> Option<Time> {
        let is_lost = draw.random.random::<f64>() < self.network.loss.get();
        (!is_lost).then(|| draw.sent + self.delay(draw))
    }

    fn delay(&self, draw: &mut Draw) -> Time {
        Time::from_ms(self.network.delay.draw_ms(draw).clamp(0.0, LONGEST_DELAY_MS))
    }
}
