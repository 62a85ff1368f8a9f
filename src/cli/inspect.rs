use std::path::PathBuf;

use clap::{Args, ValueEnum};
use plugsync_recordings::{Movement, Options, TimeUnit, read_movement};
use plugsync_study::read_file;
use plugsync_workspace_model::document::{Diagnostic, Diagnostics};
use serde_json::json;

use super::console;

const JSON_VERSION: u32 = 1;
const IDS_LISTED: usize = 12;

/// Say how a movement file is understood
#[derive(Args)]
#[command(after_help = "The options are the parameters of `Recording`.\n\
                        Example: plugsync inspect walk.txt --header id,frame,x,y,z --fps 16")]
pub(super) struct Inspect {
    /// A table of times and positions
    file: PathBuf,
    /// How to say it
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
    /// The time column
    #[arg(long, value_name = "COLUMN")]
    time: Option<String>,
    /// The column that tells entities apart
    #[arg(long, value_name = "COLUMN")]
    id: Option<String>,
    /// The position columns
    #[arg(long, value_name = "X,Y[,Z]", value_delimiter = ',')]
    position: Option<Vec<String>>,
    /// The velocity columns
    #[arg(long, value_name = "X,Y[,Z]", value_delimiter = ',')]
    velocity: Option<Vec<String>>,
    /// A column of angles, in radians
    #[arg(long, value_name = "COLUMN")]
    angle: Option<String>,
    /// The columns of a quaternion
    #[arg(long, value_name = "X,Y,Z,W", value_delimiter = ',')]
    rotation: Option<Vec<String>>,
    /// Frames a second, for a frame column
    #[arg(long)]
    fps: Option<f64>,
    /// The time column's unit: s, ms, us or ns
    #[arg(long, value_name = "UNIT")]
    time_unit: Option<TimeUnit>,
    /// A name for every column, for a file without a header
    #[arg(long, value_name = "NAME,…", value_delimiter = ',')]
    header: Option<Vec<String>>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Text,
    Json,
}

impl Inspect {
    pub(super) fn execute(self) -> Result<(), Diagnostics> {
        let Self { file, format, time, id, position, velocity, angle, rotation, fps, time_unit, header } = self;
        let options = Options { time, id, position, velocity, angle, rotation, fps, time_unit, header };
        let name = file.display();
        let bytes = read_file(&file)
            .map_err(|error| Diagnostic::new(format!("cannot read {name}: {error}"), "check the path"))?;
        let movement = read_movement(&bytes, &options)
            .map_err(|error| Diagnostic::new(error.in_file(&name), with_flags(&error.help)))?;
        console::warn(&movement.warnings.iter().map(|warning| format!("{name}: {warning}")).collect::<Vec<_>>());
        console::say(&match format {
            Format::Text => as_text(&movement),
            Format::Json => as_json(&movement),
        })
    }
}

/// Turns each parameter that a help quotes, such as `position: ["x", "y"]`, into its flag: `--position x,y`.
fn with_flags(help: &str) -> String {
    let as_flag = |quoted: &str| {
        let (parameter, value) = quoted.split_once(": ")?;
        Some(format!("--{} {}", parameter.replace('_', "-"), value.replace("\", \"", ",").replace(['[', ']', '"'], "")))
    };
    let pieces = help
        .split('`')
        .enumerate()
        .map(|(place, piece)| as_flag(piece).filter(|_| place % 2 == 1).unwrap_or(piece.into()));
    pieces.collect::<Vec<_>>().join("`")
}

fn as_text(movement: &Movement) -> String {
    let ids: Vec<_> = movement.tracks.iter().take(IDS_LISTED).map(|track| track.id.as_str()).collect();
    let more = if movement.tracks.len() > IDS_LISTED { ", …" } else { "" };
    let mut facts = vec![
        ("kind", "movement".to_owned()),
        ("samples", movement.samples().to_string()),
        ("entities", format!("{} ({}{more})", movement.tracks.len(), ids.join(", "))),
        ("duration", format!("{:.3} s", movement.duration_s())),
    ];
    facts.extend(movement.layout.facts());
    facts.iter().map(|(name, fact)| format!("{name:<13} {}\n", console::printable(fact))).collect()
}

fn as_json(movement: &Movement) -> String {
    let layout: serde_json::Map<_, _> =
        movement.layout.facts().into_iter().map(|(name, fact)| (name.into(), fact.into())).collect();
    let facts = json!({
        "version": JSON_VERSION,
        "kind": "movement",
        "samples": movement.samples(),
        "entities": movement.tracks.len(),
        "duration_s": movement.duration_s(),
        "layout": layout,
        "warnings": movement.warnings,
    });
    format!("{facts:#}")
}
