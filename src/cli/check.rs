use std::path::PathBuf;

use clap::Args;
use plugsync_conform::{Determinism, check_determinism};
use plugsync_study::{Overrides, load};
use plugsync_workspace_model::document::Diagnostics;

use super::{Failure, console};

/// Validate architectures and experiments, and report every error
#[derive(Args)]
#[command(after_help = "Example: plugsync check demo/*.ron")]
pub(super) struct Check {
    /// Architectures or experiments, in RON
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Also play each game, and replay its turns to find rules that are not deterministic
    #[arg(long)]
    determinism: bool,
}

impl Check {
    pub(super) fn execute(self) -> Result<(), Failure> {
        let (mut errors, mut has_diverged) = (Diagnostics::default(), false);
        for file in &self.files {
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
            console::say(&format!("{}: {finding}", file.display()))?;
        }
        errors.finish(Some(()))?;
        if has_diverged { Err(Failure::Broken("some rules are not deterministic".into())) } else { Ok(()) }
    }
}
