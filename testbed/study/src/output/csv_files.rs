//! The CSV files of measurements. Numbers are written at full precision, and an undefined number is an empty cell.

use std::fs::File;
use std::io;

use csv::Writer;

use crate::csv_cells::{KEYS, swept_cell, text_cell};
use crate::frames::StoredFrames;
use crate::grid::GridPoint;
use crate::results::ResultCell;
use crate::{Estimate, Results};

pub(super) const ESTIMATE: [&str; 4] = ["mean", "ci_low", "ci_high", "n"];
const FRAME_COLUMNS: &str = "scheme,network,connector,time,reader,entity,shown_x,shown_y,shown_z,true_x,true_y,true_z";

pub(super) fn summary(results: &Results<'_>, file: File) -> io::Result<()> {
    let mut writer = with_header(results, file, [KEYS, ESTIMATE].concat())?;
    for (cell, connector, metric) in every_key(results) {
        let estimate = estimate_cells(cell.estimate(connector, metric));
        let (keys, swept) = (key_cells(results, cell, connector, metric), swept_at(results, &cell.point));
        writer.write_record(keys.iter().chain(&estimate).chain(&swept))?;
    }
    writer.flush()
}

pub(super) fn replications(results: &Results<'_>, file: File) -> io::Result<()> {
    let mut writer = with_header(results, file, [&KEYS[..], &["replication", "value"]].concat())?;
    for (cell, connector, metric) in every_key(results) {
        let (keys, swept) = (key_cells(results, cell, connector, metric), swept_at(results, &cell.point));
        for (value, replication) in cell.values(connector, metric).zip(1..) {
            writer.write_record(keys.iter().chain(&[format!("{replication}"), number(value)]).chain(&swept))?;
        }
    }
    writer.flush()
}

/// Writes `readers.csv`. A metric that is undefined for a reader has no row, or every actor that only writes would be
/// listed with empty cells.
pub(super) fn readers(results: &Results<'_>, file: File) -> io::Result<()> {
    let mut writer = with_header(results, file, [&KEYS[..3], &["reader", "metric"], &ESTIMATE].concat())?;
    for cell in &results.cells {
        let swept = swept_at(results, &cell.point);
        for (reader, metrics) in &cell.readers {
            for (metric, estimate) in
                metrics.iter().enumerate().filter_map(|(at, values)| Some((at, values.estimate()?)))
            {
                let [scheme, network, connector, metric] = key_cells(results, cell, reader.connector, metric);
                let keys = [scheme, network, connector, text_cell(&reader.name).into(), metric];
                writer.write_record(keys.iter().chain(&estimate_cells(Some(estimate))).chain(&swept))?;
            }
        }
    }
    writer.flush()
}

pub(super) fn frames(results: &Results<'_>, rows: &StoredFrames, file: File) -> io::Result<()> {
    let header = with_header(results, file, FRAME_COLUMNS.split(',').collect())?;
    let mut file = header.into_inner().map_err(csv::IntoInnerError::into_error)?;
    rows.copy_to(&mut file)
}

/// Starts a CSV file with its header: `columns`, followed by a column for each swept path.
pub(super) fn with_header(results: &Results<'_>, file: File, columns: Vec<&str>) -> io::Result<Writer<File>> {
    let mut writer = Writer::from_writer(file);
    let swept = results.study.grid.axes.iter().map(|axis| axis.path.as_str());
    writer.write_record(columns.into_iter().chain(swept).map(|column| text_cell(column).into_owned()))?;
    Ok(writer)
}

pub(super) fn swept_at(results: &Results<'_>, point: &GridPoint) -> Vec<String> {
    results.study.grid.labels(point).map(swept_cell).collect()
}

fn every_key<'r>(results: &'r Results<'_>) -> impl Iterator<Item = (&'r ResultCell<'r>, usize, usize)> {
    let (connectors, metrics) = (results.study.connectors().len(), results.metrics.len());
    results
        .cells
        .iter()
        .flat_map(move |cell| (0..connectors * metrics).map(move |at| (cell, at / metrics, at % metrics)))
}

pub(super) fn key_cells(results: &Results<'_>, cell: &ResultCell<'_>, connector: usize, metric: usize) -> [String; 4] {
    [cell.scheme, cell.network, results.study.connectors()[connector], &results.metrics[metric].name]
        .map(|key| text_cell(key).into())
}

pub(super) fn estimate_cells(estimate: Option<Estimate>) -> [String; 4] {
    let (low, high) = estimate.and_then(Estimate::interval).unzip();
    let count = estimate.map_or(0, |estimate| estimate.count);
    [number(estimate.map(|estimate| estimate.mean)), number(low), number(high), count.to_string()]
}

pub(super) fn number(value: Option<f64>) -> String {
    value.map_or(String::new(), |value| value.to_string())
}
