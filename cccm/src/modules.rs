//! The stock modules, a file each.

mod adaptive;
mod centralized;
mod dead_reckoning;
mod interpolation;
mod non_predictive;
mod optimized_predictive;
mod pessimistic;
mod smoothed;

pub use adaptive::Adaptive;
pub use centralized::{Centralized, SoleCopy};
pub use dead_reckoning::DeadReckoning;
pub use interpolation::Interpolation;
pub use non_predictive::NonPredictive;
pub use optimized_predictive::OptimizedPredictive;
pub use pessimistic::Pessimistic;
pub use smoothed::Smoothed;
