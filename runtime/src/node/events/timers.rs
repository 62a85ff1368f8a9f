use std::cmp::Reverse;
use std::collections::BinaryHeap;

use plugsync_cccm::Timer;
use plugsync_workspace_model::Time;

/// Far more than a node needs, which is one timer for each actor and a few for each module. An actor's timer is
/// accepted even beyond this limit.
const MAX_TIMERS: usize = 1 << 20;

/// What a timer wakes. At one instant, actors run before replicas, so that a replica sends that instant's writes.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Wakeup {
    /// The next frame of the actor with this index.
    Actor(usize),
    /// The calls that were turned away during a swap are due for a retry.
    RetryCalls,
    /// A timer that was set by the replica of the copy with this index.
    Replica(usize, Timer),
    /// A store is due to be saved.
    Save,
}

impl Wakeup {
    /// Encodes the wake-up as a number that sorts in firing order, and is cheaper to move and compare than the enum.
    fn pack(self) -> u64 {
        match self {
            Self::Actor(actor) => actor as u64,
            Self::RetryCalls => u32::MAX.into(),
            Self::Replica(copy, Timer(timer)) => (copy as u64 + 1) << 32 | u64::from(timer),
            Self::Save => u64::MAX,
        }
    }

    fn unpack(packed: u64) -> Self {
        match (packed >> 32) as usize {
            0 if packed == u64::from(u32::MAX) => Self::RetryCalls,
            _ if packed == u64::MAX => Self::Save,
            0 => Self::Actor(packed as usize),
            copy => Self::Replica(copy - 1, Timer(packed as u32)),
        }
    }
}

#[derive(Default)]
pub(super) struct TimerQueue(BinaryHeap<Reverse<(Time, u64)>>);

impl TimerQueue {
    /// Returns `false`, and sets nothing, if the queue is full.
    #[inline]
    pub(super) fn set(&mut self, at: Time, wakeup: Wakeup) -> bool {
        let has_room = self.0.len() < MAX_TIMERS || matches!(wakeup, Wakeup::Actor(_));
        if has_room {
            self.0.push(Reverse((at, wakeup.pack())));
        }
        has_room
    }

    pub(super) fn cancel(&mut self, is_cancelled: impl Fn(Wakeup) -> bool) {
        self.0.retain(|Reverse((_, wakeup))| !is_cancelled(Wakeup::unpack(*wakeup)));
    }

    #[inline]
    pub(super) fn next(&self) -> Option<Time> {
        self.0.peek().map(|Reverse((at, _))| *at)
    }

    #[inline]
    pub(super) fn pop_due(&mut self, now: Time) -> Option<Wakeup> {
        self.next().filter(|at| *at <= now)?;
        self.0.pop().map(|Reverse((_, wakeup))| Wakeup::unpack(wakeup))
    }
}
