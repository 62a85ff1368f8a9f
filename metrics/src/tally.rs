use hdrhistogram::Histogram;

/// Quantiles are kept in steps of a millionth, and to two digits, so that memory does not grow with a run.
const STEPS_PER_UNIT: f64 = 1e6;
const DIGITS: u8 = 2;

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
    /// Their sum, for each second of each replica but the authority's.
    PerReplicaSecond,
}

/// What rates are divided by.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Exposure {
    pub(crate) entity_seconds: f64,
    pub(crate) replica_seconds: f64,
}

/// The values that a metric has seen, in bounded memory.
#[derive(Debug, Clone)]
pub struct Tally {
    summary: Summary,
    sum: f64,
    count: u64,
    histogram: Option<Box<Histogram<u64>>>,
}

impl Tally {
    pub(crate) fn new(summary: Summary) -> Self {
        Self { summary, sum: 0.0, count: 0, histogram: None }
    }

    /// Adds one value.
    pub fn add(&mut self, value: f64) {
        self.extend([value]);
    }

    /// Adds `count` values, given only their sum. That serves every summary but a quantile.
    #[inline]
    pub fn add_total(&mut self, sum: f64, count: usize) {
        self.sum += sum;
        self.count += count as u64;
    }

    fn histogram(&mut self) -> Option<&mut Histogram<u64>> {
        if self.histogram.is_none() {
            self.histogram = Histogram::new(DIGITS).ok().map(Box::new);
        }
        self.histogram.as_deref_mut()
    }

    pub(crate) fn merge(&mut self, other: &Self) {
        self.sum += other.sum;
        self.count += other.count;
        if let Some((theirs, ours)) = other.histogram.as_deref().and_then(|theirs| Some((theirs, self.histogram()?))) {
            let merged = ours.add(theirs);
            debug_assert!(merged.is_ok(), "the histogram resizes itself");
        }
    }

    /// `None` if there was nothing to measure.
    pub(crate) fn value(&self, exposure: Exposure) -> Option<f64> {
        let value = match self.summary {
            Summary::Mean => self.sum / self.count as f64,
            Summary::RootMean => (self.sum / self.count as f64).sqrt(),
            Summary::Quantile(share) => quantile(self.histogram.as_deref()?, share)? / STEPS_PER_UNIT,
            Summary::PerEntitySecond => self.sum / exposure.entity_seconds,
            Summary::PerReplicaSecond => self.sum / exposure.replica_seconds,
        };
        value.is_finite().then_some(value)
    }
}

impl Extend<f64> for Tally {
    #[inline]
    fn extend<I: IntoIterator<Item = f64>>(&mut self, values: I) {
        if !matches!(self.summary, Summary::Quantile(_)) {
            let (sum, count) = values.into_iter().fold((0.0, 0), |(sum, count), value| (sum + value, count + 1));
            self.add_total(sum, count);
        } else if let Some(histogram) = self.histogram() {
            for value in values {
                let recorded = histogram.record(((value * STEPS_PER_UNIT + 0.5) as i64).max(0) as u64);
                debug_assert!(recorded.is_ok(), "the histogram resizes itself");
            }
        }
    }
}

/// Interpolates within the quantile's bucket, or replications would agree falsely on the bucket's edge.
fn quantile(histogram: &Histogram<u64>, share: f64) -> Option<f64> {
    let rank = share.clamp(0.0, 1.0) * histogram.len() as f64;
    let mut below = 0.0;
    histogram.iter_recorded().find_map(|bucket| {
        let (top, count) = (bucket.value_iterated_to(), bucket.count_at_value() as f64);
        let (within, bottom) = ((rank - below) / count, histogram.lowest_equivalent(top));
        below += count;
        (within <= 1.0).then_some(bottom as f64 + (top - bottom) as f64 * within)
    })
}
