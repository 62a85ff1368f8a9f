//! What the commands that run trials share: their flags, the progress bar, and the meaning of a failure.

use std::num::NonZeroUsize;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::available_parallelism;

use clap::Args;
use indicatif::{ProgressBar, ProgressStyle};
use plugsync_runtime::{Breakdown, Fault, Probe};
use plugsync_study::{Driver, Overrides, RunOptions, Setting};
use plugsync_testbed::{Trial, TrialError};
use plugsync_workspace_model::document::Diagnostics;

use super::{CommandFailure, SetFlags};

#[derive(Args, Default, PartialEq)]
pub(super) struct StudyFlags {
    /// A network to run on, in place of the file's: a preset such as low or 4g, or `Network(delay: …, loss: …)`. Repeatable
    #[arg(long, value_name = "PRESET_OR_RON")]
    network: Vec<String>,
    #[command(flatten)]
    settings: SetFlags,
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
}

impl StudyFlags {
    pub(super) fn overrides(&self, cccm: Vec<String>) -> Overrides {
        let mut overrides = Overrides { networks: self.network.clone(), ..self.settings.with_modules(cccm) };
        let shorthands = [
            ("--duration-s", "duration_s", &self.duration_s),
            ("--warmup-s", "warmup_s", &self.warmup_s),
            ("--replications", "replications", &self.replications),
            ("--seed", "seed", &self.seed),
        ];
        for (flag, path, value) in shorthands {
            overrides.settings.extend(value.iter().map(|value| Setting { flag, text: format!("{path}={value}") }));
        }
        overrides
    }

    pub(super) fn jobs(&self) -> Option<NonZeroUsize> {
        NonZeroUsize::new(self.jobs?.into())
    }
}

pub(super) fn cores() -> NonZeroUsize {
    available_parallelism().unwrap_or(NonZeroUsize::MIN)
}

/// Runs trials under a progress bar. Copies that diverge are reported as a broken guarantee, and any other failure as
/// bad input.
pub(super) fn with_progress<T, E: Into<Diagnostics>>(
    driver: &Driver<'_>,
    jobs: NonZeroUsize,
    work: impl FnOnce(&Driver<'_>, &RunOptions<'_>) -> Result<T, E>,
) -> Result<T, CommandFailure> {
    let has_diverged = AtomicBool::new(false);
    let watched = |trial: &Trial, probe: &mut dyn Probe| {
        driver(trial, probe).inspect_err(|error| {
            let diverges = matches!(
                error,
                TrialError::Node { fault: Fault::Breakdown(Breakdown::Diverged(_) | Breakdown::Differs(..)), .. }
            );
            has_diverged.fetch_or(diverges, Ordering::Relaxed);
        })
    };
    // The bar hides itself unless standard error is a terminal.
    let bar = ProgressBar::no_length();
    let progress = |done: usize, planned: Option<usize>| {
        if bar.position() == 0 {
            let template =
                if planned.is_some() { "{bar:40} {pos}/{len} trials, {eta} left" } else { "{pos} trials in {elapsed}" };
            bar.set_style(ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar()));
        }
        if let Some(planned) = planned {
            bar.set_length(planned as u64);
        }
        bar.set_position(done as u64);
    };
    let outcome = work(&watched, &RunOptions { jobs, progress: &progress }).map_err(Into::into);
    bar.finish_and_clear();
    outcome.map_err(
        |errors| if has_diverged.into_inner() { CommandFailure::Broken(errors.summary()) } else { errors.into() },
    )
}
