//! States between masters: movement by datagram, and all else in reliable batches.
//!
//! A peer may also get an entity from other masters. So a datagram leaves out no field, and a batch leaves out only the
//! fields that have not been written since this master's last batch. Under `deltas` the floats of both are predicted.

use std::collections::BTreeMap;

use plugsync_workspace_model::architecture::{Masters, Terms, Visibility};
use plugsync_workspace_model::{EntityId, NodeId, States, Store, Time, limits};

use super::messages::{MAX_PACKET_ENTITIES, MessageKind, peek_ids};
use super::publisher::{FlushScope, Publisher};
use super::receiver::StateReceiver;
use crate::wire::{Decoder, Malformed, Message};
use crate::{Context, Delivery, Incoming, Seat};

/// One master's end of the pipeline to and from its peers.
pub struct MasterExchange {
    movement: Channel,
    batches: Channel,
}

struct Channel {
    terms: Terms,
    publisher: Publisher,
    /// An entity may come from one peer after another, each with frames of its own.
    receivers: BTreeMap<NodeId, StateReceiver>,
    frame: u64,
}

impl Channel {
    fn new(terms: Terms, publisher: impl FnOnce(&Terms) -> Publisher) -> Self {
        Self { publisher: publisher(&terms), terms, receivers: BTreeMap::new(), frame: 0 }
    }
}

impl MasterExchange {
    /// An exchange that has sent and received nothing.
    pub fn new(terms: &Terms, seat: &Seat) -> Self {
        let seat = &Seat { authority: seat.node, ..*seat };
        let mut unfiltered = terms.clone();
        unfiltered.sending.interest = None;
        unfiltered.sending.visibility.fill(Visibility::Everyone);
        // A receiver may become the master of what it is sent, and the budget is for players' links.
        let mut exact = unfiltered.clone();
        exact.sending.steps.fill(None);
        exact.sending.budget = None;
        let of_movement = if terms.masters == Masters::Servers { exact.clone() } else { unfiltered };
        Self {
            movement: Channel::new(of_movement, |it| {
                Publisher::new(it, seat, Delivery::Datagram).sending_every_field()
            }),
            batches: Channel::new(exact, |it| Publisher::new(it, seat, Delivery::Reliable)),
        }
    }

    /// Sends under other attributes from now on. A peer's batches stay readable, since they describe themselves. Its
    /// movement is readable only if it has the same attributes.
    pub fn set_terms(&mut self, terms: &Terms, seat: &Seat) {
        let Self { movement, batches } = Self::new(terms, seat);
        (self.movement, self.batches.terms, self.batches.publisher) = (movement, batches.terms, batches.publisher);
    }

    /// Sends each peer the entities that have moved for it, and those that its link had no room for before.
    pub fn send_movement(&mut self, moved: impl Iterator<Item = (NodeId, Vec<EntityId>)>, cx: &mut Context<'_>) {
        let Channel { publisher, frame, .. } = &mut self.movement;
        *frame += 1;
        publisher.publish_to_each(moved, cx.store(), cx.now());
        publisher.flush(FlushScope::Frame(*frame), cx);
    }

    /// Handles a peer's datagram. If it has states, they are swapped into `states`, and the result is `true`.
    pub fn receive_movement(
        &mut self,
        message: Incoming<'_>,
        states: &mut States,
        cx: &mut Context<'_>,
    ) -> Result<bool, Malformed> {
        let Channel { terms, publisher, receivers, .. } = &mut self.movement;
        let mut decoder = Decoder::new(message.bytes);
        match decoder.take()? {
            MessageKind::Ack => return publisher.on_ack(message.from, decoder).map(|()| false),
            MessageKind::Update => {}
            _ => return Err(Malformed("something other than movement")),
        }
        let receiver = receivers.entry(message.from).or_insert_with(|| StateReceiver::of_peer_master(terms));
        receiver.read(&mut decoder, message.sent, cx.store())?;
        decoder.finish()?;
        // The peer takes every entity of an acknowledged packet to have been recorded.
        if !terms.sending.deltas || receiver.states.view.ids().iter().all(|id| cx.store().row(*id).is_some()) {
            receiver.accept(MessageKind::Update, message.from, cx);
        }
        std::mem::swap(states, &mut receiver.states);
        Ok(true)
    }

    /// Calls `found` with the first id and the length of each run of a datagram's entities.
    pub fn peek_movement(bytes: &[u8], found: impl FnMut(EntityId, usize)) {
        peek_ids(bytes, MAX_PACKET_ENTITIES, found);
    }

    /// Adds what a peer lacks of some entities to a message, which must be sent reliably. `ids` is sorted, and the store
    /// has them all.
    pub fn put_batch(&mut self, peer: NodeId, ids: Vec<EntityId>, message: &mut Message, store: &Store, now: Time) {
        let Channel { publisher, frame, .. } = &mut self.batches;
        *frame += u64::from(!ids.is_empty());
        publisher.put_entities((peer, ids), *frame, message, store, now);
    }

    /// Takes what [`put_batch`](Self::put_batch) added. A field that was left out has a write time before all others.
    /// Call [`accept_batch`](Self::accept_batch) once the states are merged.
    pub fn take_batch(
        &mut self,
        decoder: &mut Decoder<'_>,
        message: Incoming<'_>,
        store: &Store,
    ) -> Result<States, Malformed> {
        let Channel { terms, receivers, .. } = &mut self.batches;
        let new = || StateReceiver::of_authority(&terms.schema, &terms.sending.steps);
        let receiver = receivers.entry(message.from).or_insert_with(new);
        receiver.read_batch(decoder, message.sent, store)?;
        Ok(receiver.states.clone())
    }

    /// Keeps the baselines of the batch that was last taken from a peer.
    pub fn accept_batch(&mut self, from: NodeId, store: &Store) {
        if let Some(receiver) = self.batches.receivers.get_mut(&from) {
            receiver.keep_baselines(store);
            // A batch may be as large as the world.
            receiver.states = States::new(store.view().schema().clone());
        }
    }

    /// Calls `found` with the first id and the length of each run of a batch's entities.
    pub fn peek_batch(mut decoder: Decoder<'_>, found: impl FnMut(EntityId, usize)) {
        // A malformed message is rejected whole, so any entities that were listed for it do no harm.
        let _ = decoder.take_ids_up_to(limits::ENTITIES, found);
    }

    /// Forgets what a peer has of some entities, since it may drop them. `ids` is sorted.
    pub fn withdraw(&mut self, peer: NodeId, ids: &[EntityId]) {
        for channel in [&mut self.movement, &mut self.batches] {
            channel.publisher.unsubscribe(peer, ids);
        }
    }

    /// Forgets what a peer has of the batches, which frees the memory of a very large one.
    pub fn forget_batches_to(&mut self, peer: NodeId) {
        self.batches.publisher.remove_peer(peer);
    }

    /// Forgets what all peers have of an entity that has left the store, and may return.
    pub fn forget(&mut self, id: EntityId) {
        for channel in [&mut self.movement, &mut self.batches] {
            channel.publisher.forget(id);
        }
    }

    /// Frees what is kept for peers that are gone, and for entities that are gone or were last sent before `idle_since`.
    pub fn expire(&mut self, is_peer: impl Fn(NodeId) -> bool, idle_since: Time, store: &Store) {
        for Channel { publisher, receivers, .. } in [&mut self.movement, &mut self.batches] {
            receivers.retain(|peer, _| is_peer(*peer));
            for receiver in receivers.values_mut() {
                receiver.forget_all_but(store);
            }
            publisher.expire(&is_peer, idle_since, store);
        }
    }
}
