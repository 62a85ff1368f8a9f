//! The CSV files. Numbers are written in full, and an undefined one is an empty cell.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, Seek, Write};

use csv::Writer;
use plugsync_metrics::Frame;

use crate::results::Cell;
use crate::{Estimate, Results};

const KEYS: [&str; 4] = ["scheme", "network", "connector", "metric"];
const ESTIMATE: [&str; 4] = ["mean", "ci_low", "ci_high", "n"];
const FRAME_HEADER: &str = "scheme,network,connector,time,reader,entity,shown_x,shown_y,shown_z,true_x,true_y,true_z\n";

pub(super) fn summary(results: &Results<'_>, file: File) -> io::Result<()> {
    let mut sheet = Writer::from_writer(file);
    sheet.write_record(KEYS.iter().chain(&ESTIMATE))?;
    for (cell, connector, metric) in every_key(results) {
        let estimate = estimate_cells(cell.estimate(connector, metric));
        sheet.write_record(key_cells(results, cell, connector, metric).iter().chain(&estimate))?;
    }
    sheet.flush()
}

pub(super) fn replications(results: &Results<'_>, file: File) -> io::Result<()> {
    let mut sheet = Writer::from_writer(file);
    sheet.write_record(KEYS.iter().chain(&["replication", "value"]))?;
    for (cell, connector, metric) in every_key(results) {
        let keys = key_cells(results, cell, connector, metric);
        for (value, replication) in cell.values(connector, metric).zip(1..) {
            sheet.write_record(keys.iter().chain(&[format!("{replication}"), number(value)]))?;
        }
    }
    sheet.flush()
}

/// A metric that is undefined for a reader has no row, or every writer would be listed with empty cells.
pub(super) fn readers(results: &Results<'_>, file: File) -> io::Result<()> {
    let mut sheet = Writer::from_writer(file);
    sheet.write_record(KEYS[..3].iter().chain(&["reader", "metric"]).chain(&ESTIMATE))?;
    for cell in &results.cells {
        for (reader, metrics) in &cell.readers {
            for (metric, estimate) in
                metrics.iter().enumerate().filter_map(|(at, values)| Some((at, values.estimate()?)))
            {
                let [scheme, network, connector, metric] = key_cells(results, cell, reader.connector, metric);
                let keys = [scheme, network, connector, text(&reader.name).into(), metric];
                sheet.write_record(keys.iter().chain(&estimate_cells(Some(estimate))))?;
            }
        }
    }
    sheet.flush()
}

pub(super) fn frames(mut rows: &File, mut file: File) -> io::Result<()> {
    file.write_all(FRAME_HEADER.as_bytes())?;
    rows.rewind()?;
    io::copy(&mut rows, &mut file).map(drop)
}

/// One trial's rows of `frames.csv`, written as they happen.
pub(crate) struct FrameRows {
    sheet: Writer<File>,
    keys: [String; 2],
    outcome: csv::Result<()>,
}

impl FrameRows {
    pub(crate) fn new(file: File, scheme: &str, network: &str) -> Self {
        Self { sheet: Writer::from_writer(file), keys: [scheme, network].map(|key| text(key).into()), outcome: Ok(()) }
    }

    pub(crate) fn add(&mut self, connector: &str, reader: &str, frame: &Frame<'_>) {
        if self.outcome.is_ok() {
            let time = format!("{:.9}", frame.now.secs());
            self.outcome = frame.ids.iter().zip(frame.shown).zip(frame.truth).try_for_each(|((id, shown), truth)| {
                let keys = (&self.keys, text(connector), &time, text(reader), id.to_string());
                self.sheet.serialize((keys, shown.to_array(), truth.to_array()))
            });
        }
    }

    pub(crate) fn finish(self) -> io::Result<File> {
        self.outcome?;
        self.sheet.into_inner().map_err(csv::IntoInnerError::into_error)
    }
}

fn every_key<'r>(results: &'r Results<'_>) -> impl Iterator<Item = (&'r Cell<'r>, usize, usize)> {
    let (connectors, metrics) = (results.study.connectors().len(), results.metrics.len());
    results
        .cells
        .iter()
        .flat_map(move |cell| (0..connectors * metrics).map(move |at| (cell, at / metrics, at % metrics)))
}

fn key_cells(results: &Results<'_>, cell: &Cell<'_>, connector: usize, metric: usize) -> [String; 4] {
    [cell.scheme, cell.network, results.study.connectors()[connector], &results.metrics[metric].name]
        .map(|key| text(key).into())
}

fn estimate_cells(estimate: Option<Estimate>) -> [String; 4] {
    let (low, high) = estimate.and_then(Estimate::interval).unzip();
    let count = estimate.map_or(0, |estimate| estimate.count);
    [number(estimate.map(|estimate| estimate.mean)), number(low), number(high), count.to_string()]
}

fn number(value: Option<f64>) -> String {
    value.map_or(String::new(), |value| value.to_string())
}

/// A spreadsheet would run a cell that starts like a formula. An apostrophe keeps it text.
fn text(name: &str) -> Cow<'_, str> {
    if name.trim_start().starts_with(['=', '+', '-', '@']) { format!("'{name}").into() } else { name.into() }
}
