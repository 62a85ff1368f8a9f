use std::cmp::Reverse;
use std::collections::BinaryHeap;

use plugsync_cccm::Timer;
use plugsync_workspace_model::Time;

/// Far above one for each actor and a few for each module. An actor's alarm is never refused.
const MOST: usize = 1 << 20;

/// What a timer wakes. At one instant, actors go before replicas, so that a send carries that instant's writes.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Alarm {
    Actor(usize),
    Replica(usize, Timer),
}

#[derive(Default)]
pub(super) struct Timers(BinaryHeap<Reverse<(Time, Alarm)>>);

impl Timers {
    /// Returns whether there was room.
    #[inline]
    pub(super) fn set(&mut self, at: Time, alarm: Alarm) -> bool {
        let has_room = self.0.len() < MOST || matches!(alarm, Alarm::Actor(_));
        if has_room {
            self.0.push(Reverse((at, alarm)));
        }
        has_room
    }

    #[inline]
    pub(super) fn next(&self) -> Option<Time> {
        self.0.peek().map(|Reverse((at, _))| *at)
    }

    #[inline]
    pub(super) fn pop_due(&mut self, now: Time) -> Option<Alarm> {
        self.next().filter(|at| *at <= now)?;
        self.0.pop().map(|Reverse((_, alarm))| alarm)
    }
}
