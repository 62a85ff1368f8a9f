//! Future events, in order of time and then of scheduling.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};

use plugsync_workspace_model::Time;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Event {
    /// A process's session may have a timer due.
    Tick { process: u32 },
    /// The message in that slot reaches its next stage.
    Message { slot: u32 },
    /// A connection may have a retransmission due.
    Timeout { connection: u32 },
    /// The disk has finished a process's oldest write or read.
    DiskDone { process: u32 },
}

/// An event's time, its place in the order of scheduling, and the event, as one number that compares without a branch.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct SortKey(i128);

/// Enough for the index of every message that can be in flight, and two bits for the kind of event.
const EVENT_BITS: u32 = 26;

impl SortKey {
    #[inline]
    fn new(at: Time, order: u64, event: Event) -> Self {
        let event = match event {
            Event::Tick { process } => process << 2,
            Event::Message { slot } => slot << 2 | 1,
            Event::Timeout { connection } => connection << 2 | 2,
            Event::DiskDone { process } => process << 2 | 3,
        };
        Self(i128::from(at.nanos()) << 64 | i128::from(order << EVENT_BITS | u64::from(event)))
    }

    #[inline]
    fn time(self) -> Time {
        Time::from_nanos((self.0 >> 64) as i64)
    }

    #[inline]
    fn event(self) -> Event {
        let index = (self.0 as u32 % (1 << EVENT_BITS)) >> 2;
        match self.0 & 3 {
            0 => Event::Tick { process: index },
            1 => Event::Message { slot: index },
            2 => Event::Timeout { connection: index },
            _ => Event::DiskDone { process: index },
        }
    }
}

#[derive(Default)]
pub(crate) struct EventQueue {
    /// Ticks that were scheduled in the order of their times, as those of equal rates are. They need no sorting.
    ticks: VecDeque<SortKey>,
    others: BinaryHeap<Reverse<SortKey>>,
    scheduled: u64,
}

impl EventQueue {
    #[inline(always)]
    pub(crate) fn schedule(&mut self, at: Time, event: Event) {
        self.scheduled += 1;
        let key = SortKey::new(at, self.scheduled, event);
        if matches!(event, Event::Tick { .. }) && self.ticks.back().is_none_or(|last| *last < key) {
            self.ticks.push_back(key);
        } else {
            self.others.push(Reverse(key));
        }
    }

    #[inline]
    pub(crate) fn pop_before(&mut self, end: Time) -> Option<(Time, Event)> {
        let other = self.others.peek().map(|Reverse(key)| *key).filter(|key| key.time() < end);
        let tick = self.ticks.pop_front_if(|tick| tick.time() < end && other.is_none_or(|other| *tick < other));
        let key = match tick {
            Some(tick) => tick,
            None => other.and_then(|_| self.others.pop())?.0,
        };
        Some((key.time(), key.event()))
    }
}
