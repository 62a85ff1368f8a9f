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

pub use centralized::SoleCopy;
pub(crate) use dead_reckoning::DeadReckoning;
pub(crate) use interpolation::Interpolation;
pub(crate) use non_predictive::NonPredictive;
