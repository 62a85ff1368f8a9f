//! The outages of a stress trial, which stand for the worst bursts of about a thousand ordinary trials.

use std::ops::Range;

use plugsync_workspace_model::Time;

use crate::outage::Outage;

const TRIALS: f64 = 1000.0;
/// The standard normal score that one in so many trials passes.
const SCORE: f64 = 3.09;
/// The outages take no more than this share of the measured time each, so that there is still something to measure.
const MOST_SHARE: f64 = 0.25;

/// For bursts of the `mean` length that fill the share `loss` of the time.
pub(crate) fn outages(loss: f64, mean: Time, measured: &Range<Time>) -> [Outage; 2] {
    let (start_s, length_s, mean_s) = (measured.start.secs(), (measured.end - measured.start).secs(), mean.secs());
    let bursts = length_s * loss / mean_s;
    // The longest of n exponential lengths is about the logarithm of n times their mean.
    let longest_s = mean_s * libm::log(1.0 + TRIALS * bursts);
    // The root of the bursts' total length, in means, is nearly normal with a variance of a half.
    let excess_s = mean_s * (SCORE * (2.0 * bursts).sqrt() + SCORE * SCORE / 2.0) * (1.0 - libm::exp(-10.0 * bursts));
    let count = (excess_s / (2.0 * mean_s)).ceil().max(1.0);
    let (each_s, every_s) = (excess_s.min(length_s * MOST_SHARE) / count, length_s / count);
    [longest(longest_s, measured), Outage::new(start_s + every_s / 2.0, each_s, Some(every_s))]
}

/// One outage that stands for the longest that a trial may meet.
pub(crate) fn longest(for_s: f64, measured: &Range<Time>) -> Outage {
    let length_s = (measured.end - measured.start).secs();
    Outage::new(measured.start.secs() + length_s / 3.0, for_s.min(length_s * MOST_SHARE), None)
}
