//! What is going to happen, in order of time and then of scheduling.

use std::cmp::Ordering;
use std::collections::BinaryHeap;

use plugsync_workspace_model::{NodeId, Time};

pub(crate) const MOST_BYTES_IN_FLIGHT: usize = 1 << 30;
/// Roughly what it takes to hold a message, besides its bytes.
const OVERHEAD: usize = 96;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Event {
    Tick { station: u32 },
    Arrival { letter: u32 },
}

#[derive(PartialEq, Eq)]
struct Entry {
    /// The time and then the order of scheduling, as one number, which compares without a branch.
    key: i128,
    event: Event,
}

impl Entry {
    fn time(&self) -> Time {
        Time::from_nanos((self.key >> 64) as i64)
    }
}

/// The earliest is the greatest, and so on top of the heap.
impl Ord for Entry {
    fn cmp(&self, other: &Self) -> Ordering {
        other.key.cmp(&self.key)
    }
}

impl PartialOrd for Entry {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

pub(crate) struct Letter {
    pub(crate) from: NodeId,
    pub(crate) station: u32,
    pub(crate) bytes: Vec<u8>,
}

#[derive(Default)]
pub(crate) struct Agenda {
    events: BinaryHeap<Entry>,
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
        self.events.push(Entry { key: i128::from(at.nanos()) << 64 | i128::from(self.scheduled), event });
    }

    #[inline]
    pub(crate) fn next_before(&mut self, end: Time) -> Option<(Time, Event)> {
        self.events.peek().filter(|entry| entry.time() < end)?;
        self.events.pop().map(|entry| (entry.time(), entry.event))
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
