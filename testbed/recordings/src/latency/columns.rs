//! Decides which columns of a latency table to read, from their names and the options.

use super::hosts::Hosts;
use super::probes::USUAL_SAMPLE_MS;
use super::{LatencyOptions, unnamed};
use crate::columns::{Answer, Catalogue, Clock, Question, Role, Timing, ask, ask_for_header};
use crate::error::quote;
use crate::layout::{Fact, describe};
use crate::table::{HeaderSource, Table};
use crate::values::{STEPS_PER_UNIT, Time, TimeFormat, counts_up, parse_with_either_mark, says_lost};
use crate::warnings::Warnings;
use crate::{ReadError, TimeUnit};

/// A column with one of these in its name, such as `pub_time`, may hold timestamps.
const TIME_WORDS: &[&str] = &["time", "timestamp", "stamp", "ts", "date", "sent"];
/// A column with one of these in its name says whether the answer came.
const SUCCESS_WORDS: &[&str] = &["success", "ok", "received", "answered", "replied", "reachable"];
/// A column whose name ends with one of these, or with its id, says whose link was measured.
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
const LONGEST_USUAL_DELAY_MS: f64 = 5000.0;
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
    /// Those of words, such as `timeout`, that tell how a probe fared.
    pub(super) statuses: Vec<usize>,
    /// The one that tells links apart.
    pub(super) host: Option<usize>,
    pub(super) one_way: bool,
}

/// Whether the table is a list, or has a column that is named as delays are.
pub(crate) fn has_delays(table: &Table, catalogue: &Catalogue) -> bool {
    let is_route =
        table.header.source == HeaderSource::Absent && unnamed::reading(table).is_some_and(|it| it.is_certain);
    as_list(table).is_some() || is_route || !named_as_delays(table, catalogue).is_empty()
}

/// Those with a usual name, or else a `Time(ms)` that goes up and down.
fn named_as_delays(table: &Table, catalogue: &Catalogue) -> Vec<usize> {
    let wanders = |&column: &usize| {
        let numbers = Vec::from_iter(table.first_cells(column).filter_map(|cell| delay_of(table, cell)));
        let is_short = numbers.iter().all(|ms| *ms < LONGEST_USUAL_DELAY_MS);
        catalogue.name(column).time_unit() == Some(TimeUnit::Ms) && is_short && !numbers.is_sorted_by(|a, b| a < b)
    };
    let usual = catalogue.with_role(Role::Delay);
    if usual.is_empty() { catalogue.with_role(Role::Time).into_iter().filter(wanders).collect() } else { usual }
}

impl Columns {
    pub(super) fn choose(table: &Table, options: &LatencyOptions, warnings: &mut Warnings) -> Result<Self, ReadError> {
        let catalogue = Catalogue::new(&table.header.names);
        let mut list = as_list(table);
        if table.header.source == HeaderSource::Absent && list.is_none() {
            list = Some(vec![unnamed_delay(table)?]);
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
        // Another hop's column has numbers of its own, or has failed throughout.
        let is_status = |&column: &usize| {
            let has_number = table.first_cells(column).any(|cell| delay_of(table, cell).is_some());
            !has_number && !table.first_cells(column).all(says_lost)
        };
        let statuses = (0..table.header.names.len()).filter(is_status).collect();
        let (host, one_way) = (host(table, &catalogue, &delays, options.host.as_deref()), name.says_one_way());
        match (unit, time) {
            (Ok(unit), Ok(time)) => Ok(Self { delays, unit, time, sequence, flags, statuses, host, one_way }),
            (unit, time) => Err(ask(table, [unit.err(), time.err()])),
        }
    }

    pub(super) fn numeric(&self) -> Vec<usize> {
        self.time.map(|(column, _)| column).into_iter().chain(self.delays.iter().copied()).collect()
    }

    pub(super) fn facts(&self, table: &Table, options: &LatencyOptions) -> Vec<Fact> {
        let is_bare = table.header.source == HeaderSource::Absent;
        let numbered =
            |column: usize| if is_bare { format!("column {}", column + 1) } else { describe(table, &[column]) };
        let place = if is_bare && self.time.is_none() { "a list".into() } else { numbered(self.delays[0]) };
        let time = self.time.map(|(column, clock)| format!("{}, {clock}", numbered(column)));
        let sample_ms = options.sample_ms.unwrap_or(USUAL_SAMPLE_MS);
        vec![
            ("delay", format!("{place}, in {}", self.unit.unwrap_or(TimeUnit::Ms).in_words())),
            ("time", time.unwrap_or_else(|| format!("none, so samples are {sample_ms} ms apart"))),
        ]
    }
}

/// The columns of a file that holds nothing but delays: one below the other, or all on one line.
fn as_list(table: &Table) -> Option<Vec<usize>> {
    let is_filled = |&column: &usize| table.first_cells(column).any(|cell| !cell.is_empty());
    // `fping -C` puts the host and a colon in front of its list.
    let is_colon = |&column: &usize| table.first_cells(column).eq([":"]);
    let first = (0..table.header.names.len()).find(is_colon).map_or(0, |colon| colon + 1);
    let filled = Vec::from_iter((first..table.header.names.len()).filter(is_filled));
    let is_one_line = table.header.source == HeaderSource::Absent && table.first_rows.len() == 1;
    (filled.len() == 1 || (is_one_line && !filled.is_empty())).then_some(filled)
}

fn choose_delay(table: &Table, catalogue: &Catalogue, list: Option<Vec<usize>>) -> Answer<Vec<usize>> {
    let has_values = |&column: &usize| table.first_cells(column).any(|cell| table.subject.is_value(cell));
    let mut candidates = named_as_delays(table, catalogue);
    let is_no_counter = |&column: &usize| {
        !(counts_up(table.first_cells(column)) && table.first_cells(column).next().is_some_and(|it| it.len() == 1))
    };
    // Numbers come before `ping_host`, delays before a `Ping` that counts the probes, and `rtt` before `rtt_min`.
    let is_plain = |&column: &usize| catalogue.name(column).is_plain_delay();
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
            let is_free = |&column: &usize| catalogue.name(column).role().is_none();
            let mut likely = Vec::from_iter((0..table.header.names.len()).filter(has_values).filter(is_free));
            likely.retain(|column| is_no_counter(column) && (table.first_rows.len() == 1 || varies(column)));
            let example = match likely[..] {
                [only] => format!("`delay: {}`", quote(table.name(only))),
                _ => "`delay` with its name".into(),
            };
            Err(Question::new("no column has a usual name for a delay", example))
        }
        _ => Err(Question::which("delay", &catalogue.texts(&candidates))),
    }
}

/// The columns with a usual name for the time or else the first that seems to hold timestamps.
fn times(table: &Table, catalogue: &Catalogue, delay: usize) -> Vec<usize> {
    let usual = Vec::from_iter(catalogue.with_role(Role::Time).into_iter().filter(|&column| column != delay));
    let holds_timestamps = |&column: &usize| {
        let first = table.first_cells(column).find_map(Time::parse_with_either_mark);
        let is_epoch = first.is_some_and(|it| it.steps >= EARLIEST_EPOCH);
        let is_dated = first.is_some_and(|it| it.format != TimeFormat::Number);
        column != delay
            && (is_dated || (catalogue.name(column).has_any_word(TIME_WORDS) && (is_epoch || table.advances(column))))
    };
    if usual.is_empty() { Vec::from_iter((0..table.header.names.len()).find(holds_timestamps)) } else { usual }
}

fn unnamed_delay(table: &Table) -> Result<usize, ReadError> {
    match unnamed::reading(table) {
        Some(reading) if reading.is_certain => Ok(reading.delay),
        reading => {
            let names =
                reading.map(|it| it.time.map(|time| (time, "time")).into_iter().chain([(it.delay, "rtt")]).collect());
            Err(ask_for_header(table, names, "rtt and any time"))
        }
    }
}

fn delay_of(table: &Table, cell: &str) -> Option<f64> {
    parse_with_either_mark(table.subject.number_in(cell))
}

/// A column whose values recur, and that has the `wanted` host, or is named as one, or whose values
/// come in strict turn and part the delays.
fn host(table: &Table, catalogue: &Catalogue, delays: &[usize], wanted: Option<&str>) -> Option<usize> {
    let values = |column| table.distinct_cells(column);
    let is_free = |column: &usize| !delays.contains(column) && catalogue.name(*column).role() != Some(Role::Delay);
    let columns =
        || (0..table.header.names.len()).filter(is_free).filter(|&it| 2 * values(it) <= table.first_rows.len());
    let named = || columns().filter(|&column| catalogue.name(column).ends_with_any(HOST_WORDS));
    let parts_delays = |&column: &usize| {
        let cells = Vec::from_iter(table.first_cells(column));
        let in_turn = cells.iter().zip(&cells[values(column)..]).filter(|(one, next)| one == next).count();
        let probes = table
            .first_rows
            .iter()
            .filter_map(|row| Some((row.get(column)?.as_str(), delay_of(table, row.get(delays[0])?))));
        10 * (in_turn + values(column)) >= 9 * cells.len() && values(column) > 1 && Hosts::of(probes).differ()
    };
    columns()
        .find(|&column| table.first_cells(column).any(|cell| Some(cell) == wanted && cell != "*"))
        .or_else(|| named().find(|&column| values(column) > 1))
        .or_else(|| columns().find(parts_delays))
        .or_else(|| named().next())
}
