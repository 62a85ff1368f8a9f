//! The measured values of a run, for each case of its grid.

use indexmap::IndexSet;
use plugsync_metrics::{Better, Definition, Measurements, ReaderId, Summary};

use crate::frames::StoredFrames;
use crate::grid::{GridCase, GridPoint, TrialParams, agrees, without_axes_of};
use crate::statistics::MinRise;
use crate::trace::ReaderTrace;
use crate::{Baseline, Estimate, SampleStats, Study};

/// A percentile can leap in a rare trial in which a loss burst meets a sharp turn, even if the stress trial shows no
/// such leap. That rare trial is assumed to exceed the others by this many times their mean.
const QUANTILE_RISE: f64 = 2.0;
/// An event that no trial has shown may still be expected three times over all trials (the rule of three). With ten
/// replications, this many events in one trial give that allowance after the stress trial's dilution.
const UNSEEN_EVENTS: f64 = 9.0;

type StressResult = (Option<f64>, MinRise);

/// What a run measured.
#[derive(Debug)]
pub struct Results<'s> {
    pub(crate) study: &'s Study,
    pub(crate) metrics: Vec<Definition>,
    /// Sorted by scheme, then by network, then by point.
    pub(crate) cells: Vec<ResultCell<'s>>,
    /// The rows of `frames.csv`, which may be too many for memory.
    pub(crate) frames: Option<StoredFrames>,
    pub(crate) baseline: Option<Baseline>,
}

/// The measurements of one scheme on one network, at one point of the grid.
#[derive(Debug)]
pub(crate) struct ResultCell<'s> {
    pub(crate) scheme: &'s str,
    pub(crate) network: &'s str,
    pub(crate) indices: CellIndices,
    pub(crate) point: GridPoint,
    /// The swept values of `point` that are netcode settings.
    pub(crate) setting: GridPoint,
    /// The swept values of `point` that describe the network, the experiment or the players. The workload is in neither
    /// `setting` nor `conditions`.
    pub(crate) conditions: GridPoint,
    pub(crate) params: TrialParams,
    pub(crate) case: GridCase<'s>,
    /// The measured values, indexed by replication, connector and metric.
    pub(crate) replications: Vec<Vec<Vec<Option<f64>>>>,
    /// By connector and metric: the stress trial's value, and the minimum rise that the interval allows for.
    stress: Option<Vec<Vec<StressResult>>>,
    pub(crate) readers: Vec<(ReaderId, Vec<SampleStats>)>,
    /// A trace of the first replication for each connector. Empty unless every swept condition is at its first value.
    pub(crate) traces: Vec<ReaderTrace>,
}

/// The indices of a cell's scheme and network in the experiment's lists.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct CellIndices {
    pub(crate) scheme: usize,
    pub(crate) network: usize,
}

impl<'s> Results<'s> {
    pub(crate) fn empty(study: &'s Study, cases: &[GridCase<'s>]) -> Self {
        let networks = study.networks();
        let cells = cases.iter().map(|case| ResultCell {
            scheme: &study.schemes[case.scheme.of].name,
            network: networks[case.network.of],
            indices: CellIndices { scheme: case.scheme.of, network: case.network.of },
            point: case.point.clone(),
            setting: study.grid.setting_at(&case.point),
            conditions: study.grid.without_workload(without_axes_of(&case.point, &study.grid.setting_at(&case.point))),
            params: case.params,
            replications: Vec::new(),
            case: case.clone(),
            stress: None,
            readers: Vec::new(),
            traces: Vec::new(),
        });
        Self { study, metrics: study.definitions(), cells: cells.collect(), frames: None, baseline: None }
    }

    /// The cells whose points agree with `held` on every axis on which both have a value.
    pub(crate) fn cells_at(&self, held: &GridPoint) -> impl Iterator<Item = &ResultCell<'s>> {
        self.cells.iter().filter(|cell| agrees(&cell.point, held))
    }

    /// A sentence that says how the numbers were measured.
    pub(crate) fn method(&self) -> String {
        let clock = match self.study.measured {
            Some(_) => " of the game's own logs",
            None if self.study.is_live => " in real time over QUIC",
            None => "",
        };
        let values = |field: fn(&TrialParams) -> String| {
            Vec::from_iter(IndexSet::<_>::from_iter(self.cells.iter().map(|cell| field(&cell.params)))).join(" or ")
        };
        let (duration, warmup) = (values(|it| it.duration_s.to_string()), values(|it| it.warmup_s.to_string()));
        let runs =
            format!("{duration} s{clock} (the first {warmup} s left out), seed {}", values(|it| it.seed.to_string()));
        let counts = self.cells.iter().map(|cell| cell.replications.len());
        let method = match (counts.clone().min().unwrap_or(0), counts.max().unwrap_or(0)) {
            (_, 1) => format!("One replication of {runs}. An interval needs at least two."),
            (min, max) if min == max => format!("Mean ± 95% interval over {max} replications of {runs}."),
            (min, max) => format!("Mean ± 95% interval over {min} to {max} replications of {runs}."),
        };
        let has_stress = self.cells.iter().any(ResultCell::has_stress);
        method + if has_stress { " Where loss comes in bursts, the interval allows for rare, long ones." } else { "" }
    }

    /// The experiment's published figure for a metric, if it gives one.
    pub(crate) fn reference(&self, cell: &ResultCell<'_>, connector: usize, metric: usize) -> Option<f64> {
        let figures = self.study.experiment.reference.get(cell.scheme)?.get(cell.network)?;
        let name = &self.metrics[metric].name;
        figures.get(&format!("{}.{name}", self.study.connectors()[connector])).or(figures.get(name)).copied()
    }

    /// The upper end of a scheme's interval for a metric of the first connector, on the network where that end is
    /// highest.
    pub fn upper_end(&self, scheme: &str, metric: &str) -> Option<f64> {
        let (cells, metric) = (self.cells.iter().filter(|cell| cell.scheme == scheme), self.metric(metric)?);
        let estimates = cells.filter_map(|cell| cell.estimate(0, metric));
        estimates.map(|it| it.interval().map_or(it.mean, |(_, high)| high)).reduce(f64::max)
    }

    /// The index of the named metric, if the run measured it.
    pub(crate) fn metric(&self, name: &str) -> Option<usize> {
        self.metrics.iter().position(|metric| metric.name == name)
    }

    /// The metrics that have a value on a connector in at least one trial.
    pub(crate) fn defined_metrics(&self, connector: usize) -> Vec<usize> {
        let is_defined =
            |metric: &usize| self.cells.iter().any(|cell| cell.values(connector, *metric).any(|value| value.is_some()));
        (0..self.metrics.len()).filter(is_defined).collect()
    }

    /// Every pair of connector and metric that has a value in at least one trial.
    pub(crate) fn defined_measures(&self) -> Vec<(usize, usize)> {
        let measures = |connector| self.defined_metrics(connector).into_iter().map(move |metric| (connector, metric));
        (0..self.study.connectors().len()).flat_map(measures).collect()
    }
}

impl ResultCell<'_> {
    pub(crate) fn add(&mut self, Measurements { connectors, readers, .. }: Measurements) {
        self.replications.push(connectors);
        for (index, (reader, values)) in readers.into_iter().enumerate() {
            if index == self.readers.len() {
                self.readers.push((reader, vec![SampleStats::default(); values.len()]));
            }
            let defined =
                self.readers[index].1.iter_mut().zip(values).filter_map(|(sampled, value)| Some((sampled, value?)));
            for (sampled, value) in defined {
                sampled.add(value);
            }
        }
    }

    /// Adds the stress trial. Call this after adding the number of replications that the experiment states.
    pub(crate) fn add_stress(
        &mut self,
        Measurements { connectors, readers, .. }: Measurements,
        metrics: &[Definition],
    ) {
        let measured_s = self.params.duration_s - self.params.warmup_s;
        let rises = Vec::from_iter(metrics.iter().map(|metric| match metric.summary {
            Summary::Quantile(_) => MinRise { amount: 0.0, means: QUANTILE_RISE },
            Summary::PerEntitySecond | Summary::PerOwnEntitySecond if metric.better == Some(Better::Lower) => {
                MinRise { amount: UNSEEN_EVENTS / measured_s, means: 0.0 }
            }
            _ => MinRise::default(),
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

    /// A metric's value in the stress trial.
    pub(crate) fn stress(&self, connector: usize, metric: usize) -> Option<f64> {
        self.stress.as_ref()?[connector][metric].0
    }

    /// The swept conditions together with the workload: every value of the point that is not a netcode setting.
    pub(crate) fn conditions_and_workload(&self) -> GridPoint {
        without_axes_of(&self.point, &self.setting)
    }

    /// A metric's value in each replication.
    pub(crate) fn values(&self, connector: usize, metric: usize) -> impl Iterator<Item = Option<f64>> {
        self.replications.iter().map(move |replication| replication[connector][metric])
    }

    pub(crate) fn estimate(&self, connector: usize, metric: usize) -> Option<Estimate> {
        let (stressed, min_rise) = self.stress.as_ref().map(|stress| stress[connector][metric]).unwrap_or_default();
        SampleStats::from_iter(self.values(connector, metric).flatten())
            .stressed(stressed)
            .rising_by(min_rise)
            .estimate()
    }
}
