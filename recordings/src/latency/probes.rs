//! What every form of latency file comes down to: probes, some of them answered.

use std::ops::RangeInclusive;

use crate::ReadError;
use crate::limits::{MAX_DELAY_MS, MAX_PROBES};
use crate::warnings::{Oddity, Warnings};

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
    pub(super) time_s: Option<f64>,
    pub(super) delay_ms: f64,
}

#[derive(Default)]
pub(super) struct Probes {
    pub(super) answers: Vec<Answer>,
    pub(super) sent: usize,
    /// Whether the file itself says that it is not about round trips.
    pub(super) one_way: bool,
}

impl Probes {
    /// Adds a run in which each line is one probe.
    pub(super) fn add_in_order(&mut self, run: &[Probe]) -> Result<(), ReadError> {
        self.add(run.iter().enumerate(), run.len())
    }

    /// Adds a run whose probes had these `numbers`. One that no line answers is lost, and a second answer is dropped.
    pub(super) fn add_by_number(
        &mut self,
        mut run: Vec<Probe>,
        numbers: RangeInclusive<i64>,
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
        self.add(run.iter().filter_map(|probe| Some((place(probe.number?), probe))), sent)
    }

    fn add<'p>(&mut self, run: impl Iterator<Item = (usize, &'p Probe)>, sent: usize) -> Result<(), ReadError> {
        let before = self.sent;
        self.sent = before.saturating_add(sent);
        check_count(self.sent)?;
        self.answers.extend(run.filter_map(|(place, &Probe { line, time_s, delay_ms, .. })| {
            Some(Answer { line, place: before + place, time_s, delay_ms: delay_ms? })
        }));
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
