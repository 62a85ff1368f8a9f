//! The CSV files. Numbers are written in full, and an undefined one is an empty cell.

use std::borrow::Cow;
use std::fs::File;
use std::io;

use csv::Writer;
use plugsync_metrics::Frame;
use plugsync_workspace_model::DVec3;

use crate::grid::{Label, Point};
use crate::results::Cell;
use crate::run::Frames;
use crate::{Estimate, Results};

pub(super) const KEYS: [&str; 4] = ["scheme", "network", "connector", "metric"];
pub(super) const ESTIMATE: [&str; 4] = ["mean", "ci_low", "ci_high", "n"];
const FRAME_COLUMNS: &str = "scheme,network,connector,time,reader,entity,shown_x,shown_y,shown_z,true_x,true_y,true_z";

pub(super) fn summary(results: &Results<'_>, file: File) -> io::Result<()> {
    let mut sheet = headed(results, file, [KEYS, ESTIMATE].concat())?;
    for (cell, connector, metric) in every_key(results) {
        let estimate = estimate_cells(cell.estimate(connector, metric));
        let (keys, swept) = (key_cells(results, cell, connector, metric), swept_at(results, &cell.point));
        sheet.write_record(keys.iter().chain(&estimate).chain(&swept))?;
    }
    sheet.flush()
}

pub(super) fn replications(results: &Results<'_>, file: File) -> io::Result<()> {
    let mut sheet = headed(results, file, [&KEYS[..], &["replication", "value"]].concat())?;
    for (cell, connector, metric) in every_key(results) {
        let (keys, swept) = (key_cells(results, cell, connector, metric), swept_at(results, &cell.point));
        for (value, replication) in cell.values(connector, metric).zip(1..) {
            sheet.write_record(keys.iter().chain(&[format!("{replication}"), number(value)]).chain(&swept))?;
        }
    }
    sheet.flush()
}

/// A metric that is undefined for a reader has no row, or every writer would be listed with empty cells.
pub(super) fn readers(results: &Results<'_>, file: File) -> io::Result<()> {
    let mut sheet = headed(results, file, [&KEYS[..3], &["reader", "metric"], &ESTIMATE].concat())?;
    for cell in &results.cells {
        let swept = swept_at(results, &cell.point);
        for (reader, metrics) in &cell.readers {
            for (metric, estimate) in
                metrics.iter().enumerate().filter_map(|(at, values)| Some((at, values.estimate()?)))
            {
                let [scheme, network, connector, metric] = key_cells(results, cell, reader.connector, metric);
                let keys = [scheme, network, connector, text(&reader.name).into(), metric];
                sheet.write_record(keys.iter().chain(&estimate_cells(Some(estimate))).chain(&swept))?;
            }
        }
    }
    sheet.flush()
}

pub(super) fn frames(results: &Results<'_>, rows: &Frames, file: File) -> io::Result<()> {
    let header = headed(results, file, FRAME_COLUMNS.split(',').collect())?;
    let mut file = header.into_inner().map_err(csv::IntoInnerError::into_error)?;
    rows.copy_to(&mut file)
}

/// One trial's rows of `frames.csv`, written as they happen.
pub(crate) struct FrameRows {
    sheet: Writer<File>,
    keys: [String; 2],
    swept: Vec<String>,
    outcome: csv::Result<()>,
}

impl FrameRows {
    pub(crate) fn new<'g>(file: File, keys: [&str; 2], swept: impl Iterator<Item = Option<&'g Label>>) -> Self {
        let (keys, swept) = (keys.map(|key| text(key).into()), swept.map(swept_cell).collect());
        Self { sheet: Writer::from_writer(file), keys, swept, outcome: Ok(()) }
    }

    pub(crate) fn add(&mut self, connector: &str, reader: &str, frame: &Frame<'_>) {
        if self.outcome.is_ok() {
            let time = format!("{:.9}", frame.now.secs());
            let both = frame.ids.iter().zip(frame.shown).zip(frame.truth);
            let both = both.map(|((id, shown), truth)| (*id, Some(*shown), Some(*truth)));
            let only_shown = frame.only_shown().map(|entity| (entity.id(), Some(entity.position()), None));
            let only_true = frame.only_true().map(|entity| (entity.id(), None, Some(entity.position())));
            let cells = |position: Option<DVec3>| [0, 1, 2].map(|axis| position.map(|position| position[axis]));
            self.outcome = both.chain(only_shown).chain(only_true).try_for_each(|(id, shown, truth)| {
                let keys = (&self.keys, text(connector), &time, text(reader), id.to_string());
                self.sheet.serialize((keys, cells(shown), cells(truth), &self.swept))
            });
        }
    }

    pub(crate) fn finish(self) -> io::Result<File> {
        self.outcome?;
        self.sheet.into_inner().map_err(csv::IntoInnerError::into_error)
    }
}

/// A sheet with its header: these columns, and one for each swept path.
pub(super) fn headed(results: &Results<'_>, file: File, columns: Vec<&str>) -> io::Result<Writer<File>> {
    let mut sheet = Writer::from_writer(file);
    let swept = results.study.grid.axes.iter().map(|axis| axis.path.as_str());
    sheet.write_record(columns.into_iter().chain(swept).map(|column| text(column).into_owned()))?;
    Ok(sheet)
}

pub(super) fn swept_at(results: &Results<'_>, point: &Point) -> Vec<String> {
    results.study.grid.labels(point).map(swept_cell).collect()
}

pub(super) fn swept_cell(label: Option<&Label>) -> String {
    match label {
        Some(Label { full, number: Some(_), .. }) => full.clone(),
        Some(Label { full, .. }) => text(full).into(),
        None => String::new(),
    }
}

fn every_key<'r>(results: &'r Results<'_>) -> impl Iterator<Item = (&'r Cell<'r>, usize, usize)> {
    let (connectors, metrics) = (results.study.connectors().len(), results.metrics.len());
    results
        .cells
        .iter()
        .flat_map(move |cell| (0..connectors * metrics).map(move |at| (cell, at / metrics, at % metrics)))
}

pub(super) fn key_cells(results: &Results<'_>, cell: &Cell<'_>, connector: usize, metric: usize) -> [String; 4] {
    [cell.scheme, cell.network, results.study.connectors()[connector], &results.metrics[metric].name]
        .map(|key| text(key).into())
}

pub(super) fn estimate_cells(estimate: Option<Estimate>) -> [String; 4] {
    let (low, high) = estimate.and_then(Estimate::interval).unzip();
    let count = estimate.map_or(0, |estimate| estimate.count);
    [number(estimate.map(|estimate| estimate.mean)), number(low), number(high), count.to_string()]
}

pub(super) fn number(value: Option<f64>) -> String {
    value.map_or(String::new(), |value| value.to_string())
}

/// A spreadsheet would run a cell that starts like a formula. An apostrophe keeps it text.
pub(crate) fn text(name: &str) -> Cow<'_, str> {
    if name.trim_start().starts_with(['=', '+', '-', '@']) { format!("'{name}").into() } else { name.into() }
}
