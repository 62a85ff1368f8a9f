//! The panel beside the field, which changes slowly.

use serde::Serialize;

use super::Sliders;

/// The answer of `/api/v1/state`.
#[derive(Debug, Serialize)]
pub struct SidePanel<'a> {
    /// The architecture's name.
    pub architecture: &'a str,
    /// The name of the player's workspace instance.
    pub player: String,
    /// What the keys do. `None` if the player only watches.
    pub steering: Option<Steering>,
    /// The minimum and the maximum corner of the area in which entities are expected.
    pub extent: Option<[[f64; 2]; 2]>,
    /// The player's link.
    pub network: Sliders,
    /// The network as it was typed.
    pub network_name: &'a str,
    /// Whether a slider has changed the network since the start.
    pub is_network_changed: bool,
    /// Whether the computer is too slow for the game, which then runs slower than the clock.
    pub is_behind: bool,
    /// How far back the metrics look.
    pub window_s: f64,
    /// The sync connectors, in declared order.
    pub connectors: Vec<ConnectorPanel<'a>>,
    /// The chat, or `None` if the steered actor takes no typed lines.
    #[serde(flatten)]
    pub chat: Option<&'a Chat>,
}

/// What the player's keys do.
#[derive(Debug, Serialize)]
pub struct Steering {
    /// The name of the workspace instance that the keys steer.
    pub workspace: String,
    /// What the action key does, as a verb.
    pub action: Option<&'static str>,
}

/// The lines that the steered actor has sent to the player.
#[derive(Debug, Default, Serialize)]
pub struct Chat {
    /// The latest lines, oldest first.
    lines: Vec<String>,
    /// How many lines there have been in all, from which the page knows which are new.
    lines_told: usize,
}

impl Chat {
    const MAX_LINES: usize = 50;

    /// Adds lines, and forgets the oldest.
    pub fn extend(&mut self, lines: Vec<String>) {
        self.lines_told += lines.len();
        self.lines.extend(lines);
        self.lines.drain(..self.lines.len().saturating_sub(Self::MAX_LINES));
    }
}

/// The panel's part for one sync connector.
#[derive(Debug, Serialize)]
pub struct ConnectorPanel<'a> {
    /// The connector's name.
    pub name: &'a str,
    /// The connector's current module, as RON.
    pub module: String,
    /// The modules that fit the connector, as RON.
    pub modules: &'a [String],
    /// The counts of the player's verdicts, if the connector's type has rules.
    pub score: Option<Score>,
    /// The metrics that apply to the connector.
    pub metrics: Vec<MetricReading<'a>>,
}

/// Counts of the player's operations, by their final verdicts.
#[derive(Debug, Clone, Copy, Default, Serialize)]
pub struct Score {
    /// Operations that were won.
    pub won: u64,
    /// Operations that were lost.
    pub lost: u64,
    /// Operations that were refused.
    pub refused: u64,
    /// Operations whose final verdict differs from the verdict that was first shown.
    pub overturned: u64,
}

/// One metric and its current value.
#[derive(Debug, Serialize)]
pub struct MetricReading<'a> {
    /// The metric's name in tables.
    pub name: &'a str,
    /// The metric's name in sentences.
    pub label: &'a str,
    /// The metric's unit.
    pub unit: &'a str,
    /// A description of the metric.
    pub about: &'a str,
    /// The value, or `None` if there was nothing to measure.
    pub value: Option<f64>,
}
