//! A model of a QUIC connection over two links, with no I/O.
//!
//! It follows RFC 9002 as quinn implements it under the live transport's settings: delayed and lost acknowledgements,
//! loss detection by the time and packet thresholds, probe timeouts with back-off, and the server's keep-alive. The
//! test `quic_model` in `plugsync-live` compares it with quinn-proto.
//!
//! It differs from QUIC on purpose where that keeps schemes comparable:
//!
//! - Messages that share a packet are lost together, but each draws its own delay.
//! - Acknowledgements, probes and keep-alives wait in a link's queue, but take no room there.
//! - A full queue delays reliable data, and does not drop it.
//! - A reliable packet that is late, but not lost, arrives when it was announced to, even if its retransmission is faster.
//! - A datagram that the link duplicates is delivered twice.
//!
//! It has no congestion window, pacing or flow control. The session keeps a game's traffic within the link's rate, and
//! the live transport's window grows to several times what is in flight, so those matter only to sudden bursts.

mod acks;
mod config;
mod endpoint;
mod recovery;
mod rtt;
mod stream;
mod traffic;

use std::mem;

use plugsync_workspace_model::Time;

pub use self::config::{
    QUIC_KEEP_ALIVE, QUIC_MAX_DATAGRAM_BYTES, QUIC_MAX_KEPT_ALIVE, QUIC_PACKET_THRESHOLD, QUIC_TIME_THRESHOLD,
};
use self::endpoint::QuicEndpoint;
pub use self::traffic::Traffic;
use crate::{Direction, Link};

/// An established connection that carries messages of type `M`. The client sends up, and the server sends down.
///
/// Each arrival is announced through a `deliver` callback as soon as its time is known, which is usually during
/// [`send`](Self::send). Acknowledgements and timers are worked out lazily, in the next call that gives the time. So the
/// caller needs a timer only while a reliable message waits for a retransmission.
///
/// Time does not go back: a `now` that is earlier than that of a previous call counts as the previous one.
#[derive(Debug, Clone)]
pub struct QuicConnection<M> {
    /// Indexed by the direction in which each sends.
    ends: [QuicEndpoint<M>; 2],
    /// Every event up to this time has been handled, except those that a message sent at this very time has caused.
    now: Time,
}

impl<M: Clone> QuicConnection<M> {
    /// Takes the links by `Direction as usize`. Both ends know the round trip, as they would after a handshake.
    pub fn new(links: [Link; 2], now: Time) -> Self {
        let [up, down] = links;
        let rtt = up.handshake_delay(now) + down.handshake_delay(now);
        let client = QuicEndpoint::new(up, now, rtt, None);
        let server = QuicEndpoint::new(down, now, rtt, Some(QUIC_KEEP_ALIVE));
        Self { ends: [client, server], now }
    }

    /// Turns the server's keep-alive off, as a live server does for the clients beyond its first 128.
    #[must_use]
    pub fn without_keep_alive(mut self) -> Self {
        self.ends[Direction::Down as usize].keep_alive = None;
        self
    }

    /// Sends a message of `length` bytes. A datagram that does not fit in a packet is sent reliably.
    ///
    /// `deliver` gets each arrival that has become known, in either direction, with a time no earlier than `now`. The
    /// reliable messages of one direction come in order, and their times never decrease.
    #[inline]
    pub fn send(
        &mut self,
        now: Time,
        direction: Direction,
        is_reliable: bool,
        length: usize,
        message: M,
        deliver: &mut impl FnMut(Time, Direction, M),
    ) {
        // No events are handled between the messages that one end sends in one instant, so that they can share a packet.
        if !self.ends[direction as usize].has_sent_at(now) {
            self.advance(now);
        }
        let sender = &mut self.ends[direction as usize];
        if sender.is_stopped() {
            return;
        }
        if is_reliable || length > QUIC_MAX_DATAGRAM_BYTES {
            sender.send_reliable(self.now, length, message);
        } else {
            let arrivals = sender.send_datagram(self.now, length);
            if let Some(original) = arrivals.original {
                if let Some(copy) = arrivals.copy {
                    deliver(original, direction, message.clone());
                    deliver(copy, direction, message);
                } else {
                    deliver(original, direction, message);
                }
            }
        }
        self.announce(deliver);
    }

    /// When to call [`handle_timeout`](Self::handle_timeout). `None` unless a reliable message waits for a repair.
    ///
    /// Any call that takes `&mut self` can change it.
    #[inline]
    pub fn next_timeout(&self) -> Option<Time> {
        if !self.ends.iter().any(|end| end.stream.is_blocked()) {
            None
        } else if self.ends.iter().any(|end| end.stream.has_complete()) {
            Some(self.now)
        } else if self.ends.iter().any(QuicEndpoint::is_stopped) {
            // A repair takes both ends.
            None
        } else {
            let next = self.ends.iter().map(|end| end.next_arrival().min(end.next_deadline())).min();
            next.filter(|next| *next != Time::MAX).map(|next| next.max(self.now))
        }
    }

    /// Handles every event up to `now`, and announces the arrivals that have become known. It may be called at any time.
    pub fn handle_timeout(&mut self, now: Time, deliver: &mut impl FnMut(Time, Direction, M)) {
        self.advance(now);
        self.announce(deliver);
    }

    /// Takes on the conditions of other links, as [`Link::adopt`] does.
    ///
    /// Call [`handle_timeout`](Self::handle_timeout) first, so that earlier acknowledgements meet the old conditions.
    pub fn set_links(&mut self, links: [Link; 2]) {
        for (end, link) in self.ends.iter_mut().zip(links) {
            end.link.adopt(link);
        }
    }

    /// The end that sends in `direction` has crashed: it sends, retransmits and acknowledges nothing more.
    ///
    /// Call [`handle_timeout`](Self::handle_timeout) first, so that the end acknowledges what it received in time.
    pub fn stop_sending(&mut self, direction: Direction) {
        self.ends[direction as usize].stop();
    }

    /// The packets that were sent from the previous call up to `now`.
    pub fn take_traffic(&mut self, now: Time) -> Traffic {
        self.advance(now);
        let [client, server] = &mut self.ends;
        mem::take(&mut client.traffic) + mem::take(&mut server.traffic)
    }

    /// The total length of the reliable messages that the connection holds: those lost, and those waiting behind them.
    pub fn unacknowledged_bytes(&self) -> usize {
        self.ends.iter().map(|end| end.stream.blocked_bytes()).sum()
    }

    /// Handles the arrivals and timers up to `until`, in order. At equal times, arrivals come first.
    fn advance(&mut self, until: Time) {
        let [client, server] = &mut self.ends;
        loop {
            let [up, down] = [client.next_arrival(), server.next_arrival()];
            let [client_deadline, server_deadline] = [client.next_deadline(), server.next_deadline()];
            let next = up.min(down).min(client_deadline).min(server_deadline);
            // A timer can be set to a time that has passed, as when an acknowledgement ends a back-off.
            let now = next.max(self.now);
            if next == Time::MAX || now > until {
                break;
            }
            self.now = now;
            if next == up || next == down {
                let (sender, receiver) =
                    if next == up { (&mut *client, &mut *server) } else { (&mut *server, &mut *client) };
                if let Some(packet) = sender.pop_arrival() {
                    receiver.receive(now, packet);
                }
            } else if next == client_deadline {
                client.handle_deadline(now);
            } else {
                server.handle_deadline(now);
            }
        }
        self.now = self.now.max(until);
    }

    #[inline]
    fn announce(&mut self, deliver: &mut impl FnMut(Time, Direction, M)) {
        for direction in [Direction::Up, Direction::Down] {
            while let Some((at, message)) = self.ends[direction as usize].stream.pop_complete(self.now) {
                deliver(at, direction, message);
            }
        }
    }
}
