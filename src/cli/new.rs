use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use clap::Args;
use plugsync_workspace_model::Problem;
use plugsync_workspace_model::document::{Diagnostic, Diagnostics};

use super::console;

const TEMPLATES: [(&str, &str); 2] = [
    ("architecture.ron", include_str!("new/architecture.ron")),
    ("experiment.ron", include_str!("new/experiment.ron")),
];
/// The name that the templates carry, as RON.
const PLACEHOLDER: &str = "\"demo\"";

/// Write a commented architecture.ron and experiment.ron that run as they are
#[derive(Args)]
#[command(after_help = "Example: plugsync new demo")]
pub(super) struct New {
    /// The folder, which is made if need be. Its name names the study
    #[arg(value_name = "DIR")]
    folder: PathBuf,
}

impl New {
    pub(super) fn execute(self) -> Result<(), Diagnostics> {
        let mut written = Vec::new();
        if let Err((path, error)) = self.write(&mut written) {
            written.iter().for_each(|path| drop(fs::remove_file(path)));
            let message = format!("cannot write {}: {error}", path.display());
            return Err(Diagnostic::new(message, "choose another folder; nothing was changed").into());
        }
        let [architecture, experiment] = TEMPLATES.map(|(file, _)| self.folder.join(file));
        let (architecture, experiment) = (architecture.display(), experiment.display().to_string());
        console::say(&format!(
            "Wrote {architecture} and {experiment}. Next:\n  plugsync run {}",
            console::shell_word(&experiment)
        ))
    }

    fn write(&self, written: &mut Vec<PathBuf>) -> Result<(), (PathBuf, io::Error)> {
        fs::create_dir_all(&self.folder).map_err(|error| (self.folder.clone(), error))?;
        let name = self
            .folder
            .file_name()
            .and_then(|name| name.to_str())
            .filter(|name| Problem::unless_printable(name).is_ok());
        let name = name.map_or(PLACEHOLDER.into(), |name| format!("{name:?}"));
        let mut write = |path: &Path, template: &str| {
            let mut file = File::create_new(path)?;
            written.push(path.into());
            file.write_all(template.replace(PLACEHOLDER, &name).as_bytes())
        };
        let files = TEMPLATES.map(|(file, template)| (self.folder.join(file), template));
        files.into_iter().try_for_each(|(path, template)| write(&path, template).map_err(|error| (path, error)))
    }
}
