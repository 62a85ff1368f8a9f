//! Reads the output of `ping` from Linux, macOS or Windows, and of similar tools. A file may hold several runs.

use std::collections::BTreeSet;
use std::mem;
use std::ops::Range;

use super::LatencyOptions;
use super::hosts::HostDelays;
use super::ping_line::{PingLine, PingStatistics, host_in, is_time_out, is_unmistakable, target_in, timestamp_in};
use super::probes::{ProbeLog, ProbeRecord, USUAL_SAMPLE_MS, numbers_of};
use super::sequence::SequenceUnwrapper;
use crate::limits::MAX_OPENING_LINES;
use crate::text::Text;
use crate::values::{STEPS_PER_UNIT, TimeOffsets};
use crate::warnings::{Anomaly, Warnings};
use crate::{FileFormat, FileKind, ReadError};

/// A reply to probe 0 or 1 that comes this many numbers after the newest starts a new run, whose banner was left out.
const RESTART_AFTER: i64 = 3;
/// An error is reported at most this many probes late.
const MAX_ERROR_LAG: i64 = 32;
/// An interval in this range is the default of one second, plus the overhead of `ping` itself.
const ABOUT_A_SECOND_MS: Range<f64> = 980.0..1020.0;
/// How long Windows waits for a reply. The one-second interval before its next probe starts only after that wait.
const WINDOWS_WAIT_S: f64 = 4.0;

pub(crate) fn is_ping(text: &str) -> bool {
    let opening = || text.lines().map(str::trim).filter(|line| !line.is_empty()).take(MAX_OPENING_LINES);
    // If nothing was answered, the file may hold only messages and statistics.
    let is_unanswered = || {
        let mentions_ping = |line: &str| line.to_ascii_lowercase().contains("ping");
        let mut rest = opening().skip_while(|line| match PingLine::read(line) {
            PingLine::Banner | PingLine::Message { is_known_failure: true } => false,
            kind => !(kind == PingLine::Heading && mentions_ping(line)),
        });
        let is_row =
            |line: &str| line.contains(|it: char| it.is_ascii_digit()) && PingLine::read(line) == PingLine::Unknown;
        rest.next().is_some() && !opening().any(is_row)
    };
    opening().any(is_unmistakable) || is_unanswered()
}

pub(super) fn read(
    text: &Text,
    options: &LatencyOptions,
    warnings: &mut Warnings,
) -> Result<(ProbeLog, FileFormat), ReadError> {
    if let Some(option) = options.for_tables() {
        warnings.warn(format!("`{option}` is not used, since the file is the output of ping"));
    }
    let content = text.content.replace('\u{A0}', " ");
    let lines = content.lines().zip(1..).filter(|(text, _)| !text.trim().is_empty());
    let mut lines = Vec::from_iter(lines.map(|(text, number)| (PingLine::read(text), text, number)));
    let host = hosts(&lines).choose(options.host.as_deref())?;
    // Each target of fping has its own sequence numbers, so treat each as a separate run.
    lines.sort_by_key(|(_, text, _)| target_in(text));

    let mut parser = PingParser {
        warnings,
        host,
        sample_ms: options.sample_ms,
        probes: ProbeLog::default(),
        run: PingRun::default(),
        timeline: TimeOffsets::default(),
        pace_ms: USUAL_SAMPLE_MS,
    };
    let mut previous = (PingLine::Filler, None);
    for (line, text, number) in lines {
        let is_unnumbered = matches!(line, PingLine::Probe { number: None, .. } | PingLine::Message { .. });
        if (previous.0 == PingLine::Heading && is_unnumbered) || previous.1 != target_in(text) {
            parser.end_run()?;
            parser.run.is_under_way = true;
        }
        parser.read(line, text, number)?;
        previous = (line, target_in(text));
    }
    parser.end_run()?;
    let PingParser { probes, pace_ms, .. } = parser;
    if probes.sent == 0 {
        return Err(ReadError::new(
            "the output of ping has no answer in it, and no time-out",
            FileKind::Latency.expected_content(),
        ));
    }
    let time = match probes.answers.iter().all(|answer| answer.time_s.is_some()) {
        true => "the timestamps".to_owned(),
        false => format!("none, so samples are {pace_ms} ms apart"),
    };
    Ok((probes, FileFormat::new(vec![("delay", "the output of ping".into()), ("time", time)], text.encoding)))
}

/// Collects the hosts that answered. Many hosts answer a broadcast, so only the first answer to each probe counts.
fn hosts<'t>(lines: &[(PingLine, &'t str, usize)]) -> HostDelays<'t> {
    let mut answered = BTreeSet::new();
    HostDelays::of(lines.iter().filter_map(|&(line, text, _)| match line {
        PingLine::Probe { number, delay_ms: Some(ms) }
            if number.is_none() || answered.insert((target_in(text), number)) =>
        {
            Some((host_in(text)?, Some(ms)))
        }
        PingLine::Probe { delay_ms: None, .. } => Some((target_in(text)?, None)),
        PingLine::Banner | PingLine::Statistics(_) => {
            answered.clear();
            None
        }
        _ => None,
    }))
}

struct PingParser<'w> {
    warnings: &'w mut Warnings,
    /// The only host to keep, if one was chosen.
    host: Option<&'w str>,
    /// The time between probes, if the user gave one.
    sample_ms: Option<f64>,
    probes: ProbeLog,
    run: PingRun,
    timeline: TimeOffsets,
    /// The time between probes in the latest run.
    pace_ms: f64,
}

#[derive(Default)]
struct PingRun {
    probes: Vec<ProbeRecord>,
    /// Whether the run began with a Unix banner, which shows that its first probes were not cut off.
    has_banner: bool,
    /// Whether probes are being reported, so that a message in an unknown language counts as a failed probe.
    is_under_way: bool,
    /// Whether a host other than the chosen one has answered.
    has_other_host: bool,
    sequence: SequenceUnwrapper,
    /// The run's statistics, and their line number.
    counts: Option<(PingStatistics, usize)>,
}

impl PingParser<'_> {
    fn read(&mut self, kind: PingLine, text: &str, line: usize) -> Result<(), ReadError> {
        let is_numbered = self.run.has_banner || self.run.sequence.newest.is_some();
        match kind {
            PingLine::Banner => {
                self.end_run()?;
                self.run.has_banner = true;
            }
            PingLine::Probe { delay_ms, .. } if self.is_of_other_host(text, delay_ms) => self.run.has_other_host = true,
            PingLine::Probe { number, delay_ms } if number.is_some() || !is_numbered => {
                let time_s = delay_ms.and_then(|ms| self.time_sent(text, ms, line));
                let number =
                    number.map(|number| self.unwrap_number(number, delay_ms.is_some(), time_s, text)).transpose()?;
                self.run.is_under_way = true;
                ProbeRecord { line, number, time_s, delay_ms, waited_s: 0.0 }.push_to(&mut self.run.probes)?;
            }
            PingLine::Message { is_known_failure } if !is_numbered && (is_known_failure || self.run.is_under_way) => {
                if !is_known_failure {
                    self.warnings.count(Anomaly::FailureMessage, line);
                }
                let waited_s = if is_time_out(text) { WINDOWS_WAIT_S } else { 0.0 };
                ProbeRecord { line, number: None, time_s: None, delay_ms: None, waited_s }
                    .push_to(&mut self.run.probes)?;
            }
            PingLine::Statistics(counts) => {
                self.run.counts = Some((counts, line));
                self.run.is_under_way = false;
            }
            PingLine::Heading | PingLine::Filler => {}
            PingLine::Probe { .. } | PingLine::Message { .. } | PingLine::Unknown => {
                self.warnings.count(Anomaly::NotPing, line)
            }
        }
        Ok(())
    }

    /// Whether a line is about a host other than the chosen one. The address on a line without a reply is that of a
    /// router on the way, and is ignored unless fping wrote the line.
    fn is_of_other_host(&self, text: &str, delay_ms: Option<f64>) -> bool {
        let named = if delay_ms.is_some() { host_in(text) } else { target_in(text) };
        self.host.zip(named).is_some_and(|(kept, named)| kept != named)
    }

    /// Unwraps a sequence number, and starts a new run if the number shows that one has begun.
    fn unwrap_number(
        &mut self,
        number: i64,
        is_reply: bool,
        time_s: Option<f64>,
        text: &str,
    ) -> Result<i64, ReadError> {
        let newest = self.run.sequence.newest;
        let mut unwrapped = match newest {
            // On a line with an error, iputils prints only the low 8 bits of the number, even after a long silence.
            Some(newest) if !is_reply && number < 1 << 8 => {
                newest - MAX_ERROR_LAG + (number - newest + MAX_ERROR_LAG).rem_euclid(1 << 8)
            }
            _ => self.run.sequence.unwrap_number(number, 1 << 16, time_s),
        };
        let is_restart = |newest| number <= 1 && newest - unwrapped >= RESTART_AFTER && !text.contains("DUP");
        let is_seen = || self.run.probes.iter().take(2).any(|it| it.number == Some(unwrapped) && it.delay_ms.is_some());
        let is_after_statistics = self.run.counts.is_some() && number <= 1;
        let is_first_numbered = newest.is_none() && !self.run.probes.is_empty();
        if is_after_statistics || is_first_numbered || (newest.is_some_and(is_restart) && is_seen()) {
            self.end_run()?;
            unwrapped = number;
        }
        self.run.sequence.note(unwrapped, time_s);
        Ok(unwrapped)
    }

    fn time_sent(&mut self, text: &str, delay_ms: f64, line: usize) -> Option<f64> {
        let stamp = timestamp_in(text)?;
        let seconds = self.timeline.offset(stamp, line, self.warnings) / STEPS_PER_UNIT as f64;
        // A line is stamped when its reply arrives, so subtract the delay, unless the stamp has only whole seconds.
        Some(if stamp.steps % STEPS_PER_UNIT == 0 { seconds } else { seconds - delay_ms / 1e3 })
    }

    fn end_run(&mut self) -> Result<(), ReadError> {
        let PingRun { probes, has_banner, has_other_host, counts, .. } = mem::take(&mut self.run);
        let is_empty = probes.is_empty() && counts.is_none();
        if is_empty || (has_other_host && probes.iter().all(|probe| probe.delay_ms.is_none())) {
            return Ok(());
        }
        self.pace_ms = self.sample_ms.or(counts.and_then(|(counts, _)| pace_ms(counts))).unwrap_or(USUAL_SAMPLE_MS);
        let (sent_before, pace_ms) = (self.probes.sent, self.pace_ms);
        match numbers_of(&probes) {
            Some(seen) => {
                let mut answered = Vec::from_iter(probes.iter().filter_map(|it| it.delay_ms.and(it.number)));
                answered.sort_unstable();
                answered.dedup();
                // Linux prints nothing for a lost probe, so only the banner and the statistics reveal losses at either
                // end.
                let sent = counts.filter(|(it, _)| it.received == answered.len()).map(|(it, _)| it.sent);
                let first = if has_banner || sent.is_some() { 1.min(*seen.start()) } else { *seen.start() };
                let last = sent.and_then(|sent| first.checked_add(i64::try_from(sent).ok()? - 1)).unwrap_or(first);
                self.probes.add_by_number(probes, first..=last.max(*seen.end()), pace_ms, self.warnings)?;
            }
            None => match counts {
                Some((PingStatistics { sent: sent @ 1.., received: 0, .. }, _)) if probes.is_empty() => {
                    self.probes.add_by_number(
                        probes,
                        1..=sent.try_into().unwrap_or(i64::MAX),
                        pace_ms,
                        self.warnings,
                    )?;
                }
                _ => self.probes.add_in_order(&probes, pace_ms)?,
            },
        }
        if let Some((_, line)) = counts.filter(|(it, _)| it.sent != self.probes.sent - sent_before) {
            self.warnings.count(Anomaly::OtherCounts, line);
        }
        Ok(())
    }
}

/// The time between probes according to the statistics, to a tenth of a millisecond. `None` if it is the default
/// interval.
fn pace_ms(counts: PingStatistics) -> Option<f64> {
    let steps = counts.sent.checked_sub(1).filter(|steps| *steps > 0)?;
    let ms = (counts.elapsed_ms? as f64 / steps as f64 * 10.0).round() / 10.0;
    (ms > 0.0 && !ABOUT_A_SECOND_MS.contains(&ms)).then_some(ms)
}
