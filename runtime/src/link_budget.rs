//! How many bytes each link can take now: a token bucket for each link, which its senders share.
//!
//! The session sets each link's [`LinkCapacity`] from the receiver's feedback. Every message is charged to its link,
//! and a replica asks for what is left with [`Messenger::allowance`](plugsync_cccm::Messenger::allowance).

mod bucket;

use std::collections::BTreeMap;

use plugsync_cccm::Delivery;
use plugsync_workspace_model::{NodeId, Time};

use bucket::{Sender, TokenBucket};

/// The rate of a link that nothing is known about, in bytes a second.
pub(crate) const INITIAL_RATE: f64 = 131_072.0;
/// The reliable bytes that may be on their way over any link, however slow.
const MIN_WINDOW: usize = 32 << 10;
/// Half of what the live transport lets wait for one peer.
const MAX_WINDOW: usize = 4 << 20;
/// How long feedback may take, besides the round trip.
const FEEDBACK_DELAY: Time = Time::from_ms(50.0);
/// The round trip that is assumed until one is measured.
pub(crate) const INITIAL_ROUND_TRIP: Time = Time::from_ms(100.0);
/// A client forgets a relay's rate that the host has not repeated for this long.
const RELAY_RATE_LIFETIME: Time = Time::from_secs(1.0);

/// What the sending end knows about a link.
#[derive(Debug, Clone, Copy)]
pub(crate) struct LinkCapacity {
    /// In bytes a second.
    pub(crate) rate: f64,
    /// Whether the link has lately been full. If not, `rate` is well above all that it has been asked to carry.
    pub(crate) is_congested: bool,
    pub(crate) round_trip: Time,
    /// The reliable bytes that the receiver has not reported yet.
    pub(crate) unread: usize,
}

impl Default for LinkCapacity {
    fn default() -> Self {
        Self { rate: INITIAL_RATE, is_congested: false, round_trip: INITIAL_ROUND_TRIP, unread: 0 }
    }
}

impl LinkCapacity {
    /// How many reliable bytes may be unread. A lost one holds up all the others, so their delay says nothing about
    /// queues, and only their number can bound the backlog.
    pub(crate) fn window(&self) -> usize {
        let in_flight = self.rate * (self.round_trip + FEEDBACK_DELAY).secs();
        MIN_WINDOW.saturating_add(in_flight as usize).min(MAX_WINDOW)
    }
}

/// The buckets of one node's links.
#[derive(Debug, Default)]
pub(crate) enum LinkBudgets {
    /// A node without a session knows nothing of its links.
    #[default]
    Unlimited,
    /// The host has a link to each client.
    Host(PeerLinks),
    /// A client sends over its link to the host what has no `direct` link. `relays` has the peers whose own links are
    /// full, each with the time at which the host last said so.
    Client { uplink: TokenBucket, relays: BTreeMap<NodeId, (Time, TokenBucket)>, direct: PeerLinks },
}

/// A link for each peer, which may lead through a gateway. A gateway's players share its link.
#[derive(Debug, Default)]
pub(crate) struct PeerLinks {
    /// A bucket is made on first use, since a server sends to few of a large cluster's players.
    links: BTreeMap<NodeId, (Option<Box<TokenBucket>>, Option<NodeId>)>,
    gateways: BTreeMap<NodeId, TokenBucket>,
}

impl PeerLinks {
    #[inline]
    fn has(&self, peer: NodeId) -> bool {
        self.links.contains_key(&peer) || self.gateways.contains_key(&peer)
    }

    #[inline]
    fn route(&mut self, to: NodeId) -> [Option<&mut TokenBucket>; 2] {
        if self.gateways.contains_key(&to) {
            return [self.gateways.get_mut(&to), None];
        }
        let (link, gateway) = self.links.entry(to).or_default();
        [Some(link.get_or_insert_default()), gateway.and_then(|gateway| self.gateways.get_mut(&gateway))]
    }

    fn add(&mut self, peer: NodeId, gateway: Option<NodeId>) {
        if let Some(gateway) = gateway {
            self.gateways.entry(gateway).or_insert_with(|| {
                self.links.remove(&gateway).and_then(|(link, _)| link).map_or_else(TokenBucket::default, |link| *link)
            });
        }
        self.links.entry(peer).or_default().1 = gateway;
    }

    fn forget(&mut self, peer: NodeId) {
        self.gateways.remove(&peer);
        if let Some(gateway) = self.links.remove(&peer).and_then(|(_, gateway)| self.gateways.get_mut(&gateway?)) {
            gateway.forget(peer);
        }
    }
}

/// What the host does about a message that it relays.
pub(crate) struct RelayDecision {
    /// Whether the sender is within its share of the recipient's link.
    pub(crate) is_within_share: bool,
    /// The rate to tell the sender, if it is time to.
    pub(crate) rate: Option<f64>,
}

impl LinkBudgets {
    pub(crate) fn of_host() -> Self {
        Self::Host(PeerLinks::default())
    }

    pub(crate) fn of_client() -> Self {
        Self::Client { uplink: TokenBucket::default(), relays: BTreeMap::new(), direct: PeerLinks::default() }
    }

    /// The bucket of this node's connection for a peer, and that of one more link on the way, if there is one.
    #[inline]
    fn route(&mut self, to: NodeId, now: Time) -> [Option<&mut TokenBucket>; 2] {
        match self {
            Self::Unlimited => [None, None],
            Self::Host(links) => links.route(to),
            Self::Client { uplink, relays, direct } => {
                if direct.has(to) {
                    return direct.route(to);
                }
                let relay = relays.get_mut(&to).filter(|(told, _)| now - *told < RELAY_RATE_LIFETIME);
                [Some(uplink), relay.map(|(_, bucket)| bucket)]
            }
        }
    }

    /// How many bytes a connector may send to a peer now.
    #[inline]
    pub(crate) fn allowance(&mut self, to: NodeId, connector: usize, now: Time) -> usize {
        let mut allowance = usize::MAX;
        for bucket in self.route(to, now).into_iter().flatten() {
            allowance = allowance.min(bucket.allowance(Sender::replica(to, Some(connector)), now));
        }
        allowance
    }

    /// Charges a message of this node to the links that it takes.
    #[inline]
    pub(crate) fn charge(&mut self, to: NodeId, connector: Option<usize>, delivery: Delivery, bytes: usize, now: Time) {
        let [first, second] = self.route(to, now);
        let sender = Sender::replica(to, connector);
        if let Some(bucket) = first {
            bucket.charge(sender, bytes);
            if delivery == Delivery::Reliable {
                bucket.add_unread(bytes);
            }
        }
        if let Some(bucket) = second {
            bucket.charge(sender, bytes);
        }
    }

    /// At the host, charges a relayed message to its recipient's link, on which `backlog` reliable bytes wait.
    pub(crate) fn relay(&mut self, from: NodeId, to: NodeId, bytes: usize, backlog: usize, now: Time) -> RelayDecision {
        match self.route(to, now) {
            [Some(bucket), _] => bucket.relay(from, bytes, backlog, now),
            [None, _] => RelayDecision { is_within_share: true, rate: None },
        }
    }

    /// Sets the capacity of this node's connection for a peer.
    pub(crate) fn set_capacity(&mut self, to: NodeId, capacity: LinkCapacity, now: Time) {
        if let [Some(bucket), _] = self.route(to, now) {
            bucket.set_capacity(capacity);
        }
    }

    /// At a client, sets the capacity of a direct link, if any peer's messages take it.
    pub(crate) fn set_link_capacity(&mut self, to: NodeId, capacity: LinkCapacity, now: Time) {
        if matches!(self, Self::Client { direct, .. } if direct.has(to)) {
            self.set_capacity(to, capacity, now);
        }
    }

    /// Notes that a peer has a link of its own, which may lead through a gateway.
    pub(crate) fn add_link(&mut self, peer: NodeId, gateway: Option<NodeId>) {
        if let Self::Host(links) | Self::Client { direct: links, .. } = self {
            links.add(peer, gateway);
        }
    }

    /// At a client, takes the host's word for this client's share of the link to a peer.
    pub(crate) fn set_relay_rate(&mut self, to: NodeId, rate: f64, now: Time) {
        if let Self::Client { relays, .. } = self {
            let (told, bucket) = relays.entry(to).or_default();
            *told = now;
            bucket.set_capacity(LinkCapacity { rate, is_congested: true, ..LinkCapacity::default() });
        }
    }

    /// Forgets a peer that has left.
    pub(crate) fn forget(&mut self, peer: NodeId) {
        match self {
            Self::Unlimited => {}
            Self::Host(links) => links.forget(peer),
            Self::Client { uplink, relays, direct } => {
                direct.forget(peer);
                uplink.forget(peer);
                relays.remove(&peer);
            }
        }
    }
}
