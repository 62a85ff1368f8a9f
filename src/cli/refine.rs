use std::path::PathBuf;

use clap::{Args, ValueEnum};
use plugsync_study::{LoadedGame, load_game};
use plugsync_workspace_model::document::Diagnostics;

use super::{SetFlags, console};

/// Show the implementation architecture, and the rule behind each step
#[derive(Args)]
#[command(after_help = "Example: plugsync refine game.ron --cccm Centralized --format svg > plan.svg")]
pub(super) struct Refine {
    /// An architecture, or an experiment that names one
    file: PathBuf,
    /// How to show it
    #[arg(long, value_enum, default_value = "text")]
    format: PlanFormat,
    /// Another module for a connector. Repeat it for other connectors
    #[arg(long, value_name = "[CONNECTOR=]MODULE")]
    cccm: Vec<String>,
    #[command(flatten)]
    settings: SetFlags,
}

#[derive(Clone, Copy, ValueEnum)]
enum PlanFormat {
    /// Nodes, parts and steps
    Text,
    /// Both architectures, for Graphviz
    Dot,
    /// Both architectures, drawn
    Svg,
    /// Nodes, parts and steps, for programs
    Json,
}

impl Refine {
    pub(super) fn execute(self) -> Result<(), Diagnostics> {
        let LoadedGame { plan, warnings, .. } = load_game(&self.file, &self.settings.with_modules(self.cccm))?;
        console::warn(&warnings);
        console::print(&match self.format {
            PlanFormat::Text => plan.to_text(),
            PlanFormat::Dot => plan.to_dot(),
            PlanFormat::Svg => plan.to_svg(),
            PlanFormat::Json => plan.to_json(),
        })
    }
}
