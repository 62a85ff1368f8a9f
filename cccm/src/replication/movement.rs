//! Movement between masters.
//!
//! Masters tell each other reliably of everything else, by routes that may change. So a master cannot know which values
//! a peer holds, and a packet of movement leaves out no field. Under `deltas` its floats are still predicted.

use std::collections::BTreeMap;

use plugsync_workspace_model::architecture::{Masters, Terms, Visibility};
use plugsync_workspace_model::{EntityId, NodeId, States, Store, Time};

use super::messages::{MAX_PACKET_ENTITIES, MessageKind, peek_ids};
use super::publisher::{FlushScope, Publisher};
use super::receiver::StateReceiver;
use crate::wire::{Decoder, Malformed};
use crate::{Context, Delivery, Incoming, Seat};

/// One master's end of the movement datagrams to and from its peers.
pub struct MovementExchange {
    terms: Terms,
    publisher: Publisher,
    /// An entity's movement may come from one peer after another, each with frames of its own.
    receivers: BTreeMap<NodeId, StateReceiver>,
    frame: u64,
}

impl MovementExchange {
    /// `seat` must be that of an authority.
    pub fn new(terms: &Terms, seat: &Seat) -> Self {
        let mut terms = terms.clone();
        terms.sending.interest = None;
        terms.sending.visibility.fill(Visibility::Everyone);
        if terms.masters == Masters::Servers {
            // A server may become the master of what it is sent, and the budget is for players' links.
            terms.sending.steps.fill(None);
            terms.sending.budget = None;
        }
        let publisher = Publisher::new(&terms, seat, Delivery::Datagram).sending_every_field();
        Self { terms, publisher, receivers: BTreeMap::new(), frame: 0 }
    }

    /// Sends each peer the entities that have moved for it, and those that its link had no room for before.
    pub fn send(&mut self, moved: impl Iterator<Item = (NodeId, Vec<EntityId>)>, cx: &mut Context<'_>) {
        self.frame += 1;
        self.publisher.publish_to_each(moved, cx.store(), cx.now());
        self.publisher.flush(FlushScope::Frame(self.frame), cx);
    }

    /// Handles a peer's datagram. If it has states, they are swapped into `states`, and the result is `true`.
    pub fn receive(
        &mut self,
        message: Incoming<'_>,
        states: &mut States,
        cx: &mut Context<'_>,
    ) -> Result<bool, Malformed> {
        let mut decoder = Decoder::new(message.bytes);
        match decoder.take()? {
            MessageKind::Ack => return self.publisher.on_ack(message.from, decoder).map(|()| false),
            MessageKind::Update => {}
            _ => return Err(Malformed("something other than movement")),
        }
        let receiver = self.receivers.entry(message.from).or_insert_with(|| StateReceiver::of_peer_master(&self.terms));
        receiver.read(&mut decoder, message.sent, cx.store())?;
        decoder.finish()?;
        // The peer takes every entity of an acknowledged packet to have been recorded.
        if !self.terms.sending.deltas || receiver.states.view.ids().iter().all(|id| cx.store().row(*id).is_some()) {
            receiver.accept(MessageKind::Update, message.from, cx);
        }
        std::mem::swap(states, &mut receiver.states);
        Ok(true)
    }

    /// Calls `found` with the first id and the length of each run of a datagram's entities.
    pub fn peek_ids(bytes: &[u8], found: impl FnMut(EntityId, usize)) {
        peek_ids(bytes, MAX_PACKET_ENTITIES, found);
    }

    /// Frees what is kept for peers that are gone, and for entities that are gone or were last sent before `idle_since`.
    pub fn expire(&mut self, is_peer: impl Fn(NodeId) -> bool, idle_since: Time, store: &Store) {
        self.receivers.retain(|peer, _| is_peer(*peer));
        for receiver in self.receivers.values_mut() {
            receiver.forget_all_but(store);
        }
        self.publisher.expire(is_peer, idle_since, store);
    }
}
