//! Reads the output of `ping`, from Linux, macOS or Windows, and of tools like it. A file may hold several runs of it.

use std::collections::BTreeSet;
use std::mem;
use std::ops::Range;

use super::LatencyOptions;
use super::hosts::Hosts;
use super::ping_line::{Counts, Line, host_in, is_time_out, is_unmistakable, target_in, timestamp_in};
use super::probes::{Probe, Probes, USUAL_SAMPLE_MS, numbers_of};
use super::sequence::Sequence;
use crate::limits::MAX_OPENING_LINES;
use crate::text::Text;
use crate::values::{STEPS_PER_UNIT, Timeline};
use crate::warnings::{Oddity, Warnings};
use crate::{FileFormat, FileKind, ReadError};

/// A first probe that is answered after so many later ones belongs to a new run, whose banner was left out.
const RESTART_AFTER: i64 = 3;
/// An error is reported at most this many probes late.
const LATEST_ERROR: i64 = 32;
/// A pace in this range is the usual second, with the time that `ping` itself takes.
const ABOUT_A_SECOND_MS: Range<f64> = 980.0..1020.0;
/// How long Windows waits for a reply. Only then does it start the second before the next probe.
const WINDOWS_WAIT_S: f64 = 4.0;

pub(crate) fn is_ping(text: &str) -> bool {
    let opening = || text.lines().map(str::trim).filter(|line| !line.is_empty()).take(MAX_OPENING_LINES);
    // Where nothing answered, there may be only sentences and statistics.
    let is_unanswered = || {
        let mentions_ping = |line: &str| line.to_ascii_lowercase().contains("ping");
        let mut rest = opening().skip_while(|line| match Line::read(line) {
            Line::Banner | Line::Sentence { is_known_failure: true } => false,
            kind => !(kind == Line::Heading && mentions_ping(line)),
        });
        let is_row = |line: &str| line.contains(|it: char| it.is_ascii_digit()) && Line::read(line) == Line::Unknown;
        rest.next().is_some() && !opening().any(is_row)
    };
    opening().any(is_unmistakable) || is_unanswered()
}

pub(super) fn read(
    text: &Text,
    options: &LatencyOptions,
    warnings: &mut Warnings,
) -> Result<(Probes, FileFormat), ReadError> {
    if let Some(option) = options.for_tables() {
        warnings.remark(format!("`{option}` is not used, since the file is the output of ping"));
    }
    let content = text.content.replace('\u{A0}', " ");
    let lines = content.lines().zip(1..).filter(|(text, _)| !text.trim().is_empty());
    let mut lines = Vec::from_iter(lines.map(|(text, number)| (Line::read(text), text, number)));
    let host = hosts(&lines).choose(options.host.as_deref())?;
    // Each target of fping has sequence numbers of its own, and so is a run of its own.
    lines.sort_by_key(|(_, text, _)| target_in(text));
    let (probes, run, timeline) = Default::default();
    let mut reader =
        Reader { warnings, host, sample_ms: options.sample_ms, probes, run, timeline, pace_ms: USUAL_SAMPLE_MS };
    let mut previous = (Line::Filler, None);
    for (line, text, number) in lines {
        let is_unnumbered = matches!(line, Line::Probe { number: None, .. } | Line::Sentence { .. });
        if (previous.0 == Line::Heading && is_unnumbered) || previous.1 != target_in(text) {
            reader.end_run()?;
            reader.run.is_under_way = true;
        }
        reader.read(line, text, number)?;
        previous = (line, target_in(text));
    }
    reader.end_run()?;
    let Reader { probes, pace_ms, .. } = reader;
    if probes.sent == 0 {
        return Err(ReadError::new(
            "the output of ping has no answer in it, and no time-out",
            FileKind::Latency.wanted(),
        ));
    }
    let time = match probes.answers.iter().all(|answer| answer.time_s.is_some()) {
        true => "the timestamps".to_owned(),
        false => format!("none, so samples are {pace_ms} ms apart"),
    };
    Ok((probes, FileFormat::new(vec![("delay", "the output of ping".into()), ("time", time)], text.encoding)))
}

/// Many hosts answer a broadcast, and only the first answer to each probe counts.
fn hosts<'t>(lines: &[(Line, &'t str, usize)]) -> Hosts<'t> {
    let mut answered = BTreeSet::new();
    Hosts::of(lines.iter().filter_map(|&(line, text, _)| match line {
        Line::Probe { number, delay_ms: Some(ms) }
            if number.is_none() || answered.insert((target_in(text), number)) =>
        {
            Some((host_in(text)?, Some(ms)))
        }
        Line::Probe { delay_ms: None, .. } => Some((target_in(text)?, None)),
        Line::Banner | Line::Counts(_) => {
            answered.clear();
            None
        }
        _ => None,
    }))
}

struct Reader<'w> {
    warnings: &'w mut Warnings,
    /// The only one to keep.
    host: Option<&'w str>,
    /// The user's time between probes.
    sample_ms: Option<f64>,
    probes: Probes,
    run: Run,
    timeline: Timeline,
    /// The time between probes in the latest run.
    pace_ms: f64,
}

#[derive(Default)]
struct Run {
    probes: Vec<Probe>,
    /// Whether it has the banner of Unix, so that its first probes are not cut off.
    has_banner: bool,
    /// Whether probes are being reported, so that a sentence in an unknown language is one.
    is_under_way: bool,
    /// Whether a host that is not kept has answered.
    has_other_host: bool,
    sequence: Sequence,
    /// The statistics, and their line.
    counts: Option<(Counts, usize)>,
}

impl Reader<'_> {
    fn read(&mut self, kind: Line, text: &str, line: usize) -> Result<(), ReadError> {
        let is_numbered = self.run.has_banner || self.run.sequence.newest.is_some();
        match kind {
            Line::Banner => {
                self.end_run()?;
                self.run.has_banner = true;
            }
            Line::Probe { delay_ms, .. } if self.is_of_other_host(text, delay_ms) => self.run.has_other_host = true,
            Line::Probe { number, delay_ms } if number.is_some() || !is_numbered => {
                let time_s = delay_ms.and_then(|ms| self.time_sent(text, ms, line));
                let number = number.map(|number| self.follow(number, delay_ms.is_some(), time_s, text)).transpose()?;
                self.run.is_under_way = true;
                Probe { line, number, time_s, delay_ms, waited_s: 0.0 }.join(&mut self.run.probes)?;
            }
            Line::Sentence { is_known_failure } if !is_numbered && (is_known_failure || self.run.is_under_way) => {
                if !is_known_failure {
                    self.warnings.count(Oddity::Sentence, line);
                }
                let waited_s = if is_time_out(text) { WINDOWS_WAIT_S } else { 0.0 };
                Probe { line, number: None, time_s: None, delay_ms: None, waited_s }.join(&mut self.run.probes)?;
            }
            Line::Counts(counts) => (self.run.counts, self.run.is_under_way) = (Some((counts, line)), false),
            Line::Heading | Line::Filler => {}
            Line::Probe { .. } | Line::Sentence { .. } | Line::Unknown => self.warnings.count(Oddity::NotPing, line),
        }
        Ok(())
    }

    /// The address on a line without a reply is that of a router on the way, unless fping wrote it.
    fn is_of_other_host(&self, text: &str, delay_ms: Option<f64>) -> bool {
        let named = if delay_ms.is_some() { host_in(text) } else { target_in(text) };
        self.host.zip(named).is_some_and(|(kept, named)| kept != named)
    }

    /// A sequence number, counted on where it wraps. It starts a new run if it shows that one has begun.
    fn follow(&mut self, number: i64, is_reply: bool, time_s: Option<f64>, text: &str) -> Result<i64, ReadError> {
        let newest = self.run.sequence.newest;
        let mut followed = match newest {
            // iputils prints only the low 8 bits on a line with an error, which may follow a long silence.
            Some(newest) if !is_reply && number < 1 << 8 => {
                newest - LATEST_ERROR + (number - newest + LATEST_ERROR).rem_euclid(1 << 8)
            }
            _ => self.run.sequence.count_on(number, 1 << 16, time_s),
        };
        let is_restart = |newest| number <= 1 && newest - followed >= RESTART_AFTER && !text.contains("DUP");
        let is_seen = || self.run.probes.iter().take(2).any(|it| it.number == Some(followed) && it.delay_ms.is_some());
        let is_after_statistics = self.run.counts.is_some() && number <= 1;
        let is_first_numbered = newest.is_none() && !self.run.probes.is_empty();
        if is_after_statistics || is_first_numbered || (newest.is_some_and(is_restart) && is_seen()) {
            self.end_run()?;
            followed = number;
        }
        self.run.sequence.note(followed, time_s);
        Ok(followed)
    }

    fn time_sent(&mut self, text: &str, delay_ms: f64, line: usize) -> Option<f64> {
        let stamp = timestamp_in(text)?;
        let seconds = self.timeline.place(stamp, line, self.warnings) / STEPS_PER_UNIT as f64;
        // A line is stamped when its reply comes. Whole seconds are too coarse to correct for that.
        Some(if stamp.steps % STEPS_PER_UNIT == 0 { seconds } else { seconds - delay_ms / 1e3 })
    }

    fn end_run(&mut self) -> Result<(), ReadError> {
        let Run { probes, has_banner, has_other_host, counts, .. } = mem::take(&mut self.run);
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
                // Linux says nothing of a lost probe, so only the banner and the statistics reveal those at the ends.
                let sent = counts.filter(|(it, _)| it.received == answered.len()).map(|(it, _)| it.sent);
                let first = if has_banner || sent.is_some() { 1.min(*seen.start()) } else { *seen.start() };
                let last = sent.and_then(|sent| first.checked_add(i64::try_from(sent).ok()? - 1)).unwrap_or(first);
                self.probes.add_by_number(probes, first..=last.max(*seen.end()), pace_ms, self.warnings)?;
            }
            None => match counts {
                Some((Counts { sent: sent @ 1.., received: 0, .. }, _)) if probes.is_empty() => {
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
            self.warnings.count(Oddity::OtherCounts, line);
        }
        Ok(())
    }
}

/// The time between probes that the statistics show, to a tenth of a millisecond, unless it is the usual one.
fn pace_ms(counts: Counts) -> Option<f64> {
    let steps = counts.sent.checked_sub(1).filter(|steps| *steps > 0)?;
    let ms = (counts.elapsed_ms? as f64 / steps as f64 * 10.0).round() / 10.0;
    (ms > 0.0 && !ABOUT_A_SECOND_MS.contains(&ms)).then_some(ms)
}
