//! Each scheme's ratio to the first scheme, over all workloads. The mean is geometric, so that no workload dominates by
//! its scale.

use std::collections::BTreeMap;

use super::comparisons::SchemePair;
use crate::grid::GridPoint;
use crate::{Estimate, Results, SampleStats};

pub(crate) struct Ratio<'r> {
    /// The first scheme and the compared scheme, on the first workload.
    pub(crate) pair: SchemePair<'r>,
    /// The swept values, without the workload.
    pub(crate) point: GridPoint,
    pub(crate) connector: usize,
    pub(crate) metric: usize,
    pub(crate) logarithm: Estimate,
}

impl Results<'_> {
    /// Every ratio. A metric has one only if it is above zero under both schemes on every workload.
    pub(crate) fn ratios(&self) -> Vec<Ratio<'_>> {
        let Some(workloads) = self.study.grid.workloads() else { return Vec::new() };
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for pair in self.pairs().filter(|pair| pair.0.indices.scheme == 0) {
            groups.entry((pair.1.indices, self.study.grid.without_workload(pair.point()))).or_default().push(pair);
        }
        groups.retain(|_, pairs| pairs.len() == workloads.values.len());
        let (measures, mut ratios) = (self.defined_measures(), Vec::new());
        for ((_, point), pairs) in &groups {
            ratios.extend(measures.iter().filter_map(|&(connector, metric)| {
                let logarithm = mean_log_ratio(pairs, connector, metric)?;
                Some(Ratio { pair: pairs[0], point: point.clone(), connector, metric, logarithm })
            }));
        }
        ratios
    }
}

impl Ratio<'_> {
    pub(crate) fn mean(&self) -> f64 {
        libm::exp(self.logarithm.mean)
    }

    pub(crate) fn interval(&self) -> Option<(f64, f64)> {
        let interval = self.logarithm.interval().map(|(low, high)| (libm::exp(low), libm::exp(high)));
        interval.filter(|(_, high)| high.is_finite())
    }
}

/// The mean log ratio with its jackknife interval. Each replication is left out in turn from all workloads at once,
/// since they share its seed.
fn mean_log_ratio(pairs: &[SchemePair<'_>], connector: usize, metric: usize) -> Option<Estimate> {
    let cells = pairs.iter().flat_map(|SchemePair(first, other)| [first, other]);
    let samples = Vec::from_iter(cells.map(|cell| Vec::from_iter(cell.values(connector, metric))));
    let total = |values: &Vec<Option<f64>>| values.iter().flatten().fold((0.0, 0), |(sum, n), it| (sum + it, n + 1));
    let totals: Vec<(f64, u32)> = samples.iter().map(total).collect();
    let without = |replication: Option<usize>| {
        let log_mean = |cell: usize| {
            let ((sum, count), left_out) = (totals[cell], replication.and_then(|it| *samples[cell].get(it)?));
            libm::log((sum - left_out.unwrap_or(0.0)) / f64::from(count - u32::from(left_out.is_some())))
        };
        (0..pairs.len()).map(|pair| log_mean(2 * pair + 1) - log_mean(2 * pair)).sum::<f64>() / pairs.len() as f64
    };
    let mean = Some(without(None)).filter(|mean| mean.is_finite())?;
    let (min, max) = (totals.iter().map(|(_, count)| *count).min()?, samples.iter().map(Vec::len).max()?);
    Some(SampleStats::from_iter((0..max).map(|replication| without(Some(replication)))).jackknife(mean, min))
}
