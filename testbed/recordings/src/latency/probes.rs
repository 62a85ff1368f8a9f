//! The common form of all latency files: a list of probes, some of them answered.

use std::ops::RangeInclusive;

use crate::ReadError;
use crate::limits::{MAX_DELAY_MS, MAX_PROBES};
use crate::warnings::{Anomaly, Warnings};

/// The default time between the probes of `ping`.
pub(super) const USUAL_SAMPLE_MS: f64 = 1000.0;

/// One probe, as a line of the file reports it.
#[derive(Debug, Clone, Copy)]
pub(super) struct ProbeRecord {
    pub(super) line: usize,
    /// The probe's sequence number.
    pub(super) number: Option<i64>,
    /// When the probe was sent, in seconds from an arbitrary origin.
    pub(super) time_s: Option<f64>,
    /// `None` if the probe was not answered.
    pub(super) delay_ms: Option<f64>,
    /// How long the probe delayed the next one, beyond the usual interval.
    pub(super) waited_s: f64,
}

impl ProbeRecord {
    /// Appends the probe to a run. Fails if its delay or the number of probes exceeds a limit.
    pub(super) fn push_to(self, run: &mut Vec<Self>) -> Result<(), ReadError> {
        if let Some(ms) = self.delay_ms.filter(|ms| *ms > MAX_DELAY_MS) {
            let help = "check the column and its unit, which can be given as in `delay_unit: Us`";
            return Err(ReadError::new(format!("a delay of {ms} ms is longer than an hour"), help).at(self.line));
        }
        check_count(run.len() + 1).map_err(|error| error.at(self.line))?;
        run.push(self);
        Ok(())
    }
}

#[derive(Debug, Clone, Copy)]
pub(super) struct AnsweredProbe {
    pub(super) line: usize,
    /// How many probes were sent before this one.
    pub(super) index: usize,
    /// The time according to the probe's timestamp.
    pub(super) time_s: Option<f64>,
    /// The time according to the intervals of the earlier probes.
    pub(super) paced_s: f64,
    pub(super) delay_ms: f64,
}

#[derive(Default)]
pub(super) struct ProbeLog {
    pub(super) answers: Vec<AnsweredProbe>,
    pub(super) sent: usize,
    /// The duration of all probes, according to their intervals.
    pub(super) paced_s: f64,
    /// Whether the file itself says that its delays are one-way.
    pub(super) one_way: bool,
}

impl ProbeLog {
    /// Adds a run in which each line is one probe.
    pub(super) fn add_in_order(&mut self, run: &[ProbeRecord], sample_ms: f64) -> Result<(), ReadError> {
        self.add(run.iter().enumerate(), run.len(), sample_ms)
    }

    /// Adds a run whose probes had the sequence `numbers`. A number that no line answers is lost, and a second answer
    /// to a number is dropped.
    pub(super) fn add_by_number(
        &mut self,
        mut run: Vec<ProbeRecord>,
        numbers: RangeInclusive<i64>,
        sample_ms: f64,
        warnings: &mut Warnings,
    ) -> Result<(), ReadError> {
        run.retain(|probe| probe.delay_ms.is_some());
        run.sort_by_key(|probe| probe.number);
        run.dedup_by(|later, first| {
            let repeats = later.number == first.number;
            if repeats {
                warnings.count(Anomaly::Duplicate, later.line);
            }
            repeats
        });
        let index = |number: i64| usize::try_from(number.abs_diff(*numbers.start())).unwrap_or(usize::MAX);
        let sent = index(*numbers.end()).saturating_add(1);
        self.add(run.iter().filter_map(|probe| Some((index(probe.number?), probe))), sent, sample_ms)
    }

    fn add<'p>(
        &mut self,
        run: impl Iterator<Item = (usize, &'p ProbeRecord)>,
        sent: usize,
        sample_ms: f64,
    ) -> Result<(), ReadError> {
        let before = self.sent;
        self.sent = before.saturating_add(sent);
        check_count(self.sent)?;
        for (index, &ProbeRecord { line, time_s, delay_ms, waited_s, .. }) in run {
            let paced_s = self.paced_s + index as f64 * sample_ms / 1e3;
            self.answers.extend(delay_ms.map(|delay_ms| AnsweredProbe {
                line,
                index: before + index,
                time_s,
                paced_s,
                delay_ms,
            }));
            self.paced_s += waited_s;
        }
        self.paced_s += sent as f64 * sample_ms / 1e3;
        Ok(())
    }
}

/// The range from the lowest sequence number to the highest, if every probe has a number.
pub(super) fn numbers_of(run: &[ProbeRecord]) -> Option<RangeInclusive<i64>> {
    let first = run.first()?.number?;
    run.iter().try_fold(first..=first, |seen, probe| {
        probe.number.map(|number| number.min(*seen.start())..=number.max(*seen.end()))
    })
}

fn check_count(probes: usize) -> Result<(), ReadError> {
    if probes <= MAX_PROBES {
        return Ok(());
    }
    Err(ReadError::new(
        format!("the file has more than {MAX_PROBES} samples"),
        "keep a part of it, or correct a leap in its sequence numbers",
    ))
}
