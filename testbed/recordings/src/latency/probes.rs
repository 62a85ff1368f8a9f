//! What every form of latency file comes down to: probes, some of them answered.

use std::ops::RangeInclusive;

use crate::ReadError;
use crate::limits::{MAX_DELAY_MS, MAX_PROBES};
use crate::warnings::{Oddity, Warnings};

/// The time between probes that `ping` has by default.
pub(super) const USUAL_SAMPLE_MS: f64 = 1000.0;

/// What one line says of a probe.
#[derive(Debug, Clone, Copy)]
pub(super) struct Probe {
    pub(super) line: usize,
    /// Its sequence number.
    pub(super) number: Option<i64>,
    /// When it was sent, from any origin.
    pub(super) time_s: Option<f64>,
    /// None if no answer came.
    pub(super) delay_ms: Option<f64>,
    /// For how long it held up the next probe, beyond the usual step.
    pub(super) waited_s: f64,
}

impl Probe {
    /// Adds it to those of a run, unless it is past a limit.
    pub(super) fn join(self, run: &mut Vec<Self>) -> Result<(), ReadError> {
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
pub(super) struct Answer {
    pub(super) line: usize,
    /// How many probes were sent before it.
    pub(super) place: usize,
    /// By its timestamp.
    pub(super) time_s: Option<f64>,
    /// By the pace of the probes before it.
    pub(super) paced_s: f64,
    pub(super) delay_ms: f64,
}

#[derive(Default)]
pub(super) struct Probes {
    pub(super) answers: Vec<Answer>,
    pub(super) sent: usize,
    /// How long all of them take at their pace.
    pub(super) paced_s: f64,
    /// Whether the file itself says that it is not about round trips.
    pub(super) one_way: bool,
}

impl Probes {
    /// Adds a run in which each line is one probe.
    pub(super) fn add_in_order(&mut self, run: &[Probe], sample_ms: f64) -> Result<(), ReadError> {
        self.add(run.iter().enumerate(), run.len(), sample_ms)
    }

    /// Adds a run whose probes had these `numbers`. One that no line answers is lost, and a second answer is dropped.
    pub(super) fn add_by_number(
        &mut self,
        mut run: Vec<Probe>,
        numbers: RangeInclusive<i64>,
        sample_ms: f64,
        warnings: &mut Warnings,
    ) -> Result<(), ReadError> {
        run.retain(|probe| probe.delay_ms.is_some());
        run.sort_by_key(|probe| probe.number);
        run.dedup_by(|later, first| {
            let repeats = later.number == first.number;
            if repeats {
                warnings.count(Oddity::Duplicate, later.line);
            }
            repeats
        });
        let place = |number: i64| usize::try_from(number.abs_diff(*numbers.start())).unwrap_or(usize::MAX);
        let sent = place(*numbers.end()).saturating_add(1);
        self.add(run.iter().filter_map(|probe| Some((place(probe.number?), probe))), sent, sample_ms)
    }

    fn add<'p>(
        &mut self,
        run: impl Iterator<Item = (usize, &'p Probe)>,
        sent: usize,
        sample_ms: f64,
    ) -> Result<(), ReadError> {
        let before = self.sent;
        self.sent = before.saturating_add(sent);
        check_count(self.sent)?;
        for (place, &Probe { line, time_s, delay_ms, waited_s, .. }) in run {
            let paced_s = self.paced_s + place as f64 * sample_ms / 1e3;
            self.answers.extend(delay_ms.map(|delay_ms| Answer {
                line,
                place: before + place,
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

/// From the lowest sequence number to the highest, if every probe has one.
pub(super) fn numbers_of(run: &[Probe]) -> Option<RangeInclusive<i64>> {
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
