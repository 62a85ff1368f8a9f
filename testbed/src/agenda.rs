//! What is going to happen, in order of time and then of scheduling.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::mem;

use plugsync_workspace_model::{NodeId, Time};

pub(crate) const MOST_BYTES_IN_FLIGHT: usize = 1 << 30;
/// Roughly what it takes to hold a message, besides its bytes.
const OVERHEAD: usize = 96;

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

pub(crate) struct Letter {
    pub(crate) from: NodeId,
    pub(crate) station: u32,
    pub(crate) bytes: Vec<u8>,
}

#[derive(Default)]
pub(crate) struct Agenda {
    events: BinaryHeap<Reverse<Entry>>,
    /// Whether the top event has been handed out. Most events schedule another, which can take its place in one step.
    top_is_spent: bool,
    scheduled: u64,
    /// Slots are used again, with their buffers, so a steady run allocates nothing.
    letters: Vec<Letter>,
    free: Vec<u32>,
    bytes_in_flight: usize,
}

impl Agenda {
    #[inline]
    pub(crate) fn schedule(&mut self, at: Time, event: Event) {
        self.scheduled += 1;
        let entry = Reverse(Entry::new(at, self.scheduled, event));
        if !mem::take(&mut self.top_is_spent) {
            self.events.push(entry);
        } else if let Some(mut top) = self.events.peek_mut() {
            *top = entry;
        }
    }

    #[inline]
    pub(crate) fn next_before(&mut self, end: Time) -> Option<(Time, Event)> {
        if mem::take(&mut self.top_is_spent) {
            self.events.pop();
        }
        let Reverse(entry) = self.events.peek().filter(|Reverse(entry)| entry.time() < end)?;
        self.top_is_spent = true;
        Some((entry.time(), entry.event()))
    }

    #[inline]
    pub(crate) fn post(&mut self, at: Time, from: NodeId, station: u32, bytes: &[u8]) {
        let letter = self.free.pop().unwrap_or_else(|| {
            self.letters.push(Letter { from, station, bytes: Vec::new() });
            self.letters.len() as u32 - 1
        });
        let slot = &mut self.letters[letter as usize];
        (slot.from, slot.station) = (from, station);
        bytes.clone_into(&mut slot.bytes);
        self.bytes_in_flight += bytes.len() + OVERHEAD;
        self.schedule(at, Event::Arrival { letter });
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
