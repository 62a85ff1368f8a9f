//! Drives a `QuicConnection` as its caller must: it sends messages, and handles every timeout in between.

use plugsync_links::{Direction, Link, QuicConnection};
use plugsync_workspace_model::{Seed, Time};

use crate::support::network;

/// The longest that a server takes to retransmit after an outage, apart from a round trip: its next keep-alive is due
/// within 250 ms, and the client may hold the acknowledgement for 25 ms.
pub const MAX_RECOVERY_MS: f64 = 250.0 + 25.0;

/// Opens a connection at the first of `times`, and has the server send a reliable message of `length` bytes at each.
/// Asserts that all arrive in order, and returns when they do.
pub fn reliable_arrivals(links: [Link; 2], times: impl IntoIterator<Item = Time>, length: usize) -> Vec<Time> {
    let times = Vec::from_iter(times);
    let mut harness = Harness::over(links, times[0]);
    for now in times {
        harness.send(now, Direction::Down, true, length);
    }
    harness.run_until(Time::MAX);
    assert!(harness.arrivals.is_sorted());
    assert!(harness.arrivals.iter().map(|(_, message)| *message).eq(0..harness.sent));
    harness.arrivals.iter().map(|(at, _)| *at).collect()
}

pub fn links(ron: &str) -> [Link; 2] {
    [Direction::Up, Direction::Down]
        .map(|direction| Link::new(network(ron).conditions(direction, &[]), Seed::new(direction as u64)))
}

/// A connection whose messages are numbered in the order of sending, and the arrivals that it has announced.
pub struct Harness {
    pub connection: QuicConnection<usize>,
    pub sent: usize,
    pub arrivals: Vec<(Time, usize)>,
}

impl Harness {
    pub fn new(ron: &str) -> Self {
        Self::over(links(ron), Time::ZERO)
    }

    fn over(links: [Link; 2], now: Time) -> Self {
        Self { connection: QuicConnection::new(links, now), sent: 0, arrivals: Vec::new() }
    }

    pub fn send(&mut self, now: Time, direction: Direction, is_reliable: bool, length: usize) {
        self.run_until(now);
        self.connection.send(now, direction, is_reliable, length, self.sent, &mut record(now, &mut self.arrivals));
        self.sent += 1;
    }

    pub fn run_until(&mut self, end: Time) {
        while let Some(now) = self.connection.next_timeout().filter(|timeout| *timeout <= end) {
            self.connection.handle_timeout(now, &mut record(now, &mut self.arrivals));
        }
    }
}

fn record(now: Time, arrivals: &mut Vec<(Time, usize)>) -> impl FnMut(Time, Direction, usize) {
    move |at, _, message| {
        assert!(at >= now);
        arrivals.push((at, message));
    }
}
