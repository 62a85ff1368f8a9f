//! The user's options for reading a latency file.

use serde::Serialize;

use crate::{ReadError, TimeUnit};

/// Options that supply what a latency file does not say about itself.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct LatencyOptions {
    /// The time between samples, in a file without timestamps. The default is the interval that the file shows, or else
    /// a second.
    pub sample_ms: Option<f64>,
    /// The host to keep, in a file with several. `*` keeps all hosts.
    pub host: Option<String>,
    /// Whether the delays and losses are those of one direction, not of round trips.
    pub one_way: bool,
    /// The column of delays.
    pub delay: Option<String>,
    /// The unit of the delays, for cells that do not state their own.
    pub delay_unit: Option<TimeUnit>,
    /// The column of timestamps.
    pub time: Option<String>,
    /// The unit of the timestamps.
    pub time_unit: Option<TimeUnit>,
    /// The names of all the columns. They replace the file's header, if it has one.
    pub header: Option<Vec<String>>,
}

impl LatencyOptions {
    /// Refuses options that no file could satisfy.
    pub(super) fn validate(&self) -> Result<(), ReadError> {
        let Some(ms) = self.sample_ms.filter(|ms| !(1e-3..=1e9).contains(ms)) else { return Ok(()) };
        Err(ReadError::new(format!("`sample_ms` is {ms}"), "give a time from 0.001 to 1e9, such as `sample_ms: 200`"))
    }

    /// The name of the first option that is set and applies only to tables.
    pub(super) fn for_tables(&self) -> Option<&'static str> {
        let options = [
            ("delay", self.delay.is_some()),
            ("delay_unit", self.delay_unit.is_some()),
            ("time", self.time.is_some()),
            ("time_unit", self.time_unit.is_some()),
            ("header", self.header.is_some()),
        ];
        options.into_iter().find_map(|(name, is_set)| is_set.then_some(name))
    }
}
