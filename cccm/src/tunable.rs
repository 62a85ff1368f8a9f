use std::ops::RangeInclusive;

/// The values of one parameter that `plugsync tune` tries, besides its default.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub enum Tunable {
    /// Each of these values, as RON.
    OneOf(&'static [&'static str]),
    /// Numbers above zero, in geometric steps.
    Number(RangeInclusive<f64>),
    /// Like `Number`, but as multiples of the experiment's `warp_threshold`, which stands for the scale of the world.
    Distance(RangeInclusive<f64>),
    /// Whole numbers.
    Whole(RangeInclusive<u32>),
    /// Other modules, each with the best parameters that were found for it.
    Module,
}

impl Tunable {
    /// `false` and `true`.
    pub const SWITCH: Self = Self::OneOf(&["false", "true"]);
}
