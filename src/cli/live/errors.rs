//! Turns the errors of a live node into diagnostics.

use std::fmt::Display;

use plugsync_workspace_model::document::Diagnostic;

/// An error of bad input, from an error whose text has the form "what is wrong; how to fix it".
pub(in crate::cli) fn bad_input(error: impl Display) -> Diagnostic {
    bad_input_with_help(error, "correct that, and try again")
}

/// As [`bad_input`], with the `help` to give if the error's text does not say how to fix it.
pub(super) fn bad_input_with_help(error: impl Display, help: &str) -> Diagnostic {
    let text = error.to_string();
    let (what, how) = text.split_once("; ").unwrap_or((&text, help));
    Diagnostic::new(what, how)
}
