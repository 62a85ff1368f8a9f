//! The output of a run: CSV files, tables, plots, the HTML report and the terminal's text.

mod analysis_csv_files;
mod analysis_tables;
mod csv_files;
mod entity_names;
mod latex;
mod markdown;
mod metric_tables;
mod plots;
mod report;
mod scene;
mod table;
mod terminal;
mod trajectory;

use std::fs;
use std::io::Write;
use std::path::Path;

use plugsync_workspace_model::document::Diagnostic;

use crate::measured::{MOVEMENT_FILE, MeasuredGame};
use crate::{OutputFolder, Results, Study};
pub(crate) use table::{TableCell, TextTable};
pub use terminal::terminal_tables;

const MANIFEST: &str = ".plugsync-files";
/// The files that every run writes. Their names are checked for conflicts before the run starts.
const ALWAYS_WRITTEN: [&str; 5] =
    ["summary.csv", "replications.csv", "readers.csv", "comparisons.csv", "experiment.ron"];
const WITH_PLOTS: [&str; 3] = ["report.html", "tables.md", "tables.tex"];

impl Study {
    /// Checks, before anything runs, that the results can go to `path`.
    pub fn open_folder(&self, path: &Path, with_plots: bool) -> Result<OutputFolder, Diagnostic> {
        let folder = OutputFolder::open(
            path,
            MANIFEST,
            &[&ALWAYS_WRITTEN[..], if with_plots { &WITH_PLOTS } else { &[] }].concat(),
        )?;
        let record = path.join("experiment.ron");
        if self.is_read_from(&record)
            && fs::read(record).is_ok_and(|text| text != self.resolved_for(&folder).as_bytes())
        {
            return Err(self.own_input_error());
        }
        Ok(folder)
    }
}

impl Results<'_> {
    /// Writes every file to a staging area, and only then replaces the earlier run's files. Returns the files' names.
    pub fn write(&self, folder: &OutputFolder, with_plots: bool) -> Result<Vec<String>, Diagnostic> {
        folder.replace(|stage| {
            csv_files::summary(self, stage.create("summary.csv")?)?;
            csv_files::replications(self, stage.create("replications.csv")?)?;
            csv_files::readers(self, stage.create("readers.csv")?)?;
            analysis_csv_files::write(self, stage)?;
            if let Some(rows) = &self.frames {
                csv_files::frames(self, rows, stage.create("frames.csv")?)?;
            }
            let resolved = self.study.resolved_for(folder);
            stage.create("experiment.ron")?.write_all(resolved.as_bytes())?;
            if let Some(movement) = self.study.measured.as_ref().and_then(MeasuredGame::movement_file) {
                stage.create(MOVEMENT_FILE)?.write_all(&movement)?;
            }
            if with_plots {
                let tables =
                    Vec::from_iter(metric_tables::of_metrics(self).into_iter().chain(analysis_tables::all(self)));
                stage.create("tables.md")?.write_all(markdown::document(self, &tables).as_bytes())?;
                stage.create("tables.tex")?.write_all(latex::document(&tables).as_bytes())?;
                report::write(self, stage, &resolved)?;
            }
            Ok(())
        })
    }
}
