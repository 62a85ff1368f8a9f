use std::collections::VecDeque;

use plugsync_workspace_model::Time;

/// The longest delay.
pub(super) const MAX_DELAY: Time = Time::from_secs(10.0);
/// How many recent messages the delay is chosen from.
const WINDOW: usize = 64;
/// The share of those messages that must arrive in time.
const IN_TIME_SHARE: f64 = 0.95;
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
}

impl Playhead {
    pub(super) fn new(delay: Time, now: Time) -> Self {
        let delay = delay.min(MAX_DELAY);
        Self { needed_delays: VecDeque::new(), retargeted: (now, delay), target: delay }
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
        match self.needed_delays.back_mut().filter(|_| self.retargeted.0 == now) {
            Some(last) if *last >= need => return,
            Some(last) => *last = need,
            None => self.needed_delays.push_back(need),
        }
        self.needed_delays.drain(..self.needed_delays.len().saturating_sub(WINDOW));
        let mut needed_delays = [Time::ZERO; WINDOW];
        for (slot, need) in needed_delays.iter_mut().zip(&self.needed_delays) {
            *slot = *need;
        }
        let rank = ((self.needed_delays.len() - 1) as f64 * IN_TIME_SHARE) as usize;
        self.retargeted = (now, self.delay(now));
        self.target = *needed_delays[..self.needed_delays.len()].select_nth_unstable(rank).1;
        if self.needed_delays.len() <= FALSE_START_MESSAGES && self.retargeted.1 - self.target > FALSE_START {
            self.retargeted.1 = self.target;
        }
    }
}
