//! A node's estimate of the shared clock, and when it asks for it.

use std::collections::VecDeque;

use plugsync_workspace_model::Time;

/// How many round trips are remembered. That is usually 16 s of pings, in which clocks drift little.
const SAMPLES: usize = 32;
/// How many round trips it takes to synchronize the clock.
const MIN_SAMPLES: usize = 5;
/// A running clock is corrected by running faster or slower, by one part in this many.
const SLEW: i64 = 16;
/// A clock that is further behind than this, as after the machine has slept, jumps forward.
const MAX_SLEWED_ERROR: Time = Time::from_ms(500.0);
/// The pause between two pings until the clock is synchronized.
const MIN_PAUSE: Time = Time::from_ms(25.0);
/// The pause between two pings once the clock is synchronized.
pub(crate) const USUAL_PAUSE: Time = Time::from_ms(500.0);

/// The pause between two pings on a connection that carries nothing else. It is also the pause between challenges.
#[inline]
pub(crate) fn idle_pause(usual: Time, timeout: Time) -> Time {
    (USUAL_PAUSE + USUAL_PAUSE).min(Time::from_nanos(timeout.nanos() / 10)).max(usual)
}

/// Converts between a client's local clock and the shared clock, from pings to the host.
#[derive(Debug)]
pub(crate) struct ClockEstimate {
    /// Each is a round trip, and the offset that it implies if both ways took as long.
    samples: VecDeque<(Time, Time)>,
    /// The local time of the last correction, and the offset that was in force then.
    corrected: (Time, Time),
    target: Time,
    is_running: bool,
    /// Whether the local clock is known to be the shared clock.
    is_exact: bool,
    next_ping: Time,
    pause: Time,
    /// Whether the last pause was longer than `pause`.
    is_slowed: bool,
    /// Whether the last ping has been answered.
    is_answered: bool,
}

impl ClockEstimate {
    /// An estimate with no samples, whose first ping is due at the local time `now`.
    pub(crate) fn new(now: Time, is_exact: bool) -> Self {
        Self {
            samples: VecDeque::new(),
            corrected: (Time::ZERO, Time::ZERO),
            target: Time::ZERO,
            is_running: false,
            is_exact,
            next_ping: now,
            pause: USUAL_PAUSE,
            is_slowed: false,
            is_answered: false,
        }
    }

    /// Takes the pause between pings that the host asks for.
    pub(crate) fn set_pause(&mut self, pause: Time) {
        self.pause = pause.max(MIN_PAUSE);
    }

    /// The pause between pings, once the clock is synchronized.
    pub(crate) fn pause(&self) -> Time {
        self.pause
    }

    /// The local time at which the next ping is due.
    pub(crate) fn next_ping(&self) -> Time {
        self.next_ping
    }

    /// Learns that a ping is sent at the local time `now`. The next follows after `pause`, or sooner if one was lost.
    pub(crate) fn on_ping_sent(&mut self, now: Time, pause: Time) {
        let pause = if std::mem::take(&mut self.is_answered) { pause } else { self.pause };
        self.is_slowed = pause > self.pause;
        self.next_ping = now + if self.is_synchronized() { pause } else { MIN_PAUSE };
    }

    /// Learns that the shared clock read `shared` between the local times `asked` and `now`.
    pub(crate) fn on_pong(&mut self, asked: Time, shared: Time, now: Time) {
        self.is_answered = true;
        if self.is_exact {
            return;
        }
        let round_trip = now - asked;
        // Pings that are half as frequent leave half as many samples, so that the oldest is no older.
        let kept = if self.is_slowed { (SAMPLES / 2).max(self.samples.len().saturating_sub(1)) } else { SAMPLES };
        self.samples.drain(..(self.samples.len() + 1).saturating_sub(kept));
        self.samples.push_back((round_trip, shared - asked - Time::from_nanos(round_trip.nanos() / 2)));

        // Queues only ever add delay, so the faster round trips are more accurate. Their mean evens out the jitter.
        let mut fastest = Vec::from(self.samples.clone());
        fastest.sort_unstable();
        fastest.truncate(fastest.len().div_ceil(2));
        let total: i128 = fastest.iter().map(|(_, offset)| i128::from(offset.nanos())).sum();
        let (present, target) = (self.offset(now), Time::from_nanos((total / fastest.len() as i128) as i64));
        self.corrected = (now, if self.is_running && target - present < MAX_SLEWED_ERROR { present } else { target });
        self.target = target;
    }

    /// Whether the estimate is good enough to start the node.
    pub(crate) fn is_synchronized(&self) -> bool {
        self.is_exact || self.samples.len() >= MIN_SAMPLES
    }

    /// From now on, the clock never goes back.
    pub(crate) fn start(&mut self) {
        self.is_running = true;
    }

    fn offset(&self, local: Time) -> Time {
        let (since, offset) = self.corrected;
        let room = Time::from_nanos((local - since).nanos().max(0) / SLEW);
        self.target.clamp(offset - room, offset + room)
    }

    /// The shared time at a local time.
    #[inline]
    pub(crate) fn shared(&self, local: Time) -> Time {
        if self.is_exact { local } else { local + self.offset(local) }
    }

    /// A local time at which the clock has reached `shared`, and has not been past it for long.
    #[inline]
    pub(crate) fn local(&self, shared: Time) -> Time {
        if self.is_exact {
            return shared;
        }
        // Each round shrinks the error by the slew, and the last step makes up for what is left of it.
        let guess = (0..4).fold(shared - self.target, |guess, _| shared - self.offset(guess));
        let short = (shared - self.shared(guess)).max(Time::ZERO);
        guess + short + short
    }
}
