//! What is beside the field, and changes slowly.

use serde::Serialize;

use super::Sliders;

/// The answer of `/api/v1/state`.
#[derive(Debug, Serialize)]
pub struct Panel<'a> {
    /// The architecture's name.
    pub architecture: &'a str,
    /// The name of the player's workspace instance.
    pub player: String,
    /// What the keys do. `None` if the player only watches.
    pub steering: Option<Steering>,
    /// The least and the greatest x and y at which entities are expected.
    pub extent: Option<[[f64; 2]; 2]>,
    /// The player's link.
    pub network: Sliders,
    /// The network as it was typed.
    pub network_name: &'a str,
    /// Whether a slider has changed that network.
    pub is_network_changed: bool,
    /// Whether the computer is too slow for the game, which then runs slower than the clock.
    pub is_behind: bool,
    /// How far back the metrics look.
    pub window_s: f64,
    /// The sync connectors, in declared order.
    pub connectors: Vec<Menu<'a>>,
    /// `None` if the steered actor takes no lines.
    #[serde(flatten)]
    pub chat: Option<&'a Chat>,
}

/// What the player's keys do.
#[derive(Debug, Serialize)]
pub struct Steering {
    /// The name of the workspace instance that they steer.
    pub workspace: String,
    /// What the action key does, as a verb.
    pub action: Option<&'static str>,
}

/// What the steered actor has told the player.
#[derive(Debug, Default, Serialize)]
pub struct Chat {
    /// The latest, oldest first.
    lines: Vec<String>,
    /// How many there have been, by which the page knows the new ones.
    lines_told: usize,
}

impl Chat {
    const MOST_LINES: usize = 50;

    /// Adds lines, and forgets the oldest.
    pub fn extend(&mut self, lines: Vec<String>) {
        self.lines_told += lines.len();
        self.lines.extend(lines);
        self.lines.drain(..self.lines.len().saturating_sub(Self::MOST_LINES));
    }
}

/// One sync connector.
#[derive(Debug, Serialize)]
pub struct Menu<'a> {
    /// Its name.
    pub name: &'a str,
    /// Its module, as RON.
    pub module: String,
    /// The modules that fit it, as RON.
    pub modules: &'a [String],
    /// What came of the player's operations, if its type has rules.
    pub score: Option<Score>,
    /// The metrics that apply to it.
    pub metrics: Vec<Dial<'a>>,
}

/// Counts of the player's operations, by their final verdicts.
#[derive(Debug, Clone, Copy, Default, Serialize)]
pub struct Score {
    /// Those that were won.
    pub won: u64,
    /// Those that were lost.
    pub lost: u64,
    /// Those that were refused.
    pub refused: u64,
    /// Those of any verdict that had been shown with another.
    pub overturned: u64,
}

/// One metric.
#[derive(Debug, Serialize)]
pub struct Dial<'a> {
    /// Its name in tables.
    pub name: &'a str,
    /// What sentences call it.
    pub label: &'a str,
    /// Its unit.
    pub unit: &'a str,
    /// What it tells.
    pub about: &'a str,
    /// `None` if there was nothing to measure.
    pub value: Option<f64>,
}
