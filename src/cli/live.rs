//! What `serve` and `join` share, some of it with `play`.

mod attendance;
mod children;
mod flags;
mod interrupts;
mod join_command;
mod keys;
mod monitoring;
mod summary;

use std::fmt::Display;

use plugsync_workspace_model::document::Diagnostic;

pub(super) use attendance::{Attendance, Duties, Schedule, sleep_for};
pub(super) use flags::{LiveFlags, parse_duration, parse_secret};
pub(super) use interrupts::Interrupts;
pub(super) use join_command::JoinCommand;
pub(super) use keys::{player_key, read_identity, read_secret};
pub(super) use monitoring::start_page;
pub(super) use summary::store_line;

/// Bad input, from an error whose text is "what; how to fix it".
pub(super) fn unusable(error: impl Display) -> Diagnostic {
    explained(error, "correct that, and try again")
}

/// The same, with the help to give if the text has none.
fn explained(error: impl Display, help: &str) -> Diagnostic {
    let text = error.to_string();
    let (what, how) = text.split_once("; ").unwrap_or((&text, help));
    Diagnostic::new(what, how)
}
