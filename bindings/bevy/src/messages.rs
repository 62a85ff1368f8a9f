//! What the plug-in reports, as Bevy's messages.

use bevy_ecs::prelude::*;
use plugsync::prelude::{Ending, EventId, MessageError, To};

/// This app's player is in the game, with this number.
#[derive(Message, Debug, Clone, Copy, PartialEq, Eq)]
pub struct Started(pub usize);

/// The game is over here, or could not be joined.
#[derive(Message, Debug, Clone, PartialEq)]
pub struct Ended(pub Ending);

/// A player has joined. It is written in the simulation world before their first tick, and in the main world.
#[derive(Message, Debug, Clone, Copy, PartialEq, Eq)]
pub struct PlayerJoined(pub usize);

/// A player has left for good. It is written in both worlds.
#[derive(Message, Debug, Clone, Copy, PartialEq, Eq)]
pub struct PlayerLeft(pub usize);

/// The shown world has reached an event of the simulation. This comes once for each, so play its sound now.
#[derive(Message, Debug, Clone, PartialEq)]
pub struct Predicted<E: Message>(pub EventId, pub E);

/// The server agrees that a predicted event has happened.
#[derive(Message, Debug, Clone, PartialEq)]
pub struct Confirmed<E: Message>(pub EventId, pub E);

/// A predicted event has not happened after all.
#[derive(Message, Debug, Clone, PartialEq)]
pub struct Cancelled<E: Message>(pub EventId, pub E);

/// Write this to send a [registered](crate::PlugsyncAppExt::add_network_message) message.
#[derive(Message, Debug, Clone, PartialEq)]
pub struct Outgoing<M: Send + Sync + 'static> {
    /// Whom it is for.
    pub to: To,
    /// Its content.
    pub message: M,
    /// Whether it arrives once and in order. If not, it may be lost, late or repeated.
    pub is_reliable: bool,
}

impl<M: Send + Sync + 'static> Outgoing<M> {
    /// A message that arrives once, and in order.
    pub fn new(to: To, message: M) -> Self {
        Self { to, message, is_reliable: true }
    }
}

/// A message has arrived. Any player can send any value, so check it.
#[derive(Message, Debug, Clone, PartialEq)]
pub struct Received<M: Send + Sync + 'static> {
    /// The player who sent it, which nobody can forge. `None` for a dedicated server.
    pub from: Option<usize>,
    /// Its content.
    pub message: M,
}

/// An [`Outgoing`] message could not be sent.
#[derive(Message, Debug, Clone, PartialEq)]
pub struct SendFailed(pub MessageError);
