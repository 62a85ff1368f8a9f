//! Chooses the time column, and decides how its values become seconds.

use std::cmp::Reverse;
use std::fmt;
use std::ops::Range;

use super::catalogue::Catalogue;
use super::frame_rate;
use super::names::Role;
use super::questions::{Answer, Question};
use crate::TimeUnit;
use crate::error::quote;
use crate::table::Table;
use crate::values::{STEPS_PER_UNIT, Time, TimeFormat};
use crate::warnings::Warnings;

/// As seconds, a Unix time from here up would lie after the year 5000.
const TOO_LARGE_FOR_SECONDS: f64 = 1e11;
/// The Unix times of the years 2001 to 2100.
const THIS_CENTURY: Range<f64> = 1e9..4.1e9;
/// The same years in ticks of 100 ns: from the year 1 as .NET and Unreal count them, and from 1601 as Windows does.
const THIS_CENTURY_IN_TICKS: [Range<f64>; 2] = [6.31e17..6.63e17, 1.26e17..1.58e17];
const TICKS_PER_SECOND: f64 = 1e7;
/// The longest step between samples that a unit is suggested for.
const LONGEST_LIKELY_STEP_S: f64 = 4.0;

/// What the values in the time column are.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Clock {
    Frames { fps: f64 },
    Stated(TimeUnit),
    AssumedSeconds,
    Written(TimeFormat),
}

impl Clock {
    pub(crate) fn format(self) -> TimeFormat {
        match self {
            Self::Written(format) => format,
            _ => TimeFormat::Number,
        }
    }

    pub(crate) fn steps_per_second(self) -> f64 {
        let units_per_second = match self {
            Self::Frames { fps } => fps,
            Self::Stated(unit) => unit.per_second(),
            Self::AssumedSeconds | Self::Written(_) => 1.0,
        };
        STEPS_PER_UNIT as f64 * units_per_second
    }

    /// The warning for a column that was assumed to be in seconds, and has an unlikely step.
    pub(crate) fn doubt(step_s: f64, column: &str) -> String {
        let is_likely = |unit: &TimeUnit| step_s / unit.per_second() < LONGEST_LIKELY_STEP_S;
        let unit = [TimeUnit::Ms, TimeUnit::Us, TimeUnit::Ns].into_iter().find(is_likely).filter(|_| step_s > 1.0);
        let fix = unit.map_or("convert it".into(), |unit| format!("add its unit, such as `time_unit: {unit}`"));
        format!("samples are {step_s} s apart: if column {column} is not in seconds, {fix}")
    }
}

impl fmt::Display for Clock {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Frames { fps } => write!(formatter, "in frames at {fps} a second"),
            Self::Stated(unit) => write!(formatter, "in {}", unit.in_words()),
            Self::AssumedSeconds => formatter.write_str("in seconds"),
            Self::Written(format) => write!(formatter, "as {}", format.name()),
        }
    }
}

/// What the user has said of the time column.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Timing {
    pub(crate) is_named: bool,
    pub(crate) unit: Option<TimeUnit>,
    pub(crate) fps: Option<f64>,
}

impl Timing {
    /// The one column among the `candidates`, and what its values are.
    pub(crate) fn choose(
        self,
        candidates: &[usize],
        table: &Table,
        catalogue: &Catalogue,
        warnings: &mut Warnings,
    ) -> Answer<(usize, Clock)> {
        // The finest clock comes first, since that is the one to suggest.
        let mut candidates = candidates.to_vec();
        candidates.sort_by_cached_key(|&column| Reverse(table.distinct_cells(column)));
        let Some(&column) = candidates.first() else {
            let likely = (0..table.header.names.len())
                .filter(|&it| !catalogue.name(it).is_of_one_number())
                .find(|&it| table.advances(it));
            let time = likely.map_or("`time` with its name".into(), |it| format!("`time: {}`", quote(table.name(it))));
            let example = format!("{time} (with its `fps` if it counts frames)");
            return Err(Question::new("no column has a usual name for the time", example));
        };
        let clock = interpret(table, catalogue, column, self);
        if candidates.len() > 1 {
            let which = Question::which("time", &catalogue.texts(&candidates));
            return Err(clock.err().into_iter().fold(which, Question::and));
        }
        let clock = clock?;
        remark_on_unused_option(clock, catalogue.text(column), self, warnings);
        Ok((column, clock))
    }
}

fn interpret(table: &Table, catalogue: &Catalogue, column: usize, timing: Timing) -> Answer<Clock> {
    let (name, text) = (catalogue.name(column), quote(catalogue.text(column)));
    let mut times = table.first_cells(column).filter_map(Time::parse_with_either_mark).peekable();
    if let Some(written) = times.peek().filter(|time| time.format != TimeFormat::Number) {
        return Ok(Clock::Written(written.format));
    }
    let mut cells = table.first_cells(column).filter(|cell| cell.contains(char::is_numeric)).peekable();
    if !name.has_unit() && cells.peek().is_some() && cells.all(|cell| Time::parse_compact_date(cell).is_some()) {
        return Ok(Clock::Written(TimeFormat::CompactDate));
    }
    if let Some(unit) = timing.unit.or_else(|| name.time_unit()) {
        return Ok(Clock::Stated(unit));
    }
    let largest = times.map(|time| time.steps / STEPS_PER_UNIT).max().unwrap_or(0);
    if timing.fps.is_none() && THIS_CENTURY_IN_TICKS.iter().any(|ticks| ticks.contains(&(largest as f64))) {
        return Ok(Clock::Frames { fps: TICKS_PER_SECOND });
    }
    if name.role() == Some(Role::Frame) || (timing.is_named && timing.fps.is_some()) {
        return timing.fps.map_or_else(|| stated_rate(table, &text), Ok).map(|fps| Clock::Frames { fps });
    }
    if name.has_unit() {
        let problem = format!("the unit of column {text} is none of s, ms, µs and ns");
        return Err(Question::new(problem, "`time_unit`, once the column is converted to one of those"));
    }
    let is_epoch = |unit: &TimeUnit| THIS_CENTURY.contains(&(largest as f64 / unit.per_second()));
    let problem = format!("column {text} has no unit, and {largest} is too large for seconds");
    match [TimeUnit::S, TimeUnit::Ms, TimeUnit::Us, TimeUnit::Ns].into_iter().find(is_epoch) {
        Some(TimeUnit::S) => Ok(Clock::Stated(TimeUnit::S)),
        Some(unit) => Err(Question::new(problem, format!("`time_unit: {unit}`"))),
        None if largest as f64 >= TOO_LARGE_FOR_SECONDS => Err(Question::new(problem, "its `time_unit`: Ms, Us or Ns")),
        None => Ok(Clock::AssumedSeconds),
    }
}

fn stated_rate(table: &Table, column: &str) -> Answer<f64> {
    match frame_rate::stated_in(&table.notes)[..] {
        [fps] => Ok(fps),
        [] => Err(Question::new(
            format!("column {column} counts frames, and the file gives no rate"),
            "`fps: 20` (for 20 frames a second)",
        )),
        [one, other, ..] => {
            Err(Question::new(format!("the file gives two frame rates, {one} and {other}"), format!("`fps: {one}`")))
        }
    }
}

fn remark_on_unused_option(clock: Clock, column: &str, timing: Timing, warnings: &mut Warnings) {
    let unused = match clock {
        Clock::Frames { .. } => return,
        _ if timing.fps.is_some() => "fps",
        Clock::Written(_) if timing.unit.is_some() => "time_unit",
        _ => return,
    };
    warnings.remark(format!("`{unused}` is not used: column {} is read {clock}", quote(column)));
}
