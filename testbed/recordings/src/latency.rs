//! Reads a latency file: the output of `ping`, a table with a delay column, or a list of numbers.

mod columns;
mod hosts;
mod options;
mod outages;
mod pacing;
mod ping;
mod ping_line;
mod probes;
mod rows;
mod sequence;
mod unnamed;

use std::ops::Range;

pub(crate) use columns::has_delays;
pub use options::LatencyOptions;
pub(crate) use ping::is_ping;

use crate::warnings::Warnings;
use crate::{FileFormat, FileKind, ReadError, text};

/// The contents of a latency file.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Latency {
    /// The samples that were answered, in order of time. There is at least one.
    pub replies: Vec<Reply>,
    /// How many were not.
    pub lost: usize,
    /// The seconds in which so many were lost in a row that the link must have been down, in order.
    pub outages: Vec<Range<f64>>,
    lost_in_outages: usize,
    /// How long the samples last together, with the turn of the last. It is above zero.
    pub duration_s: f64,
    /// Whether the delays and losses are those of one direction, not of round trips.
    pub one_way: bool,
    /// How the file was understood.
    pub layout: FileFormat,
    /// What was skipped, assumed or looks wrong, for the user to see.
    pub warnings: Vec<String>,
}

/// A sample that was answered.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct Reply {
    /// Seconds since the start.
    pub time_s: f64,
    /// The delay as the file has it, from zero to an hour.
    pub delay_ms: f64,
    /// How many samples come before it in the file, answered or lost.
    place: usize,
}

impl Latency {
    /// The number of samples, answered or lost.
    pub fn samples(&self) -> usize {
        self.replies.len() + self.lost
    }

    /// The round trip that a share of the replies, from 0 to 1, lie below. It is interpolated between two of them.
    pub fn round_trip_ms(&self, share: f64) -> f64 {
        self.ways_to_round_trip() * quantile(self.replies.iter().map(|reply| reply.delay_ms), share).unwrap_or(0.0)
    }

    /// The mean round trip of the replies.
    pub fn mean_round_trip_ms(&self) -> f64 {
        let sum: f64 = self.replies.iter().map(|reply| reply.delay_ms).sum();
        self.ways_to_round_trip() * sum / self.replies.len() as f64
    }

    /// The one-way delay at a time: that of the latest reply. After its duration, the file repeats.
    pub fn one_way_ms_at(&self, seconds: f64) -> f64 {
        let seconds = seconds.rem_euclid(self.duration_s);
        let latest = self.replies[..self.replies.partition_point(|reply| reply.time_s <= seconds)].last();
        latest.or(self.replies.last()).map_or(0.0, |reply| reply.delay_ms) * self.ways_to_round_trip() / 2.0
    }

    /// The share of packets that one direction loses outside the outages, if both lose alike and apart.
    pub fn one_way_loss(&self) -> f64 {
        let loss = (self.lost - self.lost_in_outages) as f64 / (self.samples() - self.lost_in_outages) as f64;
        if self.one_way { loss } else { 1.0 - (1.0 - loss).sqrt() }
    }

    fn ways_to_round_trip(&self) -> f64 {
        if self.one_way { 2.0 } else { 1.0 }
    }
}

/// Reads the contents of a latency file.
///
/// # Errors
///
/// If the bytes hold no answered sample, pass a limit, or leave open something that `options` does not settle.
pub fn read_latency(bytes: &[u8], options: &LatencyOptions) -> Result<Latency, ReadError> {
    options.validate()?;
    let mut warnings = Warnings::default();
    let text = text::decode(bytes, FileKind::Latency)?;
    let read = if is_ping(&text.content) { ping::read } else { rows::read };
    let (probes, layout) = read(&text, options, &mut warnings)?;
    let lost = probes.sent - probes.answers.len();
    if probes.answers.is_empty() {
        let message = format!("the file has no answer in it: {lost} sent, none answered");
        return Err(ReadError::new(message, "measure again, against a host that answers"));
    }
    let one_way = probes.one_way || options.one_way;
    let (replies, duration_s) = pacing::pace(&probes, options.sample_ms.is_some(), &mut warnings);
    let (outages, lost_in_outages) = outages::find(&replies, probes.sent, duration_s);
    Ok(Latency {
        replies,
        lost,
        outages,
        lost_in_outages,
        duration_s,
        one_way,
        layout,
        warnings: warnings.into_messages(),
    })
}

/// The value that this share of them is below, by linear interpolation.
pub fn quantile(values: impl Iterator<Item = f64>, share: f64) -> Option<f64> {
    let mut values = Vec::from_iter(values);
    let rank = values.len().checked_sub(1)? as f64 * share.clamp(0.0, 1.0);
    let (_, &mut below, above) = values.select_nth_unstable_by(rank as usize, f64::total_cmp);
    let next = above.iter().copied().reduce(f64::min).unwrap_or(below);
    Some(below + (next - below) * rank.fract())
}

/// The first of the items by which half of their whole weight is reached. If they are sorted, that is their weighted median.
pub fn at_half_weight<T>(items: &[T], weight: impl Fn(&T) -> f64) -> Option<&T> {
    let (whole, mut covered) = (items.iter().map(&weight).sum::<f64>(), 0.0);
    items.iter().find(|item| {
        covered += weight(item);
        2.0 * covered >= whole
    })
}
