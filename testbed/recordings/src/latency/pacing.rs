//! Gives each answer its time: by the timestamps, or else by its place.

use super::probes::{Answer, Probes};
use super::{Reply, quantile};
use crate::values::restarts;
use crate::warnings::{Oddity, Warnings};

/// A gap is a pause in measuring if the probes lost in it leave more than this many usual steps, and this many seconds.
const PAUSE: f64 = 10.0;
/// The longest that a tool is taken to wait for a lost probe.
const LONGEST_WAIT_S: f64 = 10.0;

/// The replies, and how long they last together.
pub(super) fn pace(probes: &Probes, is_pace_given: bool, warnings: &mut Warnings) -> (Vec<Reply>, f64) {
    let Probes { answers, sent, paced_s, .. } = probes;
    let timed = answers.iter().map(|answer| Some((answer.time_s?, answer))).collect::<Option<Vec<_>>>();
    if let Some(paced) = timed.and_then(|timed| by_timestamps(timed, *sent, warnings)) {
        if is_pace_given {
            warnings.remark("`sample_ms` is not used, since the file has timestamps");
        }
        return paced;
    }
    if answers.len() > 1 && answers.iter().any(|answer| answer.time_s.is_some()) {
        warnings.remark("some timestamps are missing, or all are alike, so none is used");
    }
    (answers.iter().map(|answer| reply(answer.paced_s, answer)).collect(), *paced_s)
}

fn reply(time_s: f64, answer: &Answer) -> Reply {
    Reply { time_s, delay_ms: answer.delay_ms, place: answer.place }
}

/// None if the times do not advance.
fn by_timestamps(mut timed: Vec<(f64, &Answer)>, sent: usize, warnings: &mut Warnings) -> Option<(Vec<Reply>, f64)> {
    put_rounds_in_a_row(&mut timed, warnings);
    for pair in timed.windows(2).filter(|pair| pair[1].0 < pair[0].0) {
        warnings.count(Oddity::OutOfOrder, pair[1].1.line);
    }
    timed.sort_by(|one, other| one.0.total_cmp(&other.0));
    let is_in_order = timed.is_sorted_by_key(|(_, answer)| answer.place);
    let instants = Vec::from_iter(timed.chunk_by(|one, other| one.0 == other.0));
    // Among rows that are out of order, the places do not say when a probe was lost.
    let lost_after = |instant: usize| {
        let next = instants.get(instant + 1).map_or(sent, |next| next[0].1.place);
        let last = instants[instant].last().map_or(0, |(_, answer)| answer.place);
        if is_in_order { next.saturating_sub(last + 1) as f64 } else { 0.0 }
    };
    let gap_after = |instant: usize| Some(instants.get(instant + 1)?[0].0 - instants[instant][0].0);
    let usual_step = quantile((0..instants.len()).filter_map(|it| Some(gap_after(it)? / (1.0 + lost_after(it)))), 0.5)?;

    let mut replies = Vec::with_capacity(timed.len());
    let mut now = if is_in_order { timed[0].1.place as f64 * usual_step } else { 0.0 };
    for (instant, answers) in instants.iter().enumerate() {
        let lost = lost_after(instant);
        let longest = PAUSE * usual_step.max(1.0) + lost * usual_step.max(LONGEST_WAIT_S);
        // The one sample before a night's pause would otherwise be most of the trace.
        let gap = gap_after(instant).filter(|gap| *gap <= longest);
        if let Some(next) = instants.get(instant + 1).filter(|_| gap.is_none()) {
            warnings.count(Oddity::AfterPause, next[0].1.line);
        }
        let step = gap.unwrap_or((1.0 + lost) * usual_step);
        let turn = step / (answers.len() as f64 + lost);
        replies.extend(answers.iter().enumerate().map(|(place, (_, answer))| reply(now + turn * place as f64, answer)));
        answers[1..].iter().for_each(|(_, answer)| warnings.count(Oddity::SharedTime, answer.line));
        now += step;
    }
    Some((replies, now))
}

fn put_rounds_in_a_row(timed: &mut [(f64, &Answer)], warnings: &mut Warnings) {
    let mut starts = restarts(timed.len(), |place| timed[place].0);
    starts.push(timed.len());
    for &[start, end] in starts.array_windows() {
        warnings.count(Oddity::Restart, timed[start].1.line);
        let step = timed[start + 1].0 - timed[start].0;
        let shift = timed[start - 1].0 + step - timed[start].0;
        timed[start..end].iter_mut().for_each(|(time, _)| *time += shift);
    }
}
