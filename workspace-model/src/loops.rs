//! SIMD helpers for the loops over every entity, which take much of a run's time.

mod four_vectors;

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, f64x4};
use glam::DVec3;

pub use four_vectors::FourVectors;

/// For fewer items than this, dispatching on the processor's SIMD level costs more than it saves.
#[doc(hidden)]
pub const WORTH_WIDENING: usize = 8;

/// The most items that one [`mask`] can cover.
pub const MASK_LEN: usize = u64::BITS as usize;

/// Evaluates `work`, which loops over `count` items, with the widest SIMD instructions that the processor has.
///
/// `work` captures variables as a `move` closure does. Only code that is inlined into it is compiled for each SIMD
/// width. No operation is fused or reordered, so all widths give bit-identical results.
#[macro_export]
macro_rules! widened {
    ($count:expr, $work:expr) => {
        if $count < $crate::loops::WORTH_WIDENING {
            $work
        } else {
            $crate::loops::at_widest(
                #[inline(always)]
                move || $work,
            )
        }
    };
}
pub use widened;

#[doc(hidden)]
#[inline(never)]
pub fn at_widest<T>(work: impl FnOnce() -> T) -> T {
    dispatch!(Level::new(), _ => work())
}

/// Moves each position along its velocity, for the time from its item of `since_s` until `now_s`, if that is positive.
#[inline]
pub fn extrapolate(positions: &mut [DVec3], velocities: &[DVec3], since_s: &[f64], now_s: f64) {
    let done = positions.len() / 4 * 4;
    if done > 0 {
        extrapolate_fours(positions.as_chunks_mut().0, velocities.as_chunks().0, since_s.as_chunks().0, now_s);
    }
    for at in done..positions.len() {
        positions[at] += velocities[at] * (now_s - since_s[at]).max(0.0);
    }
}

#[inline(never)]
fn extrapolate_fours(positions: &mut [[DVec3; 4]], velocities: &[[DVec3; 4]], since_s: &[[f64; 4]], now_s: f64) {
    dispatch!(Level::new(), simd => {
        for ((positions, velocities), since_s) in positions.iter_mut().zip(velocities).zip(since_s) {
            let seconds = (f64x4::splat(simd, now_s) - f64x4::simd_from(simd, *since_s)).max(0.0);
            (FourVectors::load(simd, positions) + FourVectors::load(simd, velocities).scaled(seconds)).store(positions);
        }
    });
}

/// Like [`Iterator::all`], but without the early exit, which would prevent vectorization.
#[inline(always)]
pub fn every(tests: impl Iterator<Item = bool>) -> bool {
    tests.fold(true, |all, test| all & test)
}

/// Packs at most [`MASK_LEN`] tests into a bit mask, with the first in the lowest bit. Use it to find rare items
/// without a branch for each of the others.
#[inline(always)]
pub fn mask(tests: impl Iterator<Item = bool>) -> u64 {
    tests.enumerate().fold(0, |mask, (bit, test)| mask | u64::from(test) << bit)
}

/// The indices of a mask's set bits, in ascending order.
#[inline(always)]
pub fn places(mut mask: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let bit = (mask != 0).then_some(mask.trailing_zeros() as usize)?;
        mask &= mask - 1;
        Some(bit)
    })
}
