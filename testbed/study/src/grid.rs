//! The grid of cases that an experiment's workloads and sweep expand to. Without either, the grid has a single point.

use std::sync::Arc;

use plugsync_links::Network;
use plugsync_testbed::Trial;
use plugsync_workspace_model::{Seed, Time};

use crate::scheme::Scheme;
use crate::scope::is_netcode_setting;
use crate::sorting::sort_by;

/// The name of the workload axis. It is reserved, so no swept path has this name.
pub(crate) const WORKLOAD: &str = "workload";

/// Every case of a study. Each swept path changes either schemes, networks or trial parameters, so the grid is stored
/// as these three factors. A workload may change all three, so each factor has variants for every workload.
#[derive(Debug)]
pub(crate) struct SweepGrid {
    /// The workloads, if there are any, and then the swept paths in the order of the file.
    pub(crate) axes: Vec<SweepAxis>,
    pub(crate) schemes: Vec<GridVariant<Scheme>>,
    pub(crate) networks: Vec<GridVariant<Network>>,
    pub(crate) param_sets: Vec<GridVariant<TrialParams>>,
}

/// One dimension of the grid: a swept path, or the list of workloads.
#[derive(Debug)]
pub(crate) struct SweepAxis {
    pub(crate) path: String,
    /// Never empty.
    pub(crate) values: Vec<AxisLabel>,
}

/// How the output shows a swept value.
#[derive(Debug)]
pub(crate) struct AxisLabel {
    /// The complete value, for the CSV files.
    pub(crate) full: String,
    /// An abbreviation, for tables and plots.
    pub(crate) short: String,
    pub(crate) number: Option<f64>,
}

/// For each axis, the index of a value, or `None` if the axis's path does not apply.
pub(crate) type GridPoint = Vec<Option<usize>>;

/// A scheme, a network or the trial parameters, with one value chosen for each swept path that applies to it.
#[derive(Debug, Clone)]
pub(crate) struct GridVariant<T> {
    /// The index of the scheme or network in the experiment's list.
    pub(crate) of: usize,
    pub(crate) point: GridPoint,
    pub(crate) value: T,
}

/// How the trials of a scheme on a network are run and measured.
#[derive(Debug, Clone, Copy)]
pub(crate) struct TrialParams {
    pub(crate) duration_s: f64,
    pub(crate) warmup_s: f64,
    /// The number of replications that always run. More may be added to reach `precision`.
    pub(crate) replications: usize,
    pub(crate) precision: Option<f64>,
    pub(crate) max_replications: usize,
    pub(crate) seed: u64,
    pub(crate) warp_threshold: f64,
    pub(crate) timeout: Time,
}

/// One scheme on one network, at one point of the grid.
#[derive(Debug, Clone)]
pub(crate) struct GridCase<'g> {
    pub(crate) scheme: &'g GridVariant<Scheme>,
    pub(crate) network: &'g GridVariant<Network>,
    pub(crate) params: TrialParams,
    pub(crate) point: GridPoint,
}

/// The replication index of the stress trial, which repeats the first replication under the worst loss bursts to be
/// expected.
pub(crate) const STRESS_TRIAL: usize = u32::MAX as usize;

impl GridCase<'_> {
    /// Whether the case has a stress trial. With a single replication there is no interval for a stress trial to widen.
    pub(crate) fn is_stressed(&self) -> bool {
        self.params.replications > 1 && self.network.value.has_bursts()
    }

    pub(crate) fn trial(&self, replication: usize) -> Trial {
        if replication == STRESS_TRIAL {
            let measured = Time::from_secs(self.params.warmup_s)..Time::from_secs(self.params.duration_s);
            return Trial { network: self.network.value.stressed(measured), ..self.trial(0) };
        }
        Trial {
            timeout: self.params.timeout,
            plan: Arc::clone(&self.scheme.value.plan),
            changes: self.scheme.value.changes.clone(),
            network: self.network.value.clone(),
            // The seed never depends on the scheme, network or point, so all cases see the same movement and the same
            // phases.
            seed: Seed::new(self.params.seed).numbered(replication as u64),
            duration: Time::from_secs(self.params.duration_s),
        }
    }
}

impl SweepAxis {
    pub(crate) fn is_numeric(&self) -> bool {
        self.values.iter().all(|value| value.number.is_some())
    }
}

impl<T> GridVariant<T> {
    pub(crate) fn with<U>(&self, value: U) -> GridVariant<U> {
        GridVariant { of: self.of, point: self.point.clone(), value }
    }
}

impl SweepGrid {
    /// The workload axis. It is the first axis, if the experiment has workloads.
    pub(crate) fn workloads(&self) -> Option<&SweepAxis> {
        self.axes.first().filter(|axis| axis.path == WORKLOAD)
    }

    pub(crate) fn workload_count(&self) -> usize {
        self.workloads().map_or(1, |axis| axis.values.len())
    }

    pub(crate) fn workload_name(&self, workload: usize) -> Option<&str> {
        Some(&self.workloads()?.values.get(workload)?.short)
    }

    /// The index of a point's workload. An experiment without workloads has only workload 0.
    pub(crate) fn workload_of(&self, point: &GridPoint) -> usize {
        self.workloads().and(point.first().copied().flatten()).unwrap_or(0)
    }

    /// Every case, sorted by scheme, then by network, then by point.
    pub(crate) fn cases(&self) -> Vec<GridCase<'_>> {
        let (networks, param_sets) = (self.by_workload(&self.networks), self.by_workload(&self.param_sets));
        let mut cases = Vec::new();
        for scheme in &self.schemes {
            let workload = self.workload_of(&scheme.point);
            for &network in &networks[workload] {
                for params in &param_sets[workload] {
                    let point = union(&union(&scheme.point, &network.point), &params.point);
                    cases.push(GridCase { scheme, network, params: params.value, point });
                }
            }
        }
        sort_by(&mut cases, |a, b| (a.scheme.of, a.network.of, &a.point).cmp(&(b.scheme.of, b.network.of, &b.point)));
        cases
    }

    fn by_workload<'g, T>(&self, variants: &'g [GridVariant<T>]) -> Vec<Vec<&'g GridVariant<T>>> {
        let mut groups = vec![Vec::new(); self.workload_count()];
        for variant in variants {
            groups[self.workload_of(&variant.point)].push(variant);
        }
        groups
    }

    /// Each axis's value at a point.
    pub(crate) fn labels(&self, point: &GridPoint) -> impl Iterator<Item = Option<&AxisLabel>> {
        self.axes.iter().zip(point).map(|(axis, value)| axis.values.get((*value)?))
    }

    /// A point as text, such as `client.count=4, network.loss=0.1`. `None` if no path applies.
    pub(crate) fn values_at(&self, point: &GridPoint) -> Option<String> {
        let values = self.axes.iter().zip(self.labels(point));
        let values = values.filter_map(|(axis, label)| Some(format!("{}={}", axis.path, label?.short)));
        values.reduce(|all, next| format!("{all}, {next}"))
    }

    /// A point as the end of a phrase, such as `, at client.count=4`. It is empty if no path applies.
    pub(crate) fn describe(&self, point: &GridPoint) -> String {
        self.values_at(point).map_or(String::new(), |all| format!(", at {all}"))
    }

    pub(crate) fn without_workload(&self, point: GridPoint) -> GridPoint {
        self.axes.iter().zip(point).map(|(axis, value)| value.filter(|_| axis.path != WORKLOAD)).collect()
    }

    /// Keeps only the values of a point that are netcode settings, as opposed to given conditions such as the network.
    pub(crate) fn setting_at(&self, point: &GridPoint) -> GridPoint {
        let is_chosen = |axis: &SweepAxis| axis.path != WORKLOAD && is_netcode_setting(&axis.path);
        self.axes.iter().zip(point).map(|(axis, value)| value.filter(|_| is_chosen(axis))).collect()
    }

    /// The point with every swept path at its first value, and no workload selected.
    pub(crate) fn origin(&self) -> GridPoint {
        self.axes.iter().map(|axis| (axis.path != WORKLOAD).then_some(0)).collect()
    }
}

/// The union of two points. Where both have a value, that of `first` wins.
pub(crate) fn union(first: &GridPoint, second: &GridPoint) -> GridPoint {
    first.iter().zip(second).map(|(first, second)| first.or(*second)).collect()
}

/// `point` without the axes on which `other` has a value.
pub(crate) fn without_axes_of(point: &GridPoint, other: &GridPoint) -> GridPoint {
    point.iter().zip(other).map(|(value, other)| value.filter(|_| other.is_none())).collect()
}

/// Whether `point` and `held` are equal on every axis on which both have a value.
pub(crate) fn agrees(point: &GridPoint, held: &GridPoint) -> bool {
    point.iter().zip(held).all(|(value, held)| value.is_none() || held.is_none() || value == held)
}
