//! The game's own messages, such as chat, which pass through no store. The host relays them.

use plugsync_workspace_model::{Time, WorkspaceId};
use serde::{Deserialize, Serialize};

const MAX_MESSAGE_BYTES: usize = 4096;
/// What a player may send. It is low enough that no player can fill another's link.
const BYTES_PER_S: f64 = 16_384.0;
/// What a message counts for besides its bytes.
const OVERHEAD_BYTES: usize = 64;
/// A sender may save up this long's worth.
pub(super) const BURST: Time = Time::from_secs(1.0);

/// Whom a message is for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Recipient {
    /// The host.
    Server,
    /// One player.
    Player(WorkspaceId),
    /// The host and every player, the sender too.
    Everyone,
}

/// Why a message was not sent.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum MessageError {
    /// The message has this many bytes.
    #[error("a message of {0} bytes is longer than the limit of {MAX_MESSAGE_BYTES}; split it")]
    TooLong(usize),
    /// The player is over the rate limit.
    #[error(
        "a player may send {BYTES_PER_S} bytes of messages a second, each counting {OVERHEAD_BYTES} more; send it later"
    )]
    TooFast,
    /// The game has not started, or has ended.
    #[error("the game is not running; send messages between its start and its end")]
    NotRunning,
    /// Nobody has that number.
    #[error("there is no such player in the game")]
    NoSuchPlayer,
}

pub(super) fn check_length(bytes: &[u8]) -> Result<(), MessageError> {
    if bytes.len() > MAX_MESSAGE_BYTES { Err(MessageError::TooLong(bytes.len())) } else { Ok(()) }
}

/// A leaky bucket for one player's messages.
#[derive(Default)]
pub(super) struct MessageLimiter {
    level: f64,
    updated: Time,
}

impl MessageLimiter {
    /// Counts a message, unless it is too long or would exceed a `burst`'s worth.
    pub(super) fn spend(&mut self, bytes: &[u8], burst: Time, now: Time) -> Result<(), MessageError> {
        check_length(bytes)?;
        let elapsed = now - std::mem::replace(&mut self.updated, now);
        self.level = (self.level - BYTES_PER_S * elapsed.secs().max(0.0)).max(0.0);
        let level = self.level + (bytes.len() + OVERHEAD_BYTES) as f64;
        if level > BYTES_PER_S * burst.secs() {
            return Err(MessageError::TooFast);
        }
        self.level = level;
        Ok(())
    }
}
