//! Acknowledgements, and the sender's record of the packets that await them.

use std::collections::VecDeque;

use plugsync_workspace_model::{EntityId, Time};
use serde::{Deserialize, Serialize};

/// Past this many unacknowledged rounds of reliable packets, the oldest waits for the acknowledgement of the next.
const MAX_RELIABLE_ROUNDS: usize = 1024;
/// An acknowledgement is asked for once it would have saved about what it costs: a packet each way, with QUIC's own.
const ACK_BYTES: usize = 128;
/// Without deltas, an acknowledgement only lets unchanged fields be left out, which can wait this long, unless
/// that wastes `URGENT_BYTES`.
const MIN_PAUSE: Time = Time::from_ms(200.0);
const URGENT_BYTES: usize = 2048;
/// With deltas, older baselines predict worse. An acknowledgement is asked for after this many states, or frames.
const STATES_BETWEEN_ACKS: usize = 128;
const MAX_FRAMES_BETWEEN_ACKS: usize = 8;

/// Which numbered packets a peer has received.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub(super) struct Ack {
    newest: u64,
    /// A bit for each packet from the newest backwards, set if that packet is missing.
    missing: u64,
    /// How far before the newest the last reliable packet is. The peer has all earlier reliable packets too.
    since_reliable: u64,
}

impl Ack {
    pub(super) fn add(&mut self, number: u64, is_reliable: bool) {
        let last_reliable = if is_reliable { number } else { self.last_reliable() };
        if number > self.newest {
            let ahead = u32::try_from(number - self.newest).unwrap_or(u32::MAX);
            self.newest = number;
            self.missing = !(!self.missing).unbounded_shl(ahead);
        }
        self.missing &= !1u64.unbounded_shl(u32::try_from(self.newest - number).unwrap_or(u32::MAX));
        self.since_reliable = self.newest - last_reliable;
    }

    fn covers(self, number: u64) -> bool {
        self.newest.checked_sub(number).is_some_and(|back| back < 64 && self.missing >> back & 1 == 0)
    }

    fn last_reliable(self) -> u64 {
        self.newest.saturating_sub(self.since_reliable)
    }
}

/// The numbered packets that one peer has been sent, and has not acknowledged.
#[derive(Default)]
pub(super) struct InFlight {
    last_number: u64,
    datagrams: VecDeque<SentDatagram>,
    /// The entities of `datagrams`, in order, each with whether its state was recorded as a baseline.
    entities: VecDeque<(EntityId, bool)>,
    /// For each round that sent reliable packets, the number of its last, and the round.
    reliable: VecDeque<(u64, u64)>,
    /// The peer has every reliable packet up to and including this round.
    pub(super) reliable_round: u64,
}

#[derive(Clone, Copy)]
pub(super) struct SentDatagram {
    number: u64,
    pub(super) round: u64,
    pub(super) frame: u64,
    entities: usize,
}

impl InFlight {
    /// Numbers a reliable packet.
    pub(super) fn add_reliable(&mut self, round: u64) -> u64 {
        self.last_number += 1;
        self.reliable.pop_back_if(|(_, last)| *last == round);
        if self.reliable.len() == MAX_RELIABLE_ROUNDS {
            self.reliable.pop_front();
        }
        self.reliable.push_back((self.last_number, round));
        self.last_number
    }

    pub(super) fn has_reliable(&self) -> bool {
        !self.reliable.is_empty()
    }

    /// Numbers a datagram. Past `max_entities` in flight, the oldest datagrams are taken to be lost.
    pub(super) fn add_datagram(
        &mut self,
        (round, frame): (u64, u64),
        entities: impl Iterator<Item = (EntityId, bool)>,
        max_entities: usize,
    ) -> u64 {
        while self.entities.len().max(self.datagrams.len()) > max_entities
            && let Some(lost) = self.datagrams.pop_front()
        {
            self.entities.drain(..lost.entities);
        }
        let before = self.entities.len();
        self.entities.extend(entities);
        self.last_number += 1;
        let entities = self.entities.len() - before;
        self.datagrams.push_back(SentDatagram { number: self.last_number, round, frame, entities });
        self.last_number
    }

    /// Calls `arrived` for each entity of each datagram that an acknowledgement covers, in the order of sending.
    pub(super) fn on_ack(&mut self, ack: Ack, mut arrived: impl FnMut(SentDatagram, EntityId, bool)) {
        while let Some((_, round)) = self.reliable.pop_front_if(|(number, _)| *number <= ack.last_reliable()) {
            self.reliable_round = round;
        }
        // A datagram that is missing may only have been overtaken, so it waits for the next acknowledgement, unless a
        // datagram of a later round has arrived.
        let newest = self.datagrams.iter().take_while(|it| it.number <= ack.newest).last().map(|it| it.round);
        let mut kept = 0;
        let mut first_entity = 0;
        while let Some(&datagram) = self.datagrams.get(kept).filter(|it| it.number <= ack.newest) {
            let is_covered = ack.covers(datagram.number);
            if !is_covered && Some(datagram.round) == newest {
                kept += 1;
                first_entity += datagram.entities;
                continue;
            }
            self.datagrams.remove(kept);
            for (id, is_recorded) in self.entities.drain(first_entity..first_entity + datagram.entities) {
                if is_covered {
                    arrived(datagram, id, is_recorded);
                }
            }
        }
    }
}

/// Decides when an acknowledgement is worth its packet.
#[derive(Default)]
pub(super) struct AckPacing {
    /// Since the last request: the bytes that an acknowledgement would have saved, and the frames with deltas.
    wasted: usize,
    frames: usize,
    next_request: Time,
    /// The round of the last request. All its later packets repeat the request, since any of them may arrive last.
    round: u64,
}

impl AckPacing {
    /// Counts bytes that are wasted for want of an acknowledgement.
    pub(super) fn waste(&mut self, bytes: usize) {
        self.wasted = self.wasted.saturating_add(bytes);
    }

    /// Counts a frame in which some states are sent as deltas.
    pub(super) fn count_deltas(&mut self, states: usize, round: u64, now: Time) {
        self.frames += 1;
        if states * self.frames >= STATES_BETWEEN_ACKS || self.frames >= MAX_FRAMES_BETWEEN_ACKS {
            self.request(round, now);
        }
    }

    /// Whether a packet of this round is to ask for an acknowledgement.
    pub(super) fn wants_ack(&mut self, round: u64, now: Time) -> bool {
        if self.wasted >= if now < self.next_request { URGENT_BYTES } else { ACK_BYTES } {
            self.request(round, now);
        }
        self.round == round
    }

    fn request(&mut self, round: u64, now: Time) {
        *self = Self { wasted: 0, frames: 0, next_request: now + MIN_PAUSE, round };
    }
}
