//! A study of a game that plugsync did not run. Its scheme `measured` is scored from logs, and its other schemes are
//! simulated on the movement in those logs.

mod alternatives;
mod experiment;
mod logs;
mod playback;
mod true_movement;
mod view_log;

use std::collections::BTreeMap;

use plugsync_metrics::{Definition, Measurements};

pub(crate) use alternatives::Alternatives;
pub use experiment::{Measurement, PlannedRun};
pub use logs::{ClientLog, GameLogs, LinkRates, MovementLog, TruthLog};

/// The name of the scheme that is scored from logs. It is a study's first.
pub(crate) const MEASURED: &str = "measured";
/// The file that the other schemes replay.
pub(crate) const MOVEMENT_FILE: &str = "true-movement.csv";

/// The metrics that logs of positions can show. The others need a game's messages, calls or stores.
const METRICS_OF_LOGS: [&str; 10] = [
    "fidelity",
    "fidelity_p95",
    "lag_ms",
    "path_error",
    "jumps_hz",
    "stutter",
    "animation_rate",
    "animation_hz",
    "angle_error",
    "missing",
];
/// The metrics that a measured game's report begins with.
pub(crate) const LEADING_METRICS: [&str; 4] = ["lag_ms", "path_error", "jumps_hz", "wire_bytes_per_s"];
/// The metrics that a proxy adds.
const METRICS_OF_LINKS: [&str; 3] = ["wire_bytes_per_s", "packets_per_s", "link_overflow"];

#[derive(Debug)]
pub(crate) struct MeasuredGame {
    /// By the index of the network, and the replication.
    runs: BTreeMap<(usize, usize), GameLogs>,
    pub(crate) alternatives: Option<Alternatives>,
}

impl MeasuredGame {
    pub(crate) fn logs(&self, network: usize, replication: usize) -> Option<&GameLogs> {
        self.runs.get(&(network, replication))
    }

    /// The content of [`MOVEMENT_FILE`], if any scheme replays it. It is the first run's.
    pub(crate) fn movement_file(&self) -> Option<Vec<u8>> {
        self.alternatives.as_ref().and(self.runs.values().next()).map(GameLogs::true_movement_csv)
    }
}

impl GameLogs {
    /// Makes every metric undefined that these logs cannot show. The observer would count its events as none.
    pub(crate) fn undefine_the_unknown(&self, measures: &mut Measurements, metrics: &[Definition]) {
        let is_known = |name: &str| {
            METRICS_OF_LOGS.contains(&name) || (self.link_rates().is_some() && METRICS_OF_LINKS.contains(&name))
        };
        for values in measures.connectors.iter_mut().chain(measures.readers.iter_mut().map(|(_, values)| values)) {
            for (value, _) in values.iter_mut().zip(metrics).filter(|(_, metric)| !is_known(&metric.name)) {
                *value = None;
            }
        }
    }
}
