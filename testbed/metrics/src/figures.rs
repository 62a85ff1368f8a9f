//! The arithmetic of a frame: each entity's error, step and slip, and their totals.
//!
//! The *error* is the distance from the shown position to the true one. The *step* is how far the entity was shown to
//! move since the last frame. The *slip* is the difference between the shown step and the true step.

use plugsync_workspace_model::DVec3;

use crate::truth::odometer;

/// A slip of no more than this share of its step is an artefact of rounding times to nanoseconds, and counts as zero.
const ROUNDING: f64 = 1e-5;

/// The current frame's columns for a run of consecutive entities.
pub(crate) struct RunColumns<'a> {
    pub(crate) shown: &'a [DVec3],
    pub(crate) truth: &'a [DVec3],
    pub(crate) motions: (&'a [DVec3], &'a [DVec3], &'a [f64]),
}

/// Scratch space for the figures of one frame. All readers share it, which keeps it in the cache.
#[derive(Default)]
pub(crate) struct FrameFigures {
    pub(crate) errors: Vec<f64>,
    pub(crate) steps: Vec<f64>,
    pub(crate) slips_squared: Vec<f64>,
}

/// The totals of a frame that the stock metrics need. One pass for all metrics is much cheaper than a pass for each.
#[derive(Debug, Clone, Copy)]
pub(crate) struct FrameTotals {
    pub(crate) errors: f64,
    pub(crate) steps: f64,
    pub(crate) slips_squared: f64,
    /// How many steps are above zero.
    pub(crate) moved: usize,
    /// How many slips are above the warp threshold.
    pub(crate) jumped: usize,
}

impl FrameFigures {
    /// Resets every list to `count` zeros.
    pub(crate) fn reset(&mut self, count: usize) {
        for list in [&mut self.errors, &mut self.steps, &mut self.slips_squared] {
            list.clear();
            list.resize(count, 0.0);
        }
    }

    /// Computes the slips of a run of entities that starts at index `first`, and updates their last odometer readings.
    #[inline(always)]
    pub(crate) fn measure_slips(
        &mut self,
        first: usize,
        now_s: f64,
        columns: &RunColumns<'_>,
        last: (&[DVec3], &mut [DVec3]),
    ) {
        let (origins, velocities, ends_s) = columns.motions;
        let (last_shown, last_odometers) = (&last.0[first..], &mut last.1[first..]);
        let slips_squared = &mut self.slips_squared[first..];
        measure_slips(now_s, columns.shown, last_shown, origins, velocities, ends_s, last_odometers, slips_squared);
    }

    /// Computes the errors and steps of a run of entities that starts at index `first`, and updates their last shown
    /// and true positions.
    #[inline(always)]
    pub(crate) fn measure_errors(&mut self, first: usize, columns: &RunColumns<'_>, [shown, truth]: [&mut [DVec3]; 2]) {
        let (errors, steps) = (&mut self.errors[first..], &mut self.steps[first..]);
        measure_errors(columns.shown, columns.truth, &mut shown[first..], &mut truth[first..], errors, steps);
    }

    #[inline(always)]
    pub(crate) fn totals(&self, warp_threshold: f64) -> FrameTotals {
        let count = self.errors.len();
        let (steps, slips_squared) = (&self.steps[..count], &self.slips_squared[..count]);
        let (mut moved, mut jumped) = (0, 0);
        for (step, slip_squared) in steps.iter().zip(slips_squared) {
            moved += usize::from(*step > 0.0);
            jumped += usize::from(*slip_squared > warp_threshold * warp_threshold);
        }
        let [errors, steps, slips_squared] = sums([&self.errors, steps, slips_squared]);
        FrameTotals { errors, steps, slips_squared, moved, jumped }
    }
}

/// The lists are separate arguments, so that the compiler knows that they do not overlap.
#[inline(always)]
#[expect(clippy::too_many_arguments)]
fn measure_slips(
    now_s: f64,
    shown: &[DVec3],
    last_shown: &[DVec3],
    origins: &[DVec3],
    velocities: &[DVec3],
    ends_s: &[f64],
    last_odometers: &mut [DVec3],
    slips_squared: &mut [f64],
) {
    let count = shown.len();
    let (last_shown, origins, velocities) = (&last_shown[..count], &origins[..count], &velocities[..count]);
    let (ends_s, last_odometers) = (&ends_s[..count], &mut last_odometers[..count]);
    let slips_squared = &mut slips_squared[..count];
    for at in 0..count {
        let (step, reading) = (shown[at] - last_shown[at], odometer(origins[at], velocities[at], ends_s[at], now_s));
        let slip_squared = step.distance_squared(reading - last_odometers[at]);
        slips_squared[at] =
            if slip_squared > step.length_squared() * (ROUNDING * ROUNDING) { slip_squared } else { 0.0 };
        assign(&mut last_odometers[at], reading);
    }
}

#[inline(always)]
fn measure_errors(
    shown: &[DVec3],
    truth: &[DVec3],
    last_shown: &mut [DVec3],
    last_truth: &mut [DVec3],
    errors: &mut [f64],
    steps: &mut [f64],
) {
    let count = shown.len();
    let (truth, last_shown, last_truth) = (&truth[..count], &mut last_shown[..count], &mut last_truth[..count]);
    let (errors, steps) = (&mut errors[..count], &mut steps[..count]);
    for at in 0..count {
        let (shown, truth) = (shown[at], truth[at]);
        errors[at] = shown.distance(truth);
        steps[at] = shown.distance(last_shown[at]);
        assign(&mut last_shown[at], shown);
        assign(&mut last_truth[at], truth);
    }
}

/// Assigns component by component. A plain assignment compiles to a byte copy, which keeps the loop from being
/// vectorized.
#[inline(always)]
fn assign(vector: &mut DVec3, DVec3 { x, y, z }: DVec3) {
    vector.x = x;
    vector.y = y;
    vector.z = z;
}

/// Sums each of several equally long lists in four lanes. The order is fixed, so the result is deterministic, but an
/// addition need not wait for the previous one.
#[inline(always)]
pub(crate) fn sums<const N: usize>(lists: [&[f64]; N]) -> [f64; N] {
    let count = lists[0].len();
    let mut lanes = [[0.0; 4]; N];
    for four in 0..count / 4 {
        for (lanes, list) in lanes.iter_mut().zip(lists) {
            let values = list.as_chunks::<4>().0[four];
            *lanes = std::array::from_fn(|lane| lanes[lane] + values[lane]);
        }
    }
    let mut sums = lanes.map(|[a, b, c, d]| (a + c) + (b + d));
    for at in count / 4 * 4..count {
        for (sum, list) in sums.iter_mut().zip(lists) {
            *sum += list[at];
        }
    }
    sums
}
