//! What workloads and a sweep make of an experiment. Without them, the grid has a single point.

use std::sync::Arc;

use plugsync_links::Network;
use plugsync_testbed::Trial;
use plugsync_workspace_model::{Seed, Time};

use crate::experiment::Protocol;
use crate::load::is_a_choice;
use crate::study::Scheme;

/// The axis of the workloads. No swept path can be called this.
pub(crate) const WORKLOAD: &str = "workload";

/// Each path changes schemes, networks or the protocol, so the grid is kept as these three factors. A workload may
/// change all three, so each has variants for every workload.
#[derive(Debug)]
pub(crate) struct Grid {
    /// The workloads, if there are any, and then the swept paths in the order of the file.
    pub(crate) axes: Vec<Axis>,
    pub(crate) schemes: Vec<Variant<Scheme>>,
    pub(crate) networks: Vec<Variant<Network>>,
    pub(crate) protocols: Vec<Variant<Protocol>>,
}

/// A swept path, or the workloads.
#[derive(Debug)]
pub(crate) struct Axis {
    pub(crate) path: String,
    /// At least one.
    pub(crate) values: Vec<Label>,
}

/// How the output shows a swept value.
#[derive(Debug)]
pub(crate) struct Label {
    /// For the CSV files.
    pub(crate) full: String,
    /// For tables and plots.
    pub(crate) brief: String,
    pub(crate) number: Option<f64>,
}

/// For each axis, which of its values, or `None` where its path does not apply.
pub(crate) type Point = Vec<Option<usize>>;

/// A scheme, a network or the protocol, with one value for each swept path that it has.
#[derive(Debug, Clone)]
pub(crate) struct Variant<T> {
    /// The place of the scheme or network in the experiment's list.
    pub(crate) of: usize,
    pub(crate) point: Point,
    pub(crate) value: T,
}

/// One scheme on one network, at one point.
#[derive(Debug, Clone)]
pub(crate) struct Case<'g> {
    pub(crate) scheme: &'g Variant<Scheme>,
    pub(crate) network: &'g Variant<Network>,
    pub(crate) protocol: Protocol,
    pub(crate) point: Point,
}

/// Stands for the stress trial among the replications: the first one again, under the worst bursts to be expected.
pub(crate) const STRESS_TRIAL: usize = u32::MAX as usize;

impl Case<'_> {
    /// Whether it has a stress trial. A single replication has no interval to widen.
    pub(crate) fn is_stressed(&self) -> bool {
        self.protocol.replications > 1 && self.network.value.has_bursts()
    }

    pub(crate) fn trial(&self, replication: usize) -> Trial {
        if replication == STRESS_TRIAL {
            let measured = Time::from_secs(self.protocol.warmup_s)..Time::from_secs(self.protocol.duration_s);
            return Trial { network: self.network.value.stressed(measured), ..self.trial(0) };
        }
        Trial {
            plan: Arc::clone(&self.scheme.value.plan),
            changes: self.scheme.value.changes.clone(),
            network: self.network.value.clone(),
            // Never keyed by scheme, network or point, so that all of them meet the same movement and the same phases.
            seed: Seed::new(self.protocol.seed).numbered(replication as u64),
            duration: Time::from_secs(self.protocol.duration_s),
        }
    }
}

impl Axis {
    pub(crate) fn is_numeric(&self) -> bool {
        self.values.iter().all(|value| value.number.is_some())
    }
}

impl<T> Variant<T> {
    pub(crate) fn with<U>(&self, value: U) -> Variant<U> {
        Variant { of: self.of, point: self.point.clone(), value }
    }
}

impl Grid {
    /// The names of the workloads, which are the first axis if there are any.
    pub(crate) fn workloads(&self) -> Option<&Axis> {
        self.axes.first().filter(|axis| axis.path == WORKLOAD)
    }

    pub(crate) fn workload_count(&self) -> usize {
        self.workloads().map_or(1, |axis| axis.values.len())
    }

    pub(crate) fn workload_name(&self, workload: usize) -> Option<&str> {
        Some(&self.workloads()?.values.get(workload)?.brief)
    }

    /// The workload of a point. An experiment without any has only workload 0.
    pub(crate) fn workload_of(&self, point: &Point) -> usize {
        self.workloads().and(point.first().copied().flatten()).unwrap_or(0)
    }

    /// By scheme, then by network, then by point.
    pub(crate) fn cases(&self) -> Vec<Case<'_>> {
        let (networks, protocols) = (self.by_workload(&self.networks), self.by_workload(&self.protocols));
        let mut cases = Vec::new();
        for scheme in &self.schemes {
            let workload = self.workload_of(&scheme.point);
            for &network in &networks[workload] {
                for protocol in &protocols[workload] {
                    let point = joined(&joined(&scheme.point, &network.point), &protocol.point);
                    cases.push(Case { scheme, network, protocol: protocol.value, point });
                }
            }
        }
        cases.sort_by(|a, b| (a.scheme.of, a.network.of, &a.point).cmp(&(b.scheme.of, b.network.of, &b.point)));
        cases
    }

    fn by_workload<'g, T>(&self, variants: &'g [Variant<T>]) -> Vec<Vec<&'g Variant<T>>> {
        let mut groups = vec![Vec::new(); self.workload_count()];
        variants.iter().for_each(|variant| groups[self.workload_of(&variant.point)].push(variant));
        groups
    }

    /// Each axis's value at a point.
    pub(crate) fn labels(&self, point: &Point) -> impl Iterator<Item = Option<&Label>> {
        self.axes.iter().zip(point).map(|(axis, value)| axis.values.get((*value)?))
    }

    /// Such as `client.count=4, network.loss=0.1`, unless no path applies.
    pub(crate) fn values_at(&self, point: &Point) -> Option<String> {
        let values = self.axes.iter().zip(self.labels(point));
        let values = values.filter_map(|(axis, label)| Some(format!("{}={}", axis.path, label?.brief)));
        values.reduce(|all, next| format!("{all}, {next}"))
    }

    /// A point as the end of a phrase, such as `, at client.count=4`. It is empty if no path applies.
    pub(crate) fn describe(&self, point: &Point) -> String {
        self.values_at(point).map_or(String::new(), |all| format!(", at {all}"))
    }

    pub(crate) fn without_workload(&self, point: Point) -> Point {
        self.axes.iter().zip(point).map(|(axis, value)| value.filter(|_| axis.path != WORKLOAD)).collect()
    }

    /// The values of a point that are the netcode's to choose.
    pub(crate) fn setting_at(&self, point: &Point) -> Point {
        let is_chosen = |axis: &Axis| axis.path != WORKLOAD && is_a_choice(&axis.path);
        self.axes.iter().zip(point).map(|(axis, value)| value.filter(|_| is_chosen(axis))).collect()
    }

    /// Holds every swept path at its first value, and leaves the workload free.
    pub(crate) fn origin(&self) -> Point {
        self.axes.iter().map(|axis| (axis.path != WORKLOAD).then_some(0)).collect()
    }
}

/// The point that has the paths of both.
pub(crate) fn joined(first: &Point, second: &Point) -> Point {
    first.iter().zip(second).map(|(first, second)| first.or(*second)).collect()
}

/// The point that has the paths of the first, but not those of the second.
pub(crate) fn apart_from(point: &Point, other: &Point) -> Point {
    point.iter().zip(other).map(|(value, other)| value.filter(|_| other.is_none())).collect()
}

/// Whether a point has the `held` value of each path that applies to it. A path that is not held may have any.
pub(crate) fn agrees(point: &Point, held: &Point) -> bool {
    point.iter().zip(held).all(|(value, held)| value.is_none() || held.is_none() || value == held)
}
