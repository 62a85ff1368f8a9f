use std::collections::BTreeMap;
use std::net::{IpAddr, SocketAddr};
use std::time::Instant;

use plugsync_links::{Link, Transmission};
use plugsync_workspace_model::Time;
use quinn::udp::EcnCodepoint;

use super::traffic_count::TrafficCount;
use crate::epoch::Epoch;
use crate::time_conversion::{duration, time};
use crate::transport::limits::{MAX_EMULATED_BYTES, MAX_EMULATED_LINKS, MESSAGE_OVERHEAD};

/// The link time at which a delay line starts if its epoch has not begun. It is well before any outage.
const BEFORE_THE_EPOCH: Time = Time::from_secs(-86_400.0);

/// One UDP packet, incoming or outgoing.
#[derive(Debug, Clone)]
pub(super) struct DelayedPacket {
    /// When the packet entered the emulated network.
    pub(super) sent: Instant,
    pub(super) remote: SocketAddr,
    pub(super) local: Option<IpAddr>,
    pub(super) ecn: Option<EcnCodepoint>,
    pub(super) bytes: Vec<u8>,
}

/// The packets that are on their way in one direction, with a link for each remote address.
#[derive(Debug)]
pub(super) struct DelayLine {
    /// The first remote address gets this link, and each later address gets a [sibling](Link::sibling) of it.
    template: Link,
    epoch: Epoch,
    created: Instant,
    links: BTreeMap<SocketAddr, Link>,
    links_created: u64,
    /// Keyed by due time, and then by order of admission.
    packets: BTreeMap<(Instant, u64), DelayedPacket>,
    packets_admitted: u64,
    bytes_held: usize,
    traffic: TrafficCount,
}

impl DelayLine {
    pub(super) fn new(template: Link, epoch: Epoch, traffic: TrafficCount) -> Self {
        Self {
            template,
            epoch,
            created: Instant::now(),
            links: BTreeMap::new(),
            links_created: 0,
            packets: BTreeMap::new(),
            packets_admitted: 0,
            bytes_held: 0,
            traffic,
        }
    }

    /// Holds the packet, and any duplicate of it, until it is due. A packet is discarded if its link loses it or the
    /// delay line is full.
    pub(super) fn admit(&mut self, packet: DelayedPacket) {
        let sent = match self.epoch.get().filter(|epoch| *epoch <= packet.sent) {
            Some(epoch) => time(packet.sent - epoch),
            None => BEFORE_THE_EPOCH + time(packet.sent - self.created),
        };
        let Transmission { arrivals, found_queue_full } = self.link(packet.remote).udp_packet(sent, packet.bytes.len());
        self.traffic.add(packet.bytes.len(), found_queue_full);
        for arrival in arrivals {
            if self.bytes_held + queued_size(&packet) <= MAX_EMULATED_BYTES {
                self.bytes_held += queued_size(&packet);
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
    pub(super) fn release(&mut self, now: Instant) -> Option<DelayedPacket> {
        let packet = self.packets.first_entry().filter(|first| first.key().0 <= now)?.remove();
        self.bytes_held -= queued_size(&packet);
        Some(packet)
    }

    fn link(&mut self, remote: SocketAddr) -> &mut Link {
        // Any link can be evicted: its packets stay in the delay line, and it is recreated if its address comes back.
        if self.links.len() >= MAX_EMULATED_LINKS && !self.links.contains_key(&remote) {
            self.links.pop_first();
        }
        self.links.entry(remote).or_insert_with(|| {
            self.links_created += 1;
            if self.links_created == 1 { self.template.clone() } else { self.template.sibling(self.links_created) }
        })
    }
}

fn queued_size(packet: &DelayedPacket) -> usize {
    packet.bytes.len() + MESSAGE_OVERHEAD
}
