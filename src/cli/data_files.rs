//! Users' movement and latency files, as the commands take them.

use std::path::Path;

use clap::Args;
use plugsync_recordings::{AngleUnit, LatencyOptions, MovementOptions, ReadError, TimeUnit};
use plugsync_workspace_model::document::Diagnostic;
use plugsync_workspace_model::files::read_file;

use super::console;

/// The parameters that both kinds of file have.
const COMMON_PARAMETERS: [&str; 3] = ["time", "time_unit", "header"];

/// The parameters of `Recording` that say how to read its file.
#[derive(Args, Clone)]
#[command(next_help_heading = "How to read a table")]
pub(super) struct MovementFlags {
    /// The time column
    #[arg(long, value_name = "COLUMN")]
    time: Option<String>,
    /// The time column's unit: s, ms, us or ns
    #[arg(long, value_name = "UNIT")]
    time_unit: Option<TimeUnit>,
    /// A name for every column, for a file without a header
    #[arg(long, value_name = "NAME,…", value_delimiter = ',')]
    header: Option<Vec<String>>,
    /// Frames a second, for a frame column
    #[arg(long)]
    fps: Option<f64>,
    /// The column that tells entities apart
    #[arg(long, value_name = "COLUMN")]
    id: Option<String>,
    /// The position columns
    #[arg(long, value_name = "X,Y[,Z]", value_delimiter = ',')]
    position: Option<Vec<String>>,
    /// The velocity columns
    #[arg(long, value_name = "X,Y[,Z]", value_delimiter = ',')]
    velocity: Option<Vec<String>>,
    /// A column of angles
    #[arg(long, value_name = "COLUMN")]
    angle: Option<String>,
    /// The angles' unit: rad or deg
    #[arg(long, value_name = "UNIT")]
    angle_unit: Option<AngleUnit>,
    /// The columns of a quaternion
    #[arg(long, value_name = "X,Y,Z,W", value_delimiter = ',')]
    rotation: Option<Vec<String>>,
}

/// The parameters that only `Trace` has.
#[derive(Args)]
#[command(next_help_heading = "How to read latencies")]
pub(super) struct LatencyFlags {
    /// The column of delays
    #[arg(long, value_name = "COLUMN")]
    delay: Option<String>,
    /// The delays' unit: s, ms, us or ns [default: ms]
    #[arg(long, value_name = "UNIT")]
    delay_unit: Option<TimeUnit>,
    /// The time between samples, in a file without timestamps [default: what the file shows, or else 1000]
    #[arg(long, value_name = "MS")]
    sample_ms: Option<f64>,
    /// The host to keep, in a file with several; `*` keeps all
    #[arg(long)]
    host: Option<String>,
    /// The delays and losses are those of one direction, not of round trips
    #[arg(long)]
    one_way: bool,
}

impl MovementFlags {
    pub(super) fn options(&self) -> MovementOptions {
        let Self { time, time_unit, header, fps, id, position, velocity, angle, angle_unit, rotation } = self.clone();
        MovementOptions { time, id, position, velocity, angle, angle_unit, rotation, fps, time_unit, header }
    }
}

impl LatencyFlags {
    /// The latency options, without the parameters in [`COMMON_PARAMETERS`].
    pub(super) fn options(self) -> LatencyOptions {
        let Self { delay, delay_unit, sample_ms, host, one_way } = self;
        LatencyOptions { delay, delay_unit, sample_ms, host, one_way, ..LatencyOptions::default() }
    }
}

/// A data file's bytes, with what is needed to word its errors and warnings.
pub(super) struct DataFile<'a> {
    path: &'a Path,
    pub(super) bytes: Vec<u8>,
    /// The prefix of this file's flags for the [`COMMON_PARAMETERS`], such as `ping-`.
    prefix: &'static str,
}

impl<'a> DataFile<'a> {
    pub(super) fn open(path: &'a Path, prefix: &'static str) -> Result<Self, Diagnostic> {
        let unreadable = |error| Diagnostic::new(format!("cannot read {}: {error}", path.display()), "check the path");
        Ok(Self { path, bytes: read_file(path).map_err(unreadable)?, prefix })
    }

    pub(super) fn name(&self) -> String {
        self.path.display().to_string()
    }

    /// A process that is ended may leave half a line, in which a number that is cut short still looks like one.
    pub(super) fn without_unfinished_line(mut self) -> Self {
        let end = self.bytes.iter().rposition(|byte| *byte == b'\n').map_or(self.bytes.len(), |last| last + 1);
        // In UTF-16, a zero byte may complete the line's end.
        self.bytes.truncate(end + usize::from(self.bytes.get(end) == Some(&0)));
        self
    }

    pub(super) fn refuse(&self, error: ReadError) -> Diagnostic {
        Diagnostic::new(error.in_file(&self.path.display()), self.with_flags(&error.help))
    }

    pub(super) fn warn(&self, warnings: &[String]) {
        let in_file = |warning: &String| format!("{}: {}", self.path.display(), self.with_flags(warning));
        console::warn(&Vec::from_iter(warnings.iter().map(in_file)));
    }

    /// Turns each parameter that a text quotes, such as `position: ["x", "y"]`, into its flag: `--position x,y`.
    fn with_flags(&self, text: &str) -> String {
        let as_flag = |quoted: &str| {
            let (parameter, value) = quoted.split_once(": ")?;
            let prefix = if COMMON_PARAMETERS.contains(&parameter) { self.prefix } else { "" };
            let value = value.replace("\", \"", ",");
            let value = value.strip_prefix('[').and_then(|list| list.strip_suffix(']')).unwrap_or(&value);
            Some(format!("--{prefix}{} {}", parameter.replace('_', "-"), console::shell_word(value.trim_matches('"'))))
        };
        let pieces = text.split('`').zip([false, true].into_iter().cycle());
        let pieces = pieces.map(|(piece, is_quoted)| as_flag(piece).filter(|_| is_quoted).unwrap_or(piece.into()));
        pieces.collect::<Vec<_>>().join("`")
    }
}
