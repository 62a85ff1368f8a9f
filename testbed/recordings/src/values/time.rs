//! Parses times into integers, so that epoch timestamps keep every digit.

use jiff::Timestamp;
use jiff::civil::{Date, DateTime};
use jiff::tz::Offset;

use super::DecimalMark;

/// Times are counted in *steps*: billionths of their column's unit.
pub(crate) const STEPS_PER_UNIT: i128 = 1_000_000_000;
pub(crate) const STEPS_PER_DAY: i128 = 24 * 3600 * STEPS_PER_UNIT;

/// Keeps differences of steps far from overflow.
const MAX_NUMBER: f64 = 1e24;
/// Below this, an `f64` holds a number to the nearest step.
const EXACT_IN_STEPS: f64 = 1e6;
/// The indices of the day, the month and the year, for each order in which dates are written.
const DATE_ORDERS: [[usize; 3]; 3] = [[0, 1, 2], [1, 0, 2], [2, 1, 0]];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum TimeFormat {
    Number,
    Clock,
    LocalDate,
    DateWithOffset,
    /// Such as `01/02/2024 10:00:00`.
    RegionalDate,
    /// Such as `20240201100000`.
    CompactDate,
}

impl TimeFormat {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Number => "a number",
            Self::Clock => "a clock time",
            Self::LocalDate => "a date and time without an offset",
            Self::DateWithOffset => "a date and time with an offset",
            Self::RegionalDate => "a regional date and time",
            Self::CompactDate => "a date and time in digits alone",
        }
    }
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct ParsedTime {
    /// The time in steps. For a regional date, it is only the time of day.
    pub(crate) steps: i128,
    pub(crate) format: TimeFormat,
    /// For a regional date, the days since 1970 under each of the [`DATE_ORDERS`] that gives a valid date.
    pub(super) days: [Option<i32>; DATE_ORDERS.len()],
}

impl ParsedTime {
    #[inline]
    fn new(steps: i128, format: TimeFormat) -> Self {
        Self { steps, format, days: [None; DATE_ORDERS.len()] }
    }

    /// Parses a time. A cell of only digits is read as a number, because it takes a whole column to recognize compact
    /// dates.
    #[inline]
    pub(crate) fn parse(cell: &str, mark: DecimalMark) -> Option<Self> {
        if let Some(number) = mark.parse_plain(cell).filter(|number| number.abs() < EXACT_IN_STEPS) {
            let steps = (number * STEPS_PER_UNIT as f64 + 0.5_f64.copysign(number)) as i64;
            Some(Self::new(steps.into(), TimeFormat::Number))
        } else if cell.contains(':') {
            let clock = parse_clock(cell).map(|steps| Self::new(steps, TimeFormat::Clock));
            clock.or_else(|| parse_date(cell)).or_else(|| parse_regional_date(cell))
        } else {
            parse_number(&mark.standardise(cell)?).map(|steps| Self::new(steps, TimeFormat::Number))
        }
    }

    pub(crate) fn parse_with_either_mark(cell: &str) -> Option<Self> {
        Self::parse(cell, DecimalMark::Point).or_else(|| Self::parse(cell, DecimalMark::Comma))
    }

    /// Reads `YYYYMMDDhhmmss`, with an optional fraction of a second and an optional separator between date and time.
    pub(crate) fn parse_compact_date(cell: &str) -> Option<Self> {
        let (date, time) = cell.split_at_checked(8)?;
        let (time, fraction) = time.trim_start_matches(['T', '_', '-', ' ']).split_at_checked(6)?;
        let fraction = fraction.trim_start_matches(['.', ',']).trim_end_matches('Z');
        let iso = if fraction.is_empty() { format!("{date}T{time}") } else { format!("{date}T{time}.{fraction}") };
        let date = iso.parse::<DateTime>().ok().filter(|date| (1990..2100).contains(&date.year()))?;
        Some(Self::new(Offset::UTC.to_timestamp(date).ok()?.as_nanosecond(), TimeFormat::CompactDate))
    }
}

fn parse_number(text: &str) -> Option<i128> {
    let to_steps = |number: f64| (number * STEPS_PER_UNIT as f64).round() as i128;
    let rounded = text.parse().ok().filter(|number: &f64| number.abs() <= MAX_NUMBER)?;
    if text.contains(['e', 'E']) {
        return Some(rounded.trunc() as i128 * STEPS_PER_UNIT + to_steps(rounded.fract()));
    }
    // An `f64` holds only about 16 digits, so parse the whole part and the fraction separately.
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

/// Reads a date and time in ISO 8601, or in a close variant of it.
fn parse_date(cell: &str) -> Option<ParsedTime> {
    let iso = cell.replacen('/', "-", 2).replace(" UTC", "Z").replace(" +", "+").replace(" -", "-");
    let (timestamp, format) = match iso.parse::<Timestamp>() {
        Ok(timestamp) => (timestamp, TimeFormat::DateWithOffset),
        Err(_) => (Offset::UTC.to_timestamp(iso.parse::<DateTime>().ok()?).ok()?, TimeFormat::LocalDate),
    };
    Some(ParsedTime::new(timestamp.as_nanosecond(), format))
}

/// Reads a date in any order of day, month and year, followed by a clock time. The other rows show which order is
/// meant.
fn parse_regional_date(cell: &str) -> Option<ParsedTime> {
    let (date, clock) = cell.split_once([' ', 'T'])?;
    let parts: Option<Vec<i16>> = date.trim_end_matches(',').split(['/', '-', '.']).map(|it| it.parse().ok()).collect();
    let parts = <[i16; 3]>::try_from(parts?).ok()?;
    let days = DATE_ORDERS.map(|order| {
        let [day, month, year] = order.map(|index| parts[index]);
        let year = if year < 100 { year + 2000 } else { year };
        let date = Date::new(year, month.try_into().ok()?, day.try_into().ok()?).ok()?;
        Some(date.since(Date::constant(1970, 1, 1)).ok()?.get_days())
    });
    // After a date, `10:30` is hours and minutes.
    let clock = clock.trim();
    let steps = if clock.matches(':').count() == 1 { parse_clock(clock)? * 60 } else { parse_clock(clock)? };
    days.iter().any(Option::is_some).then_some(ParsedTime { steps, format: TimeFormat::RegionalDate, days })
}
