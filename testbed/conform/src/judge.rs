//! What must hold of the frames that a player saw.
//!
//! A module may lag by seconds, so each rule sets it against its own showing before the trouble began.

use std::ops::Range;

use plugsync_workspace_model::Time;

use crate::drill::{LEAP, MOMENT_S, REST_S, SPEED};
use crate::scenarios::Scenario;
use crate::witness::Seen;

/// The scenarios' one-way delay.
const DELAY_S: f64 = 0.05;
/// For the phases of two frame clocks, and for the estimate of a shared one.
const SLACK_S: f64 = 0.05;
/// By then a module has settled, and no trouble has begun.
const STEADY_S: Range<f64> = 5.0..10.0;

/// When a scenario starts, and for how many seconds it runs. With none, it runs until the copies converge.
pub(crate) fn span(scenario: Scenario, cap_s: f64) -> (Time, Option<f64>) {
    let seconds = match scenario {
        Scenario::LongRun => return (Time::from_ms(f64::from(u32::MAX) - 35_000.0), Some(70.0)),
        Scenario::Silence => Some(MOMENT_S + cap_s + 5.0),
        Scenario::Drift => Some(200.0),
        Scenario::MoveAfterRest | Scenario::Stall => Some(40.0),
        Scenario::Reordering | Scenario::Teleport | Scenario::Turning | Scenario::HandOver => Some(20.0),
        _ => None,
    };
    (Time::ZERO, seconds)
}

pub(crate) fn trace(scenario: Scenario, trace: &[Seen], interval_s: f64, cap_s: f64) -> Result<(), String> {
    let during = |seconds: Range<f64>| trace.iter().filter(move |seen| seconds.contains(&seen.at_s));
    let lags = || during(STEADY_S).map(lag_s);
    let (least_lag_s, most_lag_s) = (lags().fold(f64::MAX, f64::min), lags().fold(0.0, f64::max));
    // News of a change takes this much longer than a steady motion lags.
    let late_s = most_lag_s + DELAY_S + interval_s + SLACK_S;
    let end_s = span(scenario, cap_s).1.unwrap_or_default();
    if during(if scenario == Scenario::Silence { 0.0..end_s } else { end_s - 5.0..end_s }).next().is_none() {
        return Err("the player is not shown the entity".into());
    }
    match scenario {
        Scenario::MoveAfterRest => {
            never(during(REST_S[1]..end_s), |seen| lag_s(seen) > late_s, "it starts late, or slowly")?;
            // One that predicts may overshoot, and one that glides builds its lag up again. One that shows the past has
            // stretched the move over the rest if it leaps ahead of its delay.
            let step = |pair: &[Seen]| pair[1].shown.x - pair[0].shown.x;
            let usual_step =
                trace.windows(2).filter(|pair| STEADY_S.contains(&pair[0].at_s)).map(step).fold(0.0, f64::max);
            let leaps =
                trace.windows(2).filter(|pair| pair[1].at_s > REST_S[1] && step(pair) > usual_step + SPEED * SLACK_S);
            let shows_past = least_lag_s > DELAY_S + interval_s / 2.0;
            let what = "it leaps ahead of its own delay, as if the move had begun during the rest";
            never(leaps.map(|pair| &pair[1]), |seen| shows_past && lag_s(seen) < least_lag_s - SLACK_S, what)
        }
        Scenario::Silence => {
            let after_cap = || during(MOMENT_S + DELAY_S + SLACK_S + cap_s..end_s);
            let stood = after_cap().next().map(|seen| seen.shown);
            never(after_cap(), |seen| Some(seen.shown) != stood, "it still moves, past the cap that the module states")
        }
        Scenario::Reordering => never_falls(trace),
        Scenario::LongRun | Scenario::Drift | Scenario::Stall => {
            let (before, after) = (Showing::of(during(STEADY_S)), Showing::of(during(end_s - 5.0..end_s)));
            if after.error > 1.25 * before.error + SPEED * 0.01 {
                return Err(format!("its mean error has grown from {:.2} to {:.2}", before.error, after.error));
            }
            if after.moves < 0.8 * before.moves {
                return Err(format!("it moves in {} frames of 5 s, where it did in {}", after.moves, before.moves));
            }
            Ok(())
        }
        Scenario::Teleport => {
            never(
                trace.iter(),
                |seen| (0.01 * LEAP..0.99 * LEAP).contains(&seen.shown.y),
                "it is shown on the way between",
            )?;
            never(during(end_s - 5.0..end_s), |seen| (seen.shown.y - LEAP).abs() > 1.0, "it has not arrived")
        }
        Scenario::Turning => {
            // An angle may lag more than the position does. The long way round passes the opposite side.
            let wrong = during(STEADY_S.start..end_s).find(|seen| seen.angle_error > late_s + 1.0);
            wrong.map_or(Ok(()), |Seen { at_s, angle_error, .. }| {
                Err(format!("at {at_s:.3} s it turns the long way round, and is {angle_error:.2} radians off"))
            })
        }
        Scenario::HandOver => {
            // A module that predicts may give up as much as it had added.
            let is_back =
                |pair: &&[Seen]| pair[0].shown.x - pair[1].shown.x > SPEED * (2.0 * (DELAY_S + interval_s) + SLACK_S);
            never(
                trace.windows(2).filter(is_back).map(|pair| &pair[1]),
                |_| true,
                "it snaps back to an older position",
            )?;
            never_falls(trace)
        }
        _ => Ok(()),
    }
}

fn lag_s(seen: &Seen) -> f64 {
    (seen.truth.x - seen.shown.x) / SPEED
}

fn never<'s>(
    mut frames: impl Iterator<Item = &'s Seen>,
    is_wrong: impl Fn(&Seen) -> bool,
    what: &str,
) -> Result<(), String> {
    frames.find(|seen| is_wrong(seen)).map_or(Ok(()), |Seen { at_s, shown, truth, .. }| {
        Err(format!(
            "at {at_s:.3} s {what}: shown at ({:.1}, {:.1}), truly at ({:.1}, {:.1})",
            shown.x, shown.y, truth.x, truth.y
        ))
    })
}

fn never_falls(trace: &[Seen]) -> Result<(), String> {
    let fall = trace.windows(2).find(|pair| pair[1].score < pair[0].score);
    fall.map_or(Ok(()), |pair| {
        Err(format!("at {:.3} s a field goes back from {} to the older {}", pair[1].at_s, pair[0].score, pair[1].score))
    })
}

/// How an entity was shown over a stretch.
struct Showing {
    error: f64,
    /// The frames in which it moved.
    moves: f64,
}

impl Showing {
    fn of<'s>(frames: impl Iterator<Item = &'s Seen>) -> Self {
        let frames = Vec::from_iter(frames);
        let error = frames.iter().map(|seen| seen.shown.distance(seen.truth)).sum::<f64>() / frames.len().max(1) as f64;
        Self { error, moves: frames.windows(2).filter(|pair| pair[0].shown != pair[1].shown).count() as f64 }
    }
}
