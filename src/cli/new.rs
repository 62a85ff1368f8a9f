mod example;
mod figures;
mod output;
mod own_files;
mod project;
mod requirements;
mod template;

use std::fs;
use std::path::{Path, PathBuf};

use clap::Args;
use plugsync_experiments::Example;
use plugsync_study::{Overrides, load};
use plugsync_workspace_model::document::{Diagnostic, Diagnostics};

use super::console;
use output::{CreatedPaths, unwritable};
use own_files::OwnFiles;
use template::Template;

/// Write a commented architecture.ron and experiment.ron that run as they are, a stock example, or a Rust project
#[derive(Args)]
#[command(after_help = "Example: plugsync new my-game --recording match.csv --ping ping.txt")]
pub(super) struct New {
    /// The folder, which is made if need be. Its name names the study [default with --example: the example's name]
    #[arg(value_name = "DIR", required_unless_present = "example")]
    folder: Option<PathBuf>,
    /// Write out a stock example
    #[arg(long, value_name = "NAME", value_parser = example::parser(), conflicts_with_all = ["is_crate", "recording", "ping"])]
    example: Option<Example>,
    /// Start a Rust project, with a game in its own structs, a module, and a test of each
    #[arg(long = "crate", conflicts_with_all = ["recording", "ping"])]
    is_crate: bool,
    /// With --crate: the checkout of plugsync to depend on [default: the one that this program was built from]
    #[arg(long, value_name = "DIR")]
    source: Option<PathBuf>,
    #[command(flatten)]
    own: OwnFiles,
}

impl New {
    pub(super) fn execute(self) -> Result<(), Diagnostics> {
        if self.source.is_some() && !self.is_crate {
            return Err(Diagnostic::new("--source is for a Rust project", "add --crate, or leave it out").into());
        }
        let folder = self.folder.clone().or(self.example.map(|example| example.name.into())).unwrap_or_default();
        let mut created = CreatedPaths::default();
        let next = self.write(&folder, &mut created).inspect_err(|_| created.undo())?;
        let files = Vec::from_iter(created.files.iter().map(|path| path.display().to_string()));
        console::print(&format!("Wrote {}. Next:\n  {}", files.join(", "), next.join("\n  ")))
    }

    /// Writes the files, and returns the commands that the user should run next.
    fn write(self, folder: &Path, created: &mut CreatedPaths) -> Result<Vec<String>, Diagnostics> {
        let word = |path: &Path| console::shell_word(&path.display().to_string());
        if self.is_crate {
            let (files, dependency) = project::files(folder, self.source.as_deref())?;
            created.write(folder, &files)?;
            if self.source.is_none() {
                console::print(&format!(
                    "The project has `plugsync = {dependency}`. To use a clone of yours, give --source DIR."
                ))?;
            }
            let cargo = ["test", "run --release -- play experiment.ron", "run --release -- run experiment.ron"]
                .map(|arguments| format!("cargo {arguments}"));
            return Ok([format!("cd {}", word(folder))].into_iter().chain(cargo).collect());
        }
        let (is_tunable, mut template) = (self.example.is_none(), Template::for_demo(folder));
        // Data files are named by relative paths from the folder, which must exist for those paths to be computed.
        created.folder(folder)?;
        let requirements = self.own.fill(&mut template, folder)?;
        let files = self.example.map_or_else(|| template.files(), example::files);
        created.write(folder, &files)?;
        let main = folder.join(files[0].0);
        if let Some(mut requirements) = requirements.filter(|_| self.example.is_none()) {
            requirements.make_attainable(&main)?;
            template.set("requirements", requirements.ron(template.get("store")));
            fs::write(&main, &template.files()[0].1).map_err(|error| unwritable(&main, &error))?;
        }
        load(&main, &Overrides::default())?;
        let tune = is_tunable.then(|| format!("plugsync tune {} --minimize wire_bytes_per_s", word(&main)));
        Ok([format!("plugsync run {}", word(&main))].into_iter().chain(tune).collect())
    }
}
