mod figures;
mod own_files;
mod survey;
mod template;

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use clap::Args;
use plugsync_study::{Overrides, load};
use plugsync_workspace_model::document::{Diagnostic, Diagnostics};

use super::console;
use own_files::OwnFiles;
use template::Template;

/// Write a commented architecture.ron and experiment.ron that run as they are
#[derive(Args)]
#[command(after_help = "Example: plugsync new my-game --recording match.csv --ping ping.txt")]
pub(super) struct New {
    /// The folder, which is made if need be. Its name names the study
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    #[command(flatten)]
    own: OwnFiles,
}

impl New {
    pub(super) fn execute(self) -> Result<(), Diagnostics> {
        let Self { folder, own } = self;
        let (was_there, mut written) = (folder.exists(), Vec::new());
        let is_tunable = own.are_given();
        if let Err(errors) = write(&folder, own, &mut written) {
            written.iter().for_each(|path| drop(fs::remove_file(path)));
            if !was_there {
                drop(fs::remove_dir(&folder));
            }
            return Err(errors);
        }
        let files = Vec::from_iter(written.iter().map(|path| path.display().to_string()));
        let experiment = console::shell_word(&files[1]);
        let tune =
            if is_tunable { format!("\n  plugsync tune {experiment} --minimize bytes_per_s") } else { String::new() };
        console::say(&format!("Wrote {}. Next:\n  plugsync run {experiment}{tune}", files.join(" and ")))
    }
}

fn write(folder: &Path, own: OwnFiles, written: &mut Vec<PathBuf>) -> Result<(), Diagnostics> {
    let unwritable = |path: &Path, error: io::Error| {
        Diagnostic::new(
            format!("cannot write {}: {error}", path.display()),
            "choose another folder; nothing was changed",
        )
    };
    // Files are named by the way to them from the folder, which must exist for that way to be found.
    fs::create_dir_all(folder).map_err(|error| unwritable(folder, error))?;
    let mut template = Template::for_demo(folder);
    own.fill(&mut template, folder)?;
    for (name, text) in template.files() {
        let path = folder.join(name);
        let mut file = File::create_new(&path).map_err(|error| unwritable(&path, error))?;
        written.push(path.clone());
        file.write_all(text.as_bytes()).map_err(|error| unwritable(&path, error))?;
    }
    load(&folder.join("experiment.ron"), &Overrides::default()).map(drop)
}
