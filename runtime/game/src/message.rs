//! The game's own messages, such as chat.

use plugsync_simulation::{Decoder, Layout, State, to_bytes};

/// Whom a message is for. `P` is what names a player.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum To<P = usize> {
    /// The game that hosts.
    Server,
    /// One player.
    Player(P),
    /// The server and every player, the sender too.
    Everyone,
}

/// A message that has arrived. Any player can send any bytes, so check what it says as you would any input.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Message<P = usize> {
    /// The player who sent it, which nobody can forge. `None` for a dedicated server.
    pub from: Option<P>,
    pub(crate) bytes: Vec<u8>,
}

impl<P> Message<P> {
    /// The content, if it is of this type.
    pub fn read<M: State>(&self) -> Option<M> {
        Decoder::from_bytes(self.bytes.strip_prefix(&tag::<M>())?)
    }
}

/// Tells the types of messages apart, by their names and fields.
fn tag<M: State>() -> [u8; 4] {
    (Layout::of::<M>().fingerprint() as u32).to_le_bytes()
}

pub(crate) fn encode<M: State>(message: &M) -> Vec<u8> {
    [&tag::<M>()[..], &to_bytes(message)].concat()
}
