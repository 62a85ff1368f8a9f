//! The two kinds of failure, which have different exit statuses.

use plugsync_workspace_model::document::{Diagnostic, Diagnostics};

/// Why a command did not succeed.
pub(super) enum CommandFailure {
    BadInput(Diagnostics),
    /// A requirement or a guarantee was broken, rules are not deterministic, or a live game broke off.
    Broken(String),
}

impl From<Diagnostics> for CommandFailure {
    fn from(errors: Diagnostics) -> Self {
        Self::BadInput(errors)
    }
}

impl From<Diagnostic> for CommandFailure {
    fn from(error: Diagnostic) -> Self {
        Self::BadInput(error.into())
    }
}
