mod live_trials;

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::Args;
use indicatif::HumanDuration;
use plugsync_study::{Journal, Overrides, Retention, Setting, Shard, Study, load};

use super::publishing::{BaselineFlags, publish, written};
use super::record::RecordFlag;
use super::trials::{StudyFlags, cores, with_progress};
use super::{CommandFailure, console};

/// A live node mostly sleeps, so one core can run about this many in real time.
const LIVE_NODES_PER_CORE: usize = 32;

/// Run an experiment, or an architecture on the three preset networks
#[derive(Args)]
#[command(after_help = "Example: plugsync run game.ron --cccm NonPredictive --cccm DeadReckoning --network low")]
#[command(allow_negative_numbers = true)]
pub(super) struct Run {
    /// An experiment or an architecture, in RON
    file: PathBuf,
    #[command(flatten)]
    flags: RunFlags,
}

#[derive(Args, Default, PartialEq)]
pub(super) struct RunFlags {
    /// A scheme to run, in place of the file's. Repeatable
    #[arg(long, value_name = "[CONNECTOR=]MODULE")]
    cccm: Vec<String>,
    #[command(flatten)]
    flags: StudyFlags,
    /// Where the files go [default: results/NAME, or with overrides a folder of its own]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Write only the CSV files and experiment.ron: no plots, report or typeset tables
    #[arg(long)]
    no_plots: bool,
    /// Also write frames.csv: each shown and true position in the first replication
    #[arg(long)]
    frames: bool,
    /// Run in real time, over QUIC on loopback, with the same links under it
    #[arg(long)]
    live: bool,
    /// Stop if the output folder holds another experiment's interrupted run. This run's own is always continued
    #[arg(long)]
    resume: bool,
    /// Only print a hash of all that the results depend on: the files, the flags and this program
    #[arg(long)]
    fingerprint: bool,
    /// Run only part I of N, counted from 1, for `plugsync merge` to put together
    #[arg(long, value_name = "I/N", conflicts_with = "baseline")]
    shard: Option<Shard>,
    #[command(flatten)]
    baseline: BaselineFlags,
    #[command(flatten)]
    record: RecordFlag,
}

impl Run {
    pub(super) fn execute(self) -> Result<(), CommandFailure> {
        self.flags.execute(&self.file, Vec::new())
    }
}

impl RunFlags {
    /// Runs the study. The settings in `first` are applied before those from the flags.
    pub(super) fn execute(self, file: &Path, first: Vec<Setting>) -> Result<(), CommandFailure> {
        let mut overrides = Overrides { is_live: self.live, ..self.flags.overrides(self.cccm) };
        overrides.settings.splice(0..0, first);
        let study = load(file, &overrides)?;
        let retention = Retention { shard: self.shard, traces: !self.no_plots, frames: self.frames };
        if self.fingerprint {
            return Ok(console::print(&study.run_id(retention)?)?);
        }
        console::warn(study.warnings());
        let folder =
            study.open_folder(&self.out.unwrap_or_else(|| study.default_folder(self.shard)), !self.no_plots)?;
        let baseline = self.baseline.read(&study, &folder)?;
        let live = live_trials::driver();
        let driver = if self.live { &live } else { &plugsync_testbed::run as &plugsync_study::Driver<'_> };
        self.record.record_trial(&study, driver)?;
        let mut journal = Journal::open(&study, &folder, retention, self.resume)?;
        console::warn(&Vec::from_iter(journal.notice().map(String::from)));
        if self.resume || journal.trials() > 0 {
            console::print_error(&format!("resuming with {} trials done", journal.trials()));
        }

        let jobs = self.flags.jobs().unwrap_or_else(|| if self.live { live_jobs(&study) } else { cores() });
        if self.live {
            let seconds = study.trials().div_ceil(jobs.get()) as f64 * study.duration().secs();
            let (trials, time) = (study.trials(), HumanDuration(Duration::from_secs_f64(seconds)));
            console::print_error(&format!("{trials} live trials, up to {jobs} at once, take at least {time}"));
        }
        if let Err(failure) = with_progress(driver, jobs, |driver, options| journal.fill(driver, options)) {
            journal.abandon();
            return Err(failure);
        }
        let Some(shard) = self.shard else { return publish(journal, &folder, baseline) };
        let (files, trials) = (journal.write_shard(&folder)?, journal.trials());
        journal.close();
        Ok(console::print(&format!("Shard {shard} is done. Trials: {trials}\n{}", written(&folder, &files)))?)
    }
}

fn live_jobs(study: &Study) -> NonZeroUsize {
    NonZeroUsize::new(cores().get() * LIVE_NODES_PER_CORE / study.nodes().max(1)).unwrap_or(NonZeroUsize::MIN)
}
