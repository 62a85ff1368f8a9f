use std::path::{Path, PathBuf};

use clap::Args;
use plugsync_conform::{Determinism, check_determinism};
use plugsync_study::{Overrides, load};
use plugsync_workspace_model::document::{Diagnostics, Source, Tree};
use plugsync_workspace_model::limits;
use plugsync_workspace_model::map::Map;

use super::{CommandFailure, console};

/// Validate architectures, experiments and maps, and report every error
#[derive(Args)]
#[command(after_help = "Example: plugsync check demo/*.ron")]
pub(super) struct Check {
    /// Architectures, experiments or maps, in RON
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Also play each game, and replay its turns to find rules that are not deterministic
    #[arg(long)]
    determinism: bool,
}

impl Check {
    pub(super) fn execute(self) -> Result<(), CommandFailure> {
        let (mut errors, mut has_diverged) = (Diagnostics::default(), false);
        for file in &self.files {
            if let Some(map) = as_map(file) {
                if errors.keep(map).is_some() {
                    console::print(&format!("{}: ok", file.display()))?;
                }
                continue;
            }
            let Some(study) = errors.keep(load(file, &Overrides::default())) else { continue };
            console::warn(study.warnings());
            let finding = match self.determinism.then(|| errors.keep(check_determinism(study.plans()))) {
                None => "ok".into(),
                Some(None) => "its game could not be played".into(),
                Some(Some(Determinism::Diverged(divergence))) => {
                    has_diverged = true;
                    divergence.to_string()
                }
                Some(Some(finding)) => format!("ok: {finding}"),
            };
            console::print(&format!("{}: {finding}", file.display()))?;
        }
        errors.finish(Some(()))?;
        if has_diverged { Err(CommandFailure::Broken("some rules are not deterministic".into())) } else { Ok(()) }
    }
}

/// Parses a file as a map, or returns `None` if its RON is not named `Map`. A pipe is skipped, since it can be read
/// only once.
fn as_map(file: &Path) -> Option<Result<Map, Diagnostics>> {
    file.metadata().ok().filter(|it| it.is_file() && it.len() <= limits::FILE_BYTES)?;
    let bytes = std::fs::read(file).ok()?;
    let tree = Tree::parse(&Source::file(file, &bytes).ok()?).ok()?;
    (tree.name() == Some("Map")).then(|| Map::parse(file, &bytes))
}
