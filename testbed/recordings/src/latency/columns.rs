//! Decides which columns of a latency table to read, from their names and the options.

use super::hosts::HostDelays;
use super::probes::USUAL_SAMPLE_MS;
use super::{LatencyOptions, headerless};
use crate::column_name::ColumnRole;
use crate::columns::{
    Ambiguity, ColumnLookup, Resolved, TimeEncoding, TimeOptions, ambiguity_error, missing_header_error,
};
use crate::error::quote;
use crate::file_format::{FormatFact, describe};
use crate::table::{DataTable, HeaderSource};
use crate::values::{ParsedTime, STEPS_PER_UNIT, TimeFormat, counts_up, parse_with_either_mark, says_lost};
use crate::warnings::Warnings;
use crate::{ReadError, TimeUnit};

/// A column with one of these words in its name, such as `pub_time`, may hold timestamps.
const TIME_WORDS: &[&str] = &["time", "timestamp", "stamp", "ts", "date", "sent"];
/// A column with one of these words in its name says whether the probe was answered.
const SUCCESS_WORDS: &[&str] = &["success", "ok", "received", "answered", "replied", "reachable"];
/// A column whose name ends with one of these words, optionally followed by `id`, says whose link was measured.
const HOST_WORDS: &[&str] = &[
    "host",
    "hostname",
    "target",
    "dest",
    "destination",
    "dst",
    "ip",
    "addr",
    "address",
    "server",
    "peer",
    "url",
    "region",
    "hop",
    "prb",
    "client",
    "player",
    "user",
    "connection",
    "conn",
];
const MAX_USUAL_DELAY_MS: f64 = 5000.0;
/// A number of this size or more is a Unix time in some unit, and not a duration.
const MIN_EPOCH: i128 = 1_000_000_000 * STEPS_PER_UNIT;

/// The columns to read, by index.
pub(super) struct LatencyColumns {
    /// The columns of delays. There is only one, except in a list that is written on a single line.
    pub(super) delays: Vec<usize>,
    /// The unit of the delays, or `None` if neither the file nor the user gives one.
    pub(super) unit: Option<TimeUnit>,
    pub(super) time: Option<(usize, TimeEncoding)>,
    pub(super) sequence: Option<usize>,
    /// The yes-or-no columns, each with the value that means a loss.
    pub(super) flags: Vec<(usize, bool)>,
    /// The columns of words, such as `timeout`, that give a probe's status.
    pub(super) statuses: Vec<usize>,
    /// The column that tells links apart.
    pub(super) host: Option<usize>,
    pub(super) one_way: bool,
}

/// Whether the table is a plain list or a traceroute log, or has a column that is named like a delay.
pub(crate) fn has_delays(table: &DataTable, lookup: &ColumnLookup) -> bool {
    let is_route =
        table.header.source == HeaderSource::Absent && headerless::guess(table).is_some_and(|it| it.is_certain);
    as_list(table).is_some() || is_route || !named_as_delays(table, lookup).is_empty()
}

/// The columns with a usual name for a delay or, failing that, those named like `Time(ms)` whose values rise and fall.
fn named_as_delays(table: &DataTable, lookup: &ColumnLookup) -> Vec<usize> {
    let fluctuates = |&column: &usize| {
        let numbers = Vec::from_iter(table.first_cells(column).filter_map(|cell| delay_of(table, cell)));
        let is_short = numbers.iter().all(|ms| *ms < MAX_USUAL_DELAY_MS);
        lookup.name(column).time_unit() == Some(TimeUnit::Ms) && is_short && !numbers.is_sorted_by(|a, b| a < b)
    };
    let usual = lookup.with_role(ColumnRole::Delay);
    if usual.is_empty() { lookup.with_role(ColumnRole::Time).into_iter().filter(fluctuates).collect() } else { usual }
}

impl LatencyColumns {
    pub(super) fn choose(
        table: &DataTable,
        options: &LatencyOptions,
        warnings: &mut Warnings,
    ) -> Result<Self, ReadError> {
        let lookup = ColumnLookup::new(&table.header.names);
        let mut list = as_list(table);
        if table.header.source == HeaderSource::Absent && list.is_none() {
            list = Some(vec![unnamed_delay(table)?]);
        }
        let delays = match lookup.find_if_named("delay", &options.delay)? {
            Some(column) => vec![column],
            None => {
                choose_delay(table, &lookup, list).map_err(|ambiguity| ambiguity_error(table, [Some(ambiguity)]))?
            }
        };
        let (name, text) = (lookup.name(delays[0]), quote(lookup.text(delays[0])));
        let unit = match options.delay_unit.or(name.time_unit()) {
            None if name.has_unit() => Err(Ambiguity::new(
                format!("the unit of column {text} is none of s, ms, µs and ns"),
                "`delay_unit: Ms`",
            )),
            unit => Ok(unit),
        };
        let timing = TimeOptions { is_named: options.time.is_some(), unit: options.time_unit, fps: None };
        let named = lookup.find_if_named("time", &options.time)?;
        let times = named.map_or_else(|| times(table, &lookup, delays[0]), |column| vec![column]);
        let time = (!times.is_empty()).then(|| timing.choose(&times, table, &lookup, warnings)).transpose();
        let sequence = lookup.with_role(ColumnRole::Sequence).first().copied();
        let flag = |column: usize| match lookup.name(column) {
            _ if says_lost(lookup.text(column)) => Some((column, true)),
            name => name.has_any_word(SUCCESS_WORDS).then_some((column, false)),
        };
        let flags = (0..table.header.names.len()).filter(|column| !delays.contains(column)).filter_map(flag).collect();
        // A status column has no numbers, and not only failures. Either would make it the delays of another hop.
        let is_status = |&column: &usize| {
            let has_number = table.first_cells(column).any(|cell| delay_of(table, cell).is_some());
            !has_number && !table.first_cells(column).all(says_lost)
        };
        let statuses = (0..table.header.names.len()).filter(is_status).collect();
        let (host, one_way) = (host(table, &lookup, &delays, options.host.as_deref()), name.says_one_way());
        match (unit, time) {
            (Ok(unit), Ok(time)) => Ok(Self { delays, unit, time, sequence, flags, statuses, host, one_way }),
            (unit, time) => Err(ambiguity_error(table, [unit.err(), time.err()])),
        }
    }

    pub(super) fn numeric(&self) -> Vec<usize> {
        self.time.map(|(column, _)| column).into_iter().chain(self.delays.iter().copied()).collect()
    }

    pub(super) fn facts(&self, table: &DataTable, options: &LatencyOptions) -> Vec<FormatFact> {
        let is_bare = table.header.source == HeaderSource::Absent;
        let numbered =
            |column: usize| if is_bare { format!("column {}", column + 1) } else { describe(table, &[column]) };
        let location = if is_bare && self.time.is_none() { "a list".into() } else { numbered(self.delays[0]) };
        let time = self.time.map(|(column, clock)| format!("{}, {clock}", numbered(column)));
        let sample_ms = options.sample_ms.unwrap_or(USUAL_SAMPLE_MS);
        vec![
            ("delay", format!("{location}, in {}", self.unit.unwrap_or(TimeUnit::Ms).in_words())),
            ("time", time.unwrap_or_else(|| format!("none, so samples are {sample_ms} ms apart"))),
        ]
    }
}

/// The columns of a file that holds nothing but delays, either one to a line or all on one line.
fn as_list(table: &DataTable) -> Option<Vec<usize>> {
    let is_filled = |&column: &usize| table.first_cells(column).any(|cell| !cell.is_empty());
    // `fping -C` puts the host and a colon in front of its list.
    let is_colon = |&column: &usize| table.first_cells(column).eq([":"]);
    let first = (0..table.header.names.len()).find(is_colon).map_or(0, |colon| colon + 1);
    let filled = Vec::from_iter((first..table.header.names.len()).filter(is_filled));
    let is_one_line = table.header.source == HeaderSource::Absent && table.first_rows.len() == 1;
    (filled.len() == 1 || (is_one_line && !filled.is_empty())).then_some(filled)
}

fn choose_delay(table: &DataTable, lookup: &ColumnLookup, list: Option<Vec<usize>>) -> Resolved<Vec<usize>> {
    let has_values = |&column: &usize| table.first_cells(column).any(|cell| table.file_kind.is_value(cell));
    let mut candidates = named_as_delays(table, lookup);
    let is_no_counter = |&column: &usize| {
        !(counts_up(table.first_cells(column)) && table.first_cells(column).next().is_some_and(|it| it.len() == 1))
    };
    // Prefer a column of numbers to `ping_host`, real delays to a `Ping` that counts the probes, and `rtt` to
    // `rtt_min`.
    let is_plain = |&column: &usize| lookup.name(column).is_plain_delay();
    for is_better in [&has_values as &dyn Fn(&usize) -> bool, &is_no_counter, &is_plain] {
        if candidates.iter().any(is_better) {
            candidates.retain(is_better);
        }
    }
    match (candidates.len(), list) {
        (1, _) => Ok(candidates),
        (0, Some(list)) => Ok(list),
        (0, None) => {
            let varies = |&column: &usize| table.distinct_cells(column) > 1;
            let is_free = |&column: &usize| lookup.name(column).role().is_none();
            let mut likely = Vec::from_iter((0..table.header.names.len()).filter(has_values).filter(is_free));
            likely.retain(|column| is_no_counter(column) && (table.first_rows.len() == 1 || varies(column)));
            let example = match likely[..] {
                [only] => format!("`delay: {}`", quote(table.name(only))),
                _ => "`delay` with its name".into(),
            };
            Err(Ambiguity::new("no column has a usual name for a delay", example))
        }
        _ => Err(Ambiguity::which("delay", &lookup.texts(&candidates))),
    }
}

/// The columns with a usual name for the time or, failing that, the first column that seems to hold timestamps.
fn times(table: &DataTable, lookup: &ColumnLookup, delay: usize) -> Vec<usize> {
    let usual = Vec::from_iter(lookup.with_role(ColumnRole::Time).into_iter().filter(|&column| column != delay));
    let holds_timestamps = |&column: &usize| {
        let first = table.first_cells(column).find_map(ParsedTime::parse_with_either_mark);
        let is_epoch = first.is_some_and(|it| it.steps >= MIN_EPOCH);
        let is_dated = first.is_some_and(|it| it.format != TimeFormat::Number);
        column != delay
            && (is_dated || (lookup.name(column).has_any_word(TIME_WORDS) && (is_epoch || table.advances(column))))
    };
    if usual.is_empty() { Vec::from_iter((0..table.header.names.len()).find(holds_timestamps)) } else { usual }
}

fn unnamed_delay(table: &DataTable) -> Result<usize, ReadError> {
    match headerless::guess(table) {
        Some(guess) if guess.is_certain => Ok(guess.delay),
        guess => {
            let names =
                guess.map(|it| it.time.map(|time| (time, "time")).into_iter().chain([(it.delay, "rtt")]).collect());
            Err(missing_header_error(table, names, "rtt and any time"))
        }
    }
}

fn delay_of(table: &DataTable, cell: &str) -> Option<f64> {
    parse_with_either_mark(table.file_kind.number_in(cell))
}

/// Finds the column that tells hosts apart. Its values must recur. It must also contain the `wanted` host, or be named
/// like a host, or cycle through its values in strict order and separate the delays into distinct groups.
fn host(table: &DataTable, lookup: &ColumnLookup, delays: &[usize], wanted: Option<&str>) -> Option<usize> {
    let values = |column| table.distinct_cells(column);
    let is_free = |column: &usize| !delays.contains(column) && lookup.name(*column).role() != Some(ColumnRole::Delay);
    let columns =
        || (0..table.header.names.len()).filter(is_free).filter(|&it| 2 * values(it) <= table.first_rows.len());
    let named = || columns().filter(|&column| lookup.name(column).ends_with_any(HOST_WORDS));
    let separates_delays = |&column: &usize| {
        let cells = Vec::from_iter(table.first_cells(column));
        let in_turn = cells.iter().zip(&cells[values(column)..]).filter(|(one, next)| one == next).count();
        let probes = table
            .first_rows
            .iter()
            .filter_map(|row| Some((row.get(column)?.as_str(), delay_of(table, row.get(delays[0])?))));
        10 * (in_turn + values(column)) >= 9 * cells.len() && values(column) > 1 && HostDelays::of(probes).differ()
    };
    columns()
        .find(|&column| table.first_cells(column).any(|cell| Some(cell) == wanted && cell != "*"))
        .or_else(|| named().find(|&column| values(column) > 1))
        .or_else(|| columns().find(separates_delays))
        .or_else(|| named().next())
}
