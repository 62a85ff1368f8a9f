use std::collections::VecDeque;

use plugsync_workspace_model::Time;

/// The longest delay.
pub(super) const LONGEST: Time = Time::from_secs(10.0);
/// How many messages the delay is chosen from.
const WINDOW: usize = 64;
/// The share of them that must come in time.
const IN_TIME: f64 = 0.95;
/// A change of delay is spread over this long, or longer if the film would run more than a quarter fast or slow.
const EASING_S: f64 = 1.0;
const MOST_SLEW: f64 = 0.25;
/// A first message that was held up sets a delay that would take many seconds to work off. If the first few show it to
/// be this much too long, it is corrected at once.
pub(super) const FALSE_START: Time = Time::from_ms(500.0);
const FIRST_FEW: usize = 3;

/// The moment of the past that is shown. It never stands still or goes back, and jumps only after a false start.
pub(super) struct Playhead {
    /// For each recent message, the delay that would just have had it in time. That covers latency, jitter and loss.
    needs: VecDeque<Time>,
    /// When the delay last got a new target, and what it was then.
    steered: (Time, Time),
    target: Time,
}

impl Playhead {
    pub(super) fn new(delay: Time, now: Time) -> Self {
        let delay = delay.min(LONGEST);
        Self { needs: VecDeque::new(), steered: (now, delay), target: delay }
    }

    pub(super) fn shown(&self, now: Time) -> Time {
        now - self.delay(now)
    }

    fn delay(&self, now: Time) -> Time {
        let (since, from) = self.steered;
        let change_s = (self.target - from).secs();
        let share = ((now - since).secs() / EASING_S.max(change_s.abs() / MOST_SLEW)).clamp(0.0, 1.0);
        from + Time::from_secs(change_s * share)
    }

    /// Learns how old an entity's newest state had become when the next arrived. One message counts once.
    pub(super) fn needed(&mut self, need: Time, now: Time) {
        let need = need.clamp(Time::ZERO, LONGEST);
        match self.needs.back_mut().filter(|_| self.steered.0 == now) {
            Some(last) if *last >= need => return,
            Some(last) => *last = need,
            None => self.needs.push_back(need),
        }
        self.needs.drain(..self.needs.len().saturating_sub(WINDOW));
        let mut needs = [Time::ZERO; WINDOW];
        needs.iter_mut().zip(&self.needs).for_each(|(slot, need)| *slot = *need);
        let rank = ((self.needs.len() - 1) as f64 * IN_TIME) as usize;
        self.steered = (now, self.delay(now));
        self.target = *needs[..self.needs.len()].select_nth_unstable(rank).1;
        if self.needs.len() <= FIRST_FEW && self.steered.1 - self.target > FALSE_START {
            self.steered.1 = self.target;
        }
    }
}
