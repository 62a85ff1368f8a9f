//! Accumulates a metric's values, and summarizes them as one number.

use crate::figures::sum;
use crate::histogram::Histogram;

/// How a tally becomes one number.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub enum Summary {
    /// The mean of the values.
    Mean,
    /// The square root of the mean. Add squares to get a root mean square.
    RootMean,
    /// The value below which this share of the values lie, to within 1%. Values below zero count as zero.
    Quantile(f64),
    /// The sum, divided by the seconds for which readers were shown each entity.
    PerEntitySecond,
    /// The sum, divided by the seconds for which players were shown each of their own entities.
    PerOwnEntitySecond,
    /// The sum, divided by the seconds for which each replica ran, not counting the authority's.
    PerReplicaSecond,
    /// The sum, divided by the seconds in which each reader had an entity of another workspace to see.
    PerReaderSecond,
    /// The sum, divided by the seconds for which the authority ran.
    PerAuthoritySecond,
    /// The sum. It is defined only where the authority is included.
    Total,
    /// The greatest value.
    Max,
}

/// The denominators of the rates.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Exposure {
    pub(crate) entity_seconds: f64,
    pub(crate) own_entity_seconds: f64,
    pub(crate) replica_seconds: f64,
    pub(crate) reader_seconds: f64,
    pub(crate) authority_seconds: f64,
}

impl Exposure {
    pub(crate) fn merge(&mut self, other: Self) {
        self.entity_seconds += other.entity_seconds;
        self.own_entity_seconds += other.own_entity_seconds;
        self.replica_seconds += other.replica_seconds;
        self.reader_seconds += other.reader_seconds;
        self.authority_seconds += other.authority_seconds;
    }
}

/// The values that a metric has seen, in bounded memory.
#[derive(Debug, Clone)]
pub struct Tally {
    summary: Summary,
    sum: f64,
    count: u64,
    histogram: Histogram,
    max: f64,
}

impl Tally {
    pub(crate) fn new(summary: Summary) -> Self {
        Self { summary, sum: 0.0, count: 0, histogram: Histogram::default(), max: f64::NEG_INFINITY }
    }

    /// Adds one value.
    #[inline]
    pub fn add(&mut self, value: f64) {
        match self.summary {
            Summary::Quantile(_) => self.histogram.add(value, 1),
            Summary::Max => self.max = self.max.max(value),
            _ => self.add_total(value, 1),
        }
    }

    /// Adds many values.
    #[inline]
    pub fn add_all(&mut self, values: &[f64]) {
        match self.summary {
            Summary::Quantile(_) => self.histogram.record(values),
            Summary::Max => self.max = values.iter().copied().fold(self.max, f64::max),
            _ => self.add_total(sum(values), values.len()),
        }
    }

    /// Adds `count` values, given only their sum. This works for every summary except `Quantile` and `Max`.
    #[inline]
    pub fn add_total(&mut self, sum: f64, count: usize) {
        self.sum += sum;
        self.count += count as u64;
    }

    pub(crate) fn merge(&mut self, other: &Self) {
        self.sum += other.sum;
        self.count += other.count;
        self.histogram.merge(&other.histogram);
        self.max = self.max.max(other.max);
    }

    /// The summary of the values, or `None` if there was nothing to measure.
    pub(crate) fn value(&self, exposure: Exposure) -> Option<f64> {
        let value = match self.summary {
            Summary::Mean => self.sum / self.count as f64,
            Summary::RootMean => (self.sum / self.count as f64).sqrt(),
            Summary::Quantile(share) => self.histogram.quantile(share)?,
            Summary::PerEntitySecond => self.sum / exposure.entity_seconds,
            Summary::PerOwnEntitySecond => self.sum / exposure.own_entity_seconds,
            Summary::Max => self.max,
            Summary::PerReplicaSecond => self.sum / exposure.replica_seconds,
            Summary::PerReaderSecond => self.sum / exposure.reader_seconds,
            Summary::PerAuthoritySecond => self.sum / exposure.authority_seconds,
            Summary::Total => Some(self.sum).filter(|_| exposure.authority_seconds > 0.0)?,
        };
        value.is_finite().then_some(value)
    }
}
