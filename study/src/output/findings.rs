//! The tables of what the numbers say, in plain text, for the terminal, the report and the typeset files alike.

use indexmap::{IndexMap, IndexSet};

use super::table::{UNDEFINED, entry, to_place_of};
use crate::Results;
use crate::analysis::baseline::Trend;
use crate::analysis::comparisons::Pair;
use crate::grid::Point;

/// A longer table is left to its CSV file.
const MOST_ROWS: usize = 500;

pub(crate) struct Finding {
    pub(crate) title: String,
    /// How to read it.
    pub(crate) note: String,
    pub(crate) head: Vec<String>,
    pub(crate) rows: Vec<Vec<String>>,
    /// How many columns, from the left, say what a row is of.
    pub(crate) keys: usize,
}

/// A row's names, its point, and its entries.
type Row = (Vec<String>, Point, Vec<String>);

pub(super) fn findings(results: &Results<'_>) -> Vec<Finding> {
    [requirements(results), shifts(results), ratios(results), comparisons(results)].into_iter().flatten().collect()
}

fn requirements(results: &Results<'_>) -> Option<Finding> {
    let demands = Vec::from_iter(results.study.requirements.iter().map(|it| results.study.name_requirement(it)));
    let rows = results.cells.iter().filter(|_| !demands.is_empty()).map(|cell| {
        let entries = results.judgements(cell).map(|it| format!("{}: {}", entry(it.estimate), it.verdict));
        (vec![cell.scheme.into(), cell.network.into()], cell.point.clone(), entries.collect())
    });
    let note = "A requirement is met if the whole 95% interval is on its right side, and broken if none of it is.";
    let layout = Layout { title: "Requirements", note, sheet: "requirements.csv", names: &["scheme", "network"] };
    layout.fill(results, demands.clone(), rows.collect())
}

pub(super) fn shifts(results: &Results<'_>) -> Option<Finding> {
    let moved = results.shifts()?.into_iter().filter(|shift| shift.trend != Trend::Level);
    let rows = moved.map(|it| {
        let metric = results.study.name_measure(it.connector, &results.metrics[it.metric].name);
        let entries = vec![to_place_of(it.earlier, it.earlier), entry(Some(it.difference)), it.trend.to_string()];
        (vec![it.cell.scheme.into(), it.cell.network.into(), metric], it.cell.point.clone(), entries)
    });
    let note = "The figures that have moved, by paired differences whose intervals hold together at 95%.";
    let layout =
        Layout { title: "Against the baseline", note, sheet: "baseline.csv", names: &["scheme", "network", "metric"] };
    layout.fill(results, ["baseline", "difference", "verdict"].map(String::from).into(), rows.collect())
}

pub(super) fn ratios(results: &Results<'_>) -> Option<Finding> {
    let (headlines, mut cells) = (results.headlines(), IndexMap::<_, IndexMap<_, _>>::new());
    for ratio in results.ratios().into_iter().filter(|it| headlines.contains(&(it.connector, it.metric))) {
        let figure = |number: f64| to_place_of(number, ratio.mean());
        let interval =
            ratio.interval().map_or(String::new(), |(low, high)| format!(" ({} to {})", figure(low), figure(high)));
        let row = cells.entry((ratio.pair.1.scheme, ratio.pair.1.network, ratio.point.clone())).or_default();
        row.insert((ratio.connector, ratio.metric), figure(ratio.mean()) + &interval);
    }
    let shown = Vec::from_iter(headlines.iter().filter(|it| cells.values().any(|row| row.contains_key(*it))));
    let rows = cells.iter().map(|((scheme, network, point), row)| {
        let entries = shown.iter().map(|it| row.get(*it).map_or(UNDEFINED.into(), String::clone));
        (vec![scheme.to_string(), network.to_string()], point.clone(), entries.collect())
    });
    let first = &results.study.schemes[0].name;
    let note =
        format!("Each scheme's ratio to `{first}`: the geometric mean over the workloads, with its 95% interval.");
    let layout = Layout { title: "Across workloads", note: &note, sheet: "ratios.csv", names: &["scheme", "network"] };
    let head =
        shown.iter().map(|(connector, metric)| results.study.name_measure(*connector, &results.metrics[*metric].name));
    layout.fill(results, head.collect(), rows.collect())
}

fn comparisons(results: &Results<'_>) -> Option<Finding> {
    let (all, headlines) = (results.comparisons()?, results.headlines());
    let required = results.study.requirements.iter().map(|it| (it.connector, it.metric));
    let shown = IndexSet::<_>::from_iter(headlines.into_iter().chain(required));
    let rows = all.iter().filter(|it| shown.contains(&(it.connector, it.metric))).map(|it| {
        let (Pair(first, second), metric) = (it.pair, &results.metrics[it.metric]);
        let measure = results.study.name_measure(it.connector, &metric.name);
        let names = vec![first.scheme.into(), second.scheme.into(), first.network.into(), measure];
        (names, it.pair.point(), vec![entry(Some(it.difference)), it.verdict(metric.better)])
    });
    let note = format!(
        "Paired differences in the leading metrics. The intervals are corrected by Bonferroni's rule for the {} \
         comparisons in `comparisons.csv` that show any difference, and hold together at 95%.",
        results.family()?.size()
    );
    let names = &["scheme A", "scheme B", "network", "metric"];
    let layout = Layout { title: "Comparisons", note: &note, sheet: "comparisons.csv", names };
    layout.fill(results, vec!["A less B".into(), "verdict".into()], rows.collect())
}

struct Layout<'a> {
    title: &'a str,
    note: &'a str,
    /// The file that has all the rows.
    sheet: &'a str,
    names: &'a [&'a str],
}

impl Layout<'_> {
    /// `None` without rows. A swept path gets a column if some row has it.
    fn fill(self, results: &Results<'_>, columns: Vec<String>, mut rows: Vec<Row>) -> Option<Finding> {
        let (grid, count) = (&results.study.grid, Some(rows.len()).filter(|count| *count > 0)?);
        rows.truncate(MOST_ROWS);
        let cut = format!(" These are the first {MOST_ROWS} rows of {count}; `{}` has them all.", self.sheet);
        let axes = Vec::from_iter((0..grid.axes.len()).filter(|axis| rows.iter().any(|row| row.1[*axis].is_some())));
        let keys = self.names.iter().map(ToString::to_string).chain(axes.iter().map(|it| grid.axes[*it].path.clone()));
        let row = |(names, point, entries): Row| {
            let label = |axis: &usize| point[*axis].map_or(UNDEFINED, |it| &grid.axes[*axis].values[it].brief).into();
            names.into_iter().chain(axes.iter().map(label)).chain(entries).collect()
        };
        Some(Finding {
            title: self.title.into(),
            note: format!("{}{}", self.note, if count > MOST_ROWS { &cut } else { "" }),
            head: keys.chain(columns).collect(),
            rows: rows.into_iter().map(row).collect(),
            keys: self.names.len() + axes.len(),
        })
    }
}
