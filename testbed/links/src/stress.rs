//! The outages of a stress trial, which stand for the worst bursts of about a thousand ordinary trials.

use std::ops::Range;

use plugsync_workspace_model::Time;

use crate::outage::Outage;

const TRIALS: f64 = 1000.0;
/// The standard normal score that one in `TRIALS` trials exceeds.
const SCORE: f64 = 3.09;
/// Each outage takes at most this fraction of the measured period, so that there is still something to measure.
const MAX_OUTAGE_SHARE: f64 = 0.25;

/// The stress outages for bursts that last `mean` on average and fill the fraction `loss` of the time: one long outage,
/// and one that repeats.
pub(crate) fn outages(loss: f64, mean: Time, measured: &Range<Time>) -> [Outage; 2] {
    let (start_s, length_s, mean_s) = (measured.start.secs(), (measured.end - measured.start).secs(), mean.secs());
    let bursts = length_s * loss / mean_s;
    // The longest of n exponential lengths is about ln(n) times their mean.
    let longest_s = mean_s * libm::log(1.0 + TRIALS * bursts);
    // The square root of the bursts' total length, in units of the mean, is nearly normal with a variance of 1/2.
    let excess_s = mean_s * (SCORE * (2.0 * bursts).sqrt() + SCORE * SCORE / 2.0) * (1.0 - libm::exp(-10.0 * bursts));
    let count = (excess_s / (2.0 * mean_s)).ceil().max(1.0);
    let (each_s, every_s) = (excess_s.min(length_s * MAX_OUTAGE_SHARE) / count, length_s / count);
    [longest(longest_s, measured), Outage::new(start_s + every_s / 2.0, each_s, Some(every_s))]
}

/// A single outage that represents the longest that a trial may meet.
pub(crate) fn longest(for_s: f64, measured: &Range<Time>) -> Outage {
    let length_s = (measured.end - measured.start).secs();
    Outage::new(measured.start.secs() + length_s / 3.0, for_s.min(length_s * MAX_OUTAGE_SHARE), None)
}
