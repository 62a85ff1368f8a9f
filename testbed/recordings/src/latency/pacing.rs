//! Gives each reply its time: from the timestamps, or else from its position in the file.

use super::Reply;
use super::probes::{AnsweredProbe, ProbeLog};
use crate::quantile;
use crate::values::restarts;
use crate::warnings::{Anomaly, Warnings};

/// A gap is a pause in measuring if, beyond the time for the probes lost in it, it exceeds both this many usual steps
/// and this many seconds.
const MIN_PAUSE: f64 = 10.0;
/// The longest that a tool is assumed to wait for a lost probe.
const MAX_WAIT_S: f64 = 10.0;

/// Returns the replies with their times, and the total duration.
pub(super) fn pace(probes: &ProbeLog, is_pace_given: bool, warnings: &mut Warnings) -> (Vec<Reply>, f64) {
    let ProbeLog { answers, sent, paced_s, .. } = probes;
    let timed = answers.iter().map(|answer| Some((answer.time_s?, answer))).collect::<Option<Vec<_>>>();
    if let Some(paced) = timed.and_then(|timed| by_timestamps(timed, *sent, warnings)) {
        if is_pace_given {
            warnings.warn("`sample_ms` is not used, since the file has timestamps");
        }
        return paced;
    }
    if answers.len() > 1 && answers.iter().any(|answer| answer.time_s.is_some()) {
        warnings.warn("some timestamps are missing, or all are alike, so none is used");
    }
    (answers.iter().map(|answer| reply(answer.paced_s, answer)).collect(), *paced_s)
}

fn reply(time_s: f64, answer: &AnsweredProbe) -> Reply {
    Reply { time_s, delay_ms: answer.delay_ms, index: answer.index }
}

/// Times the replies by their timestamps. Returns `None` if the timestamps never advance.
fn by_timestamps(
    mut timed: Vec<(f64, &AnsweredProbe)>,
    sent: usize,
    warnings: &mut Warnings,
) -> Option<(Vec<Reply>, f64)> {
    concatenate_rounds(&mut timed, warnings);
    for pair in timed.windows(2).filter(|pair| pair[1].0 < pair[0].0) {
        warnings.count(Anomaly::OutOfOrder, pair[1].1.line);
    }
    timed.sort_by(|one, other| one.0.total_cmp(&other.0));
    let is_in_order = timed.is_sorted_by_key(|(_, answer)| answer.index);
    let instants = Vec::from_iter(timed.chunk_by(|one, other| one.0 == other.0));
    // If the rows are out of order, their positions do not show when a probe was lost.
    let lost_after = |instant: usize| {
        let next = instants.get(instant + 1).map_or(sent, |next| next[0].1.index);
        let last = instants[instant].last().map_or(0, |(_, answer)| answer.index);
        if is_in_order { next.saturating_sub(last + 1) as f64 } else { 0.0 }
    };
    let gap_after = |instant: usize| Some(instants.get(instant + 1)?[0].0 - instants[instant][0].0);
    let usual_step = quantile((0..instants.len()).filter_map(|it| Some(gap_after(it)? / (1.0 + lost_after(it)))), 0.5)?;

    let mut replies = Vec::with_capacity(timed.len());
    let mut now = if is_in_order { timed[0].1.index as f64 * usual_step } else { 0.0 };
    for (instant, answers) in instants.iter().enumerate() {
        let lost = lost_after(instant);
        let max_gap = MIN_PAUSE * usual_step.max(1.0) + lost * usual_step.max(MAX_WAIT_S);
        // Leave out pauses. The one sample before an overnight pause would otherwise be most of the trace.
        let gap = gap_after(instant).filter(|gap| *gap <= max_gap);
        if let Some(next) = instants.get(instant + 1).filter(|_| gap.is_none()) {
            warnings.count(Anomaly::AfterPause, next[0].1.line);
        }
        let step = gap.unwrap_or((1.0 + lost) * usual_step);
        let slot = step / (answers.len() as f64 + lost);
        replies.extend(answers.iter().enumerate().map(|(index, (_, answer))| reply(now + slot * index as f64, answer)));
        for (_, answer) in &answers[1..] {
            warnings.count(Anomaly::SharedTime, answer.line);
        }
        now += step;
    }
    Some((replies, now))
}

fn concatenate_rounds(timed: &mut [(f64, &AnsweredProbe)], warnings: &mut Warnings) {
    let mut starts = restarts(timed.len(), |index| timed[index].0);
    starts.push(timed.len());
    for &[start, end] in starts.array_windows() {
        warnings.count(Anomaly::Restart, timed[start].1.line);
        let step = timed[start + 1].0 - timed[start].0;
        let shift = timed[start - 1].0 + step - timed[start].0;
        for (time, _) in &mut timed[start..end] {
            *time += shift;
        }
    }
}
