use std::path::PathBuf;

use clap::{Args, ValueEnum};
use plugsync_recordings::{
    FileFormat, FileKind, Latency, LatencyOptions, Movement, MovementOptions, guess_subject, read_latency,
    read_movement,
};
use plugsync_workspace_model::document::Diagnostics;
use serde_json::{Value, json};

use super::console;
use super::data_files::{DataFile, LatencyFlags, MovementFlags};

const JSON_VERSION: u32 = 1;
const IDS_LISTED: usize = 12;

/// Say how a movement or latency file is understood
#[derive(Args)]
#[command(after_help = "The options are the parameters of `Recording` and `Trace`.\n\
                        Example: plugsync inspect walk.txt --header id,frame,x,y,z --fps 16")]
pub(super) struct Inspect {
    /// A table of times and positions, the output of ping, a table with a delay column, or a list of delays
    file: PathBuf,
    /// How to say it
    #[arg(long, value_enum, default_value = "text")]
    format: InspectFormat,
    /// What the file holds [default: what it seems to]
    #[arg(long, value_enum)]
    kind: Option<FileKindArg>,
    #[command(flatten)]
    movement: MovementFlags,
    #[command(flatten)]
    latency: LatencyFlags,
}

#[derive(Clone, Copy, ValueEnum)]
enum InspectFormat {
    Text,
    Json,
}

#[derive(Clone, Copy, ValueEnum)]
enum FileKindArg {
    Movement,
    Latency,
}

/// What `inspect` found in a file.
struct Inspection {
    /// The lines of the text format.
    facts: Vec<(&'static str, String)>,
    /// The fields of the JSON format.
    figures: Value,
    layout: FileFormat,
    warnings: Vec<String>,
}

impl Inspect {
    pub(super) fn execute(self) -> Result<(), Diagnostics> {
        let file = DataFile::open(&self.file, "")?;
        let (movement, latency) = (self.movement.options(), self.latency.options());
        let MovementOptions { time, time_unit, header, .. } = movement.clone();
        let common = MovementOptions { time, time_unit, header, ..MovementOptions::default() };
        let subject = match self.kind {
            Some(FileKindArg::Movement) => FileKind::Movement,
            Some(FileKindArg::Latency) => FileKind::Latency,
            None if movement != common => FileKind::Movement,
            None if latency != LatencyOptions::default() => FileKind::Latency,
            None => guess_subject(&file.bytes, movement.header.as_deref()),
        };
        let inspection = match subject {
            FileKind::Movement => read_movement(&file.bytes, &movement).map(of_movement),
            FileKind::Latency => {
                let MovementOptions { time, time_unit, header, .. } = common;
                read_latency(&file.bytes, &LatencyOptions { time, time_unit, header, ..latency }).map(of_latency)
            }
        };
        let inspection = inspection.map_err(|mut error| {
            if self.kind.is_none() && error.message.starts_with("found no table of movement") {
                error.help += "; if the file holds latencies, add `--kind latency`";
            }
            file.refuse(error)
        })?;
        file.warn(&inspection.warnings);
        console::print(&match self.format {
            InspectFormat::Text => inspection.into_text(),
            InspectFormat::Json => inspection.into_json(),
        })
    }
}

fn of_movement(movement: Movement) -> Inspection {
    let (samples, entities, duration_s) = (movement.samples(), movement.tracks.len(), movement.duration_s());
    let ids: Vec<_> = movement.tracks.iter().take(IDS_LISTED).map(|track| track.id()).collect();
    let more = if entities > IDS_LISTED { ", …" } else { "" };
    let rounds = 1 + movement.round_starts_s.len();
    let mut facts = vec![
        ("kind", "movement".into()),
        ("samples", samples.to_string()),
        ("entities", format!("{entities} ({}{more})", ids.join(", "))),
        ("duration", format!("{duration_s:.3} s")),
    ];
    facts.extend((rounds > 1).then(|| ("rounds", rounds.to_string())));
    let stale = "the log is faster than its positions change, so brief repeats are not replayed";
    facts.extend(movement.has_stale_samples().then(|| ("repeats", stale.into())));
    Inspection {
        facts,
        figures: json!({
            "kind": "movement",
            "samples": samples,
            "entities": entities,
            "duration_s": duration_s,
            "rounds": rounds,
        }),
        layout: movement.layout,
        warnings: movement.warnings,
    }
}

fn of_latency(latency: Latency) -> Inspection {
    let (samples, lost, mean) = (latency.samples(), latency.lost, latency.mean_round_trip_ms());
    let [min, median, max] = [0.0, 0.5, 1.0].map(|share| latency.round_trip_ms(share));
    let as_read = if latency.one_way { "the file's delays" } else { "half the round trip" };
    let outages_s = Vec::from_iter(latency.outages.iter().map(|span| span.end - span.start));
    let outages = match outages_s.iter().copied().reduce(f64::max) {
        Some(longest_s) => format!("{}, of up to {longest_s:.3} s", outages_s.len()),
        None => "none".into(),
    };
    Inspection {
        facts: vec![
            ("kind", "latency".into()),
            ("samples", samples.to_string()),
            ("lost", format!("{lost} ({:.2}%)", 100.0 * lost as f64 / samples as f64)),
            ("outages", outages),
            ("round trip", format!("median {median:.3} ms, mean {mean:.3}, from {min:.3} to {max:.3}")),
            ("each way", format!("{as_read}, and {:.2}% lost outside any outage", 100.0 * latency.one_way_loss())),
            ("duration", format!("{:.3} s", latency.duration_s)),
        ],
        figures: json!({
            "kind": "latency",
            "samples": samples,
            "lost": lost,
            "outages_s": outages_s,
            "median_rtt_ms": median,
            "mean_rtt_ms": mean,
            "min_rtt_ms": min,
            "max_rtt_ms": max,
            "duration_s": latency.duration_s,
        }),
        layout: latency.layout,
        warnings: latency.warnings,
    }
}

impl Inspection {
    fn into_text(self) -> String {
        let facts = self.facts.iter().chain(self.layout.facts());
        facts.map(|(name, fact)| format!("{name:<13} {}\n", console::printable(fact))).collect()
    }

    fn into_json(self) -> String {
        let mut all = self.figures;
        all["version"] = JSON_VERSION.into();
        all["layout"] = self.layout.facts().iter().cloned().collect();
        all["warnings"] = self.warnings.into();
        format!("{all:#}")
    }
}
