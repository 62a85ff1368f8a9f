//! What a test can assert on.

use std::collections::BTreeMap;
use std::fmt;

use plugsync_metrics::metrics_of_kind;
use plugsync_workspace_model::Problem;

use crate::{fail, or_fail};

/// The stock metrics, over all players. A metric that is undefined, such as a mean of nothing, is NaN, which fails every
/// comparison. Printing this lists them all.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Metrics {
    /// The mean distance between where an entity is shown and where it is at the server.
    pub fidelity: f64,
    /// Visible jumps a second, for each entity.
    pub jumps_hz: f64,
    /// Milliseconds a second for which the picture waits.
    pub stall_ms: f64,
    /// The bytes a second on a player's link, both ways.
    pub wire_bytes_per_s: f64,
    values: BTreeMap<String, f64>,
    kinds: Vec<String>,
}

/// How one kind of entity feels.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub struct KindMetrics {
    /// The median time from an input that changes an entity's velocity abruptly, until its player sees that.
    pub reaction_ms: f64,
    /// The share of frames in which a moving entity is shown to move.
    pub moving_frames: f64,
    /// Visible jumps a minute, for each entity.
    pub jumps_per_minute: f64,
}

impl Metrics {
    pub(crate) fn new(values: BTreeMap<String, f64>, kinds: Vec<String>) -> Self {
        let [fidelity, jumps_hz, stall_ms, wire_bytes_per_s] =
            ["fidelity", "jumps_hz", "stall_ms", "wire_bytes_per_s"].map(|name| values[name]);
        Self { fidelity, jumps_hz, stall_ms, wire_bytes_per_s, values, kinds }
    }

    /// Any stock metric, by its name in the manual.
    #[track_caller]
    pub fn get(&self, metric: &str) -> f64 {
        or_fail(self.values.get(metric).copied().ok_or_else(|| Problem::unknown("metric", metric, self.values.keys())))
    }

    /// Every metric's name and value, with those of each kind of entity.
    pub fn all(&self) -> impl Iterator<Item = (&str, f64)> {
        self.values.iter().map(|(name, value)| (name.as_str(), *value))
    }

    /// The metrics of one kind of entity, by the name of its struct or variant.
    #[track_caller]
    pub fn of(&self, kind: &str) -> KindMetrics {
        if !self.kinds.iter().any(|known| known == kind) {
            fail(Problem::unknown("kind of entity", kind, &self.kinds));
        }
        let values = Vec::from_iter(metrics_of_kind(kind).iter().map(|metric| self.get(&metric.definition().name)));
        KindMetrics { reaction_ms: values[0], moving_frames: values[1], jumps_per_minute: values[2] }
    }
}

impl fmt::Display for Metrics {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut defined = self.values.iter().filter(|(_, value)| !value.is_nan());
        defined.try_for_each(|(name, value)| writeln!(f, "{name:28} {value:12.3}"))
    }
}
