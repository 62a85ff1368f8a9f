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
    first: usize,
    counts: Vec<u64>,
}

impl Histogram {
    #[inline]
    pub(crate) fn record(&mut self, values: &[f64]) {
        // Neighbours often share a bucket, and each count in memory would have to wait for the last.
        for run in values.chunk_by(|a, b| bucket(*a) == bucket(*b)) {
            let (value, count) = (run[0], run.len() as u64);
            match self.counts.get_mut(bucket(value).wrapping_sub(self.first)) {
                Some(known) => *known += count,
                None if value >= LEAST => self.add(bucket(value.min(MOST)), count),
                None => self.zeros += count,
            }
        }
    }

    fn buckets(&self) -> impl Iterator<Item = (usize, u64)> {
        (self.first..).zip(self.counts.iter().copied()).filter(|(_, count)| *count > 0)
    }

    pub(crate) fn merge(&mut self, other: &Self) {
        self.zeros += other.zeros;
        other.buckets().for_each(|(bucket, count)| self.add(bucket, count));
    }

    /// Interpolates within the quantile's bucket, or replications would agree falsely on the bucket's edge.
    pub(crate) fn quantile(&self, share: f64) -> Option<f64> {
        let total = self.zeros + self.buckets().map(|(_, count)| count).sum::<u64>();
        let mut rank = share.clamp(0.0, 1.0) * total as f64 - self.zeros as f64;
        if self.zeros > 0 && rank <= 0.0 {
            return Some(0.0);
        }
        self.buckets().find_map(|(bucket, count)| {
            let [bottom, top] = [bucket, bucket + 1].map(|bucket| f64::from_bits((bucket as u64) << SHIFT));
            let within = rank / count as f64;
            rank -= count as f64;
            (within <= 1.0).then_some(bottom + (top - bottom) * within)
        })
    }

    #[cold]
    fn add(&mut self, bucket: usize, count: u64) {
        if self.counts.is_empty() {
            self.first = bucket;
        } else if bucket < self.first {
            self.counts.splice(..0, (bucket..self.first).map(|_| 0));
            self.first = bucket;
        }
        let place = bucket - self.first;
        self.counts.resize(self.counts.len().max(place + 1), 0);
        self.counts[place] += count;
    }
}

#[inline]
fn bucket(value: f64) -> usize {
    (value.to_bits() >> SHIFT) as usize
}
