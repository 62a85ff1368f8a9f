//! Holds a client to its [`Limits`].

use plugsync_workspace_model::{Column, Time, Value, WorkspaceId};
use serde::{Deserialize, Serialize};

use super::options::Limits;
use crate::Node;

/// How many seconds' worth of traffic may come at once, as it does after an outage.
const BURST_S: f64 = 2.0;
/// About the most that an entity's id and teleport count take in a message.
const ID_BYTES: usize = 24;

/// What one workspace may own in a store. It must fit in one message, since a swap hands it over as one.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(super) struct OwnershipLimit {
    entities: usize,
    bytes: usize,
}

impl OwnershipLimit {
    /// `None` if the limits let a client own any number of entities.
    pub(super) fn of(limits: &Limits) -> Option<Self> {
        (limits.entities < usize::MAX).then_some(Self { entities: limits.entities, bytes: limits.message_bytes })
    }

    /// Checks what a workspace owns in each of a node's stores.
    pub(super) fn check(self, node: &Node, owner: WorkspaceId) -> Result<(), String> {
        for (_, store) in node.stores() {
            let mut bytes = 0;
            for (count, row) in store.owned_by(owner).filter_map(|id| store.row(id)).enumerate() {
                bytes += ID_BYTES + store.view().columns().iter().map(|column| cell_bytes(column, row)).sum::<usize>();
                if count == self.entities {
                    return Err(format!("it owns more than {} entities in one store", self.entities));
                } else if bytes > self.bytes {
                    return Err(format!("it owns more than {} bytes in one store", self.bytes));
                }
            }
        }
        Ok(())
    }
}

/// Two leaky buckets, of messages and of bytes, that drain at the allowed rates.
pub(super) struct RateLimiter {
    pub(super) limits: Limits,
    messages: f64,
    bytes: f64,
    updated: Time,
}

impl RateLimiter {
    pub(super) fn new(limits: Limits, now: Time) -> Self {
        Self { limits, messages: 0.0, bytes: 0.0, updated: now }
    }

    pub(super) fn check_length(&self, bytes: usize) -> Result<(), String> {
        let limit = self.limits.message_bytes;
        if bytes > limit {
            Err(format!("it sent a message of {bytes} bytes, and the limit is {limit}"))
        } else {
            Ok(())
        }
    }

    /// Counts one message of a packet, with the packet's bytes if it is the first. The error says which limit it breaks.
    pub(super) fn spend(&mut self, bytes: usize, now: Time) -> Result<(), String> {
        let Limits { messages_per_s, bytes_per_s, .. } = self.limits;
        let elapsed_s = (now - std::mem::replace(&mut self.updated, now)).secs();
        self.messages = (self.messages - elapsed_s * messages_per_s).max(0.0) + 1.0;
        self.bytes = (self.bytes - elapsed_s * bytes_per_s).max(0.0) + bytes as f64;
        self.check_length(bytes)?;
        if self.messages > messages_per_s * BURST_S {
            Err(format!("it sent more than {messages_per_s} messages a second"))
        } else if self.bytes > bytes_per_s * BURST_S {
            Err(format!("it sent more than {bytes_per_s} bytes a second"))
        } else {
            Ok(())
        }
    }
}

fn cell_bytes(column: &Column, row: usize) -> usize {
    match column {
        Column::Vectors(_) => 24,
        Column::Numbers(_) => 8,
        Column::Rotations(_) => 32,
        Column::Discrete(cells) => value_bytes(&cells[row]),
    }
}

/// An upper bound on the value's encoded size.
fn value_bytes(value: &Value) -> usize {
    match value {
        Value::Text(text) => 3 + text.len(),
        Value::Bytes(bytes) => 3 + bytes.len(),
        Value::List(items) => 3 + items.iter().map(value_bytes).sum::<usize>(),
        Value::Bool(_) => 1,
        Value::Int(_) | Value::Choice(_) | Value::Number(_) => 10,
        Value::Vector(_) | Value::Rotation(_) | Value::Entity(_) => 32,
    }
}
