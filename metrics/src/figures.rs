//! The arithmetic of a frame: the figures of each entity, and their totals.

use plugsync_workspace_model::DVec3;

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

    /// Computes the figures from `first` on, from shown and true positions and the last frame's. Then the last become
    /// the present.
    #[inline(always)]
    pub(crate) fn measure(&mut self, first: usize, [shown, truth]: [&[DVec3]; 2], last: [&mut [DVec3]; 2]) {
        let ([last_shown, last_truth], Self { errors, steps, slips_squared }) = (last, self);
        let (errors, steps, slips_squared) = (&mut errors[first..], &mut steps[first..], &mut slips_squared[first..]);
        measure_apart(shown, truth, &mut last_shown[first..], &mut last_truth[first..], errors, steps, slips_squared);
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

/// As separate arguments, the lists are known not to overlap.
#[inline(always)]
fn measure_apart(
    shown: &[DVec3],
    truth: &[DVec3],
    last_shown: &mut [DVec3],
    last_truth: &mut [DVec3],
    errors: &mut [f64],
    steps: &mut [f64],
    slips_squared: &mut [f64],
) {
    let count = shown.len();
    let (truth, last_shown, last_truth) = (&truth[..count], &mut last_shown[..count], &mut last_truth[..count]);
    let (errors, steps, slips_squared) = (&mut errors[..count], &mut steps[..count], &mut slips_squared[..count]);
    for at in 0..count {
        let (shown, truth) = (shown[at], truth[at]);
        let step = shown - last_shown[at];
        errors[at] = shown.distance(truth);
        steps[at] = step.length();
        slips_squared[at] = step.distance_squared(truth - last_truth[at]);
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
