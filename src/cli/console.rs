//! Writes to the terminal without the panic that `println!` has when a pipe closes.

use std::fmt::Display;
use std::io::{self, IsTerminal, Write};
use std::sync::LazyLock;

use plugsync_workspace_model::document::{Diagnostic, Diagnostics};
use tracing_subscriber::filter::{LevelFilter, Targets};
use tracing_subscriber::fmt;
use tracing_subscriber::prelude::*;

/// Whether standard output was a terminal at the start. A terminal that has been closed no longer reports itself as
/// one.
static HAD_TERMINAL: LazyLock<bool> = LazyLock::new(|| io::stdout().is_terminal());

/// Sends the log to standard error, at the level that `PLUGSYNC_LOG` names. If the program has already installed a
/// subscriber, that one stays.
pub(super) fn start_log(by_default: LevelFilter) {
    LazyLock::force(&HAD_TERMINAL);
    let level = std::env::var("PLUGSYNC_LOG").ok().and_then(|level| level.parse().ok()).unwrap_or(by_default);
    // Other crates' log lines show only at the `trace` level.
    let ours = Targets::new().with_target("plugsync", level).with_default(if level > LevelFilter::DEBUG {
        level
    } else {
        LevelFilter::OFF
    });
    let lines = fmt::layer().with_writer(io::stderr).with_target(false).log_internal_errors(false);
    let _ = tracing_subscriber::registry().with(lines).with(ours).try_init();
}

/// Prints a result on standard output. A closed pipe, as after `head`, is no error, and nor is a closed terminal.
pub(super) fn print(text: &str) -> Result<(), Diagnostics> {
    match writeln!(io::stdout().lock(), "{}", text.trim_end()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe && !*HAD_TERMINAL => {
            Err(Diagnostic::new(format!("cannot write to standard output: {error}"), "send it somewhere else").into())
        }
        _ => Ok(()),
    }
}

pub(super) fn warn(warnings: &[String]) {
    for warning in warnings {
        print_error(&format!("warning: {}", printable(warning)));
    }
}

pub(super) fn print_error(text: &dyn Display) {
    // A failure to write to standard error cannot be reported anywhere.
    let _ = writeln!(io::stderr().lock(), "{text}");
}

/// Text from a user's file, with the control characters that a terminal would act on replaced.
pub(super) fn printable(text: &str) -> String {
    text.replace(char::is_control, "\u{fffd}")
}

/// A path or a value as one word for a shell.
pub(super) fn shell_word(text: &str) -> String {
    if cfg!(windows) {
        // Windows shells take a backslash literally, and only double quotes work in all of them.
        let is_plain = text.chars().all(|letter| letter.is_alphanumeric() || r"\/:._-".contains(letter));
        return if is_plain { text.into() } else { format!("\"{text}\"") };
    }
    // Only a NUL cannot be quoted, and no argument can hold one.
    shlex::try_quote(text).unwrap_or_default().into()
}
