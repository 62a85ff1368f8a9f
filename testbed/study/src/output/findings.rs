//! The tables of what the numbers say, in plain text, for the terminal, the report and the typeset files alike.

use std::collections::BTreeMap;

use indexmap::{IndexMap, IndexSet};

use super::table::{UNDEFINED, entry, to_place_of};
use crate::analysis::baseline::Trend;
use crate::analysis::comparisons::Pair;
use crate::analysis::judgements::Verdict;
use crate::analysis::phrases::unit_after;
use crate::grid::{Point, agrees};
use crate::requirements::Requirement;
use crate::results::Cell;
use crate::{Estimate, Results};

/// A longer table is left to its CSV file.
pub(super) const MOST_ROWS: usize = 500;
/// The head of the column that the report's tables can be filtered by.
const VERDICT: &str = "verdict";

#[derive(Default)]
pub(crate) struct Finding {
    pub(crate) title: String,
    /// How to read it.
    pub(crate) note: String,
    /// What its metrics mean.
    pub(crate) glossary: Vec<String>,
    /// The CSV file that has all its rows.
    pub(crate) sheet: &'static str,
    pub(crate) head: Vec<String>,
    pub(crate) rows: Vec<Vec<Entry>>,
    /// How many more rows there are than these.
    pub(crate) left_out: usize,
    /// How many columns, from the left, say what a row is of.
    pub(crate) keys: usize,
}

/// One cell of a table.
pub(crate) struct Entry {
    pub(crate) text: String,
    /// Whether it is good news, bad news or open, if it is a judgement.
    pub(crate) verdict: Option<Verdict>,
}

impl<T: Into<String>> From<T> for Entry {
    fn from(text: T) -> Self {
        Self { text: text.into(), verdict: None }
    }
}

/// A row's names, its point, and its entries.
type Row = (Vec<String>, Point, Vec<Entry>);

pub(super) fn findings(results: &Results<'_>) -> Vec<Finding> {
    [requirements(results), shifts(results), ratios(results), comparisons(results)].into_iter().flatten().collect()
}

/// If there are too many rows to show, puts first those of the recommended setting, and among them those of its scheme.
/// `subject` gives the schemes that a row is about, and its point.
pub(super) fn put_recommended_first<R>(
    results: &Results<'_>,
    rows: &mut [R],
    subject: impl Fn(&R) -> (Vec<&str>, &Point),
) {
    if rows.len() <= MOST_ROWS {
        return;
    }
    let standings = results.overall_standings();
    let setting = standings.first().map_or_else(|| results.study.grid.origin(), |best| best.cells[0].setting.clone());
    let scheme = results.ranked_schemes().first().map(|place| results.study.schemes[*place].name.as_str());
    rows.sort_by_cached_key(|row| {
        let (schemes, point) = subject(row);
        (!agrees(point, &setting), !scheme.is_some_and(|it| schemes.contains(&it)))
    });
}

fn requirements(results: &Results<'_>) -> Option<Finding> {
    let (study, standings) = (results.study, results.overall_standings());
    let ranks = standings.iter().enumerate().map(|(rank, it)| ((it.scheme(), &it.cells[0].setting), rank));
    let ranks = BTreeMap::from_iter(ranks);
    let mut cells = Vec::from_iter(results.cells.iter().filter(|_| !study.requirements.is_empty()));
    cells.sort_by_key(|cell| ranks.get(&(cell.places.scheme, &cell.setting)).copied());

    let row = |cell: &Cell<'_>| {
        let worst = results.judgements(cell).map(|it| it.verdict).max().unwrap_or(Verdict::Met);
        let each = results.judgements(cell).map(|it| (format!("{}: {}", entry(it.estimate), it.verdict), it.verdict));
        let entries = [(worst.to_string(), worst)].into_iter().chain(each);
        let entries = entries.map(|(text, verdict)| Entry { text, verdict: Some(verdict) });
        (vec![cell.scheme.into(), cell.network.into()], cell.point.clone(), entries.collect())
    };
    let demand = |it: &Requirement| study.name_requirement(it) + &unit_after(&results.metrics[it.metric]);
    let layout = Layout {
        title: "Requirements",
        note: "The best choice comes first. A requirement is met if the whole 95% interval is on its right side, and \
               broken if none of it is.",
        sheet: "requirements.csv",
        names: &["scheme", "network"],
        is_ranked: true,
        metrics: study.requirements.iter().map(|it| it.metric).collect(),
    };
    let head = [VERDICT.into()].into_iter().chain(study.requirements.iter().map(demand));
    layout.fill(results, head.collect(), cells.into_iter().map(row).collect())
}

pub(super) fn shifts(results: &Results<'_>) -> Option<Finding> {
    let moved = Vec::from_iter(results.shifts()?.into_iter().filter(|shift| shift.trend != Trend::Level));
    let rows = moved.iter().map(|it| {
        let metric = results.study.name_measure(it.connector, &results.metrics[it.metric].name);
        let verdict = match it.trend {
            Trend::Worse => Some(Verdict::Broken),
            Trend::Better => Some(Verdict::Met),
            _ => None,
        };
        let entries = vec![
            to_place_of(it.earlier, it.earlier).into(),
            with_unit(results, it.metric, it.difference),
            Entry { text: it.trend.to_string(), verdict },
        ];
        (vec![it.cell.scheme.into(), it.cell.network.into(), metric], it.cell.point.clone(), entries)
    });
    let layout = Layout {
        title: "Against the baseline",
        note: "The figures that have moved, by paired differences whose intervals hold together at 95%.",
        sheet: "baseline.csv",
        names: &["scheme", "network", "metric"],
        is_ranked: false,
        metrics: moved.iter().map(|it| it.metric).collect(),
    };
    layout.fill(results, ["baseline", "difference", VERDICT].map(String::from).into(), rows.collect())
}

fn with_unit(results: &Results<'_>, metric: usize, estimate: Estimate) -> Entry {
    (entry(Some(estimate)) + &unit_after(&results.metrics[metric])).into()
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
        let entries = shown.iter().map(|it| row.get(*it).map_or(UNDEFINED, String::as_str).into());
        (vec![scheme.to_string(), network.to_string()], point.clone(), entries.collect())
    });
    let first = &results.study.schemes[0].name;
    let note =
        format!("Each scheme's ratio to `{first}`: the geometric mean over the workloads, with its 95% interval.");
    let layout = Layout {
        title: "Across workloads",
        note: &note,
        sheet: "ratios.csv",
        names: &["scheme", "network"],
        is_ranked: false,
        metrics: shown.iter().map(|(_, metric)| *metric).collect(),
    };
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
        (names, it.pair.point(), vec![with_unit(results, it.metric, it.difference), it.verdict(metric.better).into()])
    });
    let note = format!(
        "Paired differences in the leading metrics. The intervals are corrected by Bonferroni's rule for the {} \
         comparisons in `comparisons.csv` that show any difference, and hold together at 95%.",
        results.family()?.size()
    );
    let names = &["scheme A", "scheme B", "network", "metric"];
    let metrics = shown.iter().map(|(_, metric)| *metric).collect();
    let layout =
        Layout { title: "Comparisons", note: &note, sheet: "comparisons.csv", names, is_ranked: false, metrics };
    layout.fill(results, vec!["A less B".into(), VERDICT.into()], rows.collect())
}

struct Layout<'a> {
    title: &'a str,
    note: &'a str,
    sheet: &'static str,
    names: &'a [&'a str],
    /// Whether the rows come with the best choice first already.
    is_ranked: bool,
    metrics: Vec<usize>,
}

impl Layout<'_> {
    /// `None` without rows. A swept path gets a column if some row has it.
    fn fill(self, results: &Results<'_>, columns: Vec<String>, mut rows: Vec<Row>) -> Option<Finding> {
        let (grid, count) = (&results.study.grid, Some(rows.len()).filter(|count| *count > 0)?);
        if !self.is_ranked {
            let schemes = self.names.iter().filter(|name| name.starts_with("scheme")).count();
            put_recommended_first(results, &mut rows, |(names, point, _)| {
                (names[..schemes].iter().map(String::as_str).collect(), point)
            });
        }
        rows.truncate(MOST_ROWS);
        let cut = format!(
            " These are {MOST_ROWS} rows of {count}, with the best choice first; `{}` has them all.",
            self.sheet
        );
        let axes = Vec::from_iter((0..grid.axes.len()).filter(|axis| rows.iter().any(|row| row.1[*axis].is_some())));
        let keys = self.names.iter().map(ToString::to_string).chain(axes.iter().map(|it| grid.axes[*it].path.clone()));
        let row = |(names, point, entries): Row| {
            let label =
                |axis: &usize| point[*axis].map_or(UNDEFINED, |it| grid.axes[*axis].values[it].brief.as_str()).into();
            names.into_iter().map(Entry::from).chain(axes.iter().map(label)).chain(entries).collect()
        };
        Some(Finding {
            title: self.title.into(),
            note: format!("{}{}", self.note, if count > MOST_ROWS { &cut } else { "" }),
            glossary: results.glossary(self.metrics, &columns.join(" ")),
            sheet: self.sheet,
            head: keys.chain(columns).collect(),
            left_out: count - rows.len(),
            rows: rows.into_iter().map(row).collect(),
            keys: self.names.len() + axes.len(),
        })
    }
}
