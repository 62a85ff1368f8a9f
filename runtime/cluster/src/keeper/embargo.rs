//! Keeps a change from the players until a fellow has it, so that no crash takes back what one of them has seen.
//!
//! Movement is exempt: the next update would replace it anyway.

use std::collections::VecDeque;

use plugsync_cccm::wire::Message;
use plugsync_cccm::{Delivery, Host};
use plugsync_workspace_model::{NodeId, Time};

use crate::note::Note;

/// With this many held, the keeper pauses its module, so that no more pile up. Only a keeper that has long been cut off
/// from its heir has so many.
const MOST_HELD: usize = 1 << 18;

#[derive(Default)]
pub(super) struct Embargo {
    /// The serial of the first bulletin that holds every such change so far.
    required: u64,
    confirmed: u64,
    /// Each with the serial that it waits for.
    held: VecDeque<(u64, NodeId, Delivery, Message)>,
}

impl Embargo {
    pub(super) fn impose(&mut self, serial: u64) {
        self.required = serial;
    }

    pub(super) fn is_in_force(&self) -> bool {
        self.confirmed < self.required
    }

    pub(super) fn is_full(&self) -> bool {
        self.held.len() >= MOST_HELD
    }

    pub(super) fn send(&mut self, to: NodeId, delivery: Delivery, message: &Message, now: Time, node: &mut dyn Host) {
        if !self.is_in_force() {
            return node.send(to, delivery, message);
        }
        // A paused module still acknowledges its players' messages. They repeat what is not acknowledged.
        if self.is_full() && delivery == Delivery::Datagram {
            return;
        }
        let mut dated = Message::default();
        dated.begin(&Note::Held(now)).enclose(message);
        self.held.push_back((self.required, to, delivery, dated));
    }

    /// Sends what has waited for no later bulletin than that.
    pub(super) fn lift(&mut self, serial: u64, node: &mut dyn Host) {
        self.confirmed = self.confirmed.max(serial.min(self.required));
        while let Some((_, to, delivery, message)) = self.held.pop_front_if(|(serial, ..)| *serial <= self.confirmed) {
            node.send(to, delivery, &message);
        }
    }
}
