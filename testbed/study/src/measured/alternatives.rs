//! The schemes of plugsync that a measured game is set beside, at about the game's own wire bytes.

use std::sync::Arc;

use plugsync_metrics::{Observer, Setup, stock_metrics};
use plugsync_refinery::Plan;
use plugsync_testbed::Trial;
use plugsync_workspace_model::document::Diagnostic;
use plugsync_workspace_model::{Assets, Time};

use super::experiment::architecture;
use super::{GameLogs, MOVEMENT_FILE};

/// One module that is late and exact, and one that is on time and guesses. Each is also its scheme's name.
pub(super) const MODULES: [&str; 2] = ["Interpolation", "Smoothed(inner: Adaptive)"];
/// The intervals that are tried, in ticks of the game.
const INTERVALS: [f64; 10] = [1.0, 2.0, 3.0, 4.0, 6.0, 8.0, 12.0, 18.0, 30.0, 60.0];
const INTERVAL_MS: std::ops::RangeInclusive<f64> = 1000.0 / 60.0..=1000.0;
/// An interval will do if it takes at most this share of the game's bytes.
const ABOUT_THE_SAME: f64 = 1.05;
/// An interval's bytes are found in a trial of at most this length, the first quarter of which is a warm-up.
const MAX_FITTING_TRIAL: Time = Time::from_secs(20.0);
/// Positions are rounded to this share of the warp threshold.
const STEP_IN_THRESHOLDS: f64 = 0.01;

/// The settings that all the alternatives share.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Alternatives {
    /// The bytes a second of the measured game.
    pub(crate) budget: f64,
    pub(super) interval_ms: f64,
    position_step: Option<f64>,
}

impl Alternatives {
    /// Finds the shortest interval that keeps within the budget in `trial`, or else the longest.
    pub(super) fn fit(logs: &GameLogs, trial: &Trial, budget: f64, warp_threshold: f64) -> Result<Self, Diagnostic> {
        let tick_ms = logs.truth.step.ms().max(*INTERVAL_MS.start());
        let position_step = Some(warp_threshold * STEP_IN_THRESHOLDS).filter(|step| *step > 0.0);
        let mut fitted = Self { budget, interval_ms: tick_ms, position_step };
        for interval_ms in
            INTERVALS.map(|ticks| (ticks * tick_ms).round()).into_iter().filter(|it| it <= INTERVAL_MS.end())
        {
            fitted.interval_ms = interval_ms;
            if fitted.wire_bytes_per_s(logs, trial)? <= budget * ABOUT_THE_SAME {
                break;
            }
        }
        Ok(fitted)
    }

    /// The modules differ only in what they show, so one stands for all.
    fn wire_bytes_per_s(&self, logs: &GameLogs, trial: &Trial) -> Result<f64, Diagnostic> {
        let trial = Trial { duration: logs.end.min(MAX_FITTING_TRIAL), ..self.trial(logs, 0, trial.clone())? };
        let metrics = stock_metrics().into_iter().filter(|metric| metric.definition().name == "wire_bytes_per_s");
        let warmup = Time::from_nanos(trial.duration.nanos() / 4);
        let setup = Setup { metrics: metrics.collect(), warmup, warp_threshold: f64::MAX };
        let mut observer = Observer::new(&trial.plan, trial.measured_stays(), &setup, None);
        // A trial that floods its link has too many bytes.
        let bytes = plugsync_testbed::run(&trial, &mut observer).ok().and_then(|()| observer.finish().connectors[0][0]);
        Ok(bytes.unwrap_or(f64::INFINITY))
    }

    /// The trial of one of the [`MODULES`], on the movement of one run.
    pub(crate) fn trial(&self, logs: &GameLogs, module: usize, trial: Trial) -> Result<Trial, Diagnostic> {
        let (text, movement) =
            (architecture(logs.views.len(), Some(logs), Some((self, MODULES[module]))), logs.true_movement_csv());
        let plan = Plan::from_ron(MOVEMENT_FILE, &text, &mut Assets::new(move |_| Ok(movement.clone())));
        let unfit = |why| {
            Diagnostic::new(format!("the true movement cannot be replayed: {why}"), "check it with `plugsync inspect`")
        };
        Ok(Trial { plan: Arc::new(plan.map_err(|errors| unfit(errors.summary()))?), duration: logs.end, ..trial })
    }

    /// The attributes of the connector, in RON.
    pub(crate) fn attributes(&self) -> String {
        let two_digits = |step: f64| format!("{step:.1e}").parse().unwrap_or(step);
        let steps = |step: f64| {
            format!(r#", quantize: {{"position": {:?}, "velocity": {:?}}}"#, two_digits(step), two_digits(10.0 * step))
        };
        format!("interval_ms: {}, deltas: true{}", self.interval_ms, self.position_step.map(steps).unwrap_or_default())
    }
}
