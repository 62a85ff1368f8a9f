//! What `score` and `measure` share: how logs are read, and how their study is run.

use std::path::PathBuf;

use clap::Args;
use plugsync_recordings::{MovementOptions, read_movement};
use plugsync_study::{Baseline, GameLogs, Journal, Measurement, MovementLog, OutputFolder, Setting, Study, TruthLog};
use plugsync_workspace_model::Time;
use plugsync_workspace_model::document::Diagnostic;

use super::data_files::DataFile;
use super::publishing::{BaselineFlags, publish};
use super::survey::{DEFAULT_MAX_GAP_S, RecordingSurvey};
use super::trials::{cores, with_progress};
use super::{CommandFailure, console};

#[derive(Args)]
pub(super) struct ScoringFlags {
    /// How far a step must be off to count as a jump, in the game's units [default: the way covered in 50 ms]
    #[arg(long, value_name = "DISTANCE")]
    warp_threshold: Option<String>,
    /// A true move that is faster than this is a teleport [default: found from the server's log]
    #[arg(long, value_name = "SPEED", value_parser = positive)]
    teleport_speed: Option<f64>,
    /// The clients' fixed frame rate. A frame that a log lacks then counts as a frozen picture
    #[arg(long, value_name = "RATE", value_parser = frame_period)]
    pub(super) frame_hz: Option<Time>,
    /// Where the files go
    #[arg(long, value_name = "DIR", default_value = "results/measured")]
    out: PathBuf,
    /// Write only the CSV files and experiment.ron: no plots, report or typeset tables
    #[arg(long)]
    no_plots: bool,
}

pub(super) fn positive(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|number: &f64| *number > 0.0 && number.is_finite()).ok_or("write a number above 0")
}

fn frame_period(text: &str) -> Result<Time, &'static str> {
    let rate_hz = text.parse().ok().filter(|rate_hz| (1.0..=10_000.0).contains(rate_hz));
    rate_hz.map(|rate_hz: f64| Time::from_secs(1.0 / rate_hz)).ok_or("write a rate from 1 to 10000")
}

pub(super) fn setting(flag: &'static str, field: &str, value: impl std::fmt::Display) -> Setting {
    Setting { flag, text: format!("{field}={value}") }
}

/// Reads a log, and prints the warnings about it.
pub(super) fn read_log(file: &DataFile<'_>, options: &MovementOptions) -> Result<MovementLog, Diagnostic> {
    let movement = read_movement(&file.bytes, options).map_err(|error| file.refuse(error))?;
    file.warn(&movement.warnings);
    Ok(MovementLog { name: file.name(), movement })
}

impl ScoringFlags {
    /// The server's log, and the warp threshold that suits its movement, if anything moves.
    pub(super) fn survey(&self, mut log: MovementLog) -> (TruthLog, Option<f64>) {
        log.movement.drop_stale_samples();
        let survey = RecordingSurvey::of(&log.movement);
        let max_gap_s = survey.as_ref().and_then(|it| it.max_gap_s).unwrap_or(DEFAULT_MAX_GAP_S);
        let teleport_speed = self.teleport_speed.or(survey.as_ref().and_then(|it| it.teleport_speed));
        let warp_threshold = survey.map(|it| it.warp_threshold());
        (TruthLog { log, max_gap_s, teleport_speed }, warp_threshold)
    }

    pub(super) fn settings(&self) -> Option<Setting> {
        self.warp_threshold.as_ref().map(|distance| setting("--warp-threshold", "warp_threshold", distance))
    }

    pub(super) fn open_folder(&self, study: &Study) -> Result<OutputFolder, Diagnostic> {
        study.open_folder(&self.out, !self.no_plots)
    }

    /// Scores the logs, writes the results, and judges them. `suited_threshold` is for a game that was given none.
    pub(super) fn conclude(
        &self,
        mut measurement: Measurement,
        (logs, suited_threshold): (Vec<GameLogs>, Option<f64>),
        baseline: &BaselineFlags,
    ) -> Result<(), CommandFailure> {
        // Jumps can be compared with a baseline's only at the same threshold.
        let threshold = baseline.folder().and_then(Baseline::warp_threshold_in).or(suited_threshold);
        if let Some(threshold) = threshold.filter(|_| self.warp_threshold.is_none()) {
            console::print_error(&format!(
                "a step is a jump if it is off by {threshold}; `--warp-threshold` changes that"
            ));
            measurement.overrides.settings.push(setting("--warp-threshold", "warp_threshold", threshold));
        }
        let study = measurement.study(logs)?;
        console::warn(study.warnings());
        let folder = self.open_folder(&study)?;
        let baseline = baseline.read(&study, &folder)?;
        let mut journal = Journal::temporary(&study, !self.no_plots)?;
        with_progress(&plugsync_testbed::run, cores(), |driver, options| journal.fill(driver, options))?;
        publish(journal, &folder, baseline)
    }
}
