use std::path::PathBuf;

use clap::{ArgGroup, Args};
use plugsync_metrics::Better;
use plugsync_study::{Goal, Tuning, load, tune};

use super::trials::{StudyFlags, cores, with_progress};
use super::{CommandFailure, console};

/// Search the modules, their parameters, the interval, quantization and deltas for the best that meets the requirements
#[derive(Args)]
#[command(after_help = "Example: plugsync tune experiment.ron --minimize wire_bytes_per_s")]
#[command(allow_negative_numbers = true, group = ArgGroup::new("goal").required(true))]
pub(super) struct Tune {
    /// An experiment with `requirements`
    file: PathBuf,
    /// The metric to make as low as possible. Name its connector if there are several
    #[arg(long, value_name = "[CONNECTOR.]METRIC", group = "goal")]
    minimize: Option<String>,
    /// The metric to make as high as possible
    #[arg(long, value_name = "[CONNECTOR.]METRIC", group = "goal")]
    maximize: Option<String>,
    /// A module to search, in place of all that fit. Repeatable
    #[arg(long)]
    module: Vec<String>,
    /// The shortest interval to try
    #[arg(long, value_name = "MS", default_value = "10")]
    min_interval_ms: f64,
    /// The longest interval to try
    #[arg(long, value_name = "MS", default_value = "2000")]
    max_interval_ms: f64,
    #[command(flatten)]
    flags: StudyFlags,
    /// Where tuned.ron goes [default: results/NAME-tuned]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
}

impl Tune {
    pub(super) fn execute(self) -> Result<(), CommandFailure> {
        let study = load(&self.file, &self.flags.overrides(Vec::new()))?;
        console::warn(study.warnings());
        let folder = study.open_tuning_folder(self.out.as_deref())?;
        let goal = Goal {
            better: if self.minimize.is_some() { Better::Lower } else { Better::Higher },
            metric: self.minimize.or(self.maximize).unwrap_or_default(),
            modules: self.module,
            intervals_ms: self.min_interval_ms..=self.max_interval_ms,
        };
        let jobs = self.flags.jobs().unwrap_or_else(cores);
        let tuning =
            with_progress(&plugsync_testbed::run, jobs, |driver, options| tune(&study, &goal, driver, options))?;
        console::warn(tuning.warnings());
        console::print(&tuning.text())?;
        if !tuning.has_winner() {
            console::warn(&Vec::from_iter(Tuning::earlier_winner(&folder)));
            return Err(CommandFailure::Broken("no module and setting that was tried meets every requirement".into()));
        }
        let path = tuning.write(&folder)?;
        Ok(console::print(&format!("\nWritten to {0}. `plugsync run {0}` checks it again.", path.display()))?)
    }
}
