//! Chooses the time column, and decides how its values become seconds.

use std::cmp::Reverse;
use std::fmt;
use std::ops::Range;

use super::ambiguities::{Ambiguity, Resolved};
use super::frame_rate;
use super::lookup::ColumnLookup;
use crate::TimeUnit;
use crate::column_name::ColumnRole;
use crate::error::quote;
use crate::table::DataTable;
use crate::values::{ParsedTime, STEPS_PER_UNIT, TimeFormat};
use crate::warnings::Warnings;

/// Read as seconds, a Unix time of this size or more would lie after the year 5000.
const TOO_LARGE_FOR_SECONDS: f64 = 1e11;
/// The Unix times of the years 2001 to 2100.
const THIS_CENTURY: Range<f64> = 1e9..4.1e9;
/// The years 2001 to 2100 in ticks of 100 ns: counted from the year 1 as in .NET and Unreal, and from 1601 as in
/// Windows.
const THIS_CENTURY_IN_TICKS: [Range<f64>; 2] = [6.31e17..6.63e17, 1.26e17..1.58e17];
const TICKS_PER_SECOND: f64 = 1e7;
/// A unit is suggested only if it makes the step between samples shorter than this.
const MAX_LIKELY_STEP_S: f64 = 4.0;

/// How the values in the time column are interpreted.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum TimeEncoding {
    Frames { fps: f64 },
    Stated(TimeUnit),
    AssumedSeconds,
    Written(TimeFormat),
}

impl TimeEncoding {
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

    /// The warning for a column that was assumed to be in seconds, but whose step between samples is implausible.
    pub(crate) fn implausible_step_warning(step_s: f64, column: &str) -> String {
        let is_likely = |unit: &TimeUnit| step_s / unit.per_second() < MAX_LIKELY_STEP_S;
        let unit = [TimeUnit::Ms, TimeUnit::Us, TimeUnit::Ns].into_iter().find(is_likely).filter(|_| step_s > 1.0);
        let fix = unit.map_or("convert it".into(), |unit| format!("add its unit, such as `time_unit: {unit}`"));
        format!("samples are {step_s} s apart: if column {column} is not in seconds, {fix}")
    }
}

impl fmt::Display for TimeEncoding {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Frames { fps } => write!(formatter, "in frames at {fps} a second"),
            Self::Stated(unit) => write!(formatter, "in {}", unit.in_words()),
            Self::AssumedSeconds => formatter.write_str("in seconds"),
            Self::Written(format) => write!(formatter, "as {}", format.name()),
        }
    }
}

/// The user's options for the time column.
#[derive(Debug, Clone, Copy)]
pub(crate) struct TimeOptions {
    pub(crate) is_named: bool,
    pub(crate) unit: Option<TimeUnit>,
    pub(crate) fps: Option<f64>,
}

impl TimeOptions {
    /// Chooses the time column among the `candidates`, and decides how to interpret its values.
    pub(crate) fn choose(
        self,
        candidates: &[usize],
        table: &DataTable,
        lookup: &ColumnLookup,
        warnings: &mut Warnings,
    ) -> Resolved<(usize, TimeEncoding)> {
        // Put the column with the finest resolution first, since an error suggests the first candidate.
        let mut candidates = candidates.to_vec();
        candidates.sort_by_cached_key(|&column| Reverse(table.distinct_cells(column)));
        let Some(&column) = candidates.first() else {
            let likely = (0..table.header.names.len())
                .filter(|&it| !lookup.name(it).is_of_one_number())
                .find(|&it| table.advances(it));
            let time = likely.map_or("`time` with its name".into(), |it| format!("`time: {}`", quote(table.name(it))));
            let example = format!("{time} (with its `fps` if it counts frames)");
            return Err(Ambiguity::new("no column has a usual name for the time", example));
        };
        let clock = interpret(table, lookup, column, self);
        if candidates.len() > 1 {
            let which = Ambiguity::which("time", &lookup.texts(&candidates));
            return Err(clock.err().into_iter().fold(which, Ambiguity::and));
        }
        let clock = clock?;
        warn_of_unused_option(clock, lookup.text(column), self, warnings);
        Ok((column, clock))
    }
}

fn interpret(table: &DataTable, lookup: &ColumnLookup, column: usize, timing: TimeOptions) -> Resolved<TimeEncoding> {
    let (name, text) = (lookup.name(column), quote(lookup.text(column)));
    let mut times = table.first_cells(column).filter_map(ParsedTime::parse_with_either_mark).peekable();
    if let Some(written) = times.peek().filter(|time| time.format != TimeFormat::Number) {
        return Ok(TimeEncoding::Written(written.format));
    }
    let mut cells = table.first_cells(column).filter(|cell| cell.contains(char::is_numeric)).peekable();
    if !name.has_unit() && cells.peek().is_some() && cells.all(|cell| ParsedTime::parse_compact_date(cell).is_some()) {
        return Ok(TimeEncoding::Written(TimeFormat::CompactDate));
    }
    if let Some(unit) = timing.unit.or_else(|| name.time_unit()) {
        return Ok(TimeEncoding::Stated(unit));
    }
    let largest = times.map(|time| time.steps / STEPS_PER_UNIT).max().unwrap_or(0);
    if timing.fps.is_none() && THIS_CENTURY_IN_TICKS.iter().any(|ticks| ticks.contains(&(largest as f64))) {
        return Ok(TimeEncoding::Frames { fps: TICKS_PER_SECOND });
    }
    if name.role() == Some(ColumnRole::Frame) || (timing.is_named && timing.fps.is_some()) {
        return timing.fps.map_or_else(|| stated_rate(table, &text), Ok).map(|fps| TimeEncoding::Frames { fps });
    }
    if name.has_unit() {
        let problem = format!("the unit of column {text} is none of s, ms, µs and ns");
        return Err(Ambiguity::new(problem, "`time_unit`, once the column is converted to one of those"));
    }
    let is_epoch = |unit: &TimeUnit| THIS_CENTURY.contains(&(largest as f64 / unit.per_second()));
    let problem = format!("column {text} has no unit, and {largest} is too large for seconds");
    match [TimeUnit::S, TimeUnit::Ms, TimeUnit::Us, TimeUnit::Ns].into_iter().find(is_epoch) {
        Some(TimeUnit::S) => Ok(TimeEncoding::Stated(TimeUnit::S)),
        Some(unit) => Err(Ambiguity::new(problem, format!("`time_unit: {unit}`"))),
        None if largest as f64 >= TOO_LARGE_FOR_SECONDS => {
            Err(Ambiguity::new(problem, "its `time_unit`: Ms, Us or Ns"))
        }
        None => Ok(TimeEncoding::AssumedSeconds),
    }
}

fn stated_rate(table: &DataTable, column: &str) -> Resolved<f64> {
    match frame_rate::stated_in(&table.notes)[..] {
        [fps] => Ok(fps),
        [] => Err(Ambiguity::new(
            format!("column {column} counts frames, and the file gives no rate"),
            "`fps: 20` (for 20 frames a second)",
        )),
        [one, other, ..] => {
            Err(Ambiguity::new(format!("the file gives two frame rates, {one} and {other}"), format!("`fps: {one}`")))
        }
    }
}

fn warn_of_unused_option(clock: TimeEncoding, column: &str, timing: TimeOptions, warnings: &mut Warnings) {
    let unused = match clock {
        TimeEncoding::Frames { .. } => return,
        _ if timing.fps.is_some() => "fps",
        TimeEncoding::Written(_) if timing.unit.is_some() => "time_unit",
        _ => return,
    };
    warnings.warn(format!("`{unused}` is not used: column {} is read {clock}", quote(column)));
}
