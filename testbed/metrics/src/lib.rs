//! Observations in, one trial's numbers out. Everything is measured from outside the modules, against the truth.

mod corrections;
mod figures;
mod histogram;
mod lag;
mod metric;
mod observer;
mod picture;
mod sight;
mod spread;
mod staleness;
mod stock;
mod tally;
mod truth;
mod witness;

pub use histogram::Histogram;
pub use metric::{Better, Definition, Metric};
pub use observer::{Measurements, Observer, PATIENCE, Period, ReaderId, Setup, Stays};
pub use sight::{Frame, Freeze, Sight, Topic};
pub use stock::stock_metrics;
pub use tally::{Summary, Tally};
pub use witness::{SampleSink, Warp};
