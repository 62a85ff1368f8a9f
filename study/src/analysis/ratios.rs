//! Each scheme against the first, over all workloads. A geometric mean lets no workload count for more by its scale.

use std::collections::BTreeMap;

use super::comparisons::Pair;
use crate::grid::Point;
use crate::{Estimate, Results, Sampled};

pub(crate) struct Ratio<'r> {
    /// The first scheme and the other one, on the first workload.
    pub(crate) pair: Pair<'r>,
    /// Without a workload.
    pub(crate) point: Point,
    pub(crate) connector: usize,
    pub(crate) metric: usize,
    pub(crate) logarithm: Estimate,
}

impl Results<'_> {
    /// A metric has a ratio only if it is above zero under both schemes, on every workload.
    pub(crate) fn ratios(&self) -> Vec<Ratio<'_>> {
        let Some(workloads) = self.study.grid.workloads() else { return Vec::new() };
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for pair in self.pairs().filter(|pair| pair.0.places.scheme == 0) {
            groups.entry((pair.1.places, self.study.grid.without_workload(pair.point()))).or_default().push(pair);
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

/// The interval is the jackknife's: each replication is left out in turn, from all workloads, which share its seed.
fn mean_log_ratio(pairs: &[Pair<'_>], connector: usize, metric: usize) -> Option<Estimate> {
    let cells = Vec::from_iter(pairs.iter().flat_map(|Pair(first, other)| [first, other]));
    let row = |replication: usize| -> Option<Vec<f64>> {
        cells.iter().map(|cell| cell.replications.get(replication)?[connector][metric]).collect()
    };
    let rows = Vec::from_iter((0..cells[0].replications.len()).filter_map(row));
    let totals = Vec::from_iter((0..cells.len()).map(|cell| rows.iter().map(|row| row[cell]).sum::<f64>()));
    let without = |left_out: &[f64]| {
        let log = |cell: usize| libm::log(totals[cell] - left_out.get(cell).unwrap_or(&0.0));
        (0..pairs.len()).map(|pair| log(2 * pair + 1) - log(2 * pair)).sum::<f64>() / pairs.len() as f64
    };
    let mean = Some(without(&[])).filter(|mean| mean.is_finite())?;
    let Estimate { margin, count, .. } = Sampled::from_iter(rows.iter().map(|row| without(row))).estimate()?;
    Some(Estimate { mean, margin: margin.map(|margin| margin * f64::from(count - 1)), count })
}
