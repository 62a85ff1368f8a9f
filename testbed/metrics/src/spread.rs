/// The fractional part of `index` times the golden ratio. The sequence covers 0 to 1 evenly, and cannot synchronize
/// with any period in a game.
pub(crate) fn evenly_spread(index: u64) -> f64 {
    (index.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 11) as f64 / (1_u64 << 53) as f64
}
