//! What `serve` and `join` share: their flags, and the loop that sees a node through.

mod interrupts;
mod monitoring;
mod siblings;
mod summary;

use std::collections::VecDeque;
use std::fmt::Display;
use std::future::pending;
use std::net::SocketAddr;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use clap::Args;
use hex::FromHex;
use plugsync_live::{Emulation, Invite, Station, random_bytes};
use plugsync_monitor::Monitor;
use plugsync_refinery::Plan;
use plugsync_runtime::{Ending, Notice, Secret};
use plugsync_study::{load_network, read_at_most};
use plugsync_workspace_model::document::{Diagnostic, Diagnostics};
use plugsync_workspace_model::{Seed, Time};

use super::{Failure, console};
use interrupts::Interrupts;
use siblings::Children;
pub(super) use siblings::{Sibling, files_of};

/// Far more than a chain of certificates.
const SMALL_FILE_BYTES: u64 = 1 << 20;

#[derive(Args)]
pub(super) struct Common {
    /// Stop after this long [default: at Ctrl-C]
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    duration_s: Option<f64>,
    /// Add an emulated link, in both directions: none, low, medium, or `Network(delay: …, loss: …)`
    #[arg(long, value_name = "PRESET_OR_RON")]
    network: Option<String>,
    /// If the workspace has several nodes, print the commands for the others instead of starting them
    #[arg(long)]
    alone: bool,
    /// Serve the web monitor, and print its address
    #[arg(long, value_name = "IP:PORT", num_args = 0..=1, default_missing_value = "127.0.0.1:0")]
    monitor: Option<SocketAddr>,
    /// A further host name that the monitor answers to. Repeatable
    #[arg(long, value_name = "NAME", requires = "monitor")]
    monitor_host: Vec<String>,
}

/// One process's part in a live game.
pub(super) struct Attendance<'c> {
    common: &'c Common,
    monitor: Option<Monitor>,
    children: Children,
    interrupts: Interrupts,
}

impl Common {
    pub(super) fn emulation(&self) -> Result<Option<Emulation>, Diagnostics> {
        let Some(text) = &self.network else { return Ok(None) };
        // Each process has a link of its own, whose fates must not be another's.
        let seed = Seed::new(u64::from_le_bytes(random_bytes().map_err(unusable)?));
        Ok(Some(Emulation { network: load_network(text)?, seed }))
    }

    pub(super) fn attend(
        &self,
        body: impl AsyncFnOnce(&mut Attendance<'_>) -> Result<(), Failure>,
    ) -> Result<(), Failure> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().map_err(unusable)?;
        let outcome = runtime.block_on(async {
            let token = std::env::var("PLUGSYNC_MONITOR_TOKEN").ok();
            let monitor = self.monitor.map(|address| Monitor::start(address, token, self.monitor_host.clone()));
            let (monitor, interrupts) =
                (monitor.transpose().map_err(unusable)?, Interrupts::catch().map_err(unusable)?);
            let mut attendance = Attendance { common: self, monitor, children: Children::default(), interrupts };
            let outcome = body(&mut attendance).await;
            attendance.children.finish().await;
            outcome
        });
        runtime.shutdown_background();
        outcome
    }
}

impl Attendance<'_> {
    /// Starts a process for each other node of the workspace, by the first invite, or prints its command, with the second.
    pub(super) fn start_siblings(
        &mut self,
        plan: &Plan,
        mut siblings: impl Iterator<Item = Sibling>,
        [nearby, public]: [&Invite; 2],
        credentials: Option<&str>,
    ) -> Result<(), Failure> {
        siblings.try_for_each(|sibling| {
            if self.common.alone {
                let (name, command) = (plan.node_name(sibling.node), sibling.command_in(plan, public));
                return Ok(console::say(&format!("Waiting for {name}. Keep its command from others:\n{command}"))?);
            }
            // A server's link covers all its guests, and a player's nodes each have their own.
            let network = self.common.network.as_deref().filter(|_| sibling.party.is_some());
            Ok(self.children.start(&sibling, plan, nearby, network, credentials)?)
        })
    }

    /// Runs a node until it ends or is told to, and reports on it. Times in `schedule` count from the game's start.
    pub(super) async fn see_through(
        &mut self,
        mut station: Station,
        mut schedule: VecDeque<(Time, Arc<Plan>)>,
        mut when_seated: impl FnMut(&mut Self, &Station) -> Result<(), Failure>,
    ) -> Result<(), Failure> {
        self.monitor.iter().try_for_each(|monitor| console::say(&format!("Monitor: {}", monitor.url())))?;
        let time_up = sleep_for(self.common.duration_s);
        tokio::pin!(time_up);
        let mut started = None;
        let outcome = loop {
            let next_change = started.zip(schedule.front()).map(|(started, (at, _))| started + *at - station.now());
            tokio::select! {
                biased;
                () = self.interrupts.next() => break Ok(()),
                () = &mut time_up => break Ok(()),
                () = sleep_for(next_change.map(Time::secs)) => {
                    if let Some(Err(problem)) = schedule.pop_front().map(|(_, plan)| station.evolve(&plan, None)) {
                        break Err(Failure::BrokenOff(problem.to_string()));
                    }
                }
                request = monitoring::next(&mut self.monitor) => monitoring::answer(request, &mut station),
                name = self.children.failure(), if started.is_none() => {
                    break Err(Failure::BrokenOff(format!("the process of {name} has failed")));
                }
                () = station.wait() => {}
            }
            let notices = Vec::from_iter(station.work(None));
            started = started.or_else(|| station.session().node().map(|_| station.now()));
            if let Some(ending) = station.session().ending() {
                break conclude(ending);
            }
            if notices.iter().any(|notice| matches!(notice, Notice::Seated(_))) {
                when_seated(self, &station)?;
            }
        };
        let outcome = match (outcome, station.session().seat()) {
            (Ok(()), None) if station.session().ending().is_none() => Err(Failure::BrokenOff(
                "stopped before the server had answered; check that it runs and can be reached".into(),
            )),
            (outcome, _) => outcome,
        };
        let summary = summary::of(&station);
        station.shut_down().await;
        summary.iter().try_for_each(|summary| console::say(summary))?;
        outcome
    }
}

fn conclude(ending: &Ending) -> Result<(), Failure> {
    match ending {
        Ending::Refused(_) => Err(unusable(ending).into()),
        _ if ending.is_orderly() => {
            tracing::info!("{ending}");
            Ok(())
        }
        _ => Err(Failure::BrokenOff(ending.to_string())),
    }
}

async fn sleep_for(seconds: Option<f64>) {
    match seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds.max(0.0)).ok()) {
        Some(duration) => tokio::time::sleep(duration).await,
        None => pending().await,
    }
}

/// An error whose text is "what; how to fix it".
pub(super) fn unusable(error: impl Display) -> Diagnostic {
    let text = error.to_string();
    let (what, how) = text.split_once("; ").unwrap_or((&text, "correct that, and try again"));
    Diagnostic::new(what, how)
}

pub(super) fn seconds(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|seconds| *seconds > 0.0 && *seconds <= 1e9).ok_or("give a number of seconds above 0")
}

pub(super) fn parse_secret(text: &str) -> Result<Secret, &'static str> {
    Secret::from_hex(text).map_err(|_| "it is not 32 hexadecimal digits")
}

pub(super) fn read_small(file: &Path) -> Result<Vec<u8>, Diagnostic> {
    let bytes = read_at_most(file, SMALL_FILE_BYTES);
    bytes.map_err(|error| Diagnostic::new(format!("cannot read {}: {error}", file.display()), "check the path"))
}
