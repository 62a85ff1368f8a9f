//! The commit gate holds a change back from the players until the backup server has it, so that no crash undoes what a
//! player has seen.
//!
//! Movement is exempt: the next update would replace it anyway.

use std::collections::VecDeque;

use plugsync_cccm::wire::Message;
use plugsync_cccm::{Delivery, Messenger};
use plugsync_workspace_model::{NodeId, Time};

use crate::messages::ClusterMessage;

/// With this many messages held, the server pauses its module, so that no more pile up. Only a server that has long
/// been cut off from its backup holds so many.
const MAX_HELD: usize = 1 << 18;

#[derive(Default)]
pub(super) struct BackupCommitGate {
    /// The serial of the first batch that holds every gated change so far.
    required: u64,
    confirmed: u64,
    /// The held messages, each with the serial that it waits for.
    held: VecDeque<(u64, NodeId, Delivery, Message)>,
}

impl BackupCommitGate {
    pub(super) fn close_until(&mut self, serial: u64) {
        self.required = serial;
    }

    pub(super) fn is_closed(&self) -> bool {
        self.confirmed < self.required
    }

    pub(super) fn is_full(&self) -> bool {
        self.held.len() >= MAX_HELD
    }

    pub(super) fn send(
        &mut self,
        to: NodeId,
        delivery: Delivery,
        message: &Message,
        now: Time,
        node: &mut dyn Messenger,
    ) {
        if !self.is_closed() {
            return node.send(to, delivery, message);
        }
        // A paused module still acknowledges its players' messages. Dropping those is safe: players resend what is not
        // acknowledged.
        if self.is_full() && delivery == Delivery::Datagram {
            return;
        }
        let mut held_message = Message::default();
        held_message.begin(&ClusterMessage::Held(now)).enclose(message);
        self.held.push_back((self.required, to, delivery, held_message));
    }

    /// Sends the held messages that wait for the batch `serial` or an earlier one.
    pub(super) fn release(&mut self, serial: u64, node: &mut dyn Messenger) {
        self.confirmed = self.confirmed.max(serial.min(self.required));
        while let Some((_, to, delivery, message)) = self.held.pop_front_if(|(serial, ..)| *serial <= self.confirmed) {
            node.send(to, delivery, &message);
        }
    }
}
