//! Compares a run with an earlier one, replication by replication.

use std::fmt;

use super::comparisons::differences;
use crate::formatting::{format_estimate, listed};
use crate::results::ResultCell;
use crate::{Baseline, Estimate, IntervalFamily, Results, SampleStats};

/// A mean that is worse by this fraction gets a warning, even if its interval is too wide to fail the run.
const SUSPECT_FRACTION: f64 = 0.1;

/// The change in one metric of one cell since the baseline.
pub(crate) struct BaselineChange<'r> {
    pub(crate) cell: &'r ResultCell<'r>,
    pub(crate) connector: usize,
    pub(crate) metric: usize,
    pub(crate) earlier: f64,
    pub(crate) difference: Estimate,
    pub(crate) trend: Trend,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Trend {
    Worse,
    /// The mean is much worse, but the interval is too wide to prove it.
    Suspect,
    Better,
    /// The metric has changed, and has no better or worse direction.
    Changed,
    Level,
}

impl Results<'_> {
    /// Adds a comparison with an earlier run to the output files and the conclusion.
    pub fn compare_with(&mut self, baseline: Baseline) {
        self.baseline = Some(baseline);
    }

    /// The change in every metric that both runs have, with Bonferroni-corrected intervals.
    pub(crate) fn shifts(&self) -> Option<Vec<BaselineChange<'_>>> {
        let (baseline, measures) = (self.baseline.as_ref()?, self.defined_measures());
        let mut sampled = Vec::new();
        for cell in self.judged_cells() {
            sampled.extend(measures.iter().filter_map(|&(connector, metric)| {
                let earlier = self.earlier_values(cell, connector, metric)?;
                let changes = differences(cell.values(connector, metric).zip(earlier.iter().copied()));
                let earlier = SampleStats::from_iter(earlier.iter().copied().flatten()).estimate()?.mean;
                (changes.count() > 0).then_some((cell, connector, metric, earlier, changes))
            }));
        }
        let mut family = IntervalFamily::of_differences(sampled.iter().map(|(.., changes)| *changes));
        let shift = |(cell, connector, metric, earlier, changes): (_, _, usize, f64, _)| {
            let (difference, slack) = (family.estimate(changes)?, baseline.tolerance * earlier.abs());
            let has_moved = difference.interval().is_some_and(|(low, high)| low > slack || high < -slack);
            let trend = match self.metrics[metric].better {
                Some(better)
                    if !has_moved && better.cost(difference.mean) > slack + SUSPECT_FRACTION * earlier.abs() =>
                {
                    Trend::Suspect
                }
                _ if !has_moved => Trend::Level,
                None => Trend::Changed,
                Some(better) if better.cost(difference.mean) > 0.0 => Trend::Worse,
                Some(_) => Trend::Better,
            };
            Some(BaselineChange { cell, connector, metric, earlier, difference, trend })
        };
        sampled.into_iter().map(shift).collect()
    }

    fn earlier_values(&self, cell: &ResultCell<'_>, connector: usize, metric: usize) -> Option<&[Option<f64>]> {
        let names = [cell.scheme, cell.network, self.study.connectors()[connector], &self.metrics[metric].name];
        self.baseline.as_ref()?.values_of(self.study, names, &cell.point)
    }

    /// A sentence about the metrics that are significantly worse than in the baseline, if there are any.
    pub fn regressions(&self) -> Option<String> {
        Some(format!("there is a regression from the baseline in {}", self.name_shifts(Trend::Worse)?))
    }

    /// Describes the first change with the given trend, and counts the others.
    fn name_shifts(&self, trend: Trend) -> Option<String> {
        let mut shifts = self.shifts()?.into_iter().filter(|shift| shift.trend == trend);
        let BaselineChange { cell, connector, metric, earlier, difference, .. } = shifts.next()?;
        let [from, to] =
            [earlier, earlier + difference.mean].map(|mean| format_estimate(Some(Estimate::exactly(mean))));
        let others = match shifts.count() {
            0 => String::new(),
            count => format!(", and in {count} more that `baseline.csv` lists"),
        };
        Some(format!("{}, from {from} to {to}{others}", self.name_figure(cell, connector, metric)))
    }

    fn name_figure(&self, cell: &ResultCell<'_>, connector: usize, metric: usize) -> String {
        let metric = self.study.name_measure(connector, &self.metrics[metric].name);
        format!(
            "`{metric}` of {} on {}",
            self.name_choice(cell),
            self.name_at(cell.network, &cell.conditions_and_workload())
        )
    }

    pub(super) fn regression_summary(&self) -> Option<String> {
        let compared = self.shifts()?.len();
        Some(match self.regressions() {
            Some(regressions) => format!("T{}.", &regressions[1..]),
            None => format!("None of the {compared} figures is significantly worse than in the baseline."),
        })
    }

    /// Warnings about what the comparison with the baseline cannot detect.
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
        for (cell, connector) in self
            .judged_cells()
            .into_iter()
            .flat_map(|cell| (0..self.study.connectors().len()).map(move |it| (cell, it)))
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
        let is_new = |cell: &&ResultCell<'_>| connectors.clone().all(|it| self.earlier_values(cell, it, 0).is_none());
        let name = |cell: &ResultCell<'_>| format!("`{}` on {}", cell.scheme, self.name_at(cell.network, &cell.point));
        let new = Vec::from_iter(self.judged_cells().into_iter().filter(is_new).map(name));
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
