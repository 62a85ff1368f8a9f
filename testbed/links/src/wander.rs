//! Delay that is correlated in time: a smooth Gaussian process picks the quantile of the delay's distribution.

use std::f64::consts::SQRT_2;

use plugsync_workspace_model::{Seed, Time};
use rand::RngExt;
use rand_distr::StandardNormal;

/// How many knots on each side of a time contribute to it. The next would weigh less than a thousandth.
const WINDOW_KNOTS: i64 = 4;

/// How high in its distribution a link's delay is at one time.
#[derive(Debug, Clone, Copy)]
pub struct Level(f64);

impl Level {
    /// The level as a standard normal score.
    pub fn score(self) -> f64 {
        self.0
    }

    /// The level as the fraction of all delays that are lower, from 0 to 1.
    pub fn share(self) -> f64 {
        libm::erfc(-self.0 / SQRT_2) / 2.0
    }
}

/// White noise on evenly spaced knots, smoothed by a Gaussian window. It is stateless, so times can be queried in any
/// order.
///
/// The scores at a lag of τ have a correlation of exp(−(τ / `correlation`)²).
#[derive(Debug, Clone, Copy)]
pub(crate) struct Wander {
    knot_spacing_ns: i64,
}

impl Wander {
    pub(crate) fn new(correlation: Time) -> Option<Self> {
        let knot_spacing_ns = correlation.nanos() / 2;
        (knot_spacing_ns > 0).then_some(Self { knot_spacing_ns })
    }

    pub(crate) fn level(self, link: Seed, at: Time) -> Level {
        let (seed, knot) = (link.named("wander"), at.nanos().div_euclid(self.knot_spacing_ns));
        let past_knot = at.nanos().rem_euclid(self.knot_spacing_ns) as f64 / self.knot_spacing_ns as f64;
        let (mut sum, mut variance) = (0.0, 0.0);
        for step in 1 - WINDOW_KNOTS..=WINDOW_KNOTS {
            let distance = step as f64 - past_knot;
            let weight = libm::exp(-distance * distance / 2.0);
            let noise: f64 = seed.numbered(knot.wrapping_add(step) as u64).random().sample(StandardNormal);
            sum += weight * noise;
            variance += weight * weight;
        }
        Level(sum / variance.sqrt())
    }
}
