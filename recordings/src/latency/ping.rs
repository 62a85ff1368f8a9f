//! Reads the output of `ping`, from Linux, macOS or Windows. A file may hold several runs of it.

use std::mem;
use std::ops::Range;

use super::LatencyOptions;
use super::ping_line::{Counts, Line, is_unmistakable, timestamp_in};
use super::probes::{Probe, Probes, numbers_of};
use crate::limits::MAX_OPENING_LINES;
use crate::text::Text;
use crate::values::{STEPS_PER_UNIT, Timeline};
use crate::warnings::{Oddity, Warnings};
use crate::{Layout, ReadError, Subject};

/// A first probe that is answered after so many later ones belongs to a new run, whose banner was left out.
const RESTART_AFTER: i64 = 3;
const ABOUT_THE_SAME: Range<f64> = 0.7..1.4;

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
) -> Result<(Probes, Layout), ReadError> {
    if let Some(option) = options.for_tables() {
        warnings.remark(format!("`{option}` is not used, since the file is the output of ping"));
    }
    let mut reader = Reader {
        warnings,
        probes: Probes::default(),
        run: Run::default(),
        timeline: Timeline::default(),
        pace_ms: None,
    };
    let mut previous = Line::Filler;
    for (text, number) in text.content.lines().zip(1..).filter(|(text, _)| !text.trim().is_empty()) {
        let line = Line::read(text);
        if previous == Line::Heading && matches!(line, Line::Probe { number: None, .. } | Line::Sentence { .. }) {
            reader.end_run()?;
            reader.run.is_under_way = true;
        }
        reader.read(line, text, number)?;
        previous = line;
    }
    reader.end_run()?;
    let Reader { probes, pace_ms, .. } = reader;
    if probes.sent == 0 {
        return Err(ReadError::new(
            "the output of ping has no answer in it, and no time-out",
            Subject::Latency.wanted(),
        ));
    }
    let time = if probes.answers.iter().all(|answer| answer.time_s.is_some()) {
        "the timestamps".to_owned()
    } else {
        if let Some(ms) = pace_ms.filter(|ms| *ms >= 1.0 && !ABOUT_THE_SAME.contains(&(ms / options.sample_ms))) {
            warnings.remark(format!("by the statistics, samples are {ms:.0} ms apart: add `sample_ms: {ms:.0}`"));
        }
        format!("none, so samples are {} ms apart", options.sample_ms)
    };
    Ok((probes, Layout::new(vec![("delay", "the output of ping".into()), ("time", time)], text.encoding)))
}

struct Reader<'w> {
    warnings: &'w mut Warnings,
    probes: Probes,
    run: Run,
    timeline: Timeline,
    /// The time between probes, by the latest statistics.
    pace_ms: Option<f64>,
}

#[derive(Default)]
struct Run {
    probes: Vec<Probe>,
    /// Whether it has the banner of Unix, so that its first probes are not cut off.
    has_banner: bool,
    /// Whether probes are being reported, so that a sentence in an unknown language is one.
    is_under_way: bool,
    /// The highest sequence number.
    newest: Option<i64>,
    /// The statistics, and their line.
    counts: Option<(Counts, usize)>,
}

impl Reader<'_> {
    fn read(&mut self, kind: Line, text: &str, line: usize) -> Result<(), ReadError> {
        let is_numbered = self.run.has_banner || self.run.newest.is_some();
        match kind {
            Line::Banner => {
                self.end_run()?;
                self.run.has_banner = true;
            }
            Line::Probe { number, delay_ms } if number.is_some() || !is_numbered => {
                let number = number.map(|number| self.follow(number, text)).transpose()?;
                let time_s = delay_ms.and_then(|ms| self.time_sent(text, ms, line));
                self.run.is_under_way = true;
                Probe { line, number, time_s, delay_ms }.join(&mut self.run.probes)?;
            }
            Line::Sentence { is_known_failure } if !is_numbered && (is_known_failure || self.run.is_under_way) => {
                if !is_known_failure {
                    self.warnings.count(Oddity::Sentence, line);
                }
                Probe { line, number: None, time_s: None, delay_ms: None }.join(&mut self.run.probes)?;
            }
            Line::Counts(counts) => {
                let steps = counts.sent.checked_sub(1).filter(|steps| *steps > 0);
                self.pace_ms = counts.elapsed_ms.zip(steps).map(|(ms, steps)| ms as f64 / steps as f64);
                (self.run.counts, self.run.is_under_way) = (Some((counts, line)), false);
            }
            Line::Heading | Line::Filler => {}
            Line::Probe { .. } | Line::Sentence { .. } | Line::Unknown => self.warnings.count(Oddity::NotPing, line),
        }
        Ok(())
    }

    /// A sequence number, counted on where its 16 bits wrap. It starts a new run if it shows that one has begun.
    fn follow(&mut self, number: i64, text: &str) -> Result<i64, ReadError> {
        let nearest = |newest: i64| newest + i64::from((number - newest) as i16);
        let mut followed = self.run.newest.map_or(number, nearest);
        let is_restart = |newest| number <= 1 && newest - followed >= RESTART_AFTER && !text.contains("DUP");
        let is_seen = || self.run.probes.iter().take(2).any(|it| it.number == Some(followed) && it.delay_ms.is_some());
        let is_after_statistics = self.run.counts.is_some() && number <= 1;
        let is_first_numbered = self.run.newest.is_none() && !self.run.probes.is_empty();
        if is_after_statistics || is_first_numbered || (self.run.newest.is_some_and(is_restart) && is_seen()) {
            self.end_run()?;
            followed = number;
        }
        self.run.newest = self.run.newest.max(Some(followed));
        Ok(followed)
    }

    fn time_sent(&mut self, text: &str, delay_ms: f64, line: usize) -> Option<f64> {
        let stamp = timestamp_in(text)?;
        let seconds = self.timeline.place(stamp, line, self.warnings) / STEPS_PER_UNIT as f64;
        // A line is stamped when its reply comes. Whole seconds are too coarse to correct for that.
        Some(if stamp.steps % STEPS_PER_UNIT == 0 { seconds } else { seconds - delay_ms / 1e3 })
    }

    fn end_run(&mut self) -> Result<(), ReadError> {
        let Run { probes, has_banner, counts, .. } = mem::take(&mut self.run);
        let sent_before = self.probes.sent;
        match numbers_of(&probes) {
            Some(seen) => {
                let mut answered = Vec::from_iter(probes.iter().filter_map(|it| it.delay_ms.and(it.number)));
                answered.sort_unstable();
                answered.dedup();
                // Linux says nothing of a lost probe, so only the banner and the statistics reveal those at the ends.
                let sent = counts.filter(|(it, _)| it.received == answered.len()).map(|(it, _)| it.sent);
                let first = if has_banner || sent.is_some() { 1.min(*seen.start()) } else { *seen.start() };
                let last = sent.and_then(|sent| first.checked_add(i64::try_from(sent).ok()? - 1)).unwrap_or(first);
                self.probes.add_by_number(probes, first..=last.max(*seen.end()), self.warnings)?;
            }
            None => match counts {
                Some((Counts { sent: sent @ 1.., received: 0, .. }, _)) if probes.is_empty() => {
                    self.probes.add_by_number(probes, 1..=sent.try_into().unwrap_or(i64::MAX), self.warnings)?;
                }
                _ => self.probes.add_in_order(&probes)?,
            },
        }
        if let Some((_, line)) = counts.filter(|(it, _)| it.sent != self.probes.sent - sent_before) {
            self.warnings.count(Oddity::OtherCounts, line);
        }
        Ok(())
    }
}
