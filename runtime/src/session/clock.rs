//! A guest's estimate of the host's clock.

use std::collections::VecDeque;

use plugsync_workspace_model::Time;

/// How many round trips are remembered: a quarter of a minute's worth, which drift does not spoil.
const SAMPLES: usize = 32;
/// How many it takes to set the clock.
const ENOUGH: usize = 5;
/// A running clock is corrected by running faster or slower, by one part in this many.
const SLEW: i64 = 16;
/// A clock that is further behind than this, as after the machine has slept, jumps forward.
const LEAP: Time = Time::from_ms(500.0);

#[derive(Default)]
pub(super) struct Clock {
    /// Each is a round trip, and the offset that it implies if both ways took as long.
    samples: VecDeque<(Time, Time)>,
    /// The local time of the last correction, and the offset that was in force then.
    corrected: (Time, Time),
    target: Time,
    is_running: bool,
}

impl Clock {
    /// Learns that the host's clock read `shared` between `asked` and `now`.
    pub(super) fn hear(&mut self, asked: Time, shared: Time, now: Time) {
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

    pub(super) fn is_set(&self) -> bool {
        self.samples.len() >= ENOUGH
    }

    /// From now on, the clock never goes back.
    pub(super) fn start(&mut self) {
        self.is_running = true;
    }

    fn offset(&self, local: Time) -> Time {
        let (since, offset) = self.corrected;
        let room = Time::from_nanos((local - since).nanos().max(0) / SLEW);
        self.target.clamp(offset - room, offset + room)
    }

    pub(super) fn shared(&self, local: Time) -> Time {
        local + self.offset(local)
    }

    /// A local time at which the clock has reached `shared`, and has not been past it for long.
    pub(super) fn local(&self, shared: Time) -> Time {
        // Each round shrinks the error by the slew, and the last step makes up for what is left of it.
        let guess = (0..4).fold(shared - self.target, |guess, _| shared - self.offset(guess));
        let short = (shared - self.shared(guess)).max(Time::ZERO);
        guess + short + short
    }
}
