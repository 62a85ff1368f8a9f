//! Times, held as integers so that epoch timestamps keep every digit.

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::Offset;

use super::{DecimalMark, Plain};

/// Times are counted in billionths of their column's unit.
pub(crate) const STEPS_PER_UNIT: i128 = 1_000_000_000;
pub(crate) const STEPS_PER_DAY: i128 = 24 * 3600 * STEPS_PER_UNIT;

/// Keeps differences of steps far from overflow.
const MAX_NUMBER: f64 = 1e24;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum TimeFormat {
    Number,
    Clock,
    LocalDate,
    DateWithOffset,
}

impl TimeFormat {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Number => "a number",
            Self::Clock => "a clock time",
            Self::LocalDate => "a date and time without an offset",
            Self::DateWithOffset => "a date and time with an offset",
        }
    }
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Time {
    pub(crate) steps: i128,
    pub(crate) format: TimeFormat,
}

impl Time {
    #[inline]
    pub(crate) fn parse(cell: &str, mark: DecimalMark) -> Option<Self> {
        if let Some(steps) = Plain::parse(cell, mark).and_then(Plain::billionths) {
            Some(Self { steps, format: TimeFormat::Number })
        } else if cell.bytes().any(|byte| byte == b':') {
            parse_clock(cell).map(|steps| Self { steps, format: TimeFormat::Clock }).or_else(|| parse_date(cell))
        } else {
            parse_number(&mark.standardise(cell)?).map(|steps| Self { steps, format: TimeFormat::Number })
        }
    }

    pub(crate) fn parse_with_either_mark(cell: &str) -> Option<Self> {
        Self::parse(cell, DecimalMark::Point).or_else(|| Self::parse(cell, DecimalMark::Comma))
    }
}

fn parse_number(text: &str) -> Option<i128> {
    let to_steps = |number: f64| (number * STEPS_PER_UNIT as f64).round() as i128;
    let rounded = text.parse().ok().filter(|number: &f64| number.abs() <= MAX_NUMBER)?;
    if text.contains(['e', 'E']) {
        return Some(rounded.trunc() as i128 * STEPS_PER_UNIT + to_steps(rounded.fract()));
    }
    // An f64 holds about 16 digits, so the two sides of the point are read apart.
    let digits = text.trim_start_matches(['-', '+']);
    let (whole, fraction) = digits.split_at(digits.find('.').unwrap_or(digits.len()));
    let steps = whole.parse().unwrap_or(0) * STEPS_PER_UNIT + fraction.parse().map_or(0, to_steps);
    Some(if rounded < 0.0 { -steps } else { steps })
}

/// Reads `h:mm:ss` or `m:ss`, with any fraction of a second, and with or without AM or PM.
fn parse_clock(cell: &str) -> Option<i128> {
    let cell = cell.to_ascii_uppercase().replace(',', ".");
    let half_day = [("AM", 0), ("PM", 12)].into_iter().find(|(suffix, _)| cell.ends_with(suffix));
    let clock = half_day.map_or(cell.as_str(), |(suffix, _)| cell.trim_end_matches(suffix).trim_end());
    let whole = |text: &str| text.parse::<u32>().ok().map(i128::from);
    let (hours, minutes, seconds) = match (&clock.split(':').collect::<Vec<_>>()[..], half_day) {
        (&[minutes, seconds], None) => (0, whole(minutes)?, seconds),
        (&[hours, minutes, seconds], _) => (whole(hours)?, whole(minutes).filter(|&minutes| minutes < 60)?, seconds),
        _ => return None,
    };
    let hours = half_day.map_or(hours, |(_, offset)| hours % 12 + offset);
    let seconds = parse_number(seconds).filter(|steps| (0..=60 * STEPS_PER_UNIT).contains(steps))?;
    Some((hours * 60 + minutes) * 60 * STEPS_PER_UNIT + seconds)
}

/// Reads a date and time that starts with the year; in any other order, day and month can be confused.
fn parse_date(cell: &str) -> Option<Time> {
    let iso = cell.replacen('/', "-", 2).replace(" UTC", "Z").replace(" +", "+").replace(" -", "-");
    let (timestamp, format) = match iso.parse::<Timestamp>() {
        Ok(timestamp) => (timestamp, TimeFormat::DateWithOffset),
        Err(_) => (Offset::UTC.to_timestamp(iso.parse::<DateTime>().ok()?).ok()?, TimeFormat::LocalDate),
    };
    Some(Time { steps: timestamp.as_nanosecond(), format })
}
