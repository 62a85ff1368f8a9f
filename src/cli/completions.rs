use clap::{Args, CommandFactory};
use clap_complete::{Shell, generate};
use plugsync_workspace_model::document::Diagnostics;

use super::{Cli, console};

/// Print the script that completes commands and options in a shell
#[derive(Args)]
#[command(after_help = "Example: plugsync completions fish > ~/.config/fish/completions/plugsync.fish")]
pub(super) struct Completions {
    /// The shell to write for
    shell: Shell,
}

impl Completions {
    pub(super) fn execute(self) -> Result<(), Diagnostics> {
        // `generate` would panic on a pipe that has closed, so it writes to a buffer.
        let mut script = Vec::new();
        generate(self.shell, &mut Cli::command(), "plugsync", &mut script);
        console::print(&String::from_utf8_lossy(&script))
    }
}
