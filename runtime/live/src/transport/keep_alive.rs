//! When a server pings a connection that has gone silent. Quinn's own keep-alive would also ping one that is only idle.

use std::time::{Duration, Instant};

use plugsync_links::QUIC_KEEP_ALIVE;
use quinn_proto::Connection;

use super::limits::IDLE_TIMEOUT_MS;

const INTERVAL: Duration = Duration::from_nanos(QUIC_KEEP_ALIVE.nanos() as u64);
/// A timer of QUIC's that expires sooner than this after the last arrival is not the idle time-out.
const BEFORE_IDLE_TIMEOUT: Duration = Duration::from_millis(IDLE_TIMEOUT_MS as u64 * 9 / 10);

/// The keep-alive of one connection.
#[derive(Debug)]
pub struct KeepAlive {
    last_received: Instant,
    last_active: Instant,
}

impl KeepAlive {
    /// For a connection that begins now.
    pub fn new(now: Instant) -> Self {
        Self { last_received: now, last_active: now }
    }

    /// Notes that a packet has arrived.
    pub fn on_received(&mut self, now: Instant) {
        *self = Self::new(now);
    }

    /// Notes that a packet has left.
    pub fn on_sent(&mut self, now: Instant) {
        self.last_active = now;
    }

    /// When to ping. `None` unless the connection waits for an acknowledgement, which its timers show.
    pub fn deadline(&self, connection: &mut Connection) -> Option<Instant> {
        let is_waiting = connection.poll_timeout()? < self.last_received + BEFORE_IDLE_TIMEOUT;
        is_waiting.then(|| self.last_active + INTERVAL.max(2 * connection.rtt()))
    }

    /// Pings if that is due.
    pub fn handle_timeout(&mut self, connection: &mut Connection, now: Instant) {
        if self.deadline(connection).is_some_and(|deadline| deadline <= now) {
            connection.ping();
            self.last_active = now;
        }
    }
}
