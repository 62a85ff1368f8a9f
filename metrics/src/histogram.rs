//! Quantiles in bounded memory, at any scale.
//!
//! A positive float's leading bits are its exponent and the top of its fraction, so they name a bucket whose width is
//! a fixed share of its value. That costs one shift for each value, and needs no unit to be chosen beforehand.

/// Keeps 7 bits of the fraction: 128 buckets to a doubling, each under 0.8% wide.
const SHIFT: u32 = 45;
/// Smaller values count as zero, and larger ones as the largest, which bounds the buckets at some 13,000.
const LEAST: f64 = 1e-12;
const MOST: f64 = 1e18;

#[derive(Debug, Clone, Default)]
pub(crate) struct Histogram {
    zeros: u64,
    /// The bucket that `counts` starts at.
    first: u64,
    counts: Vec<u64>,
}

impl Histogram {
    #[inline]
    pub(crate) fn record(&mut self, values: &[f64]) {
        let mut rest = values;
        while let Some(outlier) = count_known(rest, self.first, &mut self.counts) {
            match rest[outlier] {
                value if value >= LEAST => self.add(value.min(MOST).to_bits() >> SHIFT, 1),
                _ => self.zeros += 1,
            }
            rest = &rest[outlier + 1..];
        }
    }

    pub(crate) fn merge(&mut self, other: &Self) {
        self.zeros += other.zeros;
        other.counts.iter().zip(other.first..).for_each(|(count, bucket)| self.add(bucket, *count));
    }

    /// Interpolates within the quantile's bucket, or replications would agree falsely on the bucket's edge.
    pub(crate) fn quantile(&self, share: f64) -> Option<f64> {
        let total = self.zeros + self.counts.iter().sum::<u64>();
        let mut rank = share.clamp(0.0, 1.0) * total as f64 - self.zeros as f64;
        if self.zeros > 0 && rank <= 0.0 {
            return Some(0.0);
        }
        self.counts.iter().zip(self.first..).filter(|(count, _)| **count > 0).find_map(|(count, bucket)| {
            let (bottom, top) = (f64::from_bits(bucket << SHIFT), f64::from_bits((bucket + 1) << SHIFT));
            let within = rank / *count as f64;
            rank -= *count as f64;
            (within <= 1.0).then_some(bottom + (top - bottom) * within)
        })
    }

    fn add(&mut self, bucket: u64, count: u64) {
        if self.counts.is_empty() {
            self.first = bucket;
        } else if bucket < self.first {
            self.counts.splice(..0, (bucket..self.first).map(|_| 0));
            self.first = bucket;
        }
        let place = (bucket - self.first) as usize;
        self.counts.resize(self.counts.len().max(place + 1), 0);
        self.counts[place] += count;
    }
}

/// Counts values until one has no bucket yet, and returns that one's place.
#[inline]
fn count_known(values: &[f64], first: u64, counts: &mut [u64]) -> Option<usize> {
    values.iter().position(|value| {
        let place = usize::try_from((value.to_bits() >> SHIFT).wrapping_sub(first));
        place.ok().and_then(|place| counts.get_mut(place)).map(|count| *count += 1).is_none()
    })
}
