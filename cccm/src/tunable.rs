use std::ops::RangeInclusive;

/// The values of one parameter that `plugsync tune` tries, besides its default.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub enum Tunable {
    /// Each of these, as RON.
    OneOf(&'static [&'static str]),
    /// Numbers above zero, in steps of a ratio.
    Number(RangeInclusive<f64>),
    /// The same, as multiples of the experiment's `warp_threshold`, which stands for the scale of the world.
    Distance(RangeInclusive<f64>),
    /// Whole numbers.
    Whole(RangeInclusive<u32>),
    /// Other modules, each with the best parameters that were found for it.
    Module,
}

impl Tunable {
    /// A truth value.
    pub const SWITCH: Self = Self::OneOf(&["false", "true"]);
}
