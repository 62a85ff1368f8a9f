//! What a run leaves behind.

mod findings;
mod folder;
mod latex;
mod markdown;
mod plots;
mod replications;
mod report;
mod sheets;
mod table;
mod terminal;
mod verdict_sheets;

use std::fs;
use std::io::Write;
use std::path::{Component, Path};

use plugsync_workspace_model::document::Diagnostic;

use crate::{Results, Study};
pub(crate) use findings::{Entry, Finding};
pub use folder::Folder;
pub(crate) use plots::PlotSettings;
pub(crate) use replications::{RowKey, read_replications};
pub(crate) use sheets::FrameRows;
pub(crate) use table::{entry, to_place_of};
pub use terminal::terminal_tables;

const MANIFEST: &str = ".plugsync-files";
/// The files of every run, which can be checked before it starts.
const ALWAYS: [&str; 5] = ["summary.csv", "replications.csv", "readers.csv", "comparisons.csv", "experiment.ron"];
const WITH_PLOTS: [&str; 3] = ["report.html", "tables.md", "tables.tex"];

impl Study {
    /// Checks, before anything runs, that the results can go to `path`.
    pub fn open_folder(&self, path: &Path, with_plots: bool) -> Result<Folder, Diagnostic> {
        let folder = Folder::open(path, MANIFEST, &[&ALWAYS[..], if with_plots { &WITH_PLOTS } else { &[] }].concat())?;
        let record = path.join("experiment.ron");
        if self.is_read_from(&record)
            && fs::read(record).is_ok_and(|text| text != self.resolved_for(&folder).as_bytes())
        {
            return Err(self.own_input_error());
        }
        Ok(folder)
    }

    pub(crate) fn is_read_from(&self, file: &Path) -> bool {
        fs::canonicalize(file).is_ok_and(|file| fs::canonicalize(&self.file).is_ok_and(|input| input == file))
    }

    pub(crate) fn own_input_error(&self) -> Diagnostic {
        let message = format!("this run would rewrite its own input, {}", self.file.display());
        Diagnostic::new(message, "choose another folder with `--out DIR`, and keep your edits in a copy")
    }

    pub(crate) fn resolved_for(&self, folder: &Folder) -> String {
        self.resolved.pretty(&|file| seen_from(folder.path(), file))
    }
}

impl Results<'_> {
    /// Writes every file, and only then puts them in place of the earlier run's. Returns their names.
    pub fn write(&self, folder: &Folder, with_plots: bool) -> Result<Vec<String>, Diagnostic> {
        folder.replace(|stage| {
            sheets::summary(self, stage.create("summary.csv")?)?;
            sheets::replications(self, stage.create("replications.csv")?)?;
            sheets::readers(self, stage.create("readers.csv")?)?;
            verdict_sheets::write(self, stage)?;
            if let Some(rows) = &self.frames {
                sheets::frames(self, rows, stage.create("frames.csv")?)?;
            }
            let resolved = self.study.resolved_for(folder);
            stage.create("experiment.ron")?.write_all(resolved.as_bytes())?;
            if with_plots {
                let tables = Vec::from_iter(table::of_metrics(self).into_iter().chain(findings::findings(self)));
                stage.create("tables.md")?.write_all(markdown::document(self, &tables).as_bytes())?;
                stage.create("tables.tex")?.write_all(latex::document(&tables).as_bytes())?;
                report::write(self, stage, &resolved)?;
            }
            Ok(())
        })
    }
}

/// A file's path as a RON file in `folder` names it: relative, unless the two share no folder but the root.
pub fn seen_from(folder: &Path, file: &Path) -> String {
    let [folder, file] = [folder, file].map(|path| fs::canonicalize(path).unwrap_or_else(|_| path.into()));
    let mut shared = folder.components().zip(file.components()).take_while(|(a, b)| a == b);
    let are_related = shared.any(|(step, _)| matches!(step, Component::Normal(_)));
    let path = pathdiff::diff_paths(&file, &folder).filter(|_| are_related).unwrap_or(file);
    path.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/")
}

/// A user's name for something, as a file name that is safe on every system.
pub fn slug(name: &str) -> String {
    let words = name.split(|letter: char| !letter.is_alphanumeric() && letter != '_').filter(|word| !word.is_empty());
    let slug: String = words.collect::<Vec<_>>().join("-").chars().take(50).collect();
    if slug.is_empty() { "unnamed".into() } else { slug }
}
