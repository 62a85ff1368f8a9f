//! Splits a peer's pending entities into packets, and records what each packet carried.

use plugsync_workspace_model::{Store, Time};

use super::batch_encoder::BatchEncoder;
use super::byte_budget::{ByteBudget, ENVELOPE_BYTES};
use super::feed::PeerFeed;
use super::messages::{ByKind, MAX_PACKET_ENTITIES, MessageKind, PacketNumber, put_masters};
use super::state_table::StateTable;
use super::subscription::{REST_AFTER, Subscription};
use crate::wire::Message;
use crate::{Context, Delivery, RotatingQueue};

/// The most bytes that a packet's kind and number take.
const MAX_HEADER_BYTES: usize = 11;
const MAX_BATCH_BYTES: usize = Message::DATAGRAM - MAX_HEADER_BYTES;
/// For each of a peer's entities, about this many unacknowledged states are remembered.
const MAX_STATES_IN_FLIGHT: usize = 64;

pub(super) struct PacketBuilder {
    pub(super) encoder: BatchEncoder,
    /// How the updates of changing entities are sent.
    updates: Delivery,
    has_deltas: bool,
    sharing: Sharing,
    /// How many states are expected to fit a packet. It changes only between rounds, so that all peers' entities are
    /// split alike.
    per_packet: ByKind<usize>,
    /// The entities and the bytes of this round's packets.
    totals: ByKind<(usize, usize)>,
    /// Updates wait here until every peer has been served.
    pub(super) datagrams: RotatingQueue,
    message: Message,
}

/// How much the packets of different peers have in common.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Sharing {
    /// All peers may see the same. They share encodings, and one estimate of the size of a state.
    Everything,
    /// Some fields are for their owners alone, so the sizes of one peer's states must not shape another's packets.
    Encodings,
    /// Under interest management no two peers need the same, so no encoding is kept.
    Nothing,
}

/// What the packets of one kind, for one peer in one round, have in common.
#[derive(Clone, Copy)]
pub(super) struct PacketRun {
    pub(super) kind: MessageKind,
    pub(super) frame: u64,
}

impl PacketBuilder {
    pub(super) fn new(updates: Delivery, has_deltas: bool, sharing: Sharing) -> Self {
        Self {
            encoder: BatchEncoder::default(),
            updates,
            has_deltas,
            sharing,
            per_packet: ByKind { spawns: 32, updates: 32 },
            totals: ByKind::default(),
            datagrams: RotatingQueue::default(),
            message: Message::default(),
        }
    }

    pub(super) fn start_round(&mut self) {
        self.encoder.start_round();
        for kind in [MessageKind::Spawn, MessageKind::Update] {
            if let (entities @ 1.., bytes) = std::mem::take(self.totals.of(kind)) {
                *self.per_packet.of(kind) = entities * MAX_BATCH_BYTES / bytes;
            }
        }
    }

    /// Sends the despawns. They must be sent before a new spawn of the same entity.
    pub(super) fn send_despawns(&mut self, feed: &mut PeerFeed, cx: &mut Context<'_>) {
        for removals in feed.removals.chunks(MAX_PACKET_ENTITIES) {
            self.message.begin(&(MessageKind::Despawn, removals));
            charge(&mut feed.byte_budget, &self.message);
            cx.send(feed.peer, Delivery::Reliable, &self.message);
        }
        feed.removals.clear();
    }

    /// Sends some subscriptions in packets that each fit a datagram, until `allowance` is spent. Returns the bytes sent.
    pub(super) fn send(
        &mut self,
        run: PacketRun,
        (feed, indices): (&mut PeerFeed, &mut [usize]),
        allowance: usize,
        table: &mut StateTable,
        cx: &mut Context<'_>,
    ) -> usize {
        if self.has_deltas && run.kind == MessageKind::Update && !indices.is_empty() {
            feed.ack_pacing.count_deltas(indices.len(), table.round, cx.now());
        }
        let per_packet = match self.sharing {
            Sharing::Everything => *self.per_packet.of(run.kind),
            _ => (Message::DATAGRAM as f64 / *feed.bytes_per_state.of(run.kind)) as usize,
        };
        let packets = indices.len().div_ceil(per_packet.clamp(1, MAX_PACKET_ENTITIES));
        let (entities, bytes) = self.send_split(run, (feed, indices), (packets, allowance), table, cx);
        if entities > 0 {
            *feed.bytes_per_state.of(run.kind) = bytes as f64 / entities as f64;
        }
        bytes
    }

    /// Sends subscriptions in some packets of equal counts, and splits any that is too long again. Returns how many
    /// entities and bytes were sent.
    fn send_split(
        &mut self,
        run: PacketRun,
        (feed, indices): (&mut PeerFeed, &mut [usize]),
        (packets, allowance): (usize, usize),
        table: &mut StateTable,
        cx: &mut Context<'_>,
    ) -> (usize, usize) {
        let frame = Some(run.frame).filter(|_| self.has_deltas && run.kind == MessageKind::Update);
        let mut sent = (0, 0);
        let per_packet = indices.len().div_ceil(packets.max(1)).max(1);
        for part in indices.chunks_mut(per_packet) {
            let Some(left @ 1..) = allowance.checked_sub(sent.1) else { break };
            part.sort_unstable();
            let repeated = self.encoder.select((feed, part), run.kind, frame, table);
            let length = self.encoder.encode(table, cx.now(), self.sharing != Sharing::Nothing).bytes().len();
            let (entities, bytes) = if length > MAX_BATCH_BYTES && part.len() > 1 {
                self.send_split(run, (feed, part), (length.div_ceil(MAX_BATCH_BYTES), left), table, cx)
            } else {
                feed.ack_pacing.waste(match run.kind {
                    MessageKind::Update => repeated,
                    // Until a spawn is acknowledged, each update repeats it.
                    MessageKind::Spawn => length,
                    // A subscription at rest takes memory until it is acknowledged, which counts as a byte.
                    _ => part.len(),
                });
                let totals = self.totals.of(run.kind);
                *totals = (totals.0 + part.len(), totals.1 + length);
                (part.len(), self.send_encoded(run, (feed, part), table, cx))
            };
            sent = (sent.0 + entities, sent.1 + bytes);
        }
        sent
    }

    /// Sends the batch that was last encoded, and returns the size of its packet.
    fn send_encoded(
        &mut self,
        run: PacketRun,
        (feed, indices): (&mut PeerFeed, &[usize]),
        table: &StateTable,
        cx: &mut Context<'_>,
    ) -> usize {
        let number = self.record_sent(run, (feed, indices), table, cx.now());
        self.message.begin(&(run.kind, number)).enclose(self.encoder.last_batch());
        if run.kind == MessageKind::Spawn {
            let master = |index: &usize| {
                let Subscription { id, row, .. } = feed.subscriptions[*index];
                (id, cx.store().row(id).map_or(table.sent.masters()[row], |row| cx.store().masters()[row]))
            };
            put_masters(&mut self.message, indices.iter().map(master));
        }
        match (run.kind, self.updates) {
            (MessageKind::Update, Delivery::Datagram) => self.datagrams.push([feed.peer], &self.message),
            _ => cx.send(feed.peer, Delivery::Reliable, &self.message),
        }
        charge(&mut feed.byte_budget, &self.message)
    }

    /// Records that the last selection is on its way to a peer, and numbers its packet.
    fn record_sent(
        &self,
        run: PacketRun,
        (feed, indices): (&mut PeerFeed, &[usize]),
        table: &StateTable,
        now: Time,
    ) -> PacketNumber {
        let player = feed.player();
        let is_recorded = |at: usize| self.encoder.selection.baselines.get(at).is_some_and(|it| it.is_recorded);
        let is_sure = self.updates == Delivery::Reliable;
        for (at, &index) in indices.iter().enumerate() {
            let subscription = &mut feed.subscriptions[index];
            let is_first = !subscription.is_announced();
            subscription.on_sent(run.kind, table.round, now);
            if run.kind == MessageKind::Spawn {
                // A follower takes an old state to be at rest, and does not move an entity with one state and no velocity.
                let written = table.last_visible_write(subscription.row, player);
                subscription.has_rested = written.is_none_or(|(_, written)| now - written >= REST_AFTER)
                    || (is_first && table.is_only_source && table.seems_still(subscription.row, player));
                if table.has_hidden_fields && !subscription.has_rested {
                    // The master's own state at rest may never come, if it keeps writing hidden fields.
                    subscription.pending = Some(MessageKind::Update);
                }
            } else if is_sure {
                subscription.on_arrived(table.round, is_recorded(at).then_some(run.frame));
            }
        }
        if is_sure {
            // Every packet is reliable, so each will have arrived before the next.
            feed.in_flight.reliable_round = table.round;
            return PacketNumber::default();
        }
        let wants_ack = feed.ack_pacing.wants_ack(table.round, now);
        let number = match run.kind {
            MessageKind::Update if !wants_ack && !self.has_deltas => return PacketNumber::default(),
            MessageKind::Update => {
                // A datagram may overtake a spawn. The peer then ignores the entity, though it acknowledges the packet.
                let reliable_round = feed.in_flight.reliable_round;
                let entities = indices.iter().enumerate().map(|(at, index)| (at, &feed.subscriptions[*index]));
                let known = entities.filter(|(_, it)| it.is_known(reliable_round));
                let known = known.map(|(at, it)| (it.id, is_recorded(at)));
                feed.in_flight.add_datagram(
                    (table.round, run.frame),
                    known,
                    MAX_STATES_IN_FLIGHT * feed.subscriptions.len(),
                )
            }
            _ => feed.in_flight.add_reliable(table.round),
        };
        PacketNumber::new(number, wants_ack)
    }

    /// Adds one batch with some subscriptions to a reliable message. The peer takes an entity that it lacks as a spawn.
    pub(super) fn put_whole_update(
        &mut self,
        frame: u64,
        (feed, indices): (&mut PeerFeed, &[usize]),
        table: &mut StateTable,
        message: &mut Message,
        now: Time,
    ) {
        self.encoder.select((feed, indices), MessageKind::Update, self.has_deltas.then_some(frame), table);
        message.enclose(self.encoder.encode(table, now, self.sharing != Sharing::Nothing));
        for (at, &index) in indices.iter().enumerate() {
            let is_recorded = self.encoder.selection.baselines.get(at).is_some_and(|it| it.is_recorded);
            feed.subscriptions[index].on_mirrored(table.round, is_recorded.then_some(frame), now);
        }
    }

    /// Sends entities with nothing quantized or hidden, to the peer that is to be their master again.
    pub(super) fn send_exact(&mut self, feed: &PeerFeed, rows: &[usize], cx: &mut Context<'_>) {
        let store: &Store = cx.store();
        self.message.begin(&(MessageKind::Spawn, PacketNumber::default())).put_states(store.states(), rows, cx.now());
        put_masters(&mut self.message, rows.iter().map(|row| (store.view().ids()[*row], store.masters()[*row])));
        cx.send(feed.peer, Delivery::Reliable, &self.message);
    }

    /// Sends the last selection as one receipt, however long, so that its operations' effects arrive together.
    pub(super) fn send_receipt(
        &mut self,
        verdicts: &impl serde::Serialize,
        feed: &mut PeerFeed,
        table: &StateTable,
        cx: &mut Context<'_>,
    ) {
        let batch = self.encoder.encode(table, cx.now(), false);
        self.message.begin(&(MessageKind::Receipt, PacketNumber::default())).enclose(batch).put(verdicts);
        charge(&mut feed.byte_budget, &self.message);
        cx.send(feed.peer, Delivery::Reliable, &self.message);
    }
}

/// Counts a message against a peer's budget, and returns its size with the runtime's header.
fn charge(byte_budget: &mut Option<ByteBudget>, message: &Message) -> usize {
    if let Some(byte_budget) = byte_budget {
        byte_budget.spend(message.bytes().len());
    }
    ENVELOPE_BYTES + message.bytes().len()
}
