//! The reliable messages that wait at the host for a client who reads more slowly than other players send to it.
//!
//! They wait here and not in the transport, so that each counts against its sender and not against its recipient.

use std::collections::{BTreeMap, VecDeque};

use plugsync_workspace_model::NodeId;

/// What a waiting message costs besides its bytes, so that empty messages are bounded too.
const MESSAGE_OVERHEAD: usize = 64;

#[derive(Default)]
pub(super) struct RelayQueue {
    by_sender: BTreeMap<NodeId, VecDeque<Vec<u8>>>,
    /// The sender whose turn it was last.
    last_served: Option<NodeId>,
    cost: usize,
}

/// What a message counts for while it waits.
pub(super) fn cost(message: &[u8]) -> usize {
    message.len() + MESSAGE_OVERHEAD
}

impl RelayQueue {
    pub(super) fn cost(&self) -> usize {
        self.cost
    }

    pub(super) fn has_from(&self, sender: NodeId) -> bool {
        self.by_sender.contains_key(&sender)
    }

    pub(super) fn push(&mut self, sender: NodeId, message: &[u8]) {
        self.cost += cost(message);
        self.by_sender.entry(sender).or_default().push_back(message.to_vec());
    }

    /// Takes the oldest message of the next sender in turn.
    pub(super) fn pop(&mut self) -> Option<(NodeId, Vec<u8>)> {
        let later = self.last_served.and_then(|last| self.by_sender.range(last..).find(|(it, _)| **it != last));
        let sender = *later.or_else(|| self.by_sender.first_key_value())?.0;
        let messages = self.by_sender.get_mut(&sender)?;
        let message = messages.pop_front()?;
        if messages.is_empty() {
            self.by_sender.remove(&sender);
        }
        self.last_served = Some(sender);
        self.cost -= cost(&message);
        Some((sender, message))
    }

    /// Drops the messages of a sender that has left.
    pub(super) fn forget(&mut self, sender: NodeId) {
        self.cost -= self.by_sender.remove(&sender).iter().flatten().map(|message| cost(message)).sum::<usize>();
    }
}
