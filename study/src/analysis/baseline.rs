//! Compares a run with an earlier one, replication by replication.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::path::Path;

use plugsync_workspace_model::document::Diagnostic;

use super::comparisons::differences;
use super::phrases::listed;
use crate::grid::Point;
use crate::output::{RowKey, entry, read_replications};
use crate::results::Cell;
use crate::{Estimate, Family, Results, Sampled, Study};

/// The values of an earlier run.
#[derive(Debug)]
pub struct Baseline {
    /// The share of an earlier mean by which a metric may get worse.
    tolerance: f64,
    values: BTreeMap<RowKey, Vec<Option<f64>>>,
    /// If both runs have one scheme, its earlier name. A change of module then renames it, and is still compared.
    only_scheme: Option<String>,
}

/// One metric of one cell, less its earlier value.
pub(crate) struct Shift<'r> {
    pub(crate) cell: &'r Cell<'r>,
    pub(crate) connector: usize,
    pub(crate) metric: usize,
    pub(crate) earlier: f64,
    pub(crate) difference: Estimate,
    pub(crate) trend: Trend,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Trend {
    Worse,
    Better,
    /// It has moved, and neither side is the better one.
    Changed,
    Level,
}

impl Baseline {
    /// Reads the results in a folder, and checks that a study can be compared with them.
    pub fn read(folder: &Path, tolerance: f64, study: &Study) -> Result<Self, Diagnostic> {
        let values = read_replications(folder)?;
        let schemes = BTreeSet::from_iter(values.keys().map(|key| &key.scheme));
        let only_scheme = schemes.first().filter(|_| schemes.len() == 1 && study.schemes.len() == 1);
        let baseline = Self { tolerance, only_scheme: only_scheme.copied().cloned(), values };
        let refuse = |why: &str, help: &str| {
            Err(Diagnostic::new(format!("this run cannot be compared with {}: {why}", folder.display()), help))
        };
        let (cases, networks, metric) = (study.grid.cases(), study.networks(), &study.definitions()[0].name);
        let counts = cases.iter().flat_map(|case| {
            let (scheme, network) = (&study.schemes[case.scheme.of].name, networks[case.network.of]);
            let earlier = |connector| baseline.values_of(study, [scheme, network, connector, metric], &case.point);
            Vec::from_iter(
                study.connectors().into_iter().filter_map(earlier).map(|it| it.len().min(case.protocol.replications)),
            )
        });
        match counts.max() {
            None => refuse(
                "they share no scheme, network, connector and swept values",
                "name the results of the same experiment, or make the baseline again",
            ),
            Some(..2) => refuse("one replication shows no regression", "give both runs at least two"),
            Some(_) => Ok(baseline),
        }
    }

    fn values_of(&self, study: &Study, names: [&str; 4], point: &Point) -> Option<&[Option<f64>]> {
        let mut key = RowKey::new(&study.grid, names, point);
        self.only_scheme.iter().for_each(|name| key.scheme.clone_from(name));
        self.values.get(&key).map(Vec::as_slice)
    }
}

impl Results<'_> {
    /// Sets the earlier run beside this one, in the files and in the conclusion.
    pub fn compare_with(&mut self, baseline: Baseline) {
        self.baseline = Some(baseline);
    }

    /// Every metric that both runs have, with intervals that hold together.
    pub(crate) fn shifts(&self) -> Option<Vec<Shift<'_>>> {
        let (baseline, measures) = (self.baseline.as_ref()?, self.defined_measures());
        let mut sampled = Vec::new();
        for cell in &self.cells {
            sampled.extend(measures.iter().filter_map(|&(connector, metric)| {
                let earlier = self.earlier_values(cell, connector, metric)?;
                let changes = differences(cell.values(connector, metric).zip(earlier.iter().copied()));
                let earlier = Sampled::from_iter(earlier.iter().copied().flatten()).estimate()?.mean;
                (changes.count() > 0).then_some((cell, connector, metric, earlier, changes))
            }));
        }
        let mut family = Family::of(sampled.len());
        let shift = |(cell, connector, metric, earlier, changes): (_, _, usize, f64, _)| {
            let (difference, slack) = (family.estimate(changes)?, baseline.tolerance * earlier.abs());
            let has_moved = difference.interval().is_some_and(|(low, high)| low > slack || high < -slack);
            let trend = match self.metrics[metric].better {
                _ if !has_moved => Trend::Level,
                None => Trend::Changed,
                Some(better) if better.cost(difference.mean) > 0.0 => Trend::Worse,
                Some(_) => Trend::Better,
            };
            Some(Shift { cell, connector, metric, earlier, difference, trend })
        };
        sampled.into_iter().map(shift).collect()
    }

    fn earlier_values(&self, cell: &Cell<'_>, connector: usize, metric: usize) -> Option<&[Option<f64>]> {
        let names = [cell.scheme, cell.network, self.study.connectors()[connector], &self.metrics[metric].name];
        self.baseline.as_ref()?.values_of(self.study, names, &cell.point)
    }

    /// The metrics that are significantly worse than in the baseline, in a sentence, if there are any.
    pub fn regressions(&self) -> Option<String> {
        let worse = self.shifts()?.into_iter().filter(|shift| shift.trend == Trend::Worse);
        let name = |Shift { cell, connector, metric, earlier, difference, .. }| {
            let metric = self.study.name_measure(connector, &self.metrics[metric].name);
            let (scheme, place) = (self.name_choice(cell), self.name_at(cell.network, &cell.surroundings()));
            let [from, to] =
                [earlier, earlier + difference.mean].map(|mean| entry(Some(Estimate { mean, margin: None, count: 1 })));
            format!("`{metric}` of {scheme} on {place}, from {from} to {to}")
        };
        let worse = Vec::from_iter(worse.map(name));
        let others = match worse.len().checked_sub(1)? {
            0 => String::new(),
            count => format!(", and in {count} more that `baseline.csv` lists"),
        };
        Some(format!("there is a regression from the baseline in {}{others}", worse[0]))
    }

    pub(super) fn regression_summary(&self) -> Option<String> {
        let compared = self.shifts()?.len();
        Some(match self.regressions() {
            Some(regressions) => format!("T{}.", &regressions[1..]),
            None => format!("None of the {compared} figures is significantly worse than in the baseline."),
        })
    }

    /// A notice, if the baseline lacks some of the cells.
    pub(crate) fn uncompared(&self) -> Option<String> {
        self.baseline.as_ref()?;
        let connectors = 0..self.study.connectors().len();
        let is_new = |cell: &&Cell<'_>| connectors.clone().all(|it| self.earlier_values(cell, it, 0).is_none());
        let name = |cell: &Cell<'_>| format!("`{}` on {}", cell.scheme, self.name_at(cell.network, &cell.point));
        let new = Vec::from_iter(self.cells.iter().filter(is_new).map(name));
        (!new.is_empty()).then(|| format!("the baseline has nothing to compare with {}", listed(&new)))
    }
}

impl fmt::Display for Trend {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Worse => "worse",
            Self::Better => "better",
            Self::Changed => "changed",
            Self::Level => "no significant change",
        })
    }
}
