//! The goal of a search, and how measured candidates are ranked against it.

use std::cmp::Ordering;
use std::ops::RangeInclusive;

use plugsync_metrics::Better;
use plugsync_workspace_model::Problem;
use plugsync_workspace_model::document::{Diagnostic, Tree};

use crate::requirements::{RequirementBound, WORST_READER, find_metric};
use crate::{Estimate, Results, SampleStats, Study};

/// A smaller relative gain is as likely to be noise, and would only make the resulting RON longer.
const MIN_GAIN: f64 = 0.005;

/// What to search for, and where.
#[derive(Debug, Clone)]
pub struct Goal {
    /// `[CONNECTOR.]METRIC`.
    pub metric: String,
    /// Whether to minimize or maximize the metric.
    pub better: Better,
    /// The modules to start from, as RON. An empty list means every module that fits the connector.
    pub modules: Vec<String>,
    /// The range of update intervals to try.
    pub intervals_ms: RangeInclusive<f64>,
}

/// A goal resolved against one study.
pub(super) struct Objective {
    pub(super) connector: usize,
    pub(super) metric: usize,
    pub(super) better: Better,
    bounds: Vec<RequirementBound>,
}

/// The value of the goal's metric, followed by the worst value of each required metric.
pub(super) type MetricValues = Vec<f64>;

#[derive(Debug, Clone, Copy)]
pub(super) struct CandidateScore {
    /// The largest relative excess over a bound, or zero if all bounds are met.
    pub(super) violation: f64,
    cost: f64,
}

impl Goal {
    pub(super) fn resolve(&self, study: &Study) -> Result<Objective, Diagnostic> {
        study.check_measurable()?;
        let flag = if self.better == Better::Lower { "--minimize" } else { "--maximize" };
        let (connectors, blame) = (study.connectors(), |problem| Tree::string(flag, &self.metric).blame(problem));
        if self.metric.contains(WORST_READER) {
            let help = format!("leave out `{WORST_READER}`, and bound the worst reader in `requirements`");
            return Err(blame(Problem::new("the goal is a mean over all readers", help)));
        }
        let (connector, metric) = match (self.metric.split_once('.'), &connectors[..]) {
            (Some((name, metric)), _) => {
                let index = connectors.iter().position(|known| *known == name);
                (index.ok_or_else(|| blame(Problem::unknown("sync connector", name, &connectors)))?, metric)
            }
            (None, [_]) => (0, self.metric.as_str()),
            (None, _) => {
                let help = format!("name the one to tune, as in `{flag} {}.{}`", connectors[0], self.metric);
                return Err(blame(Problem::new(format!("this could be on any of {}", connectors.join(", ")), help)));
            }
        };
        let metric = find_metric(metric, connector, study.schemes[0].plan.architecture(), &study.definitions());
        let bounds = study.requirements.iter().map(|requirement| requirement.bound).collect();
        Ok(Objective { connector, metric: metric.map_err(blame)?, better: self.better, bounds })
    }
}

impl Objective {
    /// The goal metric's mean over the networks and workloads. They share each replication's seed, so they are averaged
    /// within a replication first.
    pub(super) fn estimate(&self, results: &Results<'_>) -> Option<Estimate> {
        let mean = |replication: usize| {
            let values =
                results.cells.iter().filter_map(|cell| cell.replications[replication][self.connector][self.metric]);
            Some(SampleStats::from_iter(values).estimate()?.mean)
        };
        SampleStats::from_iter((0..results.cells.iter().map(|cell| cell.replications.len()).min()?).filter_map(mean))
            .estimate()
    }

    /// Measures the goal and the requirements. Each required metric is shifted `guard` half-widths towards its worse
    /// side. `None` if any metric is undefined.
    pub(super) fn read(&self, results: &Results<'_>, guard: f64) -> Option<MetricValues> {
        let required = results.study.requirements.iter().map(|requirement| {
            let ends = results.cells.iter().map(|cell| {
                let estimate = results.judge(cell, requirement).estimate?;
                let (low, high) = estimate.interval().unwrap_or((estimate.mean, estimate.mean));
                let room = (guard - 1.0).max(0.0) * estimate.margin.unwrap_or(0.0);
                Some([low - room, high + room])
            });
            let excess = |value: &f64| requirement.bound.excess(*value);
            ends.collect::<Option<Vec<_>>>()?.into_iter().flatten().max_by(|a, b| excess(a).total_cmp(&excess(b)))
        });
        [self.estimate(results).map(|it| it.mean)].into_iter().chain(required).collect()
    }

    pub(super) fn score(&self, reading: &MetricValues) -> CandidateScore {
        let violation =
            self.bounds.iter().zip(&reading[1..]).map(|(bound, value)| bound.excess(*value)).fold(0.0, f64::max);
        CandidateScore { violation, cost: self.better.cost(reading[0]) }
    }

    /// Whether `own` is clearly better than `other` in the goal's metric or in any required metric.
    pub(super) fn is_better_in_any(&self, own: &MetricValues, other: &MetricValues) -> bool {
        let mut required = self.bounds.iter().zip(own.iter().zip(other).skip(1));
        is_clearly_less(self.better.cost(own[0]), self.better.cost(other[0]))
            || required.any(|(bound, (own, other))| bound.excess(*own) < bound.excess(*other) - MIN_GAIN)
    }
}

impl CandidateScore {
    /// Orders the better score first.
    pub(super) fn order(self, other: Self) -> Ordering {
        self.violation.total_cmp(&other.violation).then(self.cost.total_cmp(&other.cost))
    }

    pub(super) fn clearly_beats(self, other: Self) -> bool {
        match other.violation > 0.0 {
            true => self.violation < other.violation * (1.0 - MIN_GAIN),
            false => self.violation == 0.0 && is_clearly_less(self.cost, other.cost),
        }
    }
}

fn is_clearly_less(own: f64, other: f64) -> bool {
    own < other - MIN_GAIN * other.abs()
}
