use std::cmp::Reverse;
use std::collections::BinaryHeap;

use plugsync_cccm::Timer;
use plugsync_workspace_model::Time;

/// Far above one for each actor and a few for each module. An actor's alarm is never refused.
const MOST: usize = 1 << 20;

/// What a timer wakes. At one instant, actors go before replicas, so that a send carries that instant's writes.
#[derive(Debug, Clone, Copy)]
pub(super) enum Alarm {
    Actor(usize),
    /// Calls that were sent back are due to be put again.
    Retry,
    /// A store is due to be saved.
    Save,
    Replica(usize, Timer),
}

impl Alarm {
    /// A number that sorts as alarms fire, and that is cheaper to move and compare than the enum.
    fn pack(self) -> u64 {
        match self {
            Self::Actor(actor) => actor as u64,
            Self::Retry => u32::MAX.into(),
            Self::Save => u64::MAX,
            Self::Replica(copy, Timer(timer)) => (copy as u64 + 1) << 32 | u64::from(timer),
        }
    }

    fn unpack(packed: u64) -> Self {
        match (packed >> 32) as usize {
            0 if packed == u64::from(u32::MAX) => Self::Retry,
            _ if packed == u64::MAX => Self::Save,
            0 => Self::Actor(packed as usize),
            copy => Self::Replica(copy - 1, Timer(packed as u32)),
        }
    }
}

#[derive(Default)]
pub(super) struct Timers(BinaryHeap<Reverse<(Time, u64)>>);

impl Timers {
    /// Returns whether there was room.
    #[inline]
    pub(super) fn set(&mut self, at: Time, alarm: Alarm) -> bool {
        let has_room = self.0.len() < MOST || matches!(alarm, Alarm::Actor(_));
        if has_room {
            self.0.push(Reverse((at, alarm.pack())));
        }
        has_room
    }

    pub(super) fn cancel(&mut self, is_cancelled: impl Fn(Alarm) -> bool) {
        self.0.retain(|Reverse((_, alarm))| !is_cancelled(Alarm::unpack(*alarm)));
    }

    #[inline]
    pub(super) fn next(&self) -> Option<Time> {
        self.0.peek().map(|Reverse((at, _))| *at)
    }

    #[inline]
    pub(super) fn pop_due(&mut self, now: Time) -> Option<Alarm> {
        self.next().filter(|at| *at <= now)?;
        self.0.pop().map(|Reverse((_, alarm))| Alarm::unpack(alarm))
    }
}
