//! The state that either end keeps for one connection.

use plugsync_cccm::Delivery;
use plugsync_workspace_model::{NodeId, Time};

use super::events::{ChannelBinding, Connection};
use super::feedback::{FeedbackReader, FeedbackWriter};
use super::fragments::Reassembly;
use super::frame::{MAX_PACKET_BYTES, MAX_TUNNEL_HEADER_BYTES, PacketReader};
use super::link_stats::{LinkReport, LinkStats, PeerFigures};
use crate::clock::{USUAL_PAUSE, idle_pause};
use crate::link_budget::LinkCapacity;

/// A connection is idle once neither end has sent a message of the game for this long.
const IDLE_AFTER: Time = Time::from_secs(2.0);
/// The longest that a heartbeat waits for a datagram to share a packet with, unless heartbeats are more frequent.
const MAX_HEARTBEAT_WAIT: Time = Time::from_ms(125.0);

/// The route of a player's connection that ends at a gateway.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Tunnel {
    /// This end's connection to the gateway.
    pub(super) carrier: Connection,
    /// The gateway's id for the far end.
    pub(super) id: u64,
}

/// A heartbeat that has yet to be sent. Its times are filled in when it is.
#[derive(Clone, Copy)]
pub(super) enum Heartbeat {
    Ping,
    /// `asked` and `shared` are the client's clock and the shared clock, each less the local time.
    Pong {
        asked: Time,
        shared: Time,
        pause: Time,
    },
}

/// How long pings go on after the game's last message. Once they have stopped, a quiet peer is not a silent one.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Pings {
    Always,
    /// Between a player and a further server of a cluster.
    UntilAnswered,
    /// Between the host and a player in a crowd, who then pings its gateway instead.
    UntilIdle,
}

pub(super) struct PeerConnection {
    pub(super) connection: Connection,
    pub(super) tunnel: Option<Tunnel>,
    pub(super) binding: Option<ChannelBinding>,
    pub(super) reassembly: Reassembly,
    pub(super) stats: LinkStats,
    pub(super) incoming: FeedbackWriter,
    pub(super) outgoing: FeedbackReader,
    pub(super) pings: Pings,
    /// The heartbeat that waits for a datagram, and when it must go alone.
    pub(super) heartbeat: Option<(Heartbeat, Time)>,
    /// The number of the last packet for the peer, if more frames may join it.
    pub(super) open_packet: Option<u64>,
    /// When anything last arrived.
    pub(super) last_received: Time,
    /// When a message of the game was last sent or received, and when one was last sent as a datagram.
    pub(super) last_message: Time,
    pub(super) last_datagram: Time,
}

impl PeerConnection {
    pub(super) fn new(connection: Connection, now: Time) -> Self {
        Self {
            connection,
            tunnel: None,
            binding: None,
            reassembly: Reassembly::default(),
            stats: LinkStats::new(now),
            incoming: FeedbackWriter::new(now),
            outgoing: FeedbackReader::default(),
            pings: Pings::Always,
            heartbeat: None,
            open_packet: None,
            last_received: now,
            last_message: now,
            last_datagram: Time::MIN,
        }
    }

    /// Counts a packet of `bytes` that has arrived. `pause` is the usual one between pings.
    #[inline]
    pub(super) fn on_packet(&mut self, packet: &PacketReader<'_>, bytes: usize, now: Time, pause: Time, timeout: Time) {
        self.last_received = now;
        // A tunnel's packets take up this link, but are counted on the player's connection.
        if !packet.is_tunnelled() {
            self.excuse_quiet(now);
            self.stats.count_received(packet.delivery(), bytes, now, self.ping_pause(pause, timeout, now));
        }
        if packet.delivery() == Delivery::Reliable {
            self.incoming.on_read(if packet.is_tunnelled() { 0 } else { bytes });
        }
        // The transport has sent a longer datagram reliably.
        let is_oversized =
            packet.delivery() == Delivery::Datagram && bytes > MAX_PACKET_BYTES + MAX_TUNNEL_HEADER_BYTES;
        let stamp = packet.stamp().filter(|_| !is_oversized);
        self.incoming.estimator.on_packet(stamp, bytes, now, self.stats.least_round_trip());
    }

    /// Notes that a message of the game is sent, or has arrived.
    #[inline]
    pub(super) fn on_message(&mut self, now: Time) {
        if self.is_idle(now) {
            // The pings so far were up to this much further apart than those from now on.
            self.stats.expect_from(now.min(self.last_received + USUAL_PAUSE));
        }
        self.excuse_quiet(now);
        self.last_message = now;
    }

    #[inline]
    fn excuse_quiet(&mut self, now: Time) {
        if self.have_pings_stopped(now) {
            self.stats.expect_from(now);
        }
    }

    #[inline]
    pub(super) fn have_pings_stopped(&self, now: Time) -> bool {
        match self.pings {
            Pings::Always => false,
            Pings::UntilAnswered => self.stats.last_report() > self.last_message,
            Pings::UntilIdle => self.is_idle(now),
        }
    }

    pub(super) fn figures(&self, node: NodeId, now: Time, ping_pause: Time) -> PeerFigures {
        let figures = self.stats.figures(node, now, ping_pause);
        PeerFigures { silence: figures.silence.filter(|_| !self.have_pings_stopped(now)), ..figures }
    }

    pub(super) fn report(&mut self, now: Time) -> LinkReport {
        self.excuse_quiet(now);
        self.stats.report(now)
    }

    pub(super) fn on_report(&mut self, report: LinkReport, now: Time) {
        if let Some((loss, sent)) = self.stats.on_report(report, now) {
            self.incoming.estimator.on_loss(loss, sent, now, self.stats.least_round_trip());
        }
    }

    /// The capacity of the link to the peer.
    pub(super) fn capacity(&self) -> LinkCapacity {
        self.outgoing.capacity(self.stats.least_round_trip())
    }

    #[inline]
    pub(super) fn is_idle(&self, now: Time) -> bool {
        now - self.last_message >= IDLE_AFTER
    }

    /// The pause between pings on this connection now.
    #[inline]
    pub(super) fn ping_pause(&self, usual: Time, timeout: Time, now: Time) -> Time {
        if self.is_idle(now) { idle_pause(usual, timeout) } else { usual }
    }

    /// When a heartbeat that is due now must be sent: at once, unless the game's next datagram will probably come soon.
    pub(super) fn heartbeat_deadline(&self, pause: Time, now: Time) -> Time {
        let wait = MAX_HEARTBEAT_WAIT.min(Time::from_nanos(pause.nanos() / 4));
        if now - self.last_datagram <= wait { now + wait } else { now }
    }
}
