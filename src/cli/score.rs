use std::path::PathBuf;

use clap::Args;
use plugsync_study::{ClientLog, GameLogs, Measurement, Overrides};
use plugsync_workspace_model::Time;
use plugsync_workspace_model::document::Diagnostic;

use super::CommandFailure;
use super::data_files::{DataFile, MovementFlags};
use super::publishing::BaselineFlags;
use super::scoring::{ScoringFlags, positive, read_log, setting};

/// Measure any game's netcode, from its server's log of true positions and its clients' logs of what they drew
#[derive(Args)]
#[command(after_help = "Example: plugsync score --truth server.csv --view client1.csv client2.csv")]
#[command(allow_negative_numbers = true)]
pub(super) struct Score {
    /// The server's log: a movement file with a row for each entity and tick
    #[arg(long, value_name = "FILE")]
    truth: PathBuf,
    /// A client's log, with a row for each entity and frame, on the same clock
    #[arg(long, value_name = "FILE", required = true, num_args = 1..)]
    view: Vec<PathBuf>,
    /// What to add to a view's times, to put them on the server's clock: one for all views, or one for each
    #[arg(long, value_name = "MS", num_args = 1.., value_delimiter = ',', value_parser = offset)]
    offset_ms: Vec<Time>,
    /// The id of each view's own entity, which is left out, since a player predicts it
    #[arg(long, value_name = "ID", num_args = 1..)]
    own: Vec<String>,
    /// Seconds at the start that are not measured
    #[arg(long, value_name = "SECONDS", default_value = "0", value_parser = seconds)]
    warmup_s: f64,
    /// The network that the logs were made on. plugsync's own schemes are then simulated beside the game
    #[arg(long, value_name = "PRESET_OR_RON", requires = "wire_bytes_per_s")]
    network: Option<String>,
    /// With --network: the bytes a second on a client's link, both ways, which those schemes may use too
    #[arg(long, value_name = "BYTES", requires = "network", value_parser = positive)]
    wire_bytes_per_s: Option<f64>,
    #[command(flatten)]
    scoring: ScoringFlags,
    #[command(flatten)]
    movement: MovementFlags,
}

fn offset(text: &str) -> Result<Time, &'static str> {
    text.parse().ok().filter(|ms: &f64| ms.abs() <= 9e12).map(Time::from_ms).ok_or("write milliseconds, such as -12.5")
}

fn seconds(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|seconds| (0.0..=1e6).contains(seconds)).ok_or("write seconds, from 0 to 1000000")
}

impl Score {
    pub(super) fn execute(self) -> Result<(), CommandFailure> {
        let views = self.view.len();
        for (flag, count, is_fit) in [("--offset-ms", self.offset_ms.len(), 0..=1), ("--own", self.own.len(), 0..=0)] {
            if count != views && !is_fit.contains(&count) {
                let message = format!("`{flag}` has {count} values, and `--view` has {views}");
                return Err(Diagnostic::new(message, "give one for each view, in the same order").into());
            }
        }
        let options = self.movement.options();
        let read = |path| read_log(&DataFile::open(path, "")?, &options);
        let (truth, suited_threshold) = self.scoring.survey(read(&self.truth)?);
        let clients = self.view.iter().enumerate().map(|(index, path)| {
            let offset = self.offset_ms.get(index).or(self.offset_ms.first()).copied().unwrap_or_default();
            let (own, frame) = (self.own.get(index).cloned(), self.scoring.frame_hz);
            Ok(ClientLog { log: read(path)?, offset, own, frame, link: None })
        });
        let clients = clients.collect::<Result<_, Diagnostic>>()?;
        let logs = GameLogs::align(truth, clients, Time::from_secs(self.warmup_s))?;

        let fields = [
            setting("--view", "duration_s", (logs.duration().ms().ceil()) / 1e3),
            setting("--warmup-s", "warmup_s", self.warmup_s),
            setting("--view", "replications", 1),
        ];
        let settings = fields.into_iter().chain(self.scoring.settings()).collect();
        let overrides = Overrides { networks: Vec::from_iter(self.network), settings, ..Overrides::default() };
        let measurement = Measurement {
            clients: views,
            overrides,
            requirements: Vec::new(),
            wire_bytes_per_s: self.wire_bytes_per_s,
        };
        self.scoring.conclude(measurement, (vec![logs], suited_threshold), &BaselineFlags::default())
    }
}
