use indexmap::IndexSet;
use plugsync_metrics::{Better, Definition, Measurements, ReaderId, Summary};

use crate::analysis::comparisons::MOST_COMPARISONS;
use crate::experiment::Protocol;
use crate::grid::{Case, Point, agrees, apart_from};
use crate::run::Frames;
use crate::statistics::Rise;
use crate::trace::Trace;
use crate::{Baseline, Estimate, Sampled, Study};

/// A percentile can leap in a rare trial, when a burst meets a sharp turn, though not in the stress trial. Such a trial is
/// taken to lie so many means above the others.
const QUANTILE_RISE: f64 = 2.0;
/// A rate that no trial has shown may still be three events in all of them. Diluted, that is so many in one of ten.
const UNSEEN_EVENTS: f64 = 9.0;

type Stress = (Option<f64>, Rise);

/// What a run measured.
#[derive(Debug)]
pub struct Results<'s> {
    pub(crate) study: &'s Study,
    pub(crate) metrics: Vec<Definition>,
    /// By scheme, then by network, then by point.
    pub(crate) cells: Vec<Cell<'s>>,
    /// The rows of `frames.csv`, which may be too many for memory.
    pub(crate) frames: Option<Frames>,
    pub(crate) baseline: Option<Baseline>,
}

/// One scheme on one network, at one point of the sweep.
#[derive(Debug)]
pub(crate) struct Cell<'s> {
    pub(crate) scheme: &'s str,
    pub(crate) network: &'s str,
    pub(crate) places: Places,
    pub(crate) point: Point,
    /// The point's swept values that are the netcode's to choose.
    pub(crate) setting: Point,
    /// Those of the network, the experiment and the players. The workload is in neither.
    pub(crate) conditions: Point,
    pub(crate) protocol: Protocol,
    pub(crate) case: Case<'s>,
    /// By replication, connector and metric.
    pub(crate) replications: Vec<Vec<Vec<Option<f64>>>>,
    /// By connector and metric: the stress trial's value, and the least rise that the interval allows for.
    stress: Option<Vec<Vec<Stress>>>,
    pub(crate) readers: Vec<(ReaderId, Vec<Sampled>)>,
    /// For each connector, from the first replication. Only the first value of each swept condition has them.
    pub(crate) traces: Vec<Trace>,
}

/// Where a cell's scheme and network stand in the experiment's lists.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Places {
    pub(crate) scheme: usize,
    pub(crate) network: usize,
}

impl<'s> Results<'s> {
    pub(crate) fn empty(study: &'s Study, cases: &[Case<'s>]) -> Self {
        let networks = study.networks();
        let cells = cases.iter().map(|case| Cell {
            scheme: &study.schemes[case.scheme.of].name,
            network: networks[case.network.of],
            places: Places { scheme: case.scheme.of, network: case.network.of },
            point: case.point.clone(),
            setting: study.grid.setting_at(&case.point),
            conditions: study.grid.without_workload(apart_from(&case.point, &study.grid.setting_at(&case.point))),
            protocol: case.protocol,
            replications: Vec::new(),
            case: case.clone(),
            stress: None,
            readers: Vec::new(),
            traces: Vec::new(),
        });
        Self { study, metrics: study.definitions(), cells: cells.collect(), frames: None, baseline: None }
    }

    /// The cells that have the `held` value of each path that applies to them.
    pub(crate) fn cells_at(&self, held: &Point) -> impl Iterator<Item = &Cell<'s>> {
        self.cells.iter().filter(|cell| agrees(&cell.point, held))
    }

    /// What the user should know before trusting the tables.
    pub fn warnings(&self) -> Vec<String> {
        // The first is defined as soon as any reader has any entity in sight, shown or not. Interest may show more than that.
        let is_of_reads = |metric: &usize| ["missing", "fidelity"].contains(&&*self.metrics[*metric].name);
        let connectors = self.study.connectors().into_iter().enumerate();
        let unseen = connectors.filter(|(place, _)| !self.defined_metrics(*place).iter().any(is_of_reads));
        let warn = |(_, name)| {
            format!(
                "on `{name}`, no actor read an entity of another workspace after the warm-up, so most metrics are \
                 undefined; check that one calls the store, that such entities exist in that time, and that any \
                 `interest` takes them in"
            )
        };
        let too_many = self.family().is_none().then(|| {
            format!("`comparisons.csv` is empty, since it would have over {MOST_COMPARISONS} rows; run fewer schemes")
        });
        unseen.map(warn).chain(self.missed_precision()).chain(too_many).chain(self.baseline_warnings()).collect()
    }

    /// How the numbers were got, in a sentence.
    pub(crate) fn method(&self) -> String {
        let clock = if self.study.is_live { " in real time over QUIC" } else { "" };
        let values = |field: fn(&Protocol) -> String| {
            Vec::from_iter(IndexSet::<_>::from_iter(self.cells.iter().map(|cell| field(&cell.protocol)))).join(" or ")
        };
        let (duration, warmup) = (values(|it| it.duration_s.to_string()), values(|it| it.warmup_s.to_string()));
        let runs =
            format!("{duration} s{clock} (the first {warmup} s left out), seed {}", values(|it| it.seed.to_string()));
        let counts = self.cells.iter().map(|cell| cell.replications.len());
        let method = match (counts.clone().min().unwrap_or(0), counts.max().unwrap_or(0)) {
            (_, 1) => format!("One replication of {runs}. An interval needs at least two."),
            (least, most) if least == most => format!("Mean ± 95% interval over {most} replications of {runs}."),
            (least, most) => format!("Mean ± 95% interval over {least} to {most} replications of {runs}."),
        };
        let has_stress = self.cells.iter().any(Cell::has_stress);
        method + if has_stress { " Where loss comes in bursts, the interval allows for rare, long ones." } else { "" }
    }

    /// The published figure to set beside an estimate.
    pub(crate) fn reference(&self, cell: &Cell<'_>, connector: usize, metric: usize) -> Option<f64> {
        let figures = self.study.experiment.reference.get(cell.scheme)?.get(cell.network)?;
        let name = &self.metrics[metric].name;
        figures.get(&format!("{}.{name}", self.study.connectors()[connector])).or(figures.get(name)).copied()
    }

    /// The upper end of a scheme's interval for a metric of the first connector, on the network where that is highest.
    pub fn upper_end(&self, scheme: &str, metric: &str) -> Option<f64> {
        let (cells, metric) = (self.cells.iter().filter(|cell| cell.scheme == scheme), self.metric(metric)?);
        let estimates = cells.filter_map(|cell| cell.estimate(0, metric));
        estimates.map(|it| it.interval().map_or(it.mean, |(_, high)| high)).reduce(f64::max)
    }

    /// The place of the metric with that name, if the run measured it.
    pub(crate) fn metric(&self, name: &str) -> Option<usize> {
        self.metrics.iter().position(|metric| metric.name == name)
    }

    /// The metrics that have a value somewhere on a connector.
    pub(crate) fn defined_metrics(&self, connector: usize) -> Vec<usize> {
        let is_defined =
            |metric: &usize| self.cells.iter().any(|cell| cell.values(connector, *metric).any(|value| value.is_some()));
        (0..self.metrics.len()).filter(is_defined).collect()
    }

    /// Each connector with each of its defined metrics.
    pub(crate) fn defined_measures(&self) -> Vec<(usize, usize)> {
        let measures = |connector| self.defined_metrics(connector).into_iter().map(move |metric| (connector, metric));
        (0..self.study.connectors().len()).flat_map(measures).collect()
    }
}

impl Cell<'_> {
    pub(crate) fn add(&mut self, Measurements { connectors, readers, .. }: Measurements) {
        self.replications.push(connectors);
        for (place, (reader, values)) in readers.into_iter().enumerate() {
            if place == self.readers.len() {
                self.readers.push((reader, vec![Sampled::default(); values.len()]));
            }
            let defined =
                self.readers[place].1.iter_mut().zip(values).filter_map(|(sampled, value)| Some((sampled, value?)));
            defined.for_each(|(sampled, value)| sampled.add(value));
        }
    }

    /// Takes in the stress trial, after the replications that the experiment states.
    pub(crate) fn add_stress(
        &mut self,
        Measurements { connectors, readers, .. }: Measurements,
        metrics: &[Definition],
    ) {
        let measured_s = self.protocol.duration_s - self.protocol.warmup_s;
        let rises = Vec::from_iter(metrics.iter().map(|metric| match metric.summary {
            Summary::Quantile(_) => Rise { amount: 0.0, means: QUANTILE_RISE },
            Summary::PerEntitySecond | Summary::PerOwnEntitySecond if metric.better == Some(Better::Lower) => {
                Rise { amount: UNSEEN_EVENTS / measured_s, means: 0.0 }
            }
            _ => Rise::default(),
        }));
        self.stress =
            Some(connectors.into_iter().map(|it| it.into_iter().zip(rises.iter().copied()).collect()).collect());
        for ((_, own), (_, values)) in self.readers.iter_mut().zip(readers) {
            for ((sampled, value), rise) in own.iter_mut().zip(values).zip(&rises) {
                *sampled = sampled.stressed(value).rising_by(*rise);
            }
        }
    }

    pub(crate) fn has_stress(&self) -> bool {
        self.stress.is_some()
    }

    /// The value in the stress trial.
    pub(crate) fn stress(&self, connector: usize, metric: usize) -> Option<f64> {
        self.stress.as_ref()?[connector][metric].0
    }

    /// The conditions, with the workload.
    pub(crate) fn surroundings(&self) -> Point {
        apart_from(&self.point, &self.setting)
    }

    /// Each replication's value.
    pub(crate) fn values(&self, connector: usize, metric: usize) -> impl Iterator<Item = Option<f64>> {
        self.replications.iter().map(move |replication| replication[connector][metric])
    }

    pub(crate) fn estimate(&self, connector: usize, metric: usize) -> Option<Estimate> {
        let (stressed, least_rise) = self.stress.as_ref().map(|stress| stress[connector][metric]).unwrap_or_default();
        Sampled::from_iter(self.values(connector, metric).flatten()).stressed(stressed).rising_by(least_rise).estimate()
    }
}
