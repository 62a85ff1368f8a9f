//! Packs what one peer is owed into messages.

use std::collections::BTreeMap;
use std::rc::Rc;

use plugsync_workspace_model::architecture::{Terms, Visibility};
use plugsync_workspace_model::{EntityId, FieldId, Master, Store, WorkspaceId};
use serde::Serialize;

use super::Kind;
use super::feed::{ENVELOPE_BYTES, Feed};
use crate::wire::{Codec, Coded, Message, Packing};
use crate::{Context, Delivery, RotatingQueue};

/// The two kinds and the number that a packed message starts with, at their longest.
const HEAD_BYTES: usize = 12;
/// The same as they usually are.
const USUAL_HEAD_BYTES: usize = 5;
const MASTER_BYTES: usize = 4;
pub(super) const ONE_DATAGRAM: usize = Message::DATAGRAM - HEAD_BYTES - Message::PACKED_FRAME;

pub(super) struct Courier {
    codec: Codec,
    pub(super) visibility: Vec<Visibility>,
    updates: Delivery,
    /// Spawns come first, so that what follows may speak of their entities.
    parcels: [Parcel; 4],
    /// The states that have been coded since the store last changed, by row, and for its player or for others.
    coded: BTreeMap<(usize, bool), Rc<Coded>>,
    /// The entities that some peer has been told of since this was last emptied.
    pub(super) announced: Vec<EntityId>,
    /// Updates wait here until every peer has been served.
    pub(super) datagrams: RotatingQueue,
    message: Message,
}

/// A message that is being filled.
struct Parcel {
    kind: Kind,
    /// `None` while it is not in use.
    number: Option<u64>,
    packing: Packing,
    masters: Vec<Master>,
}

impl Courier {
    pub(super) fn new(terms: &Terms, visibility: Vec<Visibility>, updates: Delivery) -> Self {
        let parcel = |kind| Parcel { kind, number: None, packing: Packing::default(), masters: Vec::new() };
        let parcels = [Kind::Spawn, Kind::Update, Kind::Rest, Kind::Receipt].map(parcel);
        let (coded, announced, datagrams, message) = Default::default();
        Self { codec: Codec::new(terms), visibility, updates, parcels, coded, announced, datagrams, message }
    }

    /// Must be called when the store may have changed.
    pub(super) fn start_round(&mut self) {
        self.coded.clear();
    }

    /// What the messages that are being filled will cost.
    pub(super) fn unsent_bytes(&self) -> usize {
        let bytes =
            |it: &Parcel| ENVELOPE_BYTES + USUAL_HEAD_BYTES + it.packing.bytes() + MASTER_BYTES * it.masters.len();
        self.parcels.iter().filter(|parcel| parcel.number.is_some()).map(bytes).sum()
    }

    /// Packs whatever an entity is owed.
    pub(super) fn pack_owed(&mut self, id: EntityId, feed: &mut Feed, most_bytes: usize, cx: &mut Context<'_>) {
        feed.waiting.remove(&id);
        let Some(subscription) = feed.subscriptions.get_mut(&id) else { return };
        subscription.priority = 0.0;
        subscription.owed.take().into_iter().for_each(|kind| self.pack((id, kind), feed, most_bytes, cx));
    }

    pub(super) fn pack(
        &mut self,
        (id, kind): (EntityId, Kind),
        feed: &mut Feed,
        most_bytes: usize,
        cx: &mut Context<'_>,
    ) {
        let Some(row) = cx.store().row(id) else { return };
        let state = self.state(row, feed.peer.workspace(), cx.store());
        let Some(place) = self.parcels.iter().position(|parcel| parcel.kind == kind) else { return };
        while feed.subscriptions.get(&id).is_some_and(|subscription| !subscription.repeats(kind, &state, cx.now())) {
            let number = self.open(place, feed);
            let base = feed.subscriptions.get(&id).and_then(|subscription| subscription.base(kind));
            let base = base.map(|base| (number.wrapping_sub(base.number) as i64, &*base.state));
            if self.parcels[place].packing.add((id, &state), base, (&self.codec, cx.now()), most_bytes) {
                if kind == Kind::Spawn {
                    self.parcels[place].masters.push(cx.store().masters()[row]);
                    self.announced.push(id);
                }
                return feed.note((id, state), (kind, number), self.codec.deltas, cx.now());
            }
            self.post(place, &(), feed, cx);
        }
    }

    fn state(&mut self, row: usize, player: WorkspaceId, store: &Store) -> Rc<Coded> {
        let id = store.view().ids()[row];
        let is_shown = |field: FieldId| self.visibility[field.0].admits(player, id);
        let code = || Rc::new(self.codec.code(store.states(), row, is_shown));
        Rc::clone(self.coded.entry((row, id.is_of(player))).or_insert_with(code))
    }

    fn open(&mut self, place: usize, feed: &mut Feed) -> u64 {
        let Parcel { number, packing, .. } = &mut self.parcels[place];
        *number.get_or_insert_with(|| {
            packing.clear(&self.codec);
            feed.next_number()
        })
    }

    /// Sends the despawns. They must go before a spawn of the same entity.
    pub(super) fn post_despawns(&mut self, feed: &mut Feed, cx: &mut Context<'_>) {
        if !feed.gone.is_empty() {
            self.message.begin(&(Kind::Despawn, &feed.gone));
            feed.gone.clear();
            feed.charge(&self.message);
            cx.send(feed.peer, Delivery::Reliable, &self.message);
        }
    }

    pub(super) fn post_states(&mut self, feed: &mut Feed, cx: &mut Context<'_>) {
        (0..self.parcels.len() - 1).for_each(|place| self.post(place, &(), feed, cx));
    }

    /// Sends the states that have been packed as a receipt, even if there are none, and then the verdicts.
    pub(super) fn post_receipt(&mut self, verdicts: &impl Serialize, feed: &mut Feed, cx: &mut Context<'_>) {
        let place = self.parcels.len() - 1;
        self.open(place, feed);
        self.post(place, verdicts, feed, cx);
    }

    fn post(&mut self, place: usize, tail: &impl Serialize, feed: &mut Feed, cx: &mut Context<'_>) {
        let Parcel { kind, number, packing, masters } = &mut self.parcels[place];
        let Some(number) = number.take() else { return };
        self.message.begin(&(Kind::Packed, *kind));
        if self.codec.deltas {
            self.message.put(&number);
        }
        masters.drain(..).fold(self.message.put_packed(packing), |message, master| message.put(&master)).put(tail);
        feed.charge(&self.message);
        if *kind == Kind::Update && self.updates == Delivery::Datagram {
            self.datagrams.push([feed.peer], &self.message);
        } else {
            cx.send(feed.peer, Delivery::Reliable, &self.message);
        }
    }
}
