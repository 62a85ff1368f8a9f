use plugsync_cccm::wire::{Decoder, Malformed, append};
use plugsync_workspace_model::{CallError, Time};
use serde::{Deserialize, Serialize};

/// The low bits of every message's first byte.
const WIRE_VERSION: u8 = 2;
const VERSION_BITS: u32 = 2;
/// The other bits of that byte name a [`Lane::Sync`] whose connector and epoch are below these numbers. They are 0 for
/// any other lane, which then follows in full.
const SHORT_CONNECTORS: u8 = 9;
const SHORT_EPOCHS: u8 = 7;

/// The header that the runtime puts in front of each message.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Envelope {
    pub(crate) lane: Lane,
    pub(crate) sent: Time,
}

/// The kind of a message, and which connector or call it belongs to. The order of the variants is part of the wire format.
///
/// `actor` is an actor's part in the plan, and `store` is a store's index in that actor's wiring.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Lane {
    /// From one replica to another. The epoch counts the connector's swaps, so that no module gets another's messages.
    Sync { connector: u16, epoch: u32 },
    /// A remote read.
    Read { actor: u32, store: u16 },
    /// A remote write. The writes follow.
    Write { actor: u32, store: u16 },
    /// The answer to a remote call. The view follows if a read succeeded. No outcome means that the call must be retried.
    Reply { actor: u32, outcome: Option<Result<(), CallError>> },
    /// A step of the swap that takes a connector to the module of `epoch`.
    Swap { connector: u16, epoch: u32, step: SwapStep },
    /// A datagram from one replica directly to another that is not its peer.
    Aside { connector: u16, epoch: u32 },
    /// An operation, from its actor to the node of its store.
    Submit { actor: u32, store: u16 },
    /// A verdict, from the node of an operation's store to the operation's actor.
    Verdict { actor: u32 },
    /// An operation that one of several masters has run, and its verdict, for the host's log.
    Decided { connector: u16 },
}

/// The steps of a swap, in order.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum SwapStep {
    /// Asks a client to hold its calls and send a snapshot.
    Yield,
    /// A view of the entities that the client is the master of follows. This is the only step that goes to the authority.
    Snapshot,
    /// Tells a client to start the new module with an empty copy.
    Begin,
    /// Tells a client to resume its calls. Under rules, the verdicts on the workspace's latest operations follow.
    Resume,
}

impl Envelope {
    #[inline]
    pub(crate) fn write_to(self, buffer: &mut Vec<u8>) {
        match self.lane {
            Lane::Sync { connector, epoch } if connector < SHORT_CONNECTORS.into() && epoch < SHORT_EPOCHS.into() => {
                let short_lane = 1 + connector as u8 + SHORT_CONNECTORS * epoch as u8;
                append(&(short_lane << VERSION_BITS | WIRE_VERSION, self.sent), buffer);
            }
            lane => append(&(WIRE_VERSION, lane, self.sent), buffer),
        }
    }

    /// Decodes the envelope of a message, and returns it with the content that follows.
    #[inline]
    pub(crate) fn open(bytes: &[u8]) -> Result<(Self, &[u8]), Malformed> {
        let mut decoder = Decoder::new(bytes);
        let first: u8 = decoder.take()?;
        if first % (1 << VERSION_BITS) != WIRE_VERSION {
            return Err(Malformed("a message in another version of the wire format"));
        }
        let lane = match (first >> VERSION_BITS).checked_sub(1) {
            Some(short) => {
                Lane::Sync { connector: (short % SHORT_CONNECTORS).into(), epoch: (short / SHORT_CONNECTORS).into() }
            }
            None => decoder.take()?,
        };
        Ok((Self { lane, sent: decoder.take()? }, decoder.rest()))
    }
}
