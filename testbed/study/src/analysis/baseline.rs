//! Compares a run with an earlier one, replication by replication.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::path::Path;

use plugsync_workspace_model::document::{Diagnostic, Tree};

use super::comparisons::differences;
use super::phrases::listed;
use crate::grid::Point;
use crate::output::{RowKey, entry, read_replications};
use crate::results::Cell;
use crate::run::{ADDED_IN_FORMAT_2, REDEFINED_IN_FORMAT_2};
use crate::{Estimate, Family, Results, Sampled, Study, read_tree};

/// A mean that is worse by this share gets a warning, even where its interval is too wide to fail the run.
const SUSPECT: f64 = 0.1;

/// The values of an earlier run.
#[derive(Debug)]
pub struct Baseline {
    /// The share of an earlier mean by which a metric may get worse.
    tolerance: f64,
    values: BTreeMap<RowKey, Vec<Option<f64>>>,
    /// If both runs have one scheme, its earlier name. A change of module then renames it, and is still compared.
    only_scheme: Option<String>,
    /// The fields of the experiment that change what the metrics mean, where they differ from this run's.
    other_fields: Vec<String>,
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
    /// Its mean is much worse, but the interval does not show it.
    Suspect,
    Better,
    /// It has moved, and neither side is the better one.
    Changed,
    Level,
}

impl Baseline {
    /// Reads the results in a folder, and checks that a study can be compared with them.
    pub fn read(folder: &Path, tolerance: f64, study: &Study) -> Result<Self, Diagnostic> {
        let mut values = read_replications(folder)?;
        let newer = values.iter().filter(|(key, _)| ADDED_IN_FORMAT_2.contains(&key.metric()));
        let has_redefined = newer.flat_map(|(_, values)| values).all(Option::is_none);
        if has_redefined {
            values.retain(|key, _| !REDEFINED_IN_FORMAT_2.contains(&key.metric()));
        }
        let schemes = BTreeSet::from_iter(values.keys().map(|key| &key.scheme));
        let only_scheme = schemes.first().filter(|_| schemes.len() == 1 && study.schemes.len() == 1);
        let (only_scheme, mut other_fields) = (only_scheme.copied().cloned(), other_fields(folder, study));
        if has_redefined {
            let names = listed(&REDEFINED_IN_FORMAT_2.map(|name| format!("`{name}`")));
            other_fields
                .push(format!("{names} had other definitions in its version of plugsync, and are not compared"));
        }
        let baseline = Self { tolerance, only_scheme, other_fields, values };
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

/// A baseline need only have its `replications.csv`, so without its experiment nothing is known to differ.
fn other_fields(folder: &Path, study: &Study) -> Vec<String> {
    let Ok(earlier) = read_tree(&folder.join("experiment.ron"), None) else { return Vec::new() };
    let other = |field| {
        let [then, now] = [&earlier, &study.resolved].map(|tree| tree.get(&[field]).and_then(Tree::number));
        then.zip(now).filter(|(then, now)| then != now).map(|(then, now)| format!("`{field}` was {then} and is {now}"))
    };
    ["duration_s", "warmup_s", "warp_threshold"].into_iter().filter_map(other).collect()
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
        let mut family = Family::of_differences(sampled.iter().map(|(.., changes)| *changes));
        let shift = |(cell, connector, metric, earlier, changes): (_, _, usize, f64, _)| {
            let (difference, slack) = (family.estimate(changes)?, baseline.tolerance * earlier.abs());
            let has_moved = difference.interval().is_some_and(|(low, high)| low > slack || high < -slack);
            let trend = match self.metrics[metric].better {
                Some(better) if !has_moved && better.cost(difference.mean) > slack + SUSPECT * earlier.abs() => {
                    Trend::Suspect
                }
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
        Some(format!("there is a regression from the baseline in {}", self.name_shifts(Trend::Worse)?))
    }

    /// The first of those with a trend, and how many others there are.
    fn name_shifts(&self, trend: Trend) -> Option<String> {
        let mut shifts = self.shifts()?.into_iter().filter(|shift| shift.trend == trend);
        let Shift { cell, connector, metric, earlier, difference, .. } = shifts.next()?;
        let [from, to] = [earlier, earlier + difference.mean].map(|mean| entry(Some(Estimate::exactly(mean))));
        let others = match shifts.count() {
            0 => String::new(),
            count => format!(", and in {count} more that `baseline.csv` lists"),
        };
        Some(format!("{}, from {from} to {to}{others}", self.name_figure(cell, connector, metric)))
    }

    fn name_figure(&self, cell: &Cell<'_>, connector: usize, metric: usize) -> String {
        let metric = self.study.name_measure(connector, &self.metrics[metric].name);
        format!("`{metric}` of {} on {}", self.name_choice(cell), self.name_at(cell.network, &cell.surroundings()))
    }

    pub(super) fn regression_summary(&self) -> Option<String> {
        let compared = self.shifts()?.len();
        Some(match self.regressions() {
            Some(regressions) => format!("T{}.", &regressions[1..]),
            None => format!("None of the {compared} figures is significantly worse than in the baseline."),
        })
    }

    /// What the comparison with the baseline cannot see.
    pub(crate) fn baseline_warnings(&self) -> Vec<String> {
        let Some(Baseline { other_fields, .. }) = &self.baseline else { return Vec::new() };
        let unlike = (!other_fields.is_empty())
            .then(|| format!("the baseline was measured in another way: {}", listed(other_fields)));
        let suspect = self
            .name_shifts(Trend::Suspect)
            .map(|shifts| format!("there may be a regression in {shifts}; give both runs more replications to tell"));
        [unlike, self.uncompared(), self.lost_values(), suspect].into_iter().flatten().collect()
    }

    fn lost_values(&self) -> Option<String> {
        let mut lost = Vec::new();
        for (cell, connector) in
            self.cells.iter().flat_map(|cell| (0..self.study.connectors().len()).map(move |it| (cell, it)))
        {
            let is_lost = |metric: &usize| {
                let had_one =
                    self.earlier_values(cell, connector, *metric).is_some_and(|it| it.iter().any(Option::is_some));
                had_one && !self.metrics[*metric].sizes_mishaps && cell.estimate(connector, *metric).is_none()
            };
            lost.extend(
                (0..self.metrics.len()).filter(is_lost).map(|metric| self.name_figure(cell, connector, metric)),
            );
        }
        (!lost.is_empty()).then(|| format!("unlike in the baseline, there is no value of {}", listed(&lost)))
    }

    fn uncompared(&self) -> Option<String> {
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
            Self::Suspect => "may be worse",
            Self::Better => "better",
            Self::Changed => "changed",
            Self::Level => "no significant change",
        })
    }
}
