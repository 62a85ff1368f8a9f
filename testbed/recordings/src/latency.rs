//! Reads a latency file: the output of `ping`, a table with a delay column, or a list of numbers.

mod columns;
mod headerless;
mod hosts;
mod options;
mod outages;
mod pacing;
mod ping;
mod ping_line;
mod probes;
mod reply;
mod rows;
mod sequence;

use std::ops::Range;

pub(crate) use columns::has_delays;
pub use options::LatencyOptions;
pub(crate) use ping::is_ping;
pub use reply::Reply;

use crate::warnings::Warnings;
use crate::{FileFormat, FileKind, ReadError, quantile, text};

/// The contents of a latency file.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Latency {
    /// The samples that were answered, in order of time. There is at least one.
    pub replies: Vec<Reply>,
    /// How many samples were not answered.
    pub lost: usize,
    /// The periods, in seconds and in order, in which so many consecutive samples were lost that the link must have
    /// been down.
    pub outages: Vec<Range<f64>>,
    lost_in_outages: usize,
    /// The duration of all samples, including the interval after the last one. It is above zero.
    pub duration_s: f64,
    /// Whether the delays and losses are those of one direction, not of round trips.
    pub one_way: bool,
    /// How the file was understood.
    pub layout: FileFormat,
    /// What was skipped, assumed or looks wrong, for the user to see.
    pub warnings: Vec<String>,
}

impl Latency {
    /// The number of samples, answered or lost.
    pub fn samples(&self) -> usize {
        self.replies.len() + self.lost
    }

    /// The round-trip time below which `share` of the replies lie, for a share from 0 to 1. It is interpolated between
    /// two replies.
    pub fn round_trip_ms(&self, share: f64) -> f64 {
        self.round_trip_factor() * quantile(self.replies.iter().map(|reply| reply.delay_ms), share).unwrap_or(0.0)
    }

    /// The mean round trip of the replies.
    pub fn mean_round_trip_ms(&self) -> f64 {
        let sum: f64 = self.replies.iter().map(|reply| reply.delay_ms).sum();
        self.round_trip_factor() * sum / self.replies.len() as f64
    }

    /// The one-way delay at a time, taken from the latest reply. After its duration, the file repeats.
    pub fn one_way_ms_at(&self, seconds: f64) -> f64 {
        let seconds = seconds.rem_euclid(self.duration_s);
        let latest = self.replies[..self.replies.partition_point(|reply| reply.time_s <= seconds)].last();
        latest.or(self.replies.last()).map_or(0.0, |reply| reply.delay_ms) * self.round_trip_factor() / 2.0
    }

    /// The share of packets that one direction loses outside the outages, assuming that both directions lose equally
    /// and independently.
    pub fn one_way_loss(&self) -> f64 {
        let loss = (self.lost - self.lost_in_outages) as f64 / (self.samples() - self.lost_in_outages) as f64;
        if self.one_way { loss } else { 1.0 - (1.0 - loss).sqrt() }
    }

    fn round_trip_factor(&self) -> f64 {
        if self.one_way { 2.0 } else { 1.0 }
    }
}

/// Reads the contents of a latency file.
///
/// # Errors
///
/// If the file holds no answered sample, exceeds a limit, or is ambiguous in a way that `options` does not resolve.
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
