//! The CSV files of the analysis: comparisons, ratios, requirements, and changes from the baseline.

use std::fs::File;
use std::io;

use csv::Writer;

use super::csv_files::{ESTIMATE, estimate_cells, key_cells, number, swept_at, with_header};
use crate::Results;
use crate::analysis::comparisons::{Comparison, SchemePair};
use crate::analysis::judgements::Judgement;
use crate::analysis::regressions::BaselineChange;
use crate::csv_cells::{KEYS, text_cell};
use crate::folder::StagingDir;
use crate::grid::GridPoint;

const DIFFERENCE: [&str; 5] = ["difference", "ci_low", "ci_high", "n", "verdict"];

pub(super) fn write(results: &Results<'_>, stage: &mut StagingDir) -> io::Result<()> {
    comparisons(results, stage.create("comparisons.csv")?)?;
    if results.study.grid.workloads().is_some() {
        ratios(results, stage.create("ratios.csv")?)?;
    }
    if !results.study.requirements.is_empty() {
        requirements(results, stage.create("requirements.csv")?)?;
    }
    results.shifts().map_or(Ok(()), |shifts| baseline(results, shifts, stage.create("baseline.csv")?))
}

fn comparisons(results: &Results<'_>, file: File) -> io::Result<()> {
    let rows = results.comparisons().into_iter().flatten().map(|comparison| {
        let Comparison { pair, connector, metric, difference } = comparison;
        let verdict = text_cell(&comparison.verdict(results.metrics[metric].better)).into();
        let keys = pair_cells(results, pair, connector, metric);
        ([&keys[..], &estimate_cells(Some(difference)), &[verdict]].concat(), pair.point())
    });
    write_csv(results, file, [&["scheme_a", "scheme_b"], &KEYS[1..], &DIFFERENCE].concat(), rows)
}

fn ratios(results: &Results<'_>, file: File) -> io::Result<()> {
    let rows = results.ratios().into_iter().map(|ratio| {
        let (SchemePair(first, other), (low, high)) = (ratio.pair, ratio.interval().unzip());
        let keys = pair_cells(results, SchemePair(other, first), ratio.connector, ratio.metric);
        let figures = [number(Some(ratio.mean())), number(low), number(high), ratio.logarithm.count.to_string()];
        ([&keys[..], &figures].concat(), ratio.point)
    });
    // The workload axis comes first, and is skipped because a ratio covers all workloads.
    let paths = results.study.grid.axes.iter().skip(1).map(|axis| axis.path.as_str());
    let columns = [&["scheme", "relative_to"], &KEYS[1..], &["geometric_mean"], &ESTIMATE[1..]].concat();
    let mut writer = Writer::from_writer(file);
    writer.write_record(columns.into_iter().chain(paths).map(|column| text_cell(column).into_owned()))?;
    for (row, point) in rows {
        writer.write_record(row.into_iter().chain(swept_at(results, &point).into_iter().skip(1)))?;
    }
    writer.flush()
}

fn requirements(results: &Results<'_>, file: File) -> io::Result<()> {
    let rows = results.cells.iter().flat_map(|cell| results.judgements(cell)).map(|judgement| {
        let Judgement { cell, requirement, reader, estimate, verdict, .. } = judgement;
        let keys = key_cells(results, cell, requirement.connector, requirement.metric);
        let demand = [text_cell(reader.unwrap_or_default()).into(), requirement.bound.to_string()];
        ([&keys[..], &demand, &estimate_cells(estimate), &[verdict.to_string()]].concat(), cell.point.clone())
    });
    write_csv(results, file, [&KEYS[..], &["reader", "requirement"], &ESTIMATE, &["verdict"]].concat(), rows)
}

fn baseline(results: &Results<'_>, shifts: Vec<BaselineChange<'_>>, file: File) -> io::Result<()> {
    let rows = shifts.into_iter().map(|BaselineChange { cell, connector, metric, earlier, difference, trend }| {
        let (keys, figures) = (key_cells(results, cell, connector, metric), estimate_cells(Some(difference)));
        ([&keys[..], &[number(Some(earlier))], &figures, &[trend.to_string()]].concat(), cell.point.clone())
    });
    write_csv(results, file, [&KEYS[..], &["baseline_mean"], &DIFFERENCE].concat(), rows)
}

fn pair_cells(
    results: &Results<'_>,
    SchemePair(first, second): SchemePair<'_>,
    connector: usize,
    metric: usize,
) -> [String; 5] {
    let [scheme, network, connector, metric] = key_cells(results, first, connector, metric);
    [scheme, text_cell(second.scheme).into(), network, connector, metric]
}

fn write_csv(
    results: &Results<'_>,
    file: File,
    columns: Vec<&str>,
    rows: impl Iterator<Item = (Vec<String>, GridPoint)>,
) -> io::Result<()> {
    let mut writer = with_header(results, file, columns)?;
    for (row, point) in rows {
        writer.write_record(row.into_iter().chain(swept_at(results, &point)))?;
    }
    writer.flush()
}
