//! Reads a table with a delay column, or a list, into probes.

use indexmap::IndexSet;

use super::columns::Columns;
use super::hosts::Hosts;
use super::probes::{Probe, Probes, USUAL_SAMPLE_MS, numbers_of};
use super::sequence::Sequence;
use super::{LatencyOptions, quantile};
use crate::columns::{Clock, Name, Role};
use crate::error::quote;
use crate::scan::{Cells, Rejection, scan};
use crate::table::{HeaderSource, Search, Separator, Table};
use crate::text::Text;
use crate::values::{DecimalMark, Delay, Timeline, is_missing, says_lost};
use crate::warnings::{Oddity, Warnings};
use crate::{FileFormat, FileKind, ReadError, TimeUnit};

/// The median delays that are likely to be in milliseconds, where no unit is given.
const USUAL_DELAYS_MS: std::ops::Range<f64> = 0.5..5000.0;
/// The seconds between samples that are likely, where no unit is given.
const USUAL_STEPS_S: std::ops::Range<f64> = 1e-4..15.0;
/// Beside a median above this, a delay of zero is more likely a failure.
const FAR_FROM_ZERO_MS: f64 = 5.0;
/// Real delays do not rise for this many samples without ever falling.
const LEAST_RISING: usize = 20;
/// Where sequence numbers of 8, 16 and 32 bits wrap.
const MODULI: [i64; 3] = [1 << 8, 1 << 16, 1 << 32];
/// Without timestamps, a fall is a wrap only if that loses at most this many probes. Otherwise a new run has started.
const MOST_LOST_AT_WRAP: i64 = 2;

pub(super) fn read(
    text: &Text,
    options: &LatencyOptions,
    warnings: &mut Warnings,
) -> Result<(Probes, FileFormat), ReadError> {
    let wanted = [&options.delay, &options.time].into_iter().flatten().map(|name| Name::new(name)).collect();
    let search = Search { subject: FileKind::Latency, wanted, header: options.header.as_deref() };
    let table = Table::find(&text.content, &search, warnings)?;
    let columns = Columns::choose(&table, options, warnings)?;

    let (mut run, mut timeline) = (Vec::new(), Timeline::default());
    let (mut hosts, mut host_of_probe) = (IndexSet::<String>::new(), Vec::new());
    let mark = scan(&table, &columns.numeric(), columns.host.as_slice(), warnings, |cells| {
        let (line, host) = (cells.row.line, columns.host.map_or("", |column| cells.row.cell(column)));
        let host = hosts.get_index_of(host).unwrap_or_else(|| hosts.insert_full(host.into()).0);
        let time_s = match columns.time {
            Some((column, clock)) => Some(
                timeline.place(cells.time(column, clock.format())?, line, cells.warnings) / clock.steps_per_second(),
            ),
            None => None,
        };
        let number = columns.sequence.and_then(|column| cells.row.cell(column).parse().ok());
        columns.delays.iter().try_for_each(|&column| {
            let delay_ms = delay_in(cells, column, &columns)?;
            host_of_probe.push(host);
            Ok(Probe { line, number, time_s, delay_ms, waited_s: 0.0 }.join(&mut run)?)
        })
    })?;
    if run.is_empty() {
        return Err(warnings.no_sample());
    }
    // A probe that failed may have no host to name.
    let mut of_probes =
        host_of_probe.iter().map(|&host| Some(hosts[host].as_str()).filter(|it| !is_missing(it) && *it != "*"));
    let probes = of_probes.clone().zip(&run).filter_map(|(host, probe)| Some((host?, probe.delay_ms)));
    if let Some(kept) = Hosts::of(probes).choose(options.host.as_deref())? {
        run.retain(|_| of_probes.next().flatten().is_none_or(|host| host == kept));
    }
    let is_named_delay =
        options.delay.is_some() || Name::new(table.name(columns.delays[0])).role() == Some(Role::Delay);
    if !is_named_delay && options.delay_unit.is_none() {
        refuse_rising(&run)?;
    }
    let is_bare_list = table.separator == Some(Separator::Nothing) && table.header.source == HeaderSource::Absent;
    if is_bare_list && mark == DecimalMark::Comma {
        warnings.remark("commas are read as decimal: if they part two columns, name those with `header`");
    }
    remark_on_doubts(&run, &table, &columns, warnings);
    count_past_wraps(&mut run);
    let probes =
        Probes { one_way: columns.one_way, ..number(run, options.sample_ms.unwrap_or(USUAL_SAMPLE_MS), warnings)? };
    Ok((probes, FileFormat::of_table(columns.facts(&table, options), &table, mark, text.encoding)))
}

/// None for a probe that was lost.
fn delay_in(cells: &mut Cells, column: usize, columns: &Columns) -> Result<Option<f64>, Rejection> {
    let cell = cells.row.cell(column);
    let is_word = !cell.contains(char::is_numeric);
    if is_word && !is_missing(cell) && !says_lost(cell) && cells.row.cells().filter(|it| !it.is_empty()).count() == 1 {
        return Err(Rejection::Skip(Oddity::OnlyWords));
    }
    let ms = if says_lost(cell) { None } else { cells.number(column)? };
    let Some(ms) = ms.filter(|ms| *ms >= 0.0) else {
        cells.warnings.count(Oddity::NoDelay, cells.row.line);
        return Ok(None);
    };
    // Some tools write a zero or their time-out, and the failure in another column.
    let is_flagged = columns.flags.iter().any(|(flag, loss)| yes_or_no(cells.row.cell(*flag)) == Some(*loss));
    let mut statuses = columns.statuses.iter().map(|&column| cells.row.cell(column));
    if is_flagged || statuses.any(|status| status != "*" && says_lost(status)) {
        cells.warnings.count(Oddity::MarkedAsFailed, cells.row.line);
        return Ok(None);
    }
    Ok(Some(Delay::split(cell).in_ms(ms, columns.unit.unwrap_or(TimeUnit::Ms))))
}

fn yes_or_no(cell: &str) -> Option<bool> {
    let is_among = |words: [&str; 3]| words.iter().any(|word| cell.eq_ignore_ascii_case(word));
    is_among(["1", "true", "yes"]).then_some(true).or(is_among(["0", "false", "no"]).then_some(false))
}

fn refuse_rising(run: &[Probe]) -> Result<(), ReadError> {
    let numbers = Vec::from_iter(run.iter().filter_map(|probe| probe.delay_ms));
    if !numbers.is_sorted() || numbers.windows(2).filter(|pair| pair[0] < pair[1]).count() < LEAST_RISING {
        return Ok(());
    }
    Err(ReadError::new(
        "the numbers only ever rise, so they are not delays but times, such as the times of delivery in a mahimahi trace",
        "give the delay of each probe, in the order of sending. Such a trace shows a link's rate, which a network states \
         as its bandwidth_kbps. Delays that really rise are read once their `delay_unit` is given",
    ))
}

fn count_past_wraps(run: &mut [Probe]) {
    let Some(seen) = numbers_of(run).filter(|seen| *seen.start() >= 0) else { return };
    let Some(modulus) = MODULI.into_iter().find(|modulus| modulus > seen.end()) else { return };
    // Small numbers that start anew after a pause are a second run, whatever their timestamps would fit.
    if *seen.end() < modulus / 2 && modulus == MODULI[0] {
        return;
    }
    let (mut sequence, mut counted, mut wraps) = (Sequence::default(), Vec::new(), false);
    for (number, time_s) in run.iter().filter_map(|probe| Some((probe.number?, probe.time_s))) {
        let count = sequence.count_on(number, modulus, time_s);
        let is_next = sequence.newest.is_some_and(|newest| (1..=1 + MOST_LOST_AT_WRAP).contains(&(count - newest)));
        let is_wrap = sequence.newest.is_some_and(|newest| count / modulus > newest / modulus);
        wraps |= is_wrap && (is_next || sequence.by_time(number, modulus, time_s).is_some());
        sequence.note(count, time_s);
        counted.push(count);
    }
    if wraps {
        run.iter_mut().zip(counted).for_each(|(probe, count)| probe.number = Some(count));
    }
}

/// Sequence numbers order the rows and show which are missing, provided that they count single probes of one run.
fn number(run: Vec<Probe>, sample_ms: f64, warnings: &mut Warnings) -> Result<Probes, ReadError> {
    let mut sorted = Vec::from_iter(run.iter().filter_map(|probe| Some((probe.number?, probe.line))));
    sorted.sort_unstable();
    let step = |pair: &[(i64, usize)]| pair[1].0.abs_diff(pair[0].0);
    let mut probes = Probes::default();
    match numbers_of(&run).filter(|_| sorted.windows(2).map(step).min() == Some(1)) {
        Some(numbers) => {
            sorted
                .windows(2)
                .filter(|pair| step(pair) > 1)
                .for_each(|pair| warnings.count(Oddity::AfterGap, pair[1].1));
            let misplaced = run.windows(2).filter(|pair| pair[1].number < pair[0].number);
            misplaced.for_each(|pair| warnings.count(Oddity::OutOfOrder, pair[1].line));
            probes.add_by_number(run, numbers, sample_ms, warnings)?;
        }
        None => probes.add_in_order(&run, sample_ms)?,
    }
    Ok(probes)
}

fn remark_on_doubts(run: &[Probe], table: &Table, columns: &Columns, warnings: &mut Warnings) {
    let Some(median) = quantile(run.iter().filter_map(|probe| probe.delay_ms), 0.5) else { return };
    let has_own_unit = |cell: &str| cell.ends_with(char::is_alphabetic) && cell.contains(char::is_numeric);
    if columns.unit.is_none()
        && !USUAL_DELAYS_MS.contains(&median)
        && !table.first_cells(columns.delays[0]).any(has_own_unit)
    {
        let unit = if median < USUAL_DELAYS_MS.start { TimeUnit::S } else { TimeUnit::Us };
        warnings.remark(format!(
            "the median delay is read as {median} ms: if that is not the unit, add it, such as `delay_unit: {unit}`"
        ));
    }
    if median > FAR_FROM_ZERO_MS {
        run.iter()
            .filter(|probe| probe.delay_ms == Some(0.0))
            .for_each(|it| warnings.count(Oddity::ZeroDelay, it.line));
    }
    let steps = run.windows(2).filter_map(|pair| Some((pair[1].time_s? - pair[0].time_s?).abs()));
    if let Some((column, Clock::AssumedSeconds)) = columns.time
        && let Some(step) = quantile(steps.filter(|step| *step > 0.0), 0.5).filter(|it| !USUAL_STEPS_S.contains(it))
    {
        warnings.remark(Clock::doubt(step, &quote(table.name(column))));
    }
}
