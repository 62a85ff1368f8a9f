//! The receiving end of packed states: it keeps those that may become bases, and acknowledges them.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use plugsync_workspace_model::architecture::Terms;
use plugsync_workspace_model::{EntityId, NodeId, States, Store, Time};
use serde::{Deserialize, Serialize};

use super::Kind;
use crate::wire::{Codec, Coded, Decoder, Malformed, Message};
use crate::{Context, Delivery, Incoming};

/// How many of an entity's states a receiver keeps. A sender uses no base that may have been pushed out.
pub(super) const HISTORY: u64 = 64;
/// A base that is a few intervals older costs fewer bytes than acknowledging every message would.
const INTERVALS_BETWEEN_ACKS: i64 = 4;
/// Half of what an acknowledgement covers, so that one may be lost.
const MOST_UNACKNOWLEDGED: u32 = 32;

/// The packed messages that a peer has. They are numbered from 1.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub(super) struct Ack {
    pub(super) newest: u64,
    /// A bit for each message from the newest back.
    lacking: u64,
    /// Spawns go reliably, so it has all up to this one.
    pub(super) last_spawn: u64,
}

impl Ack {
    pub(super) fn covers(self, number: u64) -> bool {
        self.newest.checked_sub(number).is_some_and(|back| back < 64 && self.lacking >> back & 1 == 0)
    }

    fn add(&mut self, number: u64) {
        if number > self.newest {
            let ahead = u32::try_from(number - self.newest).unwrap_or(u32::MAX);
            (self.newest, self.lacking) = (number, !(!self.lacking).unbounded_shl(ahead));
        }
        self.lacking &= !1u64.unbounded_shl(u32::try_from(self.newest - number).unwrap_or(u32::MAX));
    }
}

pub(super) struct Intake {
    codec: Codec,
    pause: Time,
    peers: BTreeMap<NodeId, Heard>,
    /// By entity and message. Each entity has only one peer as its source.
    histories: BTreeMap<EntityId, BTreeMap<u64, Rc<Coded>>>,
    /// The number of the last message that was read.
    number: u64,
    /// Its entities whose bases are gone. The store has a later state of each, or none.
    pub(super) overtaken: Vec<EntityId>,
    /// Its other entities, each with the number of its base.
    entities: Vec<(EntityId, Option<u64>, Coded)>,
    message: Message,
}

#[derive(Default)]
struct Heard {
    ack: Ack,
    next_ack: Time,
    unacknowledged: u32,
}

impl Intake {
    pub(super) fn new(terms: &Terms) -> Self {
        // Half an interval less, so that jitter does not put it off by a whole one.
        let pause = Time::from_nanos(terms.interval.nanos() * (2 * INTERVALS_BETWEEN_ACKS - 1) / 2);
        let (peers, histories, overtaken, entities, message) = Default::default();
        Self { codec: Codec::new(terms), pause, peers, histories, number: 0, overtaken, entities, message }
    }

    /// Decodes a message's entities, and keeps nothing yet. One whose base is gone has been overtaken, and is left out.
    pub(super) fn read(&mut self, decoder: &mut Decoder<'_>, sent: Time, states: &mut States) -> Result<(), Malformed> {
        let number: u64 = if self.codec.deltas { decoder.take()? } else { 0 };
        self.number = number;
        self.overtaken.clear();
        self.entities.clear();
        let (earlier, mut ids) = (|back: i64| number.wrapping_sub(back as u64), BTreeSet::new());
        let base_of = |id, back| self.histories.get(&id)?.get(&earlier(back)).cloned();
        decoder.take_packed((&self.codec, sent), base_of, |id, back, state| {
            self.overtaken.extend(state.is_none().then_some(id));
            self.entities.extend(state.map(|state| (id, (back != 0).then(|| earlier(back)), state)));
            // Each copy would cost the size of its base, and only a few bits.
            ids.insert(id).then_some(()).ok_or(Malformed("one entity twice"))
        })?;
        self.codec.restore(self.entities.iter().map(|(id, _, state)| (*id, state)), states);
        Ok(())
    }

    /// Keeps what was last read, now that the store has taken it.
    pub(super) fn keep(&mut self, kind: Kind, from: NodeId, cx: &mut Context<'_>) {
        if !self.codec.deltas {
            return;
        }
        for (id, base, state) in self.entities.drain(..).filter(|(id, ..)| cx.store().row(*id).is_some()) {
            let history = self.histories.entry(id).or_default();
            history.insert(self.number, Rc::new(state));
            while history.len() as u64 > HISTORY || history.keys().next().is_some_and(|oldest| Some(*oldest) < base) {
                history.pop_first();
            }
        }
        let heard = self.peers.entry(from).or_default();
        if self.overtaken.is_empty() {
            heard.ack.add(self.number);
        }
        if kind == Kind::Spawn {
            heard.ack.last_spawn = self.number;
        }
        heard.unacknowledged += 1;
        if cx.now() >= heard.next_ack || heard.unacknowledged >= MOST_UNACKNOWLEDGED {
            (heard.next_ack, heard.unacknowledged) = (cx.now() + self.pause, 0);
            cx.send(from, Delivery::Datagram, self.message.begin(&(Kind::Ack, heard.ack)));
        }
    }

    /// The rows of the entities in a message.
    pub(super) fn rows(
        &self,
        mut decoder: Decoder<'_>,
        message: Incoming<'_>,
        store: &Store,
        mut found: impl FnMut(usize),
    ) {
        if !self.codec.deltas || decoder.take::<u64>().is_ok() {
            let note = |id, _, _| {
                store.row(id).into_iter().for_each(&mut found);
                Ok(())
            };
            // A malformed message is refused whole, so whatever was listed for it does no harm.
            let _ = decoder.take_packed((&self.codec, message.sent), |_, _| None, note);
        }
    }

    pub(super) fn forget(&mut self, id: EntityId) {
        self.histories.remove(&id);
    }

    pub(super) fn leave(&mut self, peer: NodeId) {
        self.peers.remove(&peer);
    }
}
