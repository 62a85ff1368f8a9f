//! The loops over every entity of every frame, which are much of a trial's time.

use fearless_simd::{Level, dispatch};
use plugsync_workspace_model::DVec3;

/// For fewer items than this, choosing the width costs more than it saves.
const WORTH_WIDENING: usize = 8;

/// From shown and true positions, and the last frame's, computes errors, steps and squared slips. Then the last become
/// the present.
///
/// The loop is compiled for several widths of vector instruction, and the widest that the processor has is run. No
/// operation is fused or reordered, so all give the same bits.
#[inline]
pub(crate) fn measure([shown, truth]: [&[DVec3]; 2], last: [&mut [DVec3]; 2], figures: [&mut [f64]; 3]) {
    let ([last_shown, last_truth], [errors, steps, slips_squared]) = (last, figures);
    if shown.len() < WORTH_WIDENING {
        return measure_apart(shown, truth, last_shown, last_truth, errors, steps, slips_squared);
    }
    dispatch!(Level::new(), _ => measure_apart(shown, truth, last_shown, last_truth, errors, steps, slips_squared));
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
        let step = shown[at] - last_shown[at];
        errors[at] = shown[at].distance(truth[at]);
        steps[at] = step.length();
        slips_squared[at] = step.distance_squared(truth[at] - last_truth[at]);
    }
    last_shown.copy_from_slice(shown);
    last_truth.copy_from_slice(truth);
}

#[inline]
pub(crate) fn count_above(values: &[f64], limit: f64) -> usize {
    values.iter().filter(|value| **value > limit).count()
}

/// Sums in four lanes: a fixed order, but one in which an addition need not wait for the last.
#[inline]
pub(crate) fn sum(values: &[f64]) -> f64 {
    let (fours, rest) = values.as_chunks::<4>();
    let lanes = fours.iter().fold([0.0; 4], |lanes, four| std::array::from_fn(|lane| lanes[lane] + four[lane]));
    rest.iter().fold((lanes[0] + lanes[2]) + (lanes[1] + lanes[3]), |sum, value| sum + value)
}
