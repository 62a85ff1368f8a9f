//! How the commands that run a study end: the files, the tables, and the exit status.

use std::path::{Path, PathBuf};

use clap::Args;
use plugsync_study::{Baseline, Journal, OutputFolder, Study, terminal_tables};
use plugsync_workspace_model::document::Diagnostic;

use super::{CommandFailure, console};

#[derive(Args, Default, PartialEq)]
pub(super) struct BaselineFlags {
    /// The results of an earlier run. Exit with 1 if a metric is significantly worse than there
    #[arg(long, value_name = "DIR")]
    baseline: Option<PathBuf>,
    /// The share by which a metric may be worse than the baseline's, such as 0.05 [default: 0, and 0.1 for `measure`]
    #[arg(long, value_name = "SHARE", requires = "baseline", value_parser = share)]
    tolerance: Option<f64>,
}

/// A game that runs in real time differs a little from day to day, in all its replications alike.
const TOLERANCE_OF_MEASURED: f64 = 0.1;

fn share(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|share| (0.0..1.0).contains(share)).ok_or("write a share from 0 to below 1: for 5%, 0.05")
}

impl BaselineFlags {
    pub(super) fn folder(&self) -> Option<&Path> {
        self.baseline.as_deref()
    }

    pub(super) fn read(&self, study: &Study, out: &OutputFolder) -> Result<Option<Baseline>, Diagnostic> {
        let Some(folder) = &self.baseline else { return Ok(None) };
        if out.is_at(folder) {
            let message = format!("this run would replace its own baseline, {}", folder.display());
            return Err(Diagnostic::new(message, "choose another folder with `--out DIR`"));
        }
        let default = if study.is_measured() { TOLERANCE_OF_MEASURED } else { 0.0 };
        Baseline::read(folder, self.tolerance.unwrap_or(default), study).map(Some)
    }
}

pub(super) fn publish(
    journal: Journal<'_>,
    folder: &OutputFolder,
    baseline: Option<Baseline>,
) -> Result<(), CommandFailure> {
    let mut results = journal.results()?;
    if let Some(baseline) = baseline {
        results.compare_with(baseline);
    }
    console::warn(&results.warnings());
    let files = results.write(folder, journal.retention().traces)?;
    journal.close();
    console::print(&format!("{}\n\n{}", terminal_tables(&results), written(folder, &files)))?;
    let failures = [results.unmet_requirements(), results.regressions()].into_iter().flatten();
    failures
        .reduce(|first, second| format!("{first}; and {second}"))
        .map_or(Ok(()), |why| Err(CommandFailure::Broken(why)))
}

/// The line that says where the files are. A subfolder stands for all the files in it.
pub(super) fn written(folder: &OutputFolder, files: &[String]) -> String {
    let mut entries: Vec<_> = files.iter().filter_map(|file| file.split_inclusive('/').next()).collect();
    entries.dedup();
    format!("Written to {}: {}", folder.path().display(), entries.join(", "))
}
