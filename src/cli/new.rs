mod example;
mod figures;
mod moves;
mod own_files;
mod project;
mod requirements;
mod survey;
mod template;

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use clap::Args;
use plugsync_experiments::Example;
use plugsync_study::{Overrides, load};
use plugsync_workspace_model::document::{Diagnostic, Diagnostics};

use super::console;
use own_files::OwnFiles;
use template::Template;

/// Each file's path in the new folder, and its text. The first is the one to run.
type Files = Vec<(&'static str, String)>;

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
    /// Start a Rust project, with a module, a behaviour and a conformance test of its own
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
        let mut made = Made::default();
        let next = self.write(&folder, &mut made).inspect_err(|_| made.undo())?;
        let files = Vec::from_iter(made.files.iter().map(|path| path.display().to_string()));
        console::say(&format!("Wrote {}. Next:\n  {}", files.join(", "), next.join("\n  ")))
    }

    /// Returns the commands to go on with.
    fn write(self, folder: &Path, made: &mut Made) -> Result<Vec<String>, Diagnostics> {
        let word = |path: &Path| console::shell_word(&path.display().to_string());
        if self.is_crate {
            let (files, dependency) = project::files(folder, self.source.as_deref())?;
            made.write(folder, &files)?;
            if self.source.is_none() {
                console::say(&format!(
                    "The project has `plugsync = {dependency}`. To use a clone of yours, give --source DIR."
                ))?;
            }
            let cargo = ["cargo test", "cargo run --release -- run experiment.ron"].map(String::from);
            return Ok([format!("cd {}", word(folder))].into_iter().chain(cargo).collect());
        }
        let (is_tunable, mut template) = (self.example.is_none(), Template::for_demo(folder));
        // Files are named by the way to them from the folder, which must exist for that way to be found.
        made.folder(folder)?;
        let requirements = self.own.fill(&mut template, folder)?;
        let files = self.example.map_or_else(|| template.files(), example::files);
        made.write(folder, &files)?;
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

/// What has been made so far, so that a failure can take it back.
#[derive(Default)]
struct Made {
    /// The outermost first.
    folders: Vec<PathBuf>,
    files: Vec<PathBuf>,
}

impl Made {
    fn folder(&mut self, folder: &Path) -> Result<(), Diagnostic> {
        let lacking = Vec::from_iter(folder.ancestors().take_while(|it| !it.as_os_str().is_empty() && !it.exists()));
        self.folders.extend(lacking.into_iter().rev().map(PathBuf::from));
        fs::create_dir_all(folder).map_err(|error| unwritable(folder, &error))
    }

    fn write(&mut self, folder: &Path, files: &Files) -> Result<(), Diagnostic> {
        for (name, text) in files {
            let path = folder.join(name);
            self.folder(path.parent().unwrap_or(folder))?;
            let mut file = File::create_new(&path).map_err(|error| unwritable(&path, &error))?;
            self.files.push(path.clone());
            file.write_all(text.as_bytes()).map_err(|error| unwritable(&path, &error))?;
        }
        Ok(())
    }

    fn undo(&self) {
        self.files.iter().for_each(|file| drop(fs::remove_file(file)));
        self.folders.iter().rev().for_each(|folder| drop(fs::remove_dir(folder)));
    }
}

fn unwritable(path: &Path, error: &io::Error) -> Diagnostic {
    Diagnostic::new(format!("cannot write {}: {error}", path.display()), "choose another folder; nothing was changed")
}
