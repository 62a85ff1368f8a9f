//! The receiving end of packed states. It keeps the states that may become baselines, and acknowledges them.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use plugsync_workspace_model::architecture::Terms;
use plugsync_workspace_model::{EntityId, NodeId, States, Store, Time};
use serde::{Deserialize, Serialize};

use super::MessageKind;
use crate::wire::{CodedState, Decoder, Malformed, Message, StateCodec};
use crate::{Context, Delivery, Incoming};

/// How many of an entity's states a receiver keeps. A sender uses no baseline that may have been evicted.
pub(super) const MAX_BASELINES: u64 = 64;
/// A baseline that is a few intervals older costs fewer bytes than acknowledging every message would.
const INTERVALS_BETWEEN_ACKS: i64 = 4;
/// Half of the messages that an acknowledgement covers, so that one acknowledgement may be lost.
const MAX_UNACKNOWLEDGED: u32 = 32;

/// Which packed messages a peer has received. Messages are numbered from 1.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub(super) struct Ack {
    pub(super) newest: u64,
    /// A bit for each message from the newest backwards, set if that message is missing.
    missing: u64,
    /// The number of the last spawn message. Spawns are reliable, so the peer has all earlier ones too.
    pub(super) last_spawn: u64,
}

impl Ack {
    pub(super) fn covers(self, number: u64) -> bool {
        self.newest.checked_sub(number).is_some_and(|back| back < 64 && self.missing >> back & 1 == 0)
    }

    fn add(&mut self, number: u64) {
        if number > self.newest {
            let ahead = u32::try_from(number - self.newest).unwrap_or(u32::MAX);
            self.newest = number;
            self.missing = !(!self.missing).unbounded_shl(ahead);
        }
        self.missing &= !1u64.unbounded_shl(u32::try_from(self.newest - number).unwrap_or(u32::MAX));
    }
}

pub(super) struct PackedReceiver {
    codec: StateCodec,
    pause: Time,
    peers: BTreeMap<NodeId, AckState>,
    /// Received states, by entity and message number. The numbers cannot clash, because each entity has only one
    /// source.
    histories: BTreeMap<EntityId, BTreeMap<u64, Rc<CodedState>>>,
    /// The number of the last message that was read.
    number: u64,
    /// The entities of that message whose baselines are gone. The store has a later state of each, or no longer has it.
    pub(super) overtaken: Vec<EntityId>,
    /// The other entities of that message, each with the number of its baseline.
    entities: Vec<(EntityId, Option<u64>, CodedState)>,
    message: Message,
}

#[derive(Default)]
struct AckState {
    ack: Ack,
    next_ack: Time,
    unacknowledged: u32,
}

impl PackedReceiver {
    pub(super) fn new(terms: &Terms) -> Self {
        // Half an interval less, so that jitter does not delay an acknowledgement by a whole interval.
        let pause = Time::from_nanos(terms.interval.nanos() * (2 * INTERVALS_BETWEEN_ACKS - 1) / 2);
        Self {
            codec: StateCodec::new(terms),
            pause,
            peers: BTreeMap::new(),
            histories: BTreeMap::new(),
            number: 0,
            overtaken: Vec::new(),
            entities: Vec::new(),
            message: Message::default(),
        }
    }

    /// Decodes a message's entities, without storing them yet. An entity whose baseline is gone has been overtaken by a
    /// later message, and is left out.
    pub(super) fn read(&mut self, decoder: &mut Decoder<'_>, sent: Time, states: &mut States) -> Result<(), Malformed> {
        let number: u64 = if self.codec.deltas { decoder.take()? } else { 0 };
        self.number = number;
        self.overtaken.clear();
        self.entities.clear();
        let earlier = |back: i64| number.wrapping_sub(back as u64);
        let mut ids = BTreeSet::new();
        let baseline_of = |id, back| self.histories.get(&id)?.get(&earlier(back)).cloned();
        decoder.take_packed((&self.codec, sent), baseline_of, |id, back, state| {
            self.overtaken.extend(state.is_none().then_some(id));
            self.entities.extend(state.map(|state| (id, (back != 0).then(|| earlier(back)), state)));
            // Each duplicate would cost the receiver the size of its baseline, and the sender only a few bits.
            ids.insert(id).then_some(()).ok_or(Malformed("one entity twice"))
        })?;
        self.codec.restore(self.entities.iter().map(|(id, _, state)| (*id, state)), states);
        Ok(())
    }

    /// Stores and acknowledges the message that was last read, now that the store has accepted it.
    pub(super) fn accept(&mut self, kind: MessageKind, from: NodeId, cx: &mut Context<'_>) {
        if !self.codec.deltas {
            return;
        }
        for (id, baseline, state) in self.entities.drain(..).filter(|(id, ..)| cx.store().row(*id).is_some()) {
            let history = self.histories.entry(id).or_default();
            history.insert(self.number, Rc::new(state));
            while history.len() as u64 > MAX_BASELINES
                || history.keys().next().is_some_and(|oldest| Some(*oldest) < baseline)
            {
                history.pop_first();
            }
        }
        let acks = self.peers.entry(from).or_default();
        if self.overtaken.is_empty() {
            acks.ack.add(self.number);
        }
        if kind == MessageKind::Spawn {
            acks.ack.last_spawn = self.number;
        }
        acks.unacknowledged += 1;
        if cx.now() >= acks.next_ack || acks.unacknowledged >= MAX_UNACKNOWLEDGED {
            acks.next_ack = cx.now() + self.pause;
            acks.unacknowledged = 0;
            cx.send(from, Delivery::Datagram, self.message.begin(&(MessageKind::Ack, acks.ack)));
        }
    }

    /// Calls `found` with the row of each entity in a message.
    pub(super) fn rows(
        &self,
        mut decoder: Decoder<'_>,
        message: Incoming<'_>,
        store: &Store,
        mut found: impl FnMut(usize),
    ) {
        if !self.codec.deltas || decoder.take::<u64>().is_ok() {
            let list_row = |id, _, _| {
                if let Some(row) = store.row(id) {
                    found(row);
                }
                Ok(())
            };
            // A malformed message is rejected whole, so any rows that were listed for it do no harm.
            let _ = decoder.take_packed((&self.codec, message.sent), |_, _| None, list_row);
        }
    }

    pub(super) fn forget(&mut self, id: EntityId) {
        self.histories.remove(&id);
    }

    pub(super) fn remove_peer(&mut self, peer: NodeId) {
        self.peers.remove(&peer);
    }
}
