use plugsync_cccm::wire::{Decoder, Malformed, append};
use plugsync_workspace_model::{CallError, Time};
use serde::{Deserialize, Serialize};

/// The first byte of every message.
const WIRE_VERSION: u8 = 1;

/// What the runtime puts in front of each message.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Envelope {
    pub(crate) lane: Lane,
    pub(crate) sent: Time,
}

/// The connector that a message travels on. A remote call is named by its transmitter in the plan.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(crate) enum Lane {
    /// From one replica to another. The epoch counts the connector's modules, so none meets another's bytes.
    Sync {
        connector: u16,
        epoch: u32,
    },
    Read {
        call: u32,
    },
    /// Followed by the writes.
    Write {
        call: u32,
    },
    /// Followed by the view, for a read that succeeded.
    Reply {
        call: u32,
        outcome: Result<(), CallError>,
    },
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
