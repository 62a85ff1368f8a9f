//! What is going to happen, in order of time and then of scheduling.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};
use std::mem;
use std::rc::Rc;

use plugsync_runtime::Delivery;
use plugsync_workspace_model::{NodeId, Time};

pub(crate) const MOST_BYTES_IN_FLIGHT: usize = 1 << 30;
/// Roughly what it takes to hold a message, besides its bytes.
const OVERHEAD: usize = 96;
/// A buffer is used again only for a message on its side of this size, so that a small one never holds much.
const LARGE_BYTES: usize = 1500;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Event {
    Tick { station: u32 },
    Arrival { letter: u32 },
}

/// An event's time, its place in the order of scheduling, and itself, as one number that compares without a branch.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Entry(i128);

/// Enough for the most letters that can be in flight, and for one bit that tells them from stations.
const EVENT_BITS: u32 = 25;

impl Entry {
    #[inline]
    fn new(at: Time, order: u64, event: Event) -> Self {
        let event = match event {
            Event::Tick { station } => station << 1,
            Event::Arrival { letter } => letter << 1 | 1,
        };
        Self(i128::from(at.nanos()) << 64 | i128::from(order << EVENT_BITS | u64::from(event)))
    }

    #[inline]
    fn time(self) -> Time {
        Time::from_nanos((self.0 >> 64) as i64)
    }

    #[inline]
    fn event(self) -> Event {
        let index = (self.0 as u32 % (1 << EVENT_BITS)) >> 1;
        if self.0 & 1 == 0 { Event::Tick { station: index } } else { Event::Arrival { letter: index } }
    }
}

#[derive(Clone)]
pub(crate) struct Letter {
    pub(crate) from: NodeId,
    pub(crate) to: NodeId,
    pub(crate) delivery: Delivery,
    /// Where it arrives, which may be a gateway.
    pub(crate) station: u32,
    /// Whether that station has had the time to receive it.
    pub(crate) is_received: bool,
    /// Shared with the other letters of a message that goes to several nodes.
    pub(crate) bytes: Rc<Vec<u8>>,
}

#[derive(Default)]
pub(crate) struct Agenda {
    /// Ticks that were scheduled in the order of their times. Those of equal rates are, and so need no sorting.
    ticks: VecDeque<Entry>,
    others: BinaryHeap<Reverse<Entry>>,
    scheduled: u64,
    /// A slot is used again once it is free.
    letters: Vec<Letter>,
    free: Vec<u32>,
    /// The buffers of messages that all their receivers have had: small ones, and large.
    spare: [Vec<Rc<Vec<u8>>>; 2],
    bytes_in_flight: usize,
}

impl Agenda {
    #[inline(always)]
    pub(crate) fn schedule(&mut self, at: Time, event: Event) {
        self.scheduled += 1;
        let entry = Entry::new(at, self.scheduled, event);
        if matches!(event, Event::Tick { .. }) && self.ticks.back().is_none_or(|last| *last < entry) {
            self.ticks.push_back(entry);
        } else {
            self.others.push(Reverse(entry));
        }
    }

    #[inline]
    pub(crate) fn next_before(&mut self, end: Time) -> Option<(Time, Event)> {
        let other = self.others.peek().map(|Reverse(entry)| *entry).filter(|entry| entry.time() < end);
        let tick = self.ticks.pop_front_if(|tick| tick.time() < end && other.is_none_or(|other| *tick < other));
        let entry = tick.or_else(|| other.inspect(|_| _ = self.others.pop()))?;
        Some((entry.time(), entry.event()))
    }

    /// A copy of a message for its letters to share.
    #[inline]
    pub(crate) fn copy(&mut self, message: &[u8]) -> Rc<Vec<u8>> {
        let mut shared = self.spare[usize::from(message.len() > LARGE_BYTES)].pop().unwrap_or_default();
        let bytes = Rc::make_mut(&mut shared);
        bytes.clear();
        bytes.shrink_to(LARGE_BYTES.max(2 * message.len()));
        bytes.reserve_exact(message.len());
        bytes.extend_from_slice(message);
        shared
    }

    #[inline]
    pub(crate) fn post(&mut self, at: Time, letter: Letter) {
        self.bytes_in_flight += letter.bytes.len() + OVERHEAD;
        let slot = self.free.pop().unwrap_or(self.letters.len() as u32);
        match self.letters.get_mut(slot as usize) {
            Some(spent) => {
                let Letter { bytes, .. } = mem::replace(spent, letter);
                if Rc::strong_count(&bytes) == 1 {
                    self.spare[usize::from(bytes.len() > LARGE_BYTES)].push(bytes);
                }
            }
            None => self.letters.push(letter),
        }
        self.schedule(at, Event::Arrival { letter: slot });
    }

    /// Takes a message off the network. It stays readable until the next [`post`](Self::post).
    #[inline]
    pub(crate) fn collect(&mut self, letter: u32) -> &Letter {
        self.free.push(letter);
        let letter = &self.letters[letter as usize];
        self.bytes_in_flight -= letter.bytes.len() + OVERHEAD;
        letter
    }

    #[inline]
    pub(crate) fn is_flooded(&self) -> bool {
        self.bytes_in_flight > MOST_BYTES_IN_FLIGHT
    }
}
