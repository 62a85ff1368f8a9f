//! The stock modules, a file each.

mod centralized;
mod dead_reckoning;
mod non_predictive;
mod optimized_predictive;
mod pessimistic;

pub use centralized::{Centralized, SoleCopy};
pub use dead_reckoning::DeadReckoning;
pub use non_predictive::NonPredictive;
pub use optimized_predictive::OptimizedPredictive;
pub use pessimistic::Pessimistic;
