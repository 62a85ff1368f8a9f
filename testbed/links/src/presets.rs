//! The networks that can be asked for by name, each with its RON.

/// The networks of the paper by Fletcher, Graham and Wolfe. An experiment that lists no networks runs on them.
pub const PAPER_PRESETS: [(&str, &str); 3] = [
    ("none", "Network(delay: Constant(ms: 0))"),
    ("low", "Network(delay: Normal(mean_ms: 100, sd_ms: 10))"),
    ("medium", "Network(delay: Normal(mean_ms: 500, sd_ms: 100))"),
];

/// Typical kinds of connection. The figures are our choice, not measurements.
const CONNECTIONS: [(&str, &str); 7] = [
    ("lan", "Network(delay: LogNormal(median_ms: 0.3, sigma: 0.2), bandwidth_kbps: 1000000, queue_ms: 10)"),
    (
        "fibre",
        "Network(delay: LogNormal(median_ms: 6, sigma: 0.1), correlation_ms: 100, \
         bandwidth_kbps: 100000, queue_ms: 25)",
    ),
    (
        "dsl",
        "Network(delay: LogNormal(median_ms: 20, sigma: 0.15), loss: 0.001, correlation_ms: 200, \
         bandwidth_kbps: 16000, queue_ms: 200, up: (bandwidth_kbps: 1000))",
    ),
    (
        "wifi",
        "Network(delay: Pareto(min_ms: 10, shape: 2.5), loss: 0.01, burst_ms: 30, correlation_ms: 50, \
         bandwidth_kbps: 30000, queue_ms: 100)",
    ),
    (
        "4g",
        "Network(delay: LogNormal(median_ms: 35, sigma: 0.3), loss: 0.005, burst_ms: 100, correlation_ms: 300, \
         bandwidth_kbps: 20000, queue_ms: 300, up: (bandwidth_kbps: 5000))",
    ),
    (
        "3g",
        "Network(delay: LogNormal(median_ms: 100, sigma: 0.4), loss: 0.02, burst_ms: 200, correlation_ms: 500, \
         bandwidth_kbps: 1500, queue_ms: 1000, up: (bandwidth_kbps: 384))",
    ),
    (
        "satellite",
        "Network(delay: Normal(mean_ms: 300, sd_ms: 15), loss: 0.01, burst_ms: 300, correlation_ms: 1000, \
         bandwidth_kbps: 15000, queue_ms: 500, up: (bandwidth_kbps: 2000))",
    ),
];

/// The values of the fields that a preset omits. A preset inside `only` would otherwise inherit them from the base
/// layer.
pub(crate) const NO_IMPAIRMENTS: &str =
    "Network(loss: 0, burst_ms: 0, duplicate: 0, correlation_ms: 0, bandwidth_kbps: 0)";

/// The name and the RON of every preset, starting with the paper's.
pub fn presets() -> impl Iterator<Item = (&'static str, &'static str)> {
    PAPER_PRESETS.into_iter().chain(CONNECTIONS)
}
