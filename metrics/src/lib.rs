//! Observations in, one trial's numbers out. Everything is measured from outside the modules, against the truth.

mod figures;
mod histogram;
mod metric;
mod observer;
mod reader;
mod sight;
mod stock;
mod tally;
mod witness;

pub use histogram::Histogram;
pub use metric::{Better, Definition, Metric};
pub use observer::{Measures, Observer, Period, ReaderId, Setup, Stays};
pub use sight::{Frame, Sight, Topic};
pub use stock::stock_metrics;
pub use tally::{Summary, Tally};
pub use witness::{Warp, Witness};
