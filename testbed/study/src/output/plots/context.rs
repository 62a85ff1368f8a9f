//! What every kind of plot starts from: one connector's results, and the style of each scheme.

use indexmap::IndexMap;

use super::scale::AxisQuantity;
use super::series::SeriesStyle;
use crate::formatting::capitalized;
use crate::grid::GridPoint;
use crate::results::ResultCell;
use crate::{Estimate, Results};

#[derive(Clone, Copy)]
pub(super) struct PlotContext<'r> {
    pub(super) results: &'r Results<'r>,
    pub(super) connector: usize,
    /// The style of each scheme.
    pub(super) series: &'r [SeriesStyle],
    /// The value at which a plot fixes each swept path that it does not show.
    pub(super) held: &'r GridPoint,
}

/// The cells of one workload, by network and then by scheme.
pub(super) struct WorkloadCells<'r> {
    pub(super) name: Option<&'r str>,
    pub(super) networks: IndexMap<&'r str, Vec<&'r ResultCell<'r>>>,
}

impl<'r> PlotContext<'r> {
    pub(super) fn name(self) -> &'r str {
        self.results.study.connectors()[self.connector]
    }

    /// A plot's title, such as `Mean error of villagers`.
    pub(super) fn title(self, metric: usize) -> String {
        format!("{} of {}", capitalized(&self.results.metrics[metric].label), self.name())
    }

    /// The cells that agree with the `held` point, grouped by workload.
    pub(super) fn workloads(self, held: &GridPoint) -> Vec<WorkloadCells<'r>> {
        let grid = &self.results.study.grid;
        let empty = |index| WorkloadCells { name: grid.workload_name(index), networks: IndexMap::new() };
        let mut workloads = Vec::from_iter((0..grid.workload_count()).map(empty));
        for cell in self.results.cells_at(held) {
            workloads[grid.workload_of(&cell.point)].networks.entry(cell.network).or_default().push(cell);
        }
        workloads
    }

    pub(super) fn estimate(self, cell: &ResultCell<'_>, metric: usize) -> Option<Estimate> {
        cell.estimate(self.connector, metric).filter(|estimate| estimate.mean.is_finite())
    }

    pub(super) fn quantity(self, name: &str, unit: Option<&str>) -> AxisQuantity {
        let settings = self.results.study.experiment.plots.axis(name);
        AxisQuantity { name: name.into(), unit: unit.filter(|unit| !unit.is_empty()).map(String::from), settings }
    }

    pub(super) fn metric(self, metric: usize) -> AxisQuantity {
        let definition = &self.results.metrics[metric];
        self.quantity(&definition.name, Some(&definition.unit))
    }
}

/// The name of a panel: its workload, if the experiment has workloads, and `rest`.
pub(super) fn panel_name(workload: Option<&str>, rest: Option<&str>) -> String {
    Vec::from_iter(workload.into_iter().chain(rest)).join(": ")
}

/// The means of some estimates, and the ends of their intervals.
pub(super) fn means_and_ends(estimates: impl Iterator<Item = Estimate> + Clone) -> [Vec<f64>; 2] {
    let ends = estimates.clone().filter_map(Estimate::interval).flat_map(|(low, high)| [low, high]);
    [estimates.map(|estimate| estimate.mean).collect(), ends.collect()]
}
