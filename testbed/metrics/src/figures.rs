//! The arithmetic of a frame: each entity's error, step and slip, and their totals, in one pass.
//!
//! The *error* is the distance from the shown position to the true one. The *step* is how far the entity was shown to
//! move since the last frame. The *slip* is the difference between the shown step and the true step.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, f64x4};
use plugsync_workspace_model::DVec3;
use plugsync_workspace_model::loops::FourVectors;

use crate::truth::odometer;

/// A slip of no more than this share of its step is an artefact of rounding times to nanoseconds, and counts as zero.
const ROUNDING: f64 = 1e-5;

/// The columns of a run of consecutive entities. All are equally long.
pub(crate) struct RunColumns<'a> {
    pub(crate) shown: &'a [DVec3],
    pub(crate) truth: &'a [DVec3],
    /// The arguments of each entity's [`odometer`].
    pub(crate) motions: (&'a [DVec3], &'a [DVec3], &'a [f64]),
    pub(crate) last_shown: &'a [DVec3],
    /// The odometers at the last frame. Measuring advances them to this frame.
    pub(crate) odometers: &'a mut [DVec3],
}

/// Scratch space for the figures of one frame. All readers share it, which keeps it in the cache.
#[derive(Default)]
pub(crate) struct FrameFigures {
    pub(crate) errors: Vec<f64>,
    pub(crate) steps: Vec<f64>,
    pub(crate) slips_squared: Vec<f64>,
    /// The true positions, if they are not consecutive in the true state.
    pub(crate) truth: Vec<DVec3>,
}

/// The sums of a frame's figures.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct FigureSums {
    pub(crate) errors: f64,
    pub(crate) steps: f64,
    pub(crate) slips_squared: f64,
    /// How many steps are above zero.
    pub(crate) moved: usize,
    /// How many slips are above the warp threshold. Only [`FrameFigures::recount_slips`] counts them.
    pub(crate) jumps: usize,
    pub(crate) max_slip_squared: f64,
}

impl FrameFigures {
    /// Resets every list to `count` zeros.
    pub(crate) fn reset(&mut self, count: usize) {
        for list in [&mut self.errors, &mut self.steps, &mut self.slips_squared] {
            list.clear();
            list.resize(count, 0.0);
        }
    }

    /// Computes the figures of a run of entities that starts at index `first`, and adds them to `sums`.
    #[inline(always)]
    pub(crate) fn measure(&mut self, first: usize, now_s: f64, mut run: RunColumns<'_>, sums: &mut FigureSums) {
        let count = run.shown.len();
        if count >= 4 {
            self.measure_fours(first, now_s, &mut run, sums);
        }
        let (origins, velocities, ends_s) = run.motions;
        for at in count / 4 * 4..count {
            let reading = odometer(origins[at], velocities[at], ends_s[at], now_s);
            let step = run.shown[at] - run.last_shown[at];
            let slip_squared = step.distance_squared(reading - run.odometers[at]);
            let is_slip = slip_squared > step.length_squared() * (ROUNDING * ROUNDING);
            let slip_squared = if is_slip { slip_squared } else { 0.0 };
            let (error, step) = (run.shown[at].distance(run.truth[at]), step.length());
            run.odometers[at] = reading;
            self.errors[first + at] = error;
            self.steps[first + at] = step;
            self.slips_squared[first + at] = slip_squared;
            sums.errors += error;
            sums.steps += step;
            sums.slips_squared += slip_squared;
            sums.moved += usize::from(step > 0.0);
            sums.max_slip_squared = sums.max_slip_squared.max(slip_squared);
        }
    }

    /// Sums the slips again after some have been changed, and counts those above the warp threshold.
    pub(crate) fn recount_slips(&self, warp_threshold: f64, sums: &mut FigureSums) {
        sums.slips_squared = sum(&self.slips_squared);
        sums.jumps = self.slips_squared.iter().filter(|slip| **slip > warp_threshold * warp_threshold).count();
    }

    /// Does the same arithmetic as [`measure`](Self::measure) for each whole group of four entities. Every processor
    /// works in four lanes, so all give bit-identical sums.
    #[inline(never)]
    fn measure_fours(&mut self, first: usize, now_s: f64, run: &mut RunColumns<'_>, sums: &mut FigureSums) {
        dispatch!(Level::new(), simd => self.measure_fours_with(simd, first, now_s, run, sums));
    }

    #[inline(always)]
    fn measure_fours_with<S: Simd>(
        &mut self,
        simd: S,
        first: usize,
        now_s: f64,
        run: &mut RunColumns<'_>,
        sums: &mut FigureSums,
    ) {
        let count = run.shown.len() / 4;
        let (shown, truth, last_shown) =
            (fours(run.shown, count), fours(run.truth, count), fours(run.last_shown, count));
        let (origins, velocities) = (fours(run.motions.0, count), fours(run.motions.1, count));
        let (ends_s, odometers) = (fours(run.motions.2, count), fours_mut(run.odometers, count));
        let errors = fours_mut(&mut self.errors[first..], count);
        let steps = fours_mut(&mut self.steps[first..], count);
        let slips_squared = fours_mut(&mut self.slips_squared[first..], count);

        let (zero, one) = (f64x4::splat(simd, 0.0), f64x4::splat(simd, 1.0));
        let (mut error_sum, mut step_sum, mut slip_sum, mut moved, mut max_slip) = (zero, zero, zero, zero, zero);
        for at in 0..count {
            let seconds = f64x4::simd_from(simd, ends_s[at]).min(now_s);
            let reading =
                FourVectors::load(simd, &origins[at]) + FourVectors::load(simd, &velocities[at]).scaled(seconds);
            let true_step = reading - FourVectors::load(simd, &odometers[at]);
            reading.store(&mut odometers[at]);
            let shown = FourVectors::load(simd, &shown[at]);
            let step = shown - FourVectors::load(simd, &last_shown[at]);
            let (step_squared, slip_squared) = (step.lengths_squared(), (step - true_step).lengths_squared());
            let slip_squared = slip_squared.simd_gt(step_squared * (ROUNDING * ROUNDING)).select(slip_squared, zero);
            let error = (shown - FourVectors::load(simd, &truth[at])).lengths_squared().sqrt();
            let step = step_squared.sqrt();
            (errors[at], steps[at], slips_squared[at]) = (*error, *step, *slip_squared);
            error_sum += error;
            step_sum += step;
            slip_sum += slip_squared;
            moved += step_squared.simd_gt(zero).select(one, zero);
            max_slip = max_slip.max(slip_squared);
        }
        sums.errors += sum_of_lanes(*error_sum);
        sums.steps += sum_of_lanes(*step_sum);
        sums.slips_squared += sum_of_lanes(*slip_sum);
        sums.moved += sum_of_lanes(*moved) as usize;
        sums.max_slip_squared = sums.max_slip_squared.max(max_slip.reduce_max());
    }
}

#[inline(always)]
fn fours<T>(list: &[T], count: usize) -> &[[T; 4]] {
    &list.as_chunks().0[..count]
}

#[inline(always)]
fn fours_mut<T>(list: &mut [T], count: usize) -> &mut [[T; 4]] {
    &mut list.as_chunks_mut().0[..count]
}

#[inline(always)]
fn sum_of_lanes([a, b, c, d]: [f64; 4]) -> f64 {
    (a + c) + (b + d)
}

/// Sums a list in four lanes. The order is fixed, so the result is deterministic, but an addition need not wait for the
/// previous one.
#[inline]
pub(crate) fn sum(values: &[f64]) -> f64 {
    let (fours, rest) = values.as_chunks::<4>();
    let lanes = fours.iter().fold([0.0; 4], |lanes, four| std::array::from_fn(|lane| lanes[lane] + four[lane]));
    rest.iter().fold(sum_of_lanes(lanes), |sum, value| sum + value)
}
