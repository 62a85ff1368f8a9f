//! The tables of the analysis: requirements, changes from the baseline, ratios and comparisons.

use std::collections::BTreeMap;

use indexmap::{IndexMap, IndexSet};

use super::table::{MAX_ROWS, TableCell, TextTable, put_recommended_first};
use crate::analysis::comparisons::SchemePair;
use crate::analysis::judgements::RequirementVerdict;
use crate::analysis::phrases::unit_after;
use crate::analysis::regressions::Trend;
use crate::formatting::{UNDEFINED, format_estimate, round_like};
use crate::grid::GridPoint;
use crate::requirements::Requirement;
use crate::results::ResultCell;
use crate::sorting::sort_by_key;
use crate::{Estimate, Results};

/// The header of the column that the report's tables can be filtered by.
const VERDICT: &str = "verdict";

/// A row's key columns, its swept values, and its other cells.
type KeyedRow = (Vec<String>, GridPoint, Vec<TableCell>);

pub(super) fn all(results: &Results<'_>) -> Vec<TextTable> {
    [requirements(results), shifts(results), ratios(results), comparisons(results)].into_iter().flatten().collect()
}

fn requirements(results: &Results<'_>) -> Option<TextTable> {
    let (study, standings) = (results.study, results.overall_standings());
    let ranks = standings.iter().enumerate().map(|(rank, it)| ((it.scheme(), &it.cells[0].setting), rank));
    let ranks = BTreeMap::from_iter(ranks);
    let mut cells = Vec::from_iter(results.cells.iter().filter(|_| !study.requirements.is_empty()));
    sort_by_key(&mut cells, |cell| ranks.get(&(cell.indices.scheme, &cell.setting)).copied());

    let row = |cell: &ResultCell<'_>| {
        let worst = results.judgements(cell).map(|it| it.verdict).max().unwrap_or(RequirementVerdict::Met);
        let each = results
            .judgements(cell)
            .map(|it| (format!("{}: {}", format_estimate(it.estimate), it.verdict), it.verdict));
        let entries = [(worst.to_string(), worst)].into_iter().chain(each);
        let entries = entries.map(|(text, verdict)| TableCell { text, verdict: Some(verdict) });
        (vec![cell.scheme.into(), cell.network.into()], cell.point.clone(), entries.collect())
    };
    let demand = |it: &Requirement| study.name_requirement(it) + &unit_after(&results.metrics[it.metric]);
    let spec = TableSpec {
        title: "Requirements",
        note: "The best choice comes first. A requirement is met if the whole 95% interval is on its right side, and \
               broken if none of it is.",
        csv_file: "requirements.csv",
        names: &["scheme", "network"],
        is_ranked: true,
        metrics: study.requirements.iter().map(|it| it.metric).collect(),
    };
    let head = [VERDICT.into()].into_iter().chain(study.requirements.iter().map(demand));
    spec.fill(results, head.collect(), cells.into_iter().map(row).collect())
}

pub(super) fn shifts(results: &Results<'_>) -> Option<TextTable> {
    let moved = Vec::from_iter(results.shifts()?.into_iter().filter(|shift| shift.trend != Trend::Level));
    let rows = moved.iter().map(|it| {
        let metric = results.study.name_measure(it.connector, &results.metrics[it.metric].name);
        let verdict = match it.trend {
            Trend::Worse => Some(RequirementVerdict::Broken),
            Trend::Better => Some(RequirementVerdict::Met),
            _ => None,
        };
        let entries = vec![
            round_like(it.earlier, it.earlier).into(),
            with_unit(results, it.metric, it.difference),
            TableCell { text: it.trend.to_string(), verdict },
        ];
        (vec![it.cell.scheme.into(), it.cell.network.into(), metric], it.cell.point.clone(), entries)
    });
    let spec = TableSpec {
        title: "Against the baseline",
        note: "The figures that have moved, by paired differences whose intervals hold together at 95%.",
        csv_file: "baseline.csv",
        names: &["scheme", "network", "metric"],
        is_ranked: false,
        metrics: moved.iter().map(|it| it.metric).collect(),
    };
    spec.fill(results, ["baseline", "difference", VERDICT].map(String::from).into(), rows.collect())
}

fn with_unit(results: &Results<'_>, metric: usize, estimate: Estimate) -> TableCell {
    (format_estimate(Some(estimate)) + &unit_after(&results.metrics[metric])).into()
}

pub(super) fn ratios(results: &Results<'_>) -> Option<TextTable> {
    let (headlines, mut cells) = (results.headlines(), IndexMap::<_, IndexMap<_, _>>::new());
    for ratio in results.ratios().into_iter().filter(|it| headlines.contains(&(it.connector, it.metric))) {
        let figure = |number: f64| round_like(number, ratio.mean());
        let interval =
            ratio.interval().map_or(String::new(), |(low, high)| format!(" ({} to {})", figure(low), figure(high)));
        let row = cells.entry((ratio.pair.1.scheme, ratio.pair.1.network, ratio.point.clone())).or_default();
        row.insert((ratio.connector, ratio.metric), figure(ratio.mean()) + &interval);
    }
    let shown = Vec::from_iter(headlines.iter().filter(|it| cells.values().any(|row| row.contains_key(*it))));
    let rows = cells.iter().map(|((scheme, network, point), row)| {
        let entries = shown.iter().map(|it| row.get(*it).map_or(UNDEFINED, String::as_str).into());
        (vec![scheme.to_string(), network.to_string()], point.clone(), entries.collect())
    });
    let first = &results.study.schemes[0].name;
    let note =
        format!("Each scheme's ratio to `{first}`: the geometric mean over the workloads, with its 95% interval.");
    let spec = TableSpec {
        title: "Across workloads",
        note: &note,
        csv_file: "ratios.csv",
        names: &["scheme", "network"],
        is_ranked: false,
        metrics: shown.iter().map(|(_, metric)| *metric).collect(),
    };
    let head =
        shown.iter().map(|(connector, metric)| results.study.name_measure(*connector, &results.metrics[*metric].name));
    spec.fill(results, head.collect(), rows.collect())
}

fn comparisons(results: &Results<'_>) -> Option<TextTable> {
    let (all, headlines) = (results.comparisons()?, results.headlines());
    let required = results.study.requirements.iter().map(|it| (it.connector, it.metric));
    let shown = IndexSet::<_>::from_iter(headlines.into_iter().chain(required));
    let rows = all.iter().filter(|it| shown.contains(&(it.connector, it.metric))).map(|it| {
        let (SchemePair(first, second), metric) = (it.pair, &results.metrics[it.metric]);
        let measure = results.study.name_measure(it.connector, &metric.name);
        let names = vec![first.scheme.into(), second.scheme.into(), first.network.into(), measure];
        (names, it.pair.point(), vec![with_unit(results, it.metric, it.difference), it.verdict(metric.better).into()])
    });
    let note = format!(
        "Paired differences in the leading metrics. The intervals are corrected by Bonferroni's rule for the {} \
         comparisons in `comparisons.csv` that show any difference, and hold together at 95%.",
        results.family()?.size()
    );
    let names = &["scheme A", "scheme B", "network", "metric"];
    let metrics = shown.iter().map(|(_, metric)| *metric).collect();
    let spec =
        TableSpec { title: "Comparisons", note: &note, csv_file: "comparisons.csv", names, is_ranked: false, metrics };
    spec.fill(results, vec!["A less B".into(), VERDICT.into()], rows.collect())
}

struct TableSpec<'a> {
    title: &'a str,
    note: &'a str,
    csv_file: &'static str,
    names: &'a [&'a str],
    /// Whether the rows are already sorted with the best choice first.
    is_ranked: bool,
    metrics: Vec<usize>,
}

impl TableSpec<'_> {
    /// Builds the table, or gives `None` if there are no rows. A swept path gets a column if any row has a value for
    /// it.
    fn fill(self, results: &Results<'_>, columns: Vec<String>, mut rows: Vec<KeyedRow>) -> Option<TextTable> {
        let (grid, count) = (&results.study.grid, Some(rows.len()).filter(|count| *count > 0)?);
        if !self.is_ranked {
            let schemes = self.names.iter().filter(|name| name.starts_with("scheme")).count();
            put_recommended_first(results, &mut rows, |(names, point, _)| {
                (names[..schemes].iter().map(String::as_str).collect(), point)
            });
        }
        rows.truncate(MAX_ROWS);
        let cut = format!(
            " These are {MAX_ROWS} rows of {count}, with the best choice first; `{}` has them all.",
            self.csv_file
        );
        let axes = Vec::from_iter((0..grid.axes.len()).filter(|axis| rows.iter().any(|row| row.1[*axis].is_some())));
        let keys = self.names.iter().map(ToString::to_string).chain(axes.iter().map(|it| grid.axes[*it].path.clone()));
        let row = |(names, point, entries): KeyedRow| {
            let label =
                |axis: &usize| point[*axis].map_or(UNDEFINED, |it| grid.axes[*axis].values[it].short.as_str()).into();
            names.into_iter().map(TableCell::from).chain(axes.iter().map(label)).chain(entries).collect()
        };
        Some(TextTable {
            title: self.title.into(),
            note: format!("{}{}", self.note, if count > MAX_ROWS { &cut } else { "" }),
            glossary: results.glossary(self.metrics, &columns.join(" ")),
            csv_file: self.csv_file,
            head: keys.chain(columns).collect(),
            left_out: count - rows.len(),
            rows: rows.into_iter().map(row).collect(),
            keys: self.names.len() + axes.len(),
        })
    }
}
