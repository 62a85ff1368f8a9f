//! Writes to the terminal without the panic that `println!` has when a pipe closes.

use std::fmt::Display;
use std::io::{self, Write};

use plugsync_workspace_model::document::{Diagnostic, Diagnostics};

/// Prints a result. A reader that has stopped listening, as `head` does, is no error.
pub(super) fn say(text: &str) -> Result<(), Diagnostics> {
    match writeln!(io::stdout().lock(), "{}", text.trim_end()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(Diagnostic::new(format!("cannot write to standard output: {error}"), "send it somewhere else").into())
        }
        _ => Ok(()),
    }
}

pub(super) fn warn(warnings: &[String]) {
    warnings.iter().for_each(|warning| complain(&format!("warning: {}", printable(warning))));
}

pub(super) fn complain(text: &dyn Display) {
    // There is nowhere left to report a failure of this.
    let _ = writeln!(io::stderr().lock(), "{text}");
}

/// Text from a user's file, without the codes that a terminal would act on.
pub(super) fn printable(text: &str) -> String {
    text.replace(char::is_control, "\u{fffd}")
}
