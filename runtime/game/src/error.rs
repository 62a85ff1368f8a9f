use std::{fmt, io};

use plugsync_workspace_model::Problem;
use plugsync_workspace_model::document::Diagnostics;

/// Why a game could not be started or changed.
#[derive(thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The module, the network or the architecture has errors.
    #[error(transparent)]
    Ron(#[from] Diagnostics),
    /// The options do not fit the game.
    #[error(transparent)]
    Unfit(#[from] Problem),
    /// The invite cannot be read.
    #[cfg(feature = "quic")]
    #[error(transparent)]
    Invite(#[from] plugsync_live::BadInvite),
    /// QUIC could not be set up.
    #[cfg(feature = "quic")]
    #[error(transparent)]
    Setup(#[from] plugsync_live::SetupError),
    /// The operating system gave no thread, socket or random numbers.
    #[error("cannot start the game: {0}")]
    System(#[from] io::Error),
}

/// Shows the message, because `main` prints the `Debug` form of an error that it returns.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
