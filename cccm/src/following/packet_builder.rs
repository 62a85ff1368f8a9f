//! Packs the entities that are pending for one peer into messages.

use std::collections::BTreeMap;
use std::rc::Rc;

use plugsync_workspace_model::architecture::{Terms, Visibility};
use plugsync_workspace_model::{EntityId, FieldId, Master, Store, WorkspaceId};
use serde::Serialize;

use super::MessageKind;
use super::feed::{ENVELOPE_BYTES, PeerFeed};
use crate::wire::{CodedState, Message, PackedWriter, StateCodec};
use crate::{Context, Delivery, RotatingQueue};

/// The most bytes that a packed message's header takes: two kinds and the message's number.
const MAX_HEADER_BYTES: usize = 12;
/// The usual size of that header.
const USUAL_HEADER_BYTES: usize = 5;
const MASTER_BYTES: usize = 4;
pub(super) const ONE_DATAGRAM: usize = Message::DATAGRAM - MAX_HEADER_BYTES - Message::PACKED_FRAME;

pub(super) struct PacketBuilder {
    codec: StateCodec,
    pub(super) visibility: Vec<Visibility>,
    updates: Delivery,
    /// One for each kind of message. Spawns come first, so that the later messages may refer to their entities.
    packets: [PartialPacket; 4],
    /// A cache of the states coded since the store last changed, by row and by whether the entity is the receiver's
    /// own.
    coded: BTreeMap<(usize, bool), Rc<CodedState>>,
    /// The entities whose spawns have been sent to some peer since this list was last drained.
    pub(super) announced: Vec<EntityId>,
    /// Updates wait here until every peer has been served.
    pub(super) datagrams: RotatingQueue,
    message: Message,
}

/// A message that is being filled.
struct PartialPacket {
    kind: MessageKind,
    /// The message's number. `None` while the packet is not in use.
    number: Option<u64>,
    writer: PackedWriter,
    masters: Vec<Master>,
}

impl PacketBuilder {
    pub(super) fn new(terms: &Terms, visibility: Vec<Visibility>, updates: Delivery) -> Self {
        let packet = |kind| PartialPacket { kind, number: None, writer: PackedWriter::default(), masters: Vec::new() };
        let packets = [MessageKind::Spawn, MessageKind::Update, MessageKind::Rest, MessageKind::Receipt].map(packet);
        Self {
            codec: StateCodec::new(terms),
            visibility,
            updates,
            packets,
            coded: BTreeMap::new(),
            announced: Vec::new(),
            datagrams: RotatingQueue::default(),
            message: Message::default(),
        }
    }

    /// Clears the cache of coded states. Must be called whenever the store may have changed.
    pub(super) fn start_round(&mut self) {
        self.coded.clear();
    }

    /// The estimated wire size of the messages that are being filled.
    pub(super) fn unsent_bytes(&self) -> usize {
        let bytes = |it: &PartialPacket| {
            ENVELOPE_BYTES + USUAL_HEADER_BYTES + it.writer.bytes() + MASTER_BYTES * it.masters.len()
        };
        self.packets.iter().filter(|packet| packet.number.is_some()).map(bytes).sum()
    }

    /// Packs whatever is pending for an entity.
    pub(super) fn pack_pending(&mut self, id: EntityId, feed: &mut PeerFeed, max_bytes: usize, cx: &mut Context<'_>) {
        feed.pending_entities.remove(&id);
        let Some(subscription) = feed.subscriptions.get_mut(&id) else { return };
        subscription.priority = 0.0;
        if let Some(kind) = subscription.pending.take() {
            self.pack((id, kind), feed, max_bytes, cx);
        }
    }

    pub(super) fn pack(
        &mut self,
        (id, kind): (EntityId, MessageKind),
        feed: &mut PeerFeed,
        max_bytes: usize,
        cx: &mut Context<'_>,
    ) {
        let Some(row) = cx.store().row(id) else { return };
        let state = self.state(row, feed.peer.workspace(), cx.store());
        let Some(index) = self.packets.iter().position(|packet| packet.kind == kind) else { return };
        while feed.subscriptions.get(&id).is_some_and(|subscription| !subscription.repeats(kind, &state, cx.now())) {
            let number = self.open(index, feed);
            let baseline = feed.subscriptions.get(&id).and_then(|subscription| subscription.baseline(kind));
            let baseline = baseline.map(|baseline| (number.wrapping_sub(baseline.number) as i64, &*baseline.state));
            if self.packets[index].writer.add((id, &state), baseline, (&self.codec, cx.now()), max_bytes) {
                if kind == MessageKind::Spawn {
                    self.packets[index].masters.push(cx.store().masters()[row]);
                    self.announced.push(id);
                }
                return feed.record_sent((id, state), (kind, number), self.codec.deltas, cx.now());
            }
            self.send_packet(index, &(), feed, cx);
        }
    }

    fn state(&mut self, row: usize, player: WorkspaceId, store: &Store) -> Rc<CodedState> {
        let id = store.view().ids()[row];
        let is_shown = |field: FieldId| self.visibility[field.0].admits(player, id);
        let code = || Rc::new(self.codec.code(store.states(), row, is_shown));
        Rc::clone(self.coded.entry((row, id.is_of(player))).or_insert_with(code))
    }

    fn open(&mut self, index: usize, feed: &mut PeerFeed) -> u64 {
        let PartialPacket { number, writer, .. } = &mut self.packets[index];
        *number.get_or_insert_with(|| {
            writer.clear(&self.codec);
            feed.next_number()
        })
    }

    /// Sends the despawns. They must be sent before a new spawn of the same entity.
    pub(super) fn send_despawns(&mut self, feed: &mut PeerFeed, cx: &mut Context<'_>) {
        if !feed.removals.is_empty() {
            self.message.begin(&(MessageKind::Despawn, &feed.removals));
            feed.removals.clear();
            feed.charge(&self.message);
            cx.send(feed.peer, Delivery::Reliable, &self.message);
        }
    }

    pub(super) fn send_states(&mut self, feed: &mut PeerFeed, cx: &mut Context<'_>) {
        for index in 0..self.packets.len() - 1 {
            self.send_packet(index, &(), feed, cx);
        }
    }

    /// Sends a receipt: the states that have been packed for it, even if there are none, and then the verdicts.
    pub(super) fn send_receipt(&mut self, verdicts: &impl Serialize, feed: &mut PeerFeed, cx: &mut Context<'_>) {
        let index = self.packets.len() - 1;
        self.open(index, feed);
        self.send_packet(index, verdicts, feed, cx);
    }

    fn send_packet(&mut self, index: usize, tail: &impl Serialize, feed: &mut PeerFeed, cx: &mut Context<'_>) {
        let PartialPacket { kind, number, writer, masters } = &mut self.packets[index];
        let Some(number) = number.take() else { return };
        self.message.begin(&(MessageKind::Packed, *kind));
        if self.codec.deltas {
            self.message.put(&number);
        }
        masters.drain(..).fold(self.message.put_packed(writer), |message, master| message.put(&master)).put(tail);
        feed.charge(&self.message);
        if *kind == MessageKind::Update && self.updates == Delivery::Datagram {
            self.datagrams.push([feed.peer], &self.message);
        } else {
            cx.send(feed.peer, Delivery::Reliable, &self.message);
        }
    }
}
