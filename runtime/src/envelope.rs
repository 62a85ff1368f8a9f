use plugsync_cccm::wire::{Decoder, Malformed, append};
use plugsync_workspace_model::{CallError, Time};
use serde::{Deserialize, Serialize};

/// The first byte of every message.
const WIRE_VERSION: u8 = 2;

/// What the runtime puts in front of each message.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Envelope {
    pub(crate) lane: Lane,
    pub(crate) sent: Time,
}

/// The connector that a message travels on. A remote call is named by its actor's part and the store's place there.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Lane {
    /// From one replica to another. The epoch counts the connector's modules, so none meets another's bytes.
    Sync {
        connector: u16,
        epoch: u32,
    },
    Read {
        actor: u32,
        store: u16,
    },
    /// Followed by the writes.
    Write {
        actor: u32,
        store: u16,
    },
    /// Followed by the view, for a read that succeeded. With no outcome, the call must be put again.
    Reply {
        actor: u32,
        outcome: Option<Result<(), CallError>>,
    },
    /// On the way to the connector's module of that epoch.
    Swap {
        connector: u16,
        epoch: u32,
        step: Step,
    },
    /// From one replica to another that is not its peer.
    Aside {
        connector: u16,
        epoch: u32,
    },
    /// An operation, from its actor to the node of its store.
    Submit {
        actor: u32,
        store: u16,
    },
    Verdict {
        actor: u32,
    },
}

/// The steps of a swap, in order.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Step {
    Yield,
    /// Followed by a view. It is the only step that goes to the authority.
    Estate,
    Begin,
    /// For a type with rules, followed by the verdicts on the workspace's last operations.
    Resume,
}

impl Envelope {
    #[inline]
    pub(crate) fn write_to(self, buffer: &mut Vec<u8>) {
        append(&(WIRE_VERSION, self), buffer);
    }

    /// The envelope, and the content after it.
    #[inline]
    pub(crate) fn open(bytes: &[u8]) -> Result<(Self, &[u8]), Malformed> {
        let mut decoder = Decoder::new(bytes);
        if decoder.take::<u8>()? != WIRE_VERSION {
            return Err(Malformed("a message in another version of the wire format"));
        }
        Ok((decoder.take()?, decoder.rest()))
    }
}
