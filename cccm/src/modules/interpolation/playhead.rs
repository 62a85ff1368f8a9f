use std::collections::VecDeque;

use plugsync_workspace_model::Time;

/// The longest delay.
pub(super) const MAX_DELAY: Time = Time::from_secs(10.0);
/// How many recent messages the delay is chosen from. Each change of delay shows as a change of speed, so these are many.
const WINDOW: usize = 256;
/// The share of those messages that must arrive in time. Extrapolation covers the others.
const IN_TIME_SHARE: f64 = 0.9;
/// The link has changed if this many messages in a row are all late, or this many are all early.
const MESSAGES_TO_RISE: usize = 5;
const MESSAGES_TO_FALL: usize = 64;
/// A change of delay is spread over this long, or longer if playback would run more than a quarter fast or slow.
const EASING_S: f64 = 1.0;
const MAX_SLEW: f64 = 0.25;
/// A *false start*: a delayed first message sets a delay that would take many seconds to ease away. If the first few
/// messages show the delay to be this much too long, it is corrected at once.
pub(super) const FALSE_START: Time = Time::from_ms(500.0);
const FALSE_START_MESSAGES: usize = 3;

/// The moment of the past that is shown. It never stands still or goes back, and jumps only after a false start.
pub(super) struct Playhead {
    /// For each recent message, the least delay with which it would have been in time. This covers latency, jitter and
    /// loss.
    needed_delays: VecDeque<Time>,
    /// When the delay last got a new target, and the delay at that time.
    retargeted: (Time, Time),
    target: Time,
    last_arrival: Time,
    /// How many messages have come since the target was chosen.
    unused_messages: usize,
}

impl Playhead {
    pub(super) fn new(delay: Time, now: Time) -> Self {
        let delay = delay.min(MAX_DELAY);
        Self {
            needed_delays: VecDeque::new(),
            retargeted: (now, delay),
            target: delay,
            last_arrival: now,
            unused_messages: 0,
        }
    }

    pub(super) fn shown(&self, now: Time) -> Time {
        now - self.delay(now)
    }

    fn delay(&self, now: Time) -> Time {
        let (since, from) = self.retargeted;
        let change_s = (self.target - from).secs();
        let share = ((now - since).secs() / EASING_S.max(change_s.abs() / MAX_SLEW)).clamp(0.0, 1.0);
        from + Time::from_secs(change_s * share)
    }

    /// Records how old an entity's newest state had become when its next state arrived. Each message counts once.
    pub(super) fn record_needed_delay(&mut self, need: Time, now: Time) {
        let need = need.clamp(Time::ZERO, MAX_DELAY);
        match self.needed_delays.back_mut().filter(|_| self.last_arrival == now) {
            Some(last) if *last >= need => return,
            Some(last) => *last = need,
            None => self.needed_delays.push_back(need),
        }
        self.last_arrival = now;
        self.needed_delays.drain(..self.needed_delays.len().saturating_sub(WINDOW));
        let recent = |count| self.needed_delays.iter().rev().take(count).copied();
        // Needs that are no higher than the target can only lower it, which can wait for some messages.
        self.unused_messages += 1;
        if need > self.target || self.unused_messages >= MESSAGES_TO_RISE || self.needed_delays.len() < MESSAGES_TO_FALL
        {
            let steady = quantile(recent(WINDOW), IN_TIME_SHARE);
            let (least, most) = (quantile(recent(MESSAGES_TO_RISE), 0.0), quantile(recent(MESSAGES_TO_FALL), 1.0));
            (self.retargeted, self.target, self.unused_messages) =
                ((now, self.delay(now)), steady.clamp(least, most), 0);
        }
        if self.needed_delays.len() <= FALSE_START_MESSAGES && self.retargeted.1 - self.target > FALSE_START {
            self.retargeted.1 = self.target;
        }
    }
}

/// There must be from one to [`WINDOW`] times.
fn quantile(times: impl ExactSizeIterator<Item = Time>, share: f64) -> Time {
    let (mut sorted, count) = ([Time::ZERO; WINDOW], times.len());
    for (slot, time) in sorted.iter_mut().zip(times) {
        *slot = time;
    }
    *sorted[..count].select_nth_unstable(((count - 1) as f64 * share) as usize).1
}
