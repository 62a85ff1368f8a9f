use plugsync_runtime::Ending;

use super::errors::{bad_input, bad_input_with_help};
use crate::cli::CommandFailure;

/// Why a node has stopped.
pub(in crate::cli) enum Stop {
    /// By a signal, or by `--duration-s`.
    Requested {
        was_admitted: bool,
    },
    Ended(Ending),
    /// The process's role has given up on the session, for this reason.
    Abandoned(String),
}

impl Stop {
    /// The outcome for a process that runs no further node. A client that was never admitted has failed, even if it is
    /// the user who gave up.
    pub(in crate::cli) fn outcome(self) -> Result<(), CommandFailure> {
        match self {
            Self::Requested { was_admitted: true } => Ok(()),
            Self::Requested { was_admitted: false } => {
                Err(bad_input("stopped before the server had answered; check that it runs and can be reached").into())
            }
            Self::Ended(ending @ Ending::Refused(_)) => {
                Err(bad_input_with_help(ending, "check that the server runs, and that this is its invite").into())
            }
            Self::Ended(ending) if ending.is_orderly() => {
                tracing::info!("{ending}");
                Ok(())
            }
            Self::Ended(ending) => Err(CommandFailure::Broken(ending.to_string())),
            Self::Abandoned(why) => Err(CommandFailure::Broken(why)),
        }
    }

    /// What went wrong, if it is something that another session may not meet.
    pub(in crate::cli) fn reason_to_retry(&self) -> Option<String> {
        match self {
            Self::Requested { .. } | Self::Ended(Ending::Left | Ending::Drained | Ending::Fault(_)) => None,
            Self::Ended(ending) => (!ending.is_replaced()).then(|| ending.to_string()),
            Self::Abandoned(why) => Some(why.clone()),
        }
    }
}
