//! Checks the frames that the first player saw in a scenario of writes.
//!
//! A correct module may lag by seconds, so each check compares the module with its own behaviour before the fault
//! began.

use std::ops::Range;

use plugsync_workspace_model::Time;

use crate::probe::ShownFrame;
use crate::routine::{PHASE_CHANGE_S, REST_S, SPEED, TELEPORT_DISTANCE};
use crate::scenario::Scenario;

/// The scenarios' one-way delay.
const DELAY_S: f64 = 0.05;
/// An allowance for the phases of two frame clocks, and for the error in estimating the shared clock.
const SLACK_S: f64 = 0.05;
/// The baseline period, in which the module has settled and no fault has begun.
const STEADY_S: Range<f64> = 5.0..10.0;

/// When a scenario starts, and for how many seconds it runs. With `None`, it runs until the copies converge. `cap_s` is
/// the module's cap on extrapolation.
pub(crate) fn span(scenario: Scenario, cap_s: f64) -> (Time, Option<f64>) {
    let seconds = match scenario {
        Scenario::LongRun => return (Time::from_ms(f64::from(u32::MAX) - 35_000.0), Some(70.0)),
        Scenario::Silence => Some(PHASE_CHANGE_S + cap_s + 5.0),
        Scenario::Drift => Some(200.0),
        Scenario::MoveAfterRest | Scenario::Stall => Some(40.0),
        Scenario::Reordering | Scenario::Teleport | Scenario::Turning | Scenario::HandOver => Some(20.0),
        _ => None,
    };
    (Time::ZERO, seconds)
}

/// Checks the first player's frames against what the scenario requires.
pub(crate) fn check(scenario: Scenario, trace: &[ShownFrame], interval_s: f64, cap_s: f64) -> Result<(), String> {
    let during = |seconds: Range<f64>| trace.iter().filter(move |seen| seconds.contains(&seen.at_s));
    let lags = || during(STEADY_S).map(lag_s);
    let (min_lag_s, max_lag_s) = (lags().fold(f64::MAX, f64::min), lags().fold(0.0, f64::max));
    // The latest that a change may show: the steady lag, plus the time that an update takes to be sent and to arrive.
    let late_s = max_lag_s + DELAY_S + interval_s + SLACK_S;
    let end_s = span(scenario, cap_s).1.unwrap_or_default();
    if during(if scenario == Scenario::Silence { 0.0..end_s } else { end_s - 5.0..end_s }).next().is_none() {
        return Err("the player is not shown the entity".into());
    }
    match scenario {
        Scenario::MoveAfterRest => {
            check_never(during(REST_S[1]..end_s), |seen| lag_s(seen) > late_s, "it starts late, or slowly")?;
            // A predicting module may overshoot, and a smoothing one builds its lag up again. But if an interpolating
            // module jumps ahead of its delay, it has wrongly stretched the move over the rest.
            let step = |pair: &[ShownFrame]| pair[1].shown.x - pair[0].shown.x;
            let usual_step =
                trace.windows(2).filter(|pair| STEADY_S.contains(&pair[0].at_s)).map(step).fold(0.0, f64::max);
            let leaps =
                trace.windows(2).filter(|pair| pair[1].at_s > REST_S[1] && step(pair) > usual_step + SPEED * SLACK_S);
            let shows_past = min_lag_s > DELAY_S + interval_s / 2.0;
            let what = "it leaps ahead of its own delay, as if the move had begun during the rest";
            check_never(leaps.map(|pair| &pair[1]), |seen| shows_past && lag_s(seen) < min_lag_s - SLACK_S, what)
        }
        Scenario::Silence => {
            let after_cap = || during(PHASE_CHANGE_S + DELAY_S + SLACK_S + cap_s..end_s);
            let stood = after_cap().next().map(|seen| seen.shown);
            check_never(
                after_cap(),
                |seen| Some(seen.shown) != stood,
                "it still moves, past the cap that the module states",
            )
        }
        Scenario::Reordering => check_score_never_falls(trace),
        Scenario::LongRun | Scenario::Drift | Scenario::Stall => {
            let (before, after) = (MotionStats::of(during(STEADY_S)), MotionStats::of(during(end_s - 5.0..end_s)));
            if after.error > 1.25 * before.error + SPEED * 0.01 {
                return Err(format!("its mean error has grown from {:.2} to {:.2}", before.error, after.error));
            }
            if after.moves < 0.8 * before.moves {
                return Err(format!("it moves in {} frames of 5 s, where it did in {}", after.moves, before.moves));
            }
            Ok(())
        }
        Scenario::Teleport => {
            check_never(
                trace.iter(),
                |seen| (0.01 * TELEPORT_DISTANCE..0.99 * TELEPORT_DISTANCE).contains(&seen.shown.y),
                "it is shown on the way between",
            )?;
            check_never(
                during(end_s - 5.0..end_s),
                |seen| (seen.shown.y - TELEPORT_DISTANCE).abs() > 1.0,
                "it has not arrived",
            )
        }
        Scenario::Turning => {
            // An angle may lag more than the position, so allow an extra radian. A turn the long way round passes the
            // opposite side, which is further off than that.
            let wrong = during(STEADY_S.start..end_s).find(|seen| seen.angle_error > late_s + 1.0);
            wrong.map_or(Ok(()), |ShownFrame { at_s, angle_error, .. }| {
                Err(format!("at {at_s:.3} s it turns the long way round, and is {angle_error:.2} radians off"))
            })
        }
        Scenario::HandOver => {
            // A predicting module may move back by as much as it had extrapolated.
            let is_back = |pair: &&[ShownFrame]| {
                pair[0].shown.x - pair[1].shown.x > SPEED * (2.0 * (DELAY_S + interval_s) + SLACK_S)
            };
            check_never(
                trace.windows(2).filter(is_back).map(|pair| &pair[1]),
                |_| true,
                "it snaps back to an older position",
            )?;
            check_score_never_falls(trace)
        }
        _ => Ok(()),
    }
}

fn lag_s(seen: &ShownFrame) -> f64 {
    (seen.truth.x - seen.shown.x) / SPEED
}

fn check_never<'s>(
    mut frames: impl Iterator<Item = &'s ShownFrame>,
    is_wrong: impl Fn(&ShownFrame) -> bool,
    what: &str,
) -> Result<(), String> {
    frames.find(|seen| is_wrong(seen)).map_or(Ok(()), |ShownFrame { at_s, shown, truth, .. }| {
        Err(format!(
            "at {at_s:.3} s {what}: shown at ({:.1}, {:.1}), truly at ({:.1}, {:.1})",
            shown.x, shown.y, truth.x, truth.y
        ))
    })
}

fn check_score_never_falls(trace: &[ShownFrame]) -> Result<(), String> {
    let fall = trace.windows(2).find(|pair| pair[1].score < pair[0].score);
    fall.map_or(Ok(()), |pair| {
        Err(format!("at {:.3} s a field goes back from {} to the older {}", pair[1].at_s, pair[0].score, pair[1].score))
    })
}

/// How an entity was shown over a period.
struct MotionStats {
    error: f64,
    /// The number of frames in which the entity moved.
    moves: f64,
}

impl MotionStats {
    fn of<'s>(frames: impl Iterator<Item = &'s ShownFrame>) -> Self {
        let frames = Vec::from_iter(frames);
        let error = frames.iter().map(|seen| seen.shown.distance(seen.truth)).sum::<f64>() / frames.len().max(1) as f64;
        Self { error, moves: frames.windows(2).filter(|pair| pair[0].shown != pair[1].shown).count() as f64 }
    }
}
