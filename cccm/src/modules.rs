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
