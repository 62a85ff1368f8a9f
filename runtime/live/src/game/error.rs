use std::fmt;

use plugsync_workspace_model::document::Diagnostics;
use plugsync_workspace_model::{CallError, Problem};

use crate::{BadInvite, SetupError};

/// Why a [`Game`](crate::Game) could not do what it was asked.
#[derive(thiserror::Error)]
#[non_exhaustive]
pub enum GameError {
    /// The architecture has errors.
    #[error(transparent)]
    Architecture(#[from] Diagnostics),
    /// The invite cannot be read.
    #[error(transparent)]
    Invite(#[from] BadInvite),
    /// The network could not be set up.
    #[error(transparent)]
    Setup(#[from] SetupError),
    /// A name or a change does not fit the game.
    #[error(transparent)]
    Unfit(#[from] Problem),
    /// The game has not joined yet.
    #[error("the game has not started; wait for `Event::Started`")]
    NotStarted,
    /// The store could not be read.
    #[error(transparent)]
    Call(#[from] CallError),
}

/// Shows the message, because `main` prints the `Debug` form of an error that it returns.
impl fmt::Debug for GameError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
