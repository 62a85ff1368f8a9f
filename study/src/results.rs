use std::fs::File;

use plugsync_metrics::{Definition, Measures, ReaderId};

use crate::grid::{Case, Point, agrees};
use crate::trace::Trace;
use crate::{Estimate, Sampled, Study};

/// What a run measured.
#[derive(Debug)]
pub struct Results<'s> {
    pub(crate) study: &'s Study,
    pub(crate) metrics: Vec<Definition>,
    /// By scheme, then by network, then by point.
    pub(crate) cells: Vec<Cell<'s>>,
    /// The rows of `frames.csv`, which may be too many for memory.
    pub(crate) frames: Option<File>,
}

/// One scheme on one network, at one point of the sweep.
#[derive(Debug)]
pub(crate) struct Cell<'s> {
    pub(crate) scheme: &'s str,
    pub(crate) network: &'s str,
    pub(crate) point: Point,
    /// By replication, connector and metric.
    pub(crate) replications: Vec<Vec<Vec<Option<f64>>>>,
    pub(crate) readers: Vec<(ReaderId, Vec<Sampled>)>,
    /// For each connector, from the first replication. Only the sweep's first point has them.
    pub(crate) traces: Vec<Trace>,
}

impl<'s> Results<'s> {
    pub(crate) fn empty(study: &'s Study, cases: &[Case<'_>]) -> Self {
        let networks = study.networks();
        let cells = cases.iter().map(|case| Cell {
            scheme: &study.schemes[case.scheme.of].name,
            network: networks[case.network.of],
            point: case.point.clone(),
            replications: Vec::new(),
            readers: Vec::new(),
            traces: Vec::new(),
        });
        Self { study, metrics: study.definitions(), cells: cells.collect(), frames: None }
    }

    /// The cells that have the `held` value of each path that applies to them.
    pub(crate) fn cells_at(&self, held: &Point) -> impl Iterator<Item = &Cell<'s>> {
        self.cells.iter().filter(|cell| agrees(&cell.point, held))
    }

    /// What the user should know before trusting the tables.
    pub fn warnings(&self) -> Vec<String> {
        // It is defined as soon as any reader has any entity to see, shown or not.
        let missing = self.metrics.iter().position(|metric| metric.name == "missing");
        let connectors = self.study.connectors().into_iter().enumerate();
        let unseen =
            connectors.filter(|(place, _)| !missing.is_some_and(|it| self.defined_metrics(*place).contains(&it)));
        let warn = |(_, name)| {
            format!(
                "on `{name}`, no actor read an entity of another workspace after the warm-up, so most metrics are \
                 undefined; check that one calls the store, and that such entities exist in that time"
            )
        };
        unseen.map(warn).collect()
    }

    /// The published figure to set beside an estimate.
    pub(crate) fn reference(&self, cell: &Cell<'_>, connector: usize, metric: usize) -> Option<f64> {
        let figures = self.study.experiment.reference.get(cell.scheme)?.get(cell.network)?;
        let name = &self.metrics[metric].name;
        figures.get(&format!("{}.{name}", self.study.connectors()[connector])).or(figures.get(name)).copied()
    }

    /// The metrics that have a value somewhere on a connector.
    pub(crate) fn defined_metrics(&self, connector: usize) -> Vec<usize> {
        let is_defined =
            |metric: &usize| self.cells.iter().any(|cell| cell.values(connector, *metric).any(|value| value.is_some()));
        (0..self.metrics.len()).filter(is_defined).collect()
    }
}

impl Cell<'_> {
    pub(crate) fn add(&mut self, Measures { connectors, readers, .. }: Measures) {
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

    /// Each replication's value.
    pub(crate) fn values(&self, connector: usize, metric: usize) -> impl Iterator<Item = Option<f64>> {
        self.replications.iter().map(move |replication| replication[connector][metric])
    }

    pub(crate) fn estimate(&self, connector: usize, metric: usize) -> Option<Estimate> {
        self.values(connector, metric).flatten().collect::<Sampled>().estimate()
    }
}
