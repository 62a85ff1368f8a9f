//! Reads a table with a delay column, or a list, into probes.

use indexmap::IndexSet;

use super::LatencyOptions;
use super::columns::LatencyColumns;
use super::hosts::HostDelays;
use super::probes::{ProbeLog, ProbeRecord, USUAL_SAMPLE_MS, numbers_of};
use super::sequence::SequenceUnwrapper;
use crate::column_name::{ColumnName, ColumnRole};
use crate::columns::TimeEncoding;
use crate::error::quote;
use crate::scan::{CellReader, Rejection, scan};
use crate::table::{DataTable, HeaderSource, Separator, TableSearch};
use crate::text::Text;
use crate::values::{DecimalMark, DelayText, TimeOffsets, is_missing, says_lost};
use crate::warnings::{Anomaly, Warnings};
use crate::{FileFormat, FileKind, ReadError, TimeUnit, quantile};

/// If no unit is given, a median delay in this range is plausibly in milliseconds.
const USUAL_DELAYS_MS: std::ops::Range<f64> = 0.5..5000.0;
/// If no unit is given, a step between samples in this range is plausibly in seconds.
const USUAL_STEPS_S: std::ops::Range<f64> = 1e-4..15.0;
/// If the median is above this, a delay of zero more likely stands for a failure.
const FAR_FROM_ZERO_MS: f64 = 5.0;
/// Real delays do not rise for this many samples without ever falling.
const MIN_RISING_SAMPLES: usize = 20;
/// Where sequence numbers of 8, 16 and 32 bits wrap.
const MODULI: [i64; 3] = [1 << 8, 1 << 16, 1 << 32];
/// Without timestamps, a drop in the sequence numbers is a wrap only if that implies at most this many lost probes.
/// Otherwise a new run has started.
const MAX_LOST_AT_WRAP: i64 = 2;

pub(super) fn read(
    text: &Text,
    options: &LatencyOptions,
    warnings: &mut Warnings,
) -> Result<(ProbeLog, FileFormat), ReadError> {
    let wanted = [&options.delay, &options.time].into_iter().flatten().map(|name| ColumnName::new(name)).collect();
    let search = TableSearch { file_kind: FileKind::Latency, wanted, header: options.header.as_deref() };
    let table = DataTable::find(&text.content, &search, warnings)?;
    let columns = LatencyColumns::choose(&table, options, warnings)?;

    let (mut run, mut timeline) = (Vec::new(), TimeOffsets::default());
    let (mut hosts, mut host_of_probe) = (IndexSet::<String>::new(), Vec::new());
    let mark = scan(&table, &columns.numeric(), columns.host.as_slice(), warnings, |cells| {
        let (line, host) = (cells.row.line, columns.host.map_or("", |column| cells.row.cell(column)));
        let host = hosts.get_index_of(host).unwrap_or_else(|| hosts.insert_full(host.into()).0);
        let time_s = match columns.time {
            Some((column, clock)) => Some(
                timeline.offset(cells.time(column, clock.format())?, line, cells.warnings) / clock.steps_per_second(),
            ),
            None => None,
        };
        let number = columns.sequence.and_then(|column| cells.row.cell(column).parse().ok());
        for &column in &columns.delays {
            let delay_ms = delay_in(cells, column, &columns)?;
            host_of_probe.push(host);
            ProbeRecord { line, number, time_s, delay_ms, waited_s: 0.0 }.push_to(&mut run)?;
        }
        Ok(())
    })?;
    if run.is_empty() {
        return Err(warnings.no_sample());
    }
    // A failed probe may name no host.
    let mut of_probes =
        host_of_probe.iter().map(|&host| Some(hosts[host].as_str()).filter(|it| !is_missing(it) && *it != "*"));
    let probes = of_probes.clone().zip(&run).filter_map(|(host, probe)| Some((host?, probe.delay_ms)));
    if let Some(kept) = HostDelays::of(probes).choose(options.host.as_deref())? {
        run.retain(|_| of_probes.next().flatten().is_none_or(|host| host == kept));
    }
    let is_named_delay =
        options.delay.is_some() || ColumnName::new(table.name(columns.delays[0])).role() == Some(ColumnRole::Delay);
    if !is_named_delay && options.delay_unit.is_none() {
        refuse_rising(&run)?;
    }
    let is_bare_list = table.separator == Some(Separator::Nothing) && table.header.source == HeaderSource::Absent;
    if is_bare_list && mark == DecimalMark::Comma {
        warnings.warn("commas are read as decimal: if they part two columns, name those with `header`");
    }
    warn_of_implausible_values(&run, &table, &columns, warnings);
    unwrap_sequence_numbers(&mut run);
    let probes = ProbeLog {
        one_way: columns.one_way,
        ..collect_probes(run, options.sample_ms.unwrap_or(USUAL_SAMPLE_MS), warnings)?
    };
    Ok((probes, FileFormat::of_table(columns.facts(&table, options), &table, mark, text.encoding)))
}

/// The delay in a cell, in milliseconds, or `None` for a lost probe.
fn delay_in(cells: &mut CellReader, column: usize, columns: &LatencyColumns) -> Result<Option<f64>, Rejection> {
    let cell = cells.row.cell(column);
    let is_word = !cell.contains(char::is_numeric);
    if is_word && !is_missing(cell) && !says_lost(cell) && cells.row.cells().filter(|it| !it.is_empty()).count() == 1 {
        return Err(Rejection::Skip(Anomaly::OnlyWords));
    }
    let ms = if says_lost(cell) { None } else { cells.number(column)? };
    let Some(ms) = ms.filter(|ms| *ms >= 0.0) else {
        cells.warnings.count(Anomaly::NoDelay, cells.row.line);
        return Ok(None);
    };
    // Some tools write a zero or their time-out as the delay, and mark the failure in another column.
    let is_flagged = columns.flags.iter().any(|(flag, loss)| yes_or_no(cells.row.cell(*flag)) == Some(*loss));
    let mut statuses = columns.statuses.iter().map(|&column| cells.row.cell(column));
    if is_flagged || statuses.any(|status| status != "*" && says_lost(status)) {
        cells.warnings.count(Anomaly::MarkedAsFailed, cells.row.line);
        return Ok(None);
    }
    Ok(Some(DelayText::split(cell).in_ms(ms, columns.unit.unwrap_or(TimeUnit::Ms))))
}

fn yes_or_no(cell: &str) -> Option<bool> {
    let is_among = |words: [&str; 3]| words.iter().any(|word| cell.eq_ignore_ascii_case(word));
    is_among(["1", "true", "yes"]).then_some(true).or(is_among(["0", "false", "no"]).then_some(false))
}

fn refuse_rising(run: &[ProbeRecord]) -> Result<(), ReadError> {
    let numbers = Vec::from_iter(run.iter().filter_map(|probe| probe.delay_ms));
    if !numbers.is_sorted() || numbers.windows(2).filter(|pair| pair[0] < pair[1]).count() < MIN_RISING_SAMPLES {
        return Ok(());
    }
    Err(ReadError::new(
        "the numbers only ever rise, so they are not delays but times, such as the times of delivery in a mahimahi trace",
        "give the delay of each probe, in the order of sending. Such a trace shows a link's rate, which a network states \
         as its bandwidth_kbps. Delays that really rise are read once their `delay_unit` is given",
    ))
}

fn unwrap_sequence_numbers(run: &mut [ProbeRecord]) {
    let Some(seen) = numbers_of(run).filter(|seen| *seen.start() >= 0) else { return };
    let Some(modulus) = MODULI.into_iter().find(|modulus| modulus > seen.end()) else { return };
    // Small numbers that start again after a pause are a second run, even if their timestamps would fit a wrap.
    if *seen.end() < modulus / 2 && modulus == MODULI[0] {
        return;
    }
    let (mut sequence, mut counted, mut wraps) = (SequenceUnwrapper::default(), Vec::new(), false);
    for (number, time_s) in run.iter().filter_map(|probe| Some((probe.number?, probe.time_s))) {
        let count = sequence.unwrap_number(number, modulus, time_s);
        let is_next = sequence.newest.is_some_and(|newest| (1..=1 + MAX_LOST_AT_WRAP).contains(&(count - newest)));
        let is_wrap = sequence.newest.is_some_and(|newest| count / modulus > newest / modulus);
        wraps |= is_wrap && (is_next || sequence.by_time(number, modulus, time_s).is_some());
        sequence.note(count, time_s);
        counted.push(count);
    }
    if wraps {
        for (probe, count) in run.iter_mut().zip(counted) {
            probe.number = Some(count);
        }
    }
}

/// Uses the sequence numbers to order the rows and to find lost probes, provided that they count the single probes of
/// one run.
fn collect_probes(run: Vec<ProbeRecord>, sample_ms: f64, warnings: &mut Warnings) -> Result<ProbeLog, ReadError> {
    let mut sorted = Vec::from_iter(run.iter().filter_map(|probe| Some((probe.number?, probe.line))));
    sorted.sort_unstable();
    let step = |pair: &[(i64, usize)]| pair[1].0.abs_diff(pair[0].0);
    let mut probes = ProbeLog::default();
    match numbers_of(&run).filter(|_| sorted.windows(2).map(step).min() == Some(1)) {
        Some(numbers) => {
            for pair in sorted.windows(2).filter(|pair| step(pair) > 1) {
                warnings.count(Anomaly::AfterGap, pair[1].1);
            }
            for pair in run.windows(2).filter(|pair| pair[1].number < pair[0].number) {
                warnings.count(Anomaly::OutOfOrder, pair[1].line);
            }
            probes.add_by_number(run, numbers, sample_ms, warnings)?;
        }
        None => probes.add_in_order(&run, sample_ms)?,
    }
    Ok(probes)
}

fn warn_of_implausible_values(
    run: &[ProbeRecord],
    table: &DataTable,
    columns: &LatencyColumns,
    warnings: &mut Warnings,
) {
    let Some(median) = quantile(run.iter().filter_map(|probe| probe.delay_ms), 0.5) else { return };
    let has_own_unit = |cell: &str| cell.ends_with(char::is_alphabetic) && cell.contains(char::is_numeric);
    if columns.unit.is_none()
        && !USUAL_DELAYS_MS.contains(&median)
        && !table.first_cells(columns.delays[0]).any(has_own_unit)
    {
        let unit = if median < USUAL_DELAYS_MS.start { TimeUnit::S } else { TimeUnit::Us };
        warnings.warn(format!(
            "the median delay is read as {median} ms: if that is not the unit, add it, such as `delay_unit: {unit}`"
        ));
    }
    if median > FAR_FROM_ZERO_MS {
        for probe in run.iter().filter(|probe| probe.delay_ms == Some(0.0)) {
            warnings.count(Anomaly::ZeroDelay, probe.line);
        }
    }
    let steps = run.windows(2).filter_map(|pair| Some((pair[1].time_s? - pair[0].time_s?).abs()));
    if let Some((column, TimeEncoding::AssumedSeconds)) = columns.time
        && let Some(step) = quantile(steps.filter(|step| *step > 0.0), 0.5).filter(|it| !USUAL_STEPS_S.contains(it))
    {
        warnings.warn(TimeEncoding::implausible_step_warning(step, &quote(table.name(column))));
    }
}
