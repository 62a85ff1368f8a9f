//! The loops over every entity of every frame, which are much of a trial's time.
//!
//! Each is plain code, compiled for several widths of vector instruction, of which the widest that the processor has is
//! run. No operation is fused or reordered, so all give the same bits.

use fearless_simd::{Level, dispatch};
use plugsync_workspace_model::DVec3;

/// For fewer items than this, choosing the width costs more than it saves.
const WORTH_WIDENING: usize = 8;

macro_rules! widened {
    ($items:expr, $body:expr) => {
        if $items.len() < WORTH_WIDENING { $body } else { dispatch!(Level::new(), _ => $body) }
    };
}

/// From shown and true positions, and the last frame's, computes errors, steps and squared slips. Then the last become
/// the present.
#[inline]
pub(crate) fn measure([shown, truth]: [&[DVec3]; 2], last: [&mut [DVec3]; 2], figures: [&mut [f64]; 3]) {
    let ([last_shown, last_truth], [errors, steps, slips_squared]) = (last, figures);
    widened!(shown, measure_apart(shown, truth, last_shown, last_truth, errors, steps, slips_squared));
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
pub(crate) fn any_further_apart(these: &[DVec3], those: &[DVec3], squared: f64) -> bool {
    widened!(
        these,
        these.iter().zip(those).fold(false, |any, (this, that)| any | (this.distance_squared(*that) > squared))
    )
}

#[inline]
pub(crate) fn count_above(values: &[f64], limit: f64) -> usize {
    widened!(values, values.iter().filter(|value| **value > limit).count())
}

/// A bit for each of 1 to 64 values, set if it is the last of a run with the same key.
#[inline]
pub(crate) fn run_ends(values: &[f64], key: impl Fn(f64) -> usize) -> u64 {
    let pairs = values.iter().zip(&values[1..]).enumerate();
    let last = 1 << (values.len() - 1);
    widened!(values, pairs.fold(last, |ends, (bit, (this, next))| ends | u64::from(key(*this) != key(*next)) << bit))
}

/// Sums in four lanes: a fixed order, but one in which an addition need not wait for the last.
#[inline]
pub(crate) fn sum(values: &[f64]) -> f64 {
    let (fours, rest) = values.as_chunks::<4>();
    let lanes = fours.iter().fold([0.0; 4], |lanes, four| std::array::from_fn(|lane| lanes[lane] + four[lane]));
    rest.iter().fold((lanes[0] + lanes[2]) + (lanes[1] + lanes[3]), |sum, value| sum + value)
}
