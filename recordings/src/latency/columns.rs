//! Decides which columns of a latency table to read, from their names and the options.

use super::LatencyOptions;
use crate::columns::{Answer, Catalogue, Clock, Question, Role, Timing, ask, ask_for_header};
use crate::error::quote;
use crate::layout::{Fact, describe};
use crate::table::{HeaderSource, Table};
use crate::values::{STEPS_PER_UNIT, Time, TimeFormat, says_lost};
use crate::warnings::Warnings;
use crate::{ReadError, TimeUnit};

/// A column with one of these in its name, such as `pub_time`, may hold timestamps.
const TIME_WORDS: &[&str] = &["time", "timestamp", "stamp", "ts", "date", "sent"];
/// A column with one of these in its name says whether the answer came.
const SUCCESS_WORDS: &[&str] = &["success", "ok", "received", "answered", "replied", "reachable"];
/// A number from here up is a Unix time in some unit, and not a duration.
const EARLIEST_EPOCH: i128 = 1_000_000_000 * STEPS_PER_UNIT;

/// The columns to read, by index.
pub(super) struct Columns {
    /// One, except for a list that stands on one line.
    pub(super) delays: Vec<usize>,
    /// None if neither the file nor the user says.
    pub(super) unit: Option<TimeUnit>,
    pub(super) time: Option<(usize, Clock)>,
    pub(super) sequence: Option<usize>,
    /// Those that say yes or no, each with the answer that means a loss.
    pub(super) flags: Vec<(usize, bool)>,
    pub(super) one_way: bool,
}

/// Whether the table is a list, or has a column that is named as delays are.
pub(crate) fn has_delays(table: &Table, catalogue: &Catalogue) -> bool {
    as_list(table).is_some() || !catalogue.with_role(Role::Delay).is_empty()
}

impl Columns {
    pub(super) fn choose(table: &Table, options: &LatencyOptions, warnings: &mut Warnings) -> Result<Self, ReadError> {
        let catalogue = Catalogue::new(&table.header.names);
        let list = as_list(table);
        if table.header.source == HeaderSource::Absent && list.is_none() {
            return Err(ask_for_header(table, &["time", "rtt_ms"]));
        }
        let delays = match catalogue.find_if_named("delay", &options.delay)? {
            Some(column) => vec![column],
            None => choose_delay(table, &catalogue, list).map_err(|question| ask(table, [Some(question)]))?,
        };
        let (name, text) = (catalogue.name(delays[0]), quote(catalogue.text(delays[0])));
        let unit = match options.delay_unit.or(name.time_unit()) {
            None if name.has_unit() => {
                Err(Question::new(format!("the unit of column {text} is none of s, ms, µs and ns"), "`delay_unit: Ms`"))
            }
            unit => Ok(unit),
        };
        let timing = Timing { is_named: options.time.is_some(), unit: options.time_unit, fps: None };
        let named = catalogue.find_if_named("time", &options.time)?;
        let times = named.map_or_else(|| times(table, &catalogue, delays[0]), |column| vec![column]);
        let time = (!times.is_empty()).then(|| timing.choose(&times, table, &catalogue, warnings)).transpose();
        let sequence = catalogue.with_role(Role::Sequence).first().copied();
        let flag = |column: usize| match catalogue.name(column) {
            _ if says_lost(catalogue.text(column)) => Some((column, true)),
            name => name.has_any_word(SUCCESS_WORDS).then_some((column, false)),
        };
        let flags = (0..table.header.names.len()).filter(|column| !delays.contains(column)).filter_map(flag).collect();
        match (unit, time) {
            (Ok(unit), Ok(time)) => Ok(Self { one_way: name.says_one_way(), delays, unit, time, sequence, flags }),
            (unit, time) => Err(ask(table, [unit.err(), time.err()])),
        }
    }

    pub(super) fn numeric(&self) -> Vec<usize> {
        self.time.map(|(column, _)| column).into_iter().chain(self.delays.iter().copied()).collect()
    }

    pub(super) fn facts(&self, table: &Table, options: &LatencyOptions) -> Vec<Fact> {
        let is_bare = table.header.source == HeaderSource::Absent;
        let place = if is_bare { "a list".into() } else { describe(table, &self.delays) };
        let time = self.time.map(|(column, clock)| format!("{}, {clock}", describe(table, &[column])));
        vec![
            ("delay", format!("{place}, in {}", self.unit.unwrap_or(TimeUnit::Ms).in_words())),
            ("time", time.unwrap_or_else(|| format!("none, so samples are {} ms apart", options.sample_ms))),
        ]
    }
}

/// The columns of a file that holds nothing but delays: one below the other, or all on one line.
fn as_list(table: &Table) -> Option<Vec<usize>> {
    let is_filled = |&column: &usize| table.first_cells(column).any(|cell| !cell.is_empty());
    let filled = Vec::from_iter((0..table.header.names.len()).filter(is_filled));
    let is_one_line = table.header.source == HeaderSource::Absent && table.first_rows.len() == 1;
    (filled.len() == 1 || (is_one_line && !filled.is_empty())).then_some(filled)
}

fn choose_delay(table: &Table, catalogue: &Catalogue, list: Option<Vec<usize>>) -> Answer<Vec<usize>> {
    let has_values = |&column: &usize| table.first_cells(column).any(|cell| table.subject.is_value(cell));
    let mut candidates = catalogue.with_role(Role::Delay);
    // `rtt` comes before `rtt_min`, and numbers before `ping_host`.
    for is_better in [&has_values as &dyn Fn(&usize) -> bool, &|&column| catalogue.name(column).is_plain_delay()] {
        if candidates.iter().any(is_better) {
            candidates.retain(is_better);
        }
    }
    match (candidates.len(), list) {
        (1, _) => Ok(candidates),
        (0, Some(list)) => Ok(list),
        (0, None) => {
            let example = (0..table.header.names.len()).rfind(has_values).map_or("rtt", |column| table.name(column));
            Err(Question::new("no column has a usual name for a delay", format!("`delay: {}`", quote(example))))
        }
        _ => Err(Question::which("delay", &catalogue.texts(&candidates))),
    }
}

/// The columns with a usual name for the time or else the first that seems to hold timestamps.
fn times(table: &Table, catalogue: &Catalogue, delay: usize) -> Vec<usize> {
    let usual = Vec::from_iter(catalogue.with_role(Role::Time).into_iter().filter(|&column| column != delay));
    let holds_timestamps = |&column: &usize| {
        let times = Vec::from_iter(table.first_cells(column).filter_map(Time::parse_with_either_mark));
        let is_epoch = times.first().is_some_and(|it| it.steps >= EARLIEST_EPOCH);
        let advances = times.is_sorted_by_key(|it| it.steps) && times.windows(2).any(|it| it[0].steps < it[1].steps);
        let is_dated = times.first().is_some_and(|it| it.format != TimeFormat::Number);
        column != delay && (is_dated || (catalogue.name(column).has_any_word(TIME_WORDS) && (is_epoch || advances)))
    };
    if usual.is_empty() { Vec::from_iter((0..table.header.names.len()).find(holds_timestamps)) } else { usual }
}
