//! Helps the loops over every entity, which are much of a run's time, to use the processor's vector instructions.

use fearless_simd::{Level, dispatch};

/// For fewer items than this, choosing the width costs more than it saves.
#[doc(hidden)]
pub const WORTH_WIDENING: usize = 8;

/// The most items that one [`mask`] can tell of.
pub const MASK_LEN: usize = u64::BITS as usize;

/// Evaluates `work`, which loops over `count` items, with the widest vector instructions that the processor has.
///
/// It captures as a `move` closure does. Only what is inlined into it is compiled for each width. No operation is fused
/// or reordered, so all widths give the same bits.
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

/// Like [`Iterator::all`], but with no early exit, which would keep the loop from being widened.
#[inline(always)]
pub fn every(tests: impl Iterator<Item = bool>) -> bool {
    tests.fold(true, |all, test| all & test)
}

/// A bit for each of at most [`MASK_LEN`] tests, the first lowest. It finds rare items with no branch for the rest.
#[inline(always)]
pub fn mask(tests: impl Iterator<Item = bool>) -> u64 {
    tests.enumerate().fold(0, |mask, (bit, test)| mask | u64::from(test) << bit)
}

/// The places of a mask's set bits, in rising order.
#[inline(always)]
pub fn places(mut mask: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let bit = (mask != 0).then_some(mask.trailing_zeros() as usize)?;
        mask &= mask - 1;
        Some(bit)
    })
}
