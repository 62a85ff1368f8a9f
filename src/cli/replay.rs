use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::Args;
use plugsync_storage::{LoggedPlayers, ReplayedLog, replay};
use plugsync_study::{Overrides, Setting, load_game};
use plugsync_workspace_model::Time;
use plugsync_workspace_model::architecture::Masters;
use plugsync_workspace_model::document::{Diagnostic, Tree};

use super::live::{parse_duration, store_line};
use super::run::RunFlags;
use super::{CommandFailure, console};

/// This many audit flags are shown, and the rest are counted.
const MAX_FLAGS: usize = 100;

/// Play a logged session again and audit it, or feed its players' operations to an experiment
#[derive(Args)]
#[command(
    after_help = "Example: plugsync replay night.log --experiment game.ron --cccm ClientPrediction --cccm Pessimistic"
)]
#[command(allow_negative_numbers = true)]
pub(super) struct Replay {
    /// What `serve --log` wrote
    log: PathBuf,
    /// Start at the first snapshot that is this far into the session
    #[arg(long, value_name = "SECONDS", value_parser = parse_duration, conflicts_with = "experiment")]
    from_s: Option<Duration>,
    /// Stop this far into the session
    #[arg(long, value_name = "SECONDS", value_parser = parse_duration, conflicts_with = "experiment")]
    until_s: Option<Duration>,
    /// Run this experiment or architecture, with the log's players in place of its own
    #[arg(long, value_name = "FILE")]
    experiment: Option<PathBuf>,
    #[command(flatten, next_help_heading = "With --experiment, as for `run`")]
    run: RunFlags,
}

impl Replay {
    pub(super) fn execute(self) -> Result<(), CommandFailure> {
        match &self.experiment {
            Some(file) => self.run.execute(file, logged_player_settings(&self.log, file)?),
            None if self.run != RunFlags::default() => {
                Err(Diagnostic::new("the options of `run` do nothing for an exact replay", "add `--experiment FILE`")
                    .into())
            }
            None => self.reproduce(),
        }
    }

    fn reproduce(&self) -> Result<(), CommandFailure> {
        let time = |given: Option<Duration>, usual| given.map_or(usual, |it| Time::from_secs(it.as_secs_f64()));
        if self.from_s.zip(self.until_s).is_some_and(|(from, until)| from > until) {
            return Err(Diagnostic::new("`--from-s` is later than `--until-s`", "swap them").into());
        }
        let (mut lines, mut flags) = (Vec::new(), 0);
        let session = replay(&self.log, time(self.from_s, Time::ZERO)..=time(self.until_s, Time::MAX), &mut |flag| {
            flags += 1;
            lines.extend((flags <= MAX_FLAGS).then(|| format!("audit: {flag}")));
        });
        let ReplayedLog { plan, stores, elapsed, operations, snapshots, is_cut_off, divergence, .. } =
            session.map_err(Diagnostic::from)?;
        if stores.iter().all(Option::is_none) {
            return Err(
                Diagnostic::new("the log has no snapshot in that time", "start earlier, or give another log").into()
            );
        }
        let architecture = plan.architecture();
        lines.extend((flags > MAX_FLAGS).then(|| format!("audit: and {} more", flags - MAX_FLAGS)));
        lines.push(format!(
            "Replayed `{}` to {:.1} s. Operations: {operations}. Snapshots reproduced: {snapshots}. Flags: {flags}",
            architecture.name,
            elapsed.secs()
        ));
        let stores = architecture.syncs.iter().zip(&stores);
        lines
            .extend(stores.filter_map(|(sync, store)| {
                Some(store_line(&architecture.full_name(sync.authority), store.as_ref()?))
            }));
        let of_several = architecture.syncs.iter().filter(|sync| sync.terms.masters != Masters::Authority);
        lines.extend(of_several.map(|sync| {
            format!(
                "`{}` has several masters, so it was rebuilt from the host's copy, and its logged turns were run one by one.",
                sync.terms.name
            )
        }));
        lines.extend(is_cut_off.then(|| "The log is cut off there: its server crashed, or still runs.".into()));
        console::print(&Vec::from_iter(lines.iter().map(|line| console::printable(line))).join("\n"))?;
        divergence.map_or(Ok(()), |what| {
            let causes =
                "the rules are not those that the server ran, or `plugsync check --determinism` finds fault with them";
            Err(CommandFailure::Broken(console::printable(&format!("{what}; {causes}"))))
        })
    }
}

/// The settings that replace an experiment's own players with the log's players.
fn logged_player_settings(log: &Path, file: &Path) -> Result<Vec<Setting>, CommandFailure> {
    let (players, plan) =
        (LoggedPlayers::read(log).map_err(Diagnostic::from)?, load_game(file, &Overrides::default())?.plan);
    let (architecture, path) = (plan.architecture(), Tree::string("", &log.to_string_lossy()));
    let has_rules = |store| architecture.schema(store).is_some_and(|schema| schema.rules().is_some());
    let submits = |id| architecture.actor(id).is_some_and(|actor| actor.calls.iter().copied().any(has_rules));
    let actor_of = |index| architecture.components().map(|(id, _)| id).find(|id| id.workspace == index && submits(*id));
    let mut settings = vec![format!("duration_s={}", players.duration().ms().ceil() / 1e3), "warmup_s=0".into()];
    for (index, name, count) in players.workspaces() {
        if actor_of(index).is_none_or(|_| architecture.workspaces[index].name != name) {
            let message = format!("{} has no actor for the log's players of `{name}`", file.display());
            return Err(Diagnostic::new(message, "give an experiment on the game that was logged").into());
        }
        settings.extend((!plan.is_server(index as u16)).then(|| format!("{name}.count={count}")));
    }
    // The actors of workspaces that the log lacks are replaced too, since their bots would play a game that never took
    // place.
    let actors = (0..architecture.workspaces.len()).filter_map(actor_of);
    settings.extend(actors.map(|actor| format!("{}.behaviour=Logged(file: {path})", architecture.full_name(actor))));
    Ok(settings.into_iter().map(|text| Setting { flag: "--experiment", text }).collect())
}
