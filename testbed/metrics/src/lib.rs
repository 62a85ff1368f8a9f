//! Turns the observations of one trial into its numbers. Everything is measured from outside the modules, against the
//! true state of the entities.

mod corrections;
mod figures;
mod histogram;
mod lag;
mod measurements;
mod metric;
mod observer;
mod sample_sink;
mod screen_tracker;
mod setup;
mod sight;
mod spread;
mod staleness;
mod stock;
mod tally;
mod totals;
mod truth;

pub use histogram::Histogram;
pub use measurements::{Measurements, ReaderId};
pub use metric::{Better, Definition, Metric};
pub use observer::{Observer, Period};
pub use sample_sink::{SampleSink, Warp};
pub use setup::{ANSWER_TIMEOUT, Setup, Stays};
pub use sight::{Frame, Freeze, Sight, Topic};
pub use stock::{metrics_of_kind, stock_metrics};
pub use tally::{Summary, Tally};
