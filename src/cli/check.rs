use std::path::PathBuf;

use clap::Args;
use plugsync_study::{Overrides, load};
use plugsync_workspace_model::document::Diagnostics;

use super::console;

/// Validate architectures and experiments, and report every error
#[derive(Args)]
#[command(after_help = "Example: plugsync check demo/*.ron")]
pub(super) struct Check {
    /// Architectures or experiments, in RON
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
}

impl Check {
    pub(super) fn execute(self) -> Result<(), Diagnostics> {
        let mut errors = Diagnostics::default();
        for file in &self.files {
            if let Some(study) = errors.keep(load(file, &Overrides::default())) {
                console::warn(study.warnings());
                console::say(&format!("{}: ok", file.display()))?;
            }
        }
        errors.finish(Some(()))
    }
}
