//! A node's estimate of the shared clock, and when it asks for it.

use std::collections::VecDeque;

use plugsync_workspace_model::Time;

/// How many round trips are remembered: a quarter of a minute's worth, as a rule, which drift does not spoil.
const SAMPLES: usize = 32;
/// How many it takes to set the clock.
const ENOUGH: usize = 5;
/// A running clock is corrected by running faster or slower, by one part in this many.
const SLEW: i64 = 16;
/// A clock that is further behind than this, as after the machine has slept, jumps forward.
const LEAP: Time = Time::from_ms(500.0);
/// The pause between two pings until the clock is set.
const SHORTEST_PAUSE: Time = Time::from_ms(25.0);
/// The pause from then on.
pub(crate) const USUAL_PAUSE: Time = Time::from_ms(500.0);

/// Turns a local clock into the shared one, by pings to the node that keeps it. Its driver carries those.
#[derive(Debug)]
pub struct ClockEstimate {
    /// Each is a round trip, and the offset that it implies if both ways took as long.
    samples: VecDeque<(Time, Time)>,
    /// The local time of the last correction, and the offset that was in force then.
    corrected: (Time, Time),
    target: Time,
    is_running: bool,
    next_ping: Time,
    pause: Time,
}

impl ClockEstimate {
    /// An estimate that knows nothing yet, and wants its first ping at the local time `now`.
    pub fn new(now: Time) -> Self {
        let (samples, corrected, target, is_running) = Default::default();
        Self { samples, corrected, target, is_running, next_ping: now, pause: USUAL_PAUSE }
    }

    /// Takes the pause between pings that the other node asks for.
    pub(crate) fn pace(&mut self, pause: Time) {
        self.pause = pause.max(SHORTEST_PAUSE);
    }

    /// The pause between pings, once the clock is set.
    pub(crate) fn pause(&self) -> Time {
        self.pause
    }

    /// The local time at which the next ping is due.
    pub fn next_ping(&self) -> Time {
        self.next_ping
    }

    /// Learns that a ping is sent at the local time `now`.
    pub fn ask(&mut self, now: Time) {
        self.next_ping = now + if self.is_set() { self.pause } else { SHORTEST_PAUSE };
    }

    /// Learns that the shared clock read `shared` between the local times `asked` and `now`.
    pub fn hear(&mut self, asked: Time, shared: Time, now: Time) {
        let round_trip = now - asked;
        if self.samples.len() == SAMPLES {
            self.samples.pop_front();
        }
        self.samples.push_back((round_trip, shared - asked - Time::from_nanos(round_trip.nanos() / 2)));

        // Queues only ever add delay, so the faster trips tell more. Their mean evens out the jitter.
        let mut fastest = Vec::from(self.samples.clone());
        fastest.sort_unstable();
        fastest.truncate(fastest.len().div_ceil(2));
        let total: i128 = fastest.iter().map(|(_, offset)| i128::from(offset.nanos())).sum();
        let (present, target) = (self.offset(now), Time::from_nanos((total / fastest.len() as i128) as i64));
        self.corrected = (now, if self.is_running && target - present < LEAP { present } else { target });
        self.target = target;
    }

    /// Whether it has heard enough to be gone by.
    pub fn is_set(&self) -> bool {
        self.samples.len() >= ENOUGH
    }

    /// From now on, the clock never goes back.
    pub fn start(&mut self) {
        self.is_running = true;
    }

    fn offset(&self, local: Time) -> Time {
        let (since, offset) = self.corrected;
        let room = Time::from_nanos((local - since).nanos().max(0) / SLEW);
        self.target.clamp(offset - room, offset + room)
    }

    /// The shared time at a local time.
    pub fn shared(&self, local: Time) -> Time {
        local + self.offset(local)
    }

    /// A local time at which the clock has reached `shared`, and has not been past it for long.
    pub fn local(&self, shared: Time) -> Time {
        // Each round shrinks the error by the slew, and the last step makes up for what is left of it.
        let guess = (0..4).fold(shared - self.target, |guess, _| shared - self.offset(guess));
        let short = (shared - self.shared(guess)).max(Time::ZERO);
        guess + short + short
    }
}
