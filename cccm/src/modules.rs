//! The stock modules, a file each.

mod adaptive;
mod centralized;
mod client_prediction;
mod dead_reckoning;
mod interpolation;
mod last_writer_wins;
mod local_lag;
mod lockstep;
mod non_predictive;
mod optimized_predictive;
mod pessimistic;
mod rollback;
mod semmo;
mod smoothed;
mod transform;

pub use adaptive::Adaptive;
pub use centralized::{Centralized, SoleCopy};
pub use client_prediction::ClientPrediction;
pub use dead_reckoning::DeadReckoning;
pub use interpolation::Interpolation;
pub use last_writer_wins::LastWriterWins;
pub use local_lag::LocalLag;
pub use lockstep::Lockstep;
pub use non_predictive::NonPredictive;
pub use optimized_predictive::OptimizedPredictive;
pub use pessimistic::Pessimistic;
pub use rollback::Rollback;
pub use semmo::Semmo;
pub use smoothed::Smoothed;
pub use transform::Transform;
