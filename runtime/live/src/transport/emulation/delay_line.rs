use std::collections::BTreeMap;
use std::net::{IpAddr, SocketAddr};
use std::time::Instant;

use plugsync_links::Link;
use plugsync_workspace_model::Time;
use quinn::udp::EcnCodepoint;

use super::TrafficCount;
use crate::epoch::Epoch;
use crate::station::{duration, time};
use crate::transport::limits::{MESSAGE_OVERHEAD, MOST_EMULATED_BYTES, MOST_EMULATED_LINKS};

/// A link's time when it is made, if its epoch is yet to come. That is well before any outage.
const BEFORE_THE_EPOCH: Time = Time::from_secs(-86_400.0);

/// One UDP packet, going either way.
#[derive(Debug, Clone)]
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
    /// The first address gets this link, and the others its siblings.
    pattern: Link,
    epoch: Epoch,
    made: Instant,
    links: BTreeMap<SocketAddr, Link>,
    links_made: u64,
    /// By the time at which they are due, and then in the order in which they came.
    packets: BTreeMap<(Instant, u64), Packet>,
    packets_admitted: u64,
    bytes_held: usize,
    traffic: TrafficCount,
}

impl DelayLine {
    pub(super) fn new(pattern: Link, epoch: Epoch, traffic: TrafficCount) -> Self {
        let (links, links_made, packets, packets_admitted, bytes_held) = Default::default();
        Self { pattern, epoch, made: Instant::now(), links, links_made, packets, packets_admitted, bytes_held, traffic }
    }

    /// Holds the packet, and any copy of it, until it is due, unless its link loses it or the line is full.
    pub(super) fn admit(&mut self, packet: Packet) {
        let sent = match self.epoch.get().filter(|epoch| *epoch <= packet.sent) {
            Some(epoch) => time(packet.sent - epoch),
            None => BEFORE_THE_EPOCH + time(packet.sent - self.made),
        };
        let link = self.link(packet.remote);
        let (arrivals, is_dropped) = (link.udp_packet(sent, packet.bytes.len()), link.take_troubles().dropped > 0);
        self.traffic.add(packet.bytes.len(), is_dropped);
        for arrival in arrivals {
            if self.bytes_held + room_for(&packet) <= MOST_EMULATED_BYTES {
                self.bytes_held += room_for(&packet);
                self.packets_admitted += 1;
                self.packets.insert((packet.sent + duration(arrival - sent), self.packets_admitted), packet.clone());
            }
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
            if self.links_made == 1 { self.pattern.clone() } else { self.pattern.sibling(self.links_made) }
        })
    }
}

fn room_for(packet: &Packet) -> usize {
    packet.bytes.len() + MESSAGE_OVERHEAD
}
