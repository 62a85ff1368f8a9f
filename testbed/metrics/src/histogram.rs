//! Quantiles in bounded memory, at any scale.
//!
//! A positive float's leading bits are its exponent and the top of its fraction, so they name a bucket whose width is
//! a fixed share of its value. That costs one shift for each value, and needs no unit to be chosen beforehand.

use std::collections::BTreeMap;
use std::mem;

use plugsync_workspace_model::loops::{MASK_LEN, mask, places, widened};

/// Keeps 7 bits of the fraction: 128 buckets to a doubling, each under 0.8% wide.
const SHIFT: u32 = 45;
/// Smaller values count as zero, and larger ones as the largest, which bounds the buckets at some 13,000.
const LEAST: f64 = 1e-12;
const MOST: f64 = 1e18;

/// Counts values in buckets that are under 1% wide.
#[derive(Debug, Clone, Default)]
pub struct Histogram {
    zeros: u64,
    /// The bucket that `counts` starts at.
    first: usize,
    /// Only the low bits of each count, so that the counts of many readers stay in the cache.
    counts: Vec<u16>,
    /// The rest, by bucket.
    carried: BTreeMap<usize, u64>,
}

impl Histogram {
    #[inline]
    pub(crate) fn record(&mut self, values: &[f64]) {
        // Neighbours often share a bucket, and each count in memory would have to wait for the last.
        for block in values.chunks(MASK_LEN) {
            let starts = widened!(block.len(), {
                let (buckets, mut last) = (block.iter().copied().map(bucket), bucket(block[0]));
                mask(buckets.map(|bucket| mem::replace(&mut last, bucket) != bucket))
            });
            let mut start = 0;
            for end in places(starts) {
                self.add(block[start], (end - start) as u16);
                start = end;
            }
            self.add(block[start], (block.len() - start) as u16);
        }
    }

    /// Adds a value some number of times.
    #[inline]
    pub fn add(&mut self, value: f64, count: u16) {
        match self.counts.get_mut(bucket(value).wrapping_sub(self.first)) {
            Some(known) if *known <= u16::MAX - count => *known += count,
            None if value < LEAST || value.is_nan() => self.zeros += u64::from(count),
            _ => self.add_to(bucket(value.min(MOST)), count.into()),
        }
    }

    fn buckets(&self) -> impl Iterator<Item = (usize, u64)> {
        let whole = |(bucket, low): (usize, &u16)| (bucket, u64::from(*low) + self.carried.get(&bucket).unwrap_or(&0));
        (self.first..).zip(&self.counts).map(whole).filter(|(_, count)| *count > 0)
    }

    pub(crate) fn merge(&mut self, other: &Self) {
        self.zeros += other.zeros;
        other.buckets().for_each(|(bucket, count)| self.add_to(bucket, count));
    }

    /// The value below which a share lies.
    ///
    /// Interpolates within the quantile's bucket, or replications would agree falsely on the bucket's edge.
    pub fn quantile(&self, share: f64) -> Option<f64> {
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
    fn add_to(&mut self, bucket: usize, count: u64) {
        if self.counts.is_empty() {
            self.first = bucket;
        } else if bucket < self.first {
            self.counts.splice(..0, (bucket..self.first).map(|_| 0));
            self.first = bucket;
        }
        let place = bucket - self.first;
        self.counts.resize(self.counts.len().max(place + 1), 0);
        let sum = u64::from(self.counts[place]) + count;
        self.counts[place] = sum as u16;
        if sum > u16::MAX.into() {
            *self.carried.entry(bucket).or_default() += sum - u64::from(sum as u16);
        }
    }
}

#[inline]
fn bucket(value: f64) -> usize {
    (value.to_bits() >> SHIFT) as usize
}
