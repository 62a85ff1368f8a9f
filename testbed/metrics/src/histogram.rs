//! Quantiles in bounded memory, at any scale.
//!
//! A positive float's leading bits are its exponent and the top of its fraction, so they identify a bucket whose width
//! is a fixed share of its value. That costs one shift for each value, and needs no unit to be chosen beforehand.
//!
//! The usual crates do not fit. `hdrhistogram` counts only integers, so it needs a unit that suits every game and
//! metric. `sketches-ddsketch` calls the platform's `ln` for each value, so its results may differ between machines.
//! Both are several times slower for each value, and this runs for every entity in every frame.

use std::collections::BTreeMap;
use std::mem;

use plugsync_workspace_model::loops::{MASK_LEN, mask, places, widened};

/// Keeps 7 bits of the fraction: 128 buckets for each power of two, each under 0.8% wide.
const SHIFT: u32 = 45;
/// Smaller values count as zero, and values above `MAX_VALUE` as `MAX_VALUE`. That limits the buckets to about 13,000.
const MIN_VALUE: f64 = 1e-12;
const MAX_VALUE: f64 = 1e18;

/// Counts values in buckets that are under 1% wide.
#[derive(Debug, Clone, Default)]
pub struct Histogram {
    zeros: u64,
    /// The bucket that `counts` starts at.
    first: usize,
    /// The low 16 bits of each bucket's count. Small counts keep the histograms of many readers in the cache.
    counts: Vec<u16>,
    /// The part of each bucket's count that does not fit in `counts`.
    overflow: BTreeMap<usize, u64>,
}

impl Histogram {
    #[inline]
    pub(crate) fn record(&mut self, values: &[f64]) {
        // Neighbouring values often share a bucket. Count each such run at once, because repeated increments of one
        // counter would each wait for the previous one.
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

    /// Adds `count` occurrences of a value.
    #[inline]
    pub fn add(&mut self, value: f64, count: u16) {
        match self.counts.get_mut(bucket(value).wrapping_sub(self.first)) {
            Some(known) if *known <= u16::MAX - count => *known += count,
            None if value < MIN_VALUE || value.is_nan() => self.zeros += u64::from(count),
            _ => self.add_to(bucket(value.min(MAX_VALUE)), count.into()),
        }
    }

    fn buckets(&self) -> impl Iterator<Item = (usize, u64)> {
        let whole = |(bucket, low): (usize, &u16)| (bucket, u64::from(*low) + self.overflow.get(&bucket).unwrap_or(&0));
        (self.first..).zip(&self.counts).map(whole).filter(|(_, count)| *count > 0)
    }

    pub(crate) fn merge(&mut self, other: &Self) {
        self.zeros += other.zeros;
        for (bucket, count) in other.buckets() {
            self.add_to(bucket, count);
        }
    }

    /// The value below which `share` of the values lie, or `None` if there are no values.
    ///
    /// It interpolates within the bucket. Otherwise replications would all report the bucket's edge, and appear to
    /// agree.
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
        let index = bucket - self.first;
        self.counts.resize(self.counts.len().max(index + 1), 0);
        let sum = u64::from(self.counts[index]) + count;
        self.counts[index] = sum as u16;
        if sum > u16::MAX.into() {
            *self.overflow.entry(bucket).or_default() += sum - u64::from(sum as u16);
        }
    }
}

#[inline]
fn bucket(value: f64) -> usize {
    (value.to_bits() >> SHIFT) as usize
}
