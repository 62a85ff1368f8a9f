use std::io::Write;
use std::path::{Path, PathBuf};

use clap::Args;
use plugsync_study::read_tree;
use plugsync_workspace_model::document::{Diagnostic, Diagnostics};
use plugsync_workspace_model::files::read_file;
use plugsync_workspace_model::generator::{HEADING, generate};

use super::console;
use super::temp_files::temp_file_beside;

/// Write typed Rust accessors and operations for a game's types
#[derive(Args)]
#[command(after_help = "Example: plugsync generate game.ron --out src/generated.rs")]
pub(super) struct Generate {
    /// An architecture, or an experiment that has or names one. Only its `types` and its `wire_seed` are read
    file: PathBuf,
    /// Where the code goes. Only a file that was generated is replaced [default: standard output]
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
}

impl Generate {
    pub(super) fn execute(self) -> Result<(), Diagnostics> {
        let tree = read_tree(&self.file, None)?;
        let code = match tree.get(&["architecture"]).map(|inner| (inner, inner.file())) {
            Some((named, Some(file))) => generate(&read_tree(&file, Some(named))?),
            Some((inner, None)) => generate(inner),
            None => generate(&tree),
        }?;
        self.out.map_or_else(|| console::print(&code), |out| Ok(write(&out, &code)?))
    }
}

fn write(out: &Path, code: &str) -> Result<(), Diagnostic> {
    let is_ours = |old: Vec<u8>| {
        old.is_empty() || String::from_utf8_lossy(&old).lines().next().is_some_and(|it| it.ends_with(HEADING))
    };
    if out.exists() && !(out.is_file() && read_file(out).is_ok_and(is_ours)) {
        let message = format!("{} is not a file that `plugsync generate` wrote", out.display());
        return Err(Diagnostic::new(message, "name another, or remove it first"));
    }
    let written = temp_file_beside(out, 0o666).and_then(|mut temp_file| {
        temp_file.write_all(code.as_bytes())?;
        temp_file.persist(out)?;
        Ok(())
    });
    written.map_err(|error| Diagnostic::new(format!("cannot write {}: {error}", out.display()), "check `--out`"))
}
