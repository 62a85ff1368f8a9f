mod live_trials;

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::available_parallelism;
use std::time::Duration;

use clap::Args;
use indicatif::{HumanDuration, ProgressBar, ProgressStyle};
use plugsync_runtime::{Breakdown, Fault, Probe};
use plugsync_study::{Driver, Overrides, Results, RunOptions, Setting, Study, load, run, terminal_tables};
use plugsync_testbed::{Trial, TrialError};
use plugsync_workspace_model::document::Diagnostics;

use super::{Failure, Settings, console};

/// A live node mostly sleeps, so a core keeps time for about this many.
const LIVE_NODES_PER_CORE: usize = 32;

/// Run an experiment, or an architecture on the three preset networks
#[derive(Args)]
#[command(after_help = "Example: plugsync run game.ron --cccm NonPredictive --cccm DeadReckoning --network low")]
#[command(allow_negative_numbers = true)]
pub(super) struct Run {
    /// An experiment or an architecture, in RON
    file: PathBuf,
    /// A scheme to run, in place of the file's. Repeatable
    #[arg(long, value_name = "[CONNECTOR=]MODULE")]
    cccm: Vec<String>,
    /// A network to run on, in place of the file's: a preset such as low or 4g, or `Network(delay: …, loss: …)`. Repeatable
    #[arg(long, value_name = "PRESET_OR_RON")]
    network: Vec<String>,
    #[command(flatten)]
    settings: Settings,
    /// Seconds in each trial, warm-up included
    #[arg(long, value_name = "SECONDS")]
    duration_s: Option<String>,
    /// Seconds at the start of each trial that are not measured
    #[arg(long, value_name = "SECONDS")]
    warmup_s: Option<String>,
    /// Independent trials of each scheme on each network
    #[arg(long, value_name = "COUNT")]
    replications: Option<String>,
    /// The number that fixes every random choice
    #[arg(long)]
    seed: Option<String>,
    /// Trials to run at once, which changes no result [default: one for each core, and more with --live]
    #[arg(long, value_name = "COUNT", value_parser = clap::value_parser!(u16).range(1..=1024))]
    jobs: Option<u16>,
    /// Where the files go [default: results/NAME, or with overrides a folder of its own]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Write no plots and no report
    #[arg(long)]
    no_plots: bool,
    /// Also write frames.csv: each shown and true position in the first replication
    #[arg(long)]
    frames: bool,
    /// Run in real time, over QUIC on loopback, with the same links under it
    #[arg(long)]
    live: bool,
}

impl Run {
    pub(super) fn execute(self) -> Result<(), Failure> {
        let mut overrides =
            Overrides { networks: self.network, is_live: self.live, ..self.settings.with_modules(self.cccm) };
        let shorthands = [
            ("--duration-s", "duration_s", self.duration_s),
            ("--warmup-s", "warmup_s", self.warmup_s),
            ("--replications", "replications", self.replications),
            ("--seed", "seed", self.seed),
        ];
        for (flag, path, value) in shorthands {
            overrides.settings.extend(value.map(|value| Setting { flag, text: format!("{path}={value}") }));
        }
        let study = load(&self.file, &overrides)?;
        console::warn(study.warnings());
        let folder = study.open_folder(&self.out.unwrap_or_else(|| study.default_folder()))?;

        // The bar hides itself unless standard error is a terminal.
        let style = ProgressStyle::with_template("{bar:40} {pos}/{len} trials, {eta} left");
        let bar =
            ProgressBar::new(study.trials() as u64).with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()));
        let jobs = self
            .jobs
            .and_then(|jobs| NonZeroUsize::new(jobs.into()))
            .unwrap_or_else(|| default_jobs(&study, self.live));
        if self.live {
            let seconds = study.trials().div_ceil(jobs.get()) as f64 * study.duration().secs();
            let (trials, time) = (study.trials(), HumanDuration(Duration::from_secs_f64(seconds)));
            console::complain(&format!("{trials} live trials, up to {jobs} at once, take at least {time}"));
        }
        let options = RunOptions {
            jobs,
            traces: !self.no_plots,
            frames_in: self.frames.then(|| folder.scratch()),
            progress: &|| bar.inc(1),
        };
        let live = live_trials::driver();
        let results = run_on(if self.live { &live } else { &plugsync_testbed::run }, &study, &options);
        bar.finish_and_clear();
        let results = results?;
        console::warn(&results.warnings());

        let files = results.write(&folder, !self.no_plots)?;
        let mut entries: Vec<_> = files.iter().filter_map(|file| file.split_inclusive('/').next()).collect();
        entries.dedup();
        Ok(console::say(&format!(
            "{}\n\nWritten to {}: {}",
            terminal_tables(&results),
            folder.path().display(),
            entries.join(", ")
        ))?)
    }
}

/// Copies that diverge break a guarantee. Any other failure of a trial is due to its input.
fn run_on<'s>(driver: &Driver<'_>, study: &'s Study, options: &RunOptions<'_>) -> Result<Results<'s>, Failure> {
    let has_diverged = AtomicBool::new(false);
    let watched = |trial: &Trial, probe: &mut dyn Probe| {
        driver(trial, probe).inspect_err(|error| {
            let diverges = matches!(error, TrialError::Node { fault: Fault::Breakdown(Breakdown::Diverged(_)), .. });
            has_diverged.fetch_or(diverges, Ordering::Relaxed);
        })
    };
    run(study, &watched, options).map_err(|error| {
        if has_diverged.into_inner() { Failure::Broken(Diagnostics::from(error).summary()) } else { error.into() }
    })
}

fn default_jobs(study: &Study, is_live: bool) -> NonZeroUsize {
    let cores = available_parallelism().map_or(1, NonZeroUsize::get);
    let jobs = if is_live { cores * LIVE_NODES_PER_CORE / study.nodes().max(1) } else { cores };
    NonZeroUsize::new(jobs).unwrap_or(NonZeroUsize::MIN)
}
