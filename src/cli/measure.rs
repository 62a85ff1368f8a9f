mod command;
mod game_run;
mod interruption;
mod process;

use std::fs;
use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;
use std::time::Duration;

use clap::Args;
use indicatif::HumanDuration;
use plugsync_recordings::MovementOptions;
use plugsync_study::{ClientLog, GameLogs, Measurement, Overrides, PlannedRun, RequirementBound};
use plugsync_workspace_model::Time;
use plugsync_workspace_model::document::Diagnostic;

use super::data_files::{DataFile, MovementFlags};
use super::live::{bad_input, parse_duration};
use super::proxy::ProtocolFlag;
use super::publishing::BaselineFlags;
use super::scoring::{ScoringFlags, read_log, setting};
use super::{CommandFailure, console};
use command::CommandTemplate;
use game_run::{FinishedRun, GameSetup};
use interruption::Interruption;

/// Run any game's own server and clients through emulated networks, and score their logs
#[derive(Args)]
#[command(
    after_help = "In a command, {port} and {address} are where to listen or connect, {log} is the file to write, \
                        {seed} is the run's, and {client} counts the clients from 0. No shell reads it.\n\
                        Example: plugsync measure --server './game --host {port} --log {log}' \
                        --client './game --join {address} --log {log}' --network 4g"
)]
#[command(allow_negative_numbers = true)]
pub(super) struct Measure {
    /// The command that starts the server. The clients start once it has created its log
    #[arg(long, value_name = "COMMAND")]
    server: CommandTemplate,
    /// The command that starts a client, which must play by itself
    #[arg(long, value_name = "COMMAND")]
    client: CommandTemplate,
    /// How many clients each run has
    #[arg(long, value_name = "COUNT", default_value = "1", value_parser = clap::value_parser!(u16).range(1..=256))]
    clients: u16,
    #[command(flatten)]
    protocol: ProtocolFlag,
    /// A network to run on: a preset, or `Network(delay: …, loss: …)`. Repeatable
    #[arg(long, value_name = "PRESET_OR_RON", default_value = "4g")]
    network: Vec<String>,
    /// Seconds in each run, from when every client has connected, warm-up included
    #[arg(long, value_name = "SECONDS", default_value = "20")]
    duration_s: String,
    /// Seconds at the start of each run that are not measured [default: a quarter of the run, and at most 5]
    #[arg(long, value_name = "SECONDS")]
    warmup_s: Option<String>,
    /// Independent runs on each network
    #[arg(long, value_name = "COUNT", default_value = "5")]
    replications: String,
    /// The number that fixes the networks, and each run's {seed}
    #[arg(long, default_value = "1")]
    seed: String,
    /// Runs at once. They share this machine, so give each the cores that it needs
    #[arg(long, value_name = "COUNT", default_value = "1", value_parser = clap::value_parser!(u16).range(1..=64))]
    jobs: u16,
    /// The id of a client's own entity, which is left out, since a player predicts it. It may have {client}
    #[arg(long, value_name = "ID")]
    own: Option<String>,
    /// How long the clients may take to connect
    #[arg(long, value_name = "SECONDS", default_value = "30", value_parser = parse_duration)]
    start_timeout_s: Duration,
    /// Keep each run's logs, and the output of its processes, in a new folder here
    #[arg(long, value_name = "DIR")]
    keep_logs: Option<PathBuf>,
    /// Exit with 1 unless the game's metric is at most this, as in `lag_ms=150`. Repeatable
    #[arg(long, value_name = "METRIC=VALUE", value_parser = bound)]
    at_most: Vec<(String, f64)>,
    /// Likewise, at least this
    #[arg(long, value_name = "METRIC=VALUE", value_parser = bound)]
    at_least: Vec<(String, f64)>,
    #[command(flatten)]
    baseline: BaselineFlags,
    #[command(flatten)]
    scoring: ScoringFlags,
    #[command(flatten)]
    movement: MovementFlags,
}

fn bound(text: &str) -> Result<(String, f64), &'static str> {
    let parsed =
        text.split_once('=').and_then(|(metric, value)| Some((metric.trim().into(), value.trim().parse().ok()?)));
    parsed.filter(|(_, value): &(_, f64)| value.is_finite()).ok_or("write a metric and a number, as in `lag_ms=150`")
}

/// One run's logs, and the warp threshold that suits them.
type ReadRun = (GameLogs, Option<f64>);

impl Measure {
    pub(super) fn execute(self) -> Result<(), CommandFailure> {
        // All that can be refused is refused before the game runs for minutes.
        let measurement = self.measurement();
        let outline = measurement.outline()?;
        self.baseline.read(&outline, &self.scoring.open_folder(&outline)?)?;
        let planned = outline.planned_runs();
        let rounds = planned.len().div_ceil(self.jobs.into());
        let time = HumanDuration(Duration::from_secs_f64(rounds as f64 * outline.duration().secs()));
        console::print_error(&format!("runs to do: {}, which takes at least {time}", planned.len()));

        let (logs, thresholds): (Vec<_>, Vec<_>) = self.run_all(&planned)?.into_iter().unzip();
        self.scoring.conclude(measurement, (logs, thresholds.into_iter().flatten().next()), &self.baseline)
    }

    fn measurement(&self) -> Measurement {
        let quarter =
            || self.duration_s.parse().map_or(5.0, |seconds: f64| (seconds / 4.0).clamp(0.0, 5.0)).to_string();
        let fields = [
            setting("--duration-s", "duration_s", &self.duration_s),
            setting("--warmup-s", "warmup_s", self.warmup_s.clone().unwrap_or_else(quarter)),
            setting("--replications", "replications", &self.replications),
            setting("--seed", "seed", &self.seed),
        ];
        let settings = fields.into_iter().chain(self.scoring.settings()).collect();
        let at_most = self.at_most.iter().map(|(metric, value)| (metric.clone(), RequirementBound::AtMost(*value)));
        let at_least = self.at_least.iter().map(|(metric, value)| (metric.clone(), RequirementBound::AtLeast(*value)));
        Measurement {
            clients: self.clients.into(),
            overrides: Overrides { networks: self.network.clone(), settings, ..Overrides::default() },
            requirements: at_most.chain(at_least).collect(),
            wire_bytes_per_s: None,
        }
    }

    /// The first run that fails ends the others.
    fn run_all(&self, planned: &[PlannedRun]) -> Result<Vec<ReadRun>, CommandFailure> {
        let interruption = Interruption::catch().map_err(bad_input)?;
        let scratch = tempfile::tempdir().map_err(bad_input)?;
        let root = std::path::absolute(self.keep_logs.as_deref().unwrap_or(scratch.path())).map_err(bad_input)?;
        if let Some(taken) = planned.iter().map(|run| root.join(&run.name)).find(|folder| folder.exists()) {
            let help = "remove it, or give `--keep-logs` another folder";
            return Err(Diagnostic::new(format!("{} holds an earlier run's logs", taken.display()), help).into());
        }
        let setup = GameSetup {
            server: &self.server,
            client: &self.client,
            clients: self.clients.into(),
            protocol: self.protocol.get(),
            start_timeout: self.start_timeout_s,
            interruption: &interruption,
        };
        let (next, options) = (AtomicUsize::new(0), self.movement.options());
        let run_one = |run: &PlannedRun| -> Result<Option<ReadRun>, CommandFailure> {
            let folder = root.join(&run.name);
            let unwritable =
                |error| Diagnostic::new(format!("cannot write {}: {error}", folder.display()), "choose another folder");
            fs::create_dir_all(&folder).map_err(unwritable)?;
            setup.run(run, &folder)?.map(|finished| self.read(&finished, run.warmup, &options)).transpose()
        };
        let work = || {
            let queue = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
            let runs =
                queue.map_while(|index| Some((index, planned.get(index).filter(|_| !interruption.has_happened())?)));
            Vec::from_iter(runs.map(|(index, run)| (index, run_one(run).inspect_err(|_| interruption.raise()))))
        };
        let mut outcomes = thread::scope(|scope| {
            let workers =
                Vec::from_iter((1..self.jobs).filter_map(|_| thread::Builder::new().spawn_scoped(scope, work).ok()));
            Vec::from_iter(work().into_iter().chain(workers.into_iter().flat_map(|it| it.join().unwrap_or_default())))
        });
        outcomes.sort_by_key(|(index, _)| *index);
        let runs =
            outcomes.into_iter().filter_map(|(_, outcome)| outcome.transpose()).collect::<Result<Vec<_>, _>>()?;
        if runs.len() < planned.len() {
            return Err(CommandFailure::Broken(
                "interrupted; the game's processes have ended, and nothing was written".into(),
            ));
        }
        Ok(runs)
    }

    fn read(&self, run: &FinishedRun, warmup: Time, options: &MovementOptions) -> Result<ReadRun, CommandFailure> {
        let read = |path| read_log(&DataFile::open(path, "")?.without_unfinished_line(), options);
        let (truth, suited_threshold) = self.scoring.survey(read(&run.truth)?);
        let clients = run.views.iter().enumerate().map(|(number, (path, link))| {
            let own = self.own.as_ref().map(|id| id.replace("{client}", &number.to_string()));
            Ok(ClientLog { log: read(path)?, offset: Time::ZERO, own, frame: self.scoring.frame_hz, link: Some(*link) })
        });
        let logs = GameLogs::align(truth, clients.collect::<Result<_, Diagnostic>>()?, warmup)?;
        if let Some(which) = logs.early_end() {
            let causes = "so that process has hung, has lost the game, or does not flush its log";
            return Err(CommandFailure::Broken(format!("{which}, {causes}; `--keep-logs` keeps its output")));
        }
        Ok((logs, suited_threshold))
    }
}
