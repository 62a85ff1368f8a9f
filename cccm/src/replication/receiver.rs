//! The receiving end of the pipeline. It decodes batches, keeps the states that may become baselines, and acknowledges
//! packets.

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::HashMap;
use plugsync_workspace_model::architecture::Terms;
use plugsync_workspace_model::{EntityId, NodeId, Schema, States, Store, Time, limits};

use super::acks::Ack;
use super::messages::{MAX_PACKET_ENTITIES, MessageKind, PacketNumber, peek_ids};
use crate::wire::{BatchContext, DecodedRecords, Decoder, History, Malformed, Message, StateCodec};
use crate::{Context, Delivery, Incoming, Seat, Timer};

/// The packets of one interval arrive close together. After the first, one more acknowledgement covers all that come
/// within this share of the interval, or within `MAX_ACK_GAP`.
const ACK_GAPS_PER_INTERVAL: i64 = 4;
const MAX_ACK_GAP: Time = Time::from_ms(25.0);
/// Half of the packets that an acknowledgement covers, so that one acknowledgement may be lost.
const MAX_UNACKNOWLEDGED: u32 = 32;

pub(crate) struct StateReceiver {
    codec: StateCodec,
    /// The states of the batch that was last read.
    pub(crate) states: States,
    decoded: DecodedRecords,
    number: PacketNumber,
    /// An entity has one source, so its frames cannot clash. The map's order affects no result.
    histories: HashMap<EntityId, History>,
    peers: BTreeMap<NodeId, AckState>,
    /// The peers whose acknowledgements wait for the timer.
    delayed: Vec<NodeId>,
    ack_gap: Time,
    max_entities: usize,
    message: Message,
}

#[derive(Default)]
struct AckState {
    ack: Ack,
    /// No acknowledgement is sent before this time.
    next_ack: Time,
    is_delayed: bool,
    unacknowledged: u32,
}

impl StateReceiver {
    pub(crate) fn new(terms: &Terms, seat: &Seat) -> Self {
        Self {
            ack_gap: Time::from_nanos(terms.interval.nanos() / ACK_GAPS_PER_INTERVAL).min(MAX_ACK_GAP),
            max_entities: if seat.is_authority() { MAX_PACKET_ENTITIES } else { limits::ENTITIES },
            ..Self::of_authority(&terms.schema, &terms.sending.steps)
        }
    }

    /// A receiver that acknowledges at once, and so sets no timer.
    pub(super) fn of_peer_master(terms: &Terms) -> Self {
        let receiver = Self::of_authority(&terms.schema, &terms.sending.steps);
        Self { ack_gap: Time::ZERO, max_entities: MAX_PACKET_ENTITIES, ..receiver }
    }

    /// A receiver of the authority's batches, which may be as large as a store.
    pub(super) fn of_authority(schema: &Arc<Schema>, steps: &[Option<f64>]) -> Self {
        Self {
            codec: StateCodec::new(schema, steps),
            states: States::new(Arc::clone(schema)),
            decoded: DecodedRecords::default(),
            number: PacketNumber::default(),
            histories: HashMap::default(),
            peers: BTreeMap::new(),
            delayed: Vec::new(),
            ack_gap: MAX_ACK_GAP,
            max_entities: limits::ENTITIES,
            message: Message::default(),
        }
    }

    /// Decodes a packet's number and batch into `states`, and changes nothing else yet.
    #[inline]
    pub(crate) fn read(&mut self, decoder: &mut Decoder<'_>, sent: Time, store: &Store) -> Result<(), Malformed> {
        self.number = decoder.take()?;
        self.read_batch(decoder, sent, store)
    }

    #[inline]
    pub(super) fn read_batch(&mut self, decoder: &mut Decoder<'_>, sent: Time, store: &Store) -> Result<(), Malformed> {
        let history_of = |id| self.histories.get(&id);
        let known = BatchContext { codec: &self.codec, store, history_of, sent, max_entities: self.max_entities };
        decoder.take_batch(&known, &mut self.states, &mut self.decoded)
    }

    /// Keeps the baselines of the batch that was last read, now that the store has accepted it.
    pub(super) fn keep_baselines(&mut self, store: &Store) {
        for at in self.decoded.recorded() {
            let id = self.states.view.ids()[at];
            match self.histories.get_mut(&id) {
                Some(history) => self.decoded.keep(at, history),
                None if store.row(id).is_some() => self.decoded.keep(at, self.histories.entry(id).or_default()),
                None => {}
            }
        }
    }

    /// Keeps and acknowledges the packet that was last read, now that the store has accepted it. It uses `Timer(0)`.
    #[inline]
    pub(crate) fn accept(&mut self, kind: MessageKind, from: NodeId, cx: &mut Context<'_>) {
        self.keep_baselines(cx.store());
        let Some(number) = self.number.get() else { return };
        let peer = self.peers.entry(from).or_default();
        if self.decoded.is_complete() {
            peer.ack.add(number, kind != MessageKind::Update);
        }
        peer.unacknowledged = peer.unacknowledged.saturating_add(1);
        if !self.number.wants_ack() {
            return;
        }
        if cx.now() >= peer.next_ack || peer.unacknowledged >= MAX_UNACKNOWLEDGED {
            peer.send(from, self.ack_gap, &mut self.message, cx);
        } else if !peer.is_delayed {
            peer.is_delayed = true;
            self.delayed.push(from);
            cx.set_timer(peer.next_ack, Timer(0));
        }
    }

    /// Sends the delayed acknowledgements that are due.
    #[inline]
    pub(crate) fn on_timer(&mut self, cx: &mut Context<'_>) {
        self.delayed.retain(|node| {
            let Some(peer) = self.peers.get_mut(node).filter(|peer| peer.is_delayed) else { return false };
            if cx.now() >= peer.next_ack {
                peer.send(*node, self.ack_gap, &mut self.message, cx);
            }
            peer.is_delayed
        });
    }

    /// Calls `found` with the first id and the length of each run of a packet's entities.
    pub(crate) fn peek_ids(&self, message: Incoming<'_>, found: impl FnMut(EntityId, usize)) {
        peek_ids(message.bytes, self.max_entities, found);
    }

    /// Drops the histories of the entities that have left the store.
    pub(super) fn forget_all_but(&mut self, store: &Store) {
        self.histories.retain(|id, _| store.row(*id).is_some());
    }

    pub(crate) fn forget(&mut self, id: EntityId) {
        self.histories.remove(&id);
    }

    pub(crate) fn remove_peer(&mut self, peer: NodeId) {
        self.peers.remove(&peer);
    }
}

impl AckState {
    fn send(&mut self, to: NodeId, gap: Time, message: &mut Message, cx: &mut Context<'_>) {
        *self = Self { ack: self.ack, next_ack: cx.now() + gap, is_delayed: false, unacknowledged: 0 };
        cx.send(to, Delivery::Datagram, message.begin(&(MessageKind::Ack, self.ack)));
    }
}
