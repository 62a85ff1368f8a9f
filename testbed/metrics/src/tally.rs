use crate::figures::sums;
use crate::histogram::Histogram;

/// How a tally becomes one number.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub enum Summary {
    /// The mean of the values.
    Mean,
    /// The root of their mean: feed it squares.
    RootMean,
    /// The value below which that share of them lie, to within 1%. Values below zero count as zero.
    Quantile(f64),
    /// Their sum, for each second that a reader was shown an entity.
    PerEntitySecond,
    /// Their sum, for each second that a player was shown one of its own entities.
    PerOwnEntitySecond,
    /// Their sum, for each second of each replica but the authority's.
    PerReplicaSecond,
    /// Their sum, for each second of each reader that has something of another workspace to see.
    PerReaderSecond,
    /// Their sum, for each second of the authority.
    PerAuthoritySecond,
    /// Their sum, at the authority.
    Total,
    /// The greatest of them.
    Max,
}

/// What rates are divided by.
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
    greatest: f64,
}

impl Tally {
    pub(crate) fn new(summary: Summary) -> Self {
        Self { summary, sum: 0.0, count: 0, histogram: Histogram::default(), greatest: f64::NEG_INFINITY }
    }

    /// Adds one value.
    #[inline]
    pub fn add(&mut self, value: f64) {
        match self.summary {
            Summary::Quantile(_) => self.histogram.add(value, 1),
            Summary::Max => self.greatest = self.greatest.max(value),
            _ => self.add_total(value, 1),
        }
    }

    /// Adds many values.
    #[inline]
    pub fn add_all(&mut self, values: &[f64]) {
        match self.summary {
            Summary::Quantile(_) => self.histogram.record(values),
            Summary::Max => self.greatest = values.iter().copied().fold(self.greatest, f64::max),
            _ => self.add_total(sums([values])[0], values.len()),
        }
    }

    /// Adds `count` values, given only their sum. That serves every summary but a quantile and the greatest.
    #[inline]
    pub fn add_total(&mut self, sum: f64, count: usize) {
        self.sum += sum;
        self.count += count as u64;
    }

    pub(crate) fn merge(&mut self, other: &Self) {
        self.sum += other.sum;
        self.count += other.count;
        self.histogram.merge(&other.histogram);
        self.greatest = self.greatest.max(other.greatest);
    }

    /// `None` if there was nothing to measure.
    pub(crate) fn value(&self, exposure: Exposure) -> Option<f64> {
        let value = match self.summary {
            Summary::Mean => self.sum / self.count as f64,
            Summary::RootMean => (self.sum / self.count as f64).sqrt(),
            Summary::Quantile(share) => self.histogram.quantile(share)?,
            Summary::PerEntitySecond => self.sum / exposure.entity_seconds,
            Summary::PerOwnEntitySecond => self.sum / exposure.own_entity_seconds,
            Summary::Max => self.greatest,
            Summary::PerReplicaSecond => self.sum / exposure.replica_seconds,
            Summary::PerReaderSecond => self.sum / exposure.reader_seconds,
            Summary::PerAuthoritySecond => self.sum / exposure.authority_seconds,
            Summary::Total => Some(self.sum).filter(|_| exposure.authority_seconds > 0.0)?,
        };
        value.is_finite().then_some(value)
    }
}
