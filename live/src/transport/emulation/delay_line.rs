use std::collections::BTreeMap;
use std::net::{IpAddr, SocketAddr};
use std::time::{Duration, Instant};

use plugsync_links::{Link, Network};
use plugsync_workspace_model::{Seed, Time};
use quinn::udp::EcnCodepoint;

use crate::transport::limits::{MESSAGE_OVERHEAD, MOST_EMULATED_BYTES, MOST_EMULATED_LINKS};

/// One UDP packet, going either way.
#[derive(Debug)]
pub(super) struct Packet {
    /// When it entered the emulated network.
    pub(super) sent: Instant,
    pub(super) remote: SocketAddr,
    pub(super) local: Option<IpAddr>,
    pub(super) ecn: Option<EcnCodepoint>,
    pub(super) bytes: Vec<u8>,
}

/// The packets that are on their way in one direction, with a link for each remote address.
#[derive(Debug)]
pub(super) struct DelayLine {
    network: Network,
    seed: Seed,
    start: Instant,
    links: BTreeMap<SocketAddr, Link>,
    links_made: u64,
    /// By the time at which they are due, and then in the order in which they came.
    packets: BTreeMap<(Instant, u64), Packet>,
    packets_admitted: u64,
    bytes_held: usize,
}

impl DelayLine {
    pub(super) fn new(network: Network, seed: Seed) -> Self {
        let (links, packets) = Default::default();
        Self { network, seed, start: Instant::now(), links, links_made: 0, packets, packets_admitted: 0, bytes_held: 0 }
    }

    /// Holds the packet until it is due, unless its link loses it or the line is full.
    pub(super) fn admit(&mut self, packet: Packet) {
        let sent = Time::from_nanos(packet.sent.duration_since(self.start).as_nanos() as i64);
        if let Some(arrival) = self.link(packet.remote).datagram(sent)
            && self.bytes_held + room_for(&packet) <= MOST_EMULATED_BYTES
        {
            let due = self.start + Duration::from_nanos(arrival.nanos().unsigned_abs());
            self.bytes_held += room_for(&packet);
            self.packets_admitted += 1;
            self.packets.insert((due, self.packets_admitted), packet);
        }
    }

    /// When the next packet is due, if any is held.
    pub(super) fn next_due(&self) -> Option<Instant> {
        self.packets.first_key_value().map(|((due, _), _)| *due)
    }

    /// The next packet that is due by `now`.
    pub(super) fn release(&mut self, now: Instant) -> Option<Packet> {
        let packet = self.packets.first_entry().filter(|first| first.key().0 <= now)?.remove();
        self.bytes_held -= room_for(&packet);
        Some(packet)
    }

    fn link(&mut self, remote: SocketAddr) -> &mut Link {
        // Any link can make way: its packets stay in the line, and it is made anew if its address comes back.
        if self.links.len() >= MOST_EMULATED_LINKS && !self.links.contains_key(&remote) {
            self.links.pop_first();
        }
        self.links.entry(remote).or_insert_with(|| {
            self.links_made += 1;
            Link::new(self.network.clone(), self.seed.numbered(self.links_made))
        })
    }
}

fn room_for(packet: &Packet) -> usize {
    packet.bytes.len() + MESSAGE_OVERHEAD
}
