//! Codes the *residuals* of one column: the differences between its numbers and their predictions.
//!
//! A residual is coded as its length in bits, which the models learn, and then its sign and lower bits as they are.
//! Each column of each packet starts with fresh models, so that no packet needs an earlier one.

use super::numbers::{Prediction, Words};
use super::range_coder::{BitModel, RangeDecoder, RangeEncoder};

/// The lengths below this are the common ones, and are coded in unary. The others go through a binary tree.
const SHORT_LENGTHS: usize = 3;
const TREE_DEPTH: u32 = 6;

/// The models for entities that have a baseline, or for those that have none.
#[derive(Clone)]
pub(super) struct ResidualModels {
    /// By the component, and by whether an earlier component of the entity was far off, as all are after a collision.
    short: [[[BitModel; SHORT_LENGTHS]; 2]; 4],
    long: [BitModel; 1 << TREE_DEPTH],
}

impl ResidualModels {
    pub(super) const FRESH: Self = {
        let mut long = [BitModel::EVEN; 1 << TREE_DEPTH];
        // These two nodes choose lengths of over 18 bits, which quantized numbers seldom have.
        long[1] = BitModel::MOSTLY_FALSE;
        long[2] = BitModel::MOSTLY_FALSE;
        Self { short: [[[BitModel::EVEN; SHORT_LENGTHS]; 2]; 4], long }
    };

    #[inline]
    pub(super) fn put(&mut self, words: Words, components: usize, prediction: &Prediction, out: &mut RangeEncoder<'_>) {
        let mut is_far_off = false;
        for nth in 0..components {
            let residual = words[prediction.order[nth]].wrapping_sub(prediction.expected(nth, &words));
            let length = u64::BITS - residual.unsigned_abs().leading_zeros();
            let short = &mut self.short[nth][usize::from(is_far_off)];
            for (shorter, model) in (0..=length).zip(short) {
                out.put(length > shorter, model);
            }
            if let Some(excess) = (length as usize).checked_sub(SHORT_LENGTHS) {
                let path = 1 << TREE_DEPTH | excess;
                for depth in (0..TREE_DEPTH).rev() {
                    out.put(path >> depth & 1 == 1, &mut self.long[path >> (depth + 1)]);
                }
            }
            // The length implies the highest bit, which makes room for the sign.
            out.put_plain(residual.unsigned_abs() << 1 | u64::from(residual < 0), length);
            is_far_off |= length > 1;
        }
    }

    #[inline]
    pub(super) fn take(&mut self, components: usize, prediction: &Prediction, from: &mut RangeDecoder<'_>) -> Words {
        let mut words = [0; 4];
        let mut is_far_off = false;
        for nth in 0..components {
            let short = &mut self.short[nth][usize::from(is_far_off)];
            let mut length = 0;
            while length < SHORT_LENGTHS && from.take(&mut short[length]) {
                length += 1;
            }
            if length == SHORT_LENGTHS {
                let mut path = 1;
                for _ in 0..TREE_DEPTH {
                    path = path << 1 | usize::from(from.take(&mut self.long[path]));
                }
                length = (length + path - (1 << TREE_DEPTH)).min(u64::BITS as usize);
            }
            let bits = from.take_plain(length as u32);
            let size = if length == 0 { 0 } else { (1 << (length - 1) | bits >> 1) as i64 };
            let residual = if bits & 1 == 1 { size.wrapping_neg() } else { size };
            words[prediction.order[nth]] = prediction.expected(nth, &words).wrapping_add(residual);
            is_far_off |= length > 1;
        }
        words
    }
}
