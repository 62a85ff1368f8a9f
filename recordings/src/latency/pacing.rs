//! Gives each answer its time: by the timestamps, or else by its place.

use super::probes::{Answer, Probes};
use super::{LatencyOptions, Reply, quantile};
use crate::warnings::{Oddity, Warnings};

/// A gap is a pause in measuring if it is longer than this many usual steps, and than this many seconds.
const PAUSE: f64 = 10.0;

/// The replies, and how long they last together.
pub(super) fn pace(probes: Probes, sample_ms: f64, warnings: &mut Warnings) -> (Vec<Reply>, f64) {
    let Probes { answers, sent, .. } = probes;
    let timed = answers.iter().map(|answer| Some((answer.time_s?, answer))).collect::<Option<Vec<_>>>();
    if let Some(paced) = timed.and_then(|timed| by_timestamps(timed, warnings)) {
        if sample_ms != LatencyOptions::USUAL_SAMPLE_MS {
            warnings.remark("`sample_ms` is not used, since the file has timestamps");
        }
        return paced;
    }
    if answers.len() > 1 && answers.iter().any(|answer| answer.time_s.is_some()) {
        warnings.remark(format!("some timestamps are missing, or all are alike: samples are {sample_ms} ms apart"));
    }
    let seconds = |place: usize| place as f64 * sample_ms / 1e3;
    let replies = answers.iter().map(|answer| Reply { time_s: seconds(answer.place), delay_ms: answer.delay_ms });
    (replies.collect(), seconds(sent))
}

/// None if the times do not advance.
fn by_timestamps(mut timed: Vec<(f64, &Answer)>, warnings: &mut Warnings) -> Option<(Vec<Reply>, f64)> {
    for pair in timed.windows(2).filter(|pair| pair[1].0 < pair[0].0) {
        warnings.count(Oddity::OutOfOrder, pair[1].1.line);
    }
    timed.sort_by(|one, other| one.0.total_cmp(&other.0));
    let instants = Vec::from_iter(timed.chunk_by(|one, other| one.0 == other.0));
    let usual_step = quantile(instants.windows(2).map(|pair| pair[1][0].0 - pair[0][0].0), 0.5)?;

    let (mut replies, mut now) = (Vec::with_capacity(timed.len()), 0.0);
    for (place, answers) in instants.iter().enumerate() {
        let step = match instants.get(place + 1).map(|next| (next[0].0 - answers[0].0, next[0].1.line)) {
            // The one sample before a night's pause would otherwise be most of the trace.
            Some((gap, line)) if gap > PAUSE * usual_step.max(1.0) => {
                warnings.count(Oddity::AfterPause, line);
                usual_step
            }
            Some((gap, _)) => gap,
            None => usual_step,
        };
        for (turn, (_, answer)) in answers.iter().enumerate() {
            replies.push(Reply { time_s: now + step * turn as f64 / answers.len() as f64, delay_ms: answer.delay_ms });
        }
        answers[1..].iter().for_each(|(_, answer)| warnings.count(Oddity::SharedTime, answer.line));
        now += step;
    }
    Some((replies, now))
}
