//! Chooses the time column, and decides how its values become seconds.

use std::fmt;

use super::catalogue::Catalogue;
use super::frame_rate;
use super::names::Role;
use super::questions::{Answer, Question};
use crate::TimeUnit;
use crate::error::quote;
use crate::table::Table;
use crate::values::{STEPS_PER_UNIT, Time, TimeFormat};
use crate::warnings::Warnings;

/// Where epoch timestamps in each unit start. As seconds they would lie after the year 5000.
const EPOCH_UNITS: [(i128, TimeUnit); 3] =
    [(10_i128.pow(17), TimeUnit::Ns), (10_i128.pow(14), TimeUnit::Us), (10_i128.pow(11), TimeUnit::Ms)];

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
        format!(
            "samples are {step_s} s apart: if column {column} is not in seconds, add its unit, such as `time_unit: Ms`"
        )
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
        let Some(&column) = candidates.first() else {
            let example = r#"`time: "t"` (with `fps: 20` if it counts frames)"#;
            return Err(Question::new("no column has a usual name for the time", example));
        };
        let clock = interpret(table, catalogue, column, self);
        if candidates.len() > 1 {
            let which = Question::which("time", &catalogue.texts(candidates));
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
    if let Some(unit) = timing.unit.or_else(|| name.time_unit()) {
        return Ok(Clock::Stated(unit));
    }
    if name.role() == Some(Role::Frame) || (timing.is_named && timing.fps.is_some()) {
        return timing.fps.map_or_else(|| stated_rate(table, &text), Ok).map(|fps| Clock::Frames { fps });
    }
    if name.has_unit() {
        let problem = format!("the unit of column {text} is none of s, ms, µs and ns");
        return Err(Question::new(problem, "`time_unit: Ms` (a column in any other unit must be converted)"));
    }
    let largest = times.map(|time| time.steps / STEPS_PER_UNIT).max().unwrap_or(0);
    match EPOCH_UNITS.iter().find(|(start, _)| largest >= *start) {
        Some((_, unit)) => Err(Question::new(
            format!("column {text} has no unit, and {largest} is too large for seconds"),
            format!("`time_unit: {unit}`"),
        )),
        None => Ok(Clock::AssumedSeconds),
    }
}

fn stated_rate(table: &Table, column: &str) -> Answer<f64> {
    match frame_rate::stated_in(&table.notes)[..] {
        [fps] => Ok(fps),
        [] => Err(Question::new(format!("column {column} counts frames, and the file gives no rate"), "`fps: 20`")),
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
