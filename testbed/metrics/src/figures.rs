//! The arithmetic of a frame: the figures of each entity, and their totals.

use plugsync_workspace_model::DVec3;

use crate::truth::odometer;

/// A slip of no more than this share of its step comes from rounding times to whole nanoseconds.
const ROUNDING: f64 = 1e-5;

/// Some entities in this frame.
pub(crate) struct Present<'a> {
    pub(crate) shown: &'a [DVec3],
    pub(crate) truth: &'a [DVec3],
    pub(crate) motions: (&'a [DVec3], &'a [DVec3], &'a [f64]),
}

/// Room for the figures of one frame. All readers share it, which keeps it in the cache.
#[derive(Default)]
pub(crate) struct Figures {
    pub(crate) errors: Vec<f64>,
    pub(crate) steps: Vec<f64>,
    pub(crate) slips_squared: Vec<f64>,
}

/// What the stock metrics want of a frame's figures. One pass for all of them is much cheaper than one for each.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Totals {
    pub(crate) errors: f64,
    pub(crate) steps: f64,
    pub(crate) slips_squared: f64,
    /// How many steps are above zero.
    pub(crate) moved: usize,
    /// How many slips are above the warp threshold.
    pub(crate) jumped: usize,
}

impl Figures {
    /// Becomes zeros, for that many entities.
    pub(crate) fn reset(&mut self, count: usize) {
        for list in [&mut self.errors, &mut self.steps, &mut self.slips_squared] {
            list.clear();
            list.resize(count, 0.0);
        }
    }

    /// Computes the slips of some entities, from `first` on. Then the last odometers become this frame's.
    #[inline(always)]
    pub(crate) fn measure_slips(
        &mut self,
        first: usize,
        now_s: f64,
        present: &Present<'_>,
        last: (&[DVec3], &mut [DVec3]),
    ) {
        let (origins, velocities, ends_s) = present.motions;
        let (last_shown, last_odometers) = (&last.0[first..], &mut last.1[first..]);
        let slips_squared = &mut self.slips_squared[first..];
        measure_slips(now_s, present.shown, last_shown, origins, velocities, ends_s, last_odometers, slips_squared);
    }

    /// The same for their errors and steps. Then the last shown and true positions become this frame's.
    #[inline(always)]
    pub(crate) fn measure_errors(&mut self, first: usize, present: &Present<'_>, [shown, truth]: [&mut [DVec3]; 2]) {
        let (errors, steps) = (&mut self.errors[first..], &mut self.steps[first..]);
        measure_errors(present.shown, present.truth, &mut shown[first..], &mut truth[first..], errors, steps);
    }

    #[inline(always)]
    pub(crate) fn totals(&self, warp_threshold: f64) -> Totals {
        let count = self.errors.len();
        let (steps, slips_squared) = (&self.steps[..count], &self.slips_squared[..count]);
        let (mut moved, mut jumped) = (0, 0);
        for (step, slip_squared) in steps.iter().zip(slips_squared) {
            moved += usize::from(*step > 0.0);
            jumped += usize::from(*slip_squared > warp_threshold * warp_threshold);
        }
        let [errors, steps, slips_squared] = sums([&self.errors, steps, slips_squared]);
        Totals { errors, steps, slips_squared, moved, jumped }
    }
}

/// The lists are separate arguments, so that the compiler knows them not to overlap.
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

/// A plain assignment becomes a copy of bytes, which keeps its loop from being widened.
#[inline(always)]
fn assign(vector: &mut DVec3, DVec3 { x, y, z }: DVec3) {
    (vector.x, vector.y, vector.z) = (x, y, z);
}

/// Sums each of some equally long lists in four lanes: a fixed order, but one in which an addition need not wait for
/// the last.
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
        sums.iter_mut().zip(lists).for_each(|(sum, list)| *sum += list[at]);
    }
    sums
}
