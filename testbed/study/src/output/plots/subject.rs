//! One connector's results, as the plots look at them.

use indexmap::IndexMap;

use super::scale::Quantity;
use super::series::Series;
use crate::analysis::phrases::capitalized;
use crate::grid::Point;
use crate::results::Cell;
use crate::{Estimate, Results};

#[derive(Clone, Copy)]
pub(super) struct Subject<'r> {
    pub(super) results: &'r Results<'r>,
    pub(super) connector: usize,
    /// For each scheme.
    pub(super) series: &'r [Series],
    /// The swept values at which a plot holds the paths that it does not show.
    pub(super) held: &'r Point,
}

/// The cells of one workload, by network and then by scheme.
pub(super) struct Workload<'r> {
    pub(super) name: Option<&'r str>,
    pub(super) networks: IndexMap<&'r str, Vec<&'r Cell<'r>>>,
}

impl<'r> Subject<'r> {
    pub(super) fn name(self) -> &'r str {
        self.results.study.connectors()[self.connector]
    }

    /// Such as `Mean error of villagers`.
    pub(super) fn title(self, metric: usize) -> String {
        format!("{} of {}", capitalized(&self.results.metrics[metric].label), self.name())
    }

    /// The cells that have the `held` value of each path.
    pub(super) fn workloads(self, held: &Point) -> Vec<Workload<'r>> {
        let grid = &self.results.study.grid;
        let empty = |place| Workload { name: grid.workload_name(place), networks: IndexMap::new() };
        let mut workloads = Vec::from_iter((0..grid.workload_count()).map(empty));
        for cell in self.results.cells_at(held) {
            workloads[grid.workload_of(&cell.point)].networks.entry(cell.network).or_default().push(cell);
        }
        workloads
    }

    pub(super) fn estimate(self, cell: &Cell<'_>, metric: usize) -> Option<Estimate> {
        cell.estimate(self.connector, metric).filter(|estimate| estimate.mean.is_finite())
    }

    pub(super) fn quantity(self, name: &str, unit: Option<&str>) -> Quantity {
        let settings = self.results.study.experiment.plots.axis(name);
        Quantity { name: name.into(), unit: unit.filter(|unit| !unit.is_empty()).map(String::from), settings }
    }

    pub(super) fn metric(self, metric: usize) -> Quantity {
        let definition = &self.results.metrics[metric];
        self.quantity(&definition.name, Some(&definition.unit))
    }
}

/// The name of a panel: its workload, if the experiment has any, and what else sets it apart.
pub(super) fn panel_name(workload: Option<&str>, rest: Option<&str>) -> String {
    Vec::from_iter(workload.into_iter().chain(rest)).join(": ")
}

/// The means of some estimates, and the ends of their intervals.
pub(super) fn means_and_ends(estimates: impl Iterator<Item = Estimate> + Clone) -> [Vec<f64>; 2] {
    let ends = estimates.clone().filter_map(Estimate::interval).flat_map(|(low, high)| [low, high]);
    [estimates.map(|estimate| estimate.mean).collect(), ends.collect()]
}
