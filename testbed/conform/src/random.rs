//! Random draws for building cases.

use plugsync_workspace_model::Random;
use rand::RngExt;

pub(crate) fn pick<T: Copy>(choices: &[T], random: &mut Random) -> T {
    choices[random.random_range(0..choices.len())]
}

/// A random multiple of 0.1, from one tenth to `max` tenths.
pub(crate) fn tenths(max: u32, random: &mut Random) -> f64 {
    f64::from(random.random_range(1..=max)) / 10.0
}
