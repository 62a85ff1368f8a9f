//! Patterns of messages, which run the same way over the model and over quinn.

use std::collections::BTreeMap;

use plugsync_links::{Direction, QuicConnection};
use plugsync_workspace_model::Time;

const TICK: Time = Time::from_ms(50.0);
/// The server's ticks lag the client's, so that no message arrives at the very time of a tick.
const SERVER_PHASE: Time = Time::from_ms(17.0);
const THINK_TIME: Time = Time::from_ms(100.0);
const TICKS_PER_SPARSE_MESSAGE: u32 = 10;
/// How long the last messages get to arrive.
const DRAIN_TIME: Time = Time::from_secs(20.0);

/// The arrival of a reliable message. Datagrams are not reported.
pub struct Delivered {
    pub at: Time,
    pub direction: Direction,
    pub sent: Time,
}

/// A connection in virtual time.
pub trait VirtualConnection {
    fn send(&mut self, now: Time, direction: Direction, is_reliable: bool, length: usize, out: &mut Vec<Delivered>);
    fn next_timeout(&mut self) -> Option<Time>;
    fn handle_timeout(&mut self, now: Time, out: &mut Vec<Delivered>);
    fn wire_bytes(&mut self, now: Time) -> u64;
}

/// A reliable message is the time at which it was sent, and a datagram is `None`.
impl VirtualConnection for QuicConnection<Option<Time>> {
    fn send(&mut self, now: Time, direction: Direction, is_reliable: bool, length: usize, out: &mut Vec<Delivered>) {
        self.send(now, direction, is_reliable, length, is_reliable.then_some(now), &mut collect_into(out));
    }

    fn next_timeout(&mut self) -> Option<Time> {
        Self::next_timeout(self)
    }

    fn handle_timeout(&mut self, now: Time, out: &mut Vec<Delivered>) {
        self.handle_timeout(now, &mut collect_into(out));
    }

    fn wire_bytes(&mut self, now: Time) -> u64 {
        self.take_traffic(now).bytes
    }
}

fn collect_into(out: &mut Vec<Delivered>) -> impl FnMut(Time, Direction, Option<Time>) {
    |at, direction, sent| out.extend(sent.map(|sent| Delivered { at, direction, sent }))
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum MessagePattern {
    /// The client sends a request, waits for the response, thinks, and sends the next. Latency is the whole round trip.
    RequestResponse,
    /// The server sends a reliable message at 20 Hz.
    Stream,
    /// Both ends send datagrams at 20 Hz, and a reliable message twice a second.
    SparseAmongDatagrams,
}

enum WorkloadStep {
    Request,
    Tick(Direction, u32),
    Receive(Delivered),
}

/// The steps to come, by time and then in the order in which they were added.
#[derive(Default)]
struct Schedule {
    steps: BTreeMap<(Time, u64), WorkloadStep>,
    added: u64,
}

impl Schedule {
    fn add(&mut self, at: Time, step: WorkloadStep) {
        self.added += 1;
        self.steps.insert((at, self.added), step);
    }
}

impl MessagePattern {
    pub fn run(self, connection: &mut impl VirtualConnection, duration: Time, measurements: &mut WorkloadResults) {
        let mut schedule = Schedule::default();
        if self == Self::RequestResponse {
            schedule.add(Time::ZERO, WorkloadStep::Request);
        } else {
            schedule.add(SERVER_PHASE, WorkloadStep::Tick(Direction::Down, 0));
        }
        if self == Self::SparseAmongDatagrams {
            schedule.add(Time::ZERO, WorkloadStep::Tick(Direction::Up, 0));
        }
        let end = duration + DRAIN_TIME;
        let mut delivered: Vec<Delivered> = Vec::new();
        let mut requested = Time::ZERO;
        let mut undelivered = 0;
        loop {
            for message in delivered.drain(..) {
                undelivered -= 1;
                schedule.add(message.at, WorkloadStep::Receive(message));
            }
            let next_step = schedule.steps.first_key_value().map_or(end, |((at, _), _)| *at);
            if let Some(timeout) = connection.next_timeout().filter(|timeout| *timeout <= next_step) {
                connection.handle_timeout(timeout, &mut delivered);
                continue;
            }
            let Some(((now, _), step)) = schedule.steps.pop_first() else { break };
            let mut send = |direction, is_reliable, length| {
                undelivered += i32::from(is_reliable);
                connection.send(now, direction, is_reliable, length, &mut delivered);
            };
            match step {
                WorkloadStep::Request | WorkloadStep::Tick(..) if now >= duration => {}
                WorkloadStep::Request => {
                    requested = now;
                    send(Direction::Up, true, 40);
                }
                WorkloadStep::Tick(direction, tick) => {
                    if self == Self::SparseAmongDatagrams {
                        send(direction, false, 100);
                    }
                    if self == Self::Stream || tick % TICKS_PER_SPARSE_MESSAGE == 0 {
                        send(direction, true, 60);
                    }
                    schedule.add(now + TICK, WorkloadStep::Tick(direction, tick + 1));
                }
                WorkloadStep::Receive(message) if self != Self::RequestResponse => measurements.add(now - message.sent),
                WorkloadStep::Receive(Delivered { direction: Direction::Up, .. }) => send(Direction::Down, true, 80),
                WorkloadStep::Receive(_) => {
                    measurements.add(now - requested);
                    schedule.add(now + THINK_TIME, WorkloadStep::Request);
                }
            }
        }
        assert_eq!(undelivered, 0);
        measurements.wire_bytes += connection.wire_bytes(end);
        measurements.seconds += end.secs();
    }
}

#[derive(Default)]
pub struct WorkloadResults {
    latencies_ms: Vec<f64>,
    wire_bytes: u64,
    seconds: f64,
}

impl WorkloadResults {
    fn add(&mut self, latency: Time) {
        self.latencies_ms.push(latency.ms());
    }

    pub fn figures(mut self) -> [(&'static str, f64); 3] {
        self.latencies_ms.sort_by(f64::total_cmp);
        let count = self.latencies_ms.len();
        [
            ("mean ms", self.latencies_ms.iter().sum::<f64>() / count as f64),
            ("p95 ms", self.latencies_ms[count * 95 / 100]),
            ("bytes/s", self.wire_bytes as f64 / self.seconds),
        ]
    }
}
