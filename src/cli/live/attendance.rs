//! The loop that sees a node through, from its start to its summary.

use std::collections::VecDeque;
use std::future::pending;
use std::pin::pin;
use std::time::Duration;

use plugsync_live::LiveNode;
use plugsync_monitor::Monitor;
use plugsync_refinery::Plan;
use plugsync_runtime::{Ending, Notice, Probe, Session};
use plugsync_storage::LogWriter;
use plugsync_testbed::Change;
use plugsync_workspace_model::document::Diagnostic;
use plugsync_workspace_model::{NodeId, Problem, Time};

use super::children::Children;
use super::interrupts::Interrupts;
use super::{JoinCommand, LiveFlags, explained, monitoring, start_page, summary, unusable};
use crate::cli::record::{Recorder, stores_of};
use crate::cli::{Failure, console};

/// The changes to make, each with its time since the game's start.
pub(in crate::cli) type Schedule = VecDeque<(Time, Change)>;

/// What `serve` and `join` each add to the loop.
pub(in crate::cli) trait Duties {
    /// Once the node has a seat.
    fn take_seat(&mut self, attendance: &mut Attendance<'_>, station: &mut LiveNode) -> Result<(), Failure>;

    /// Once a gateway takes players.
    fn announce_gateway(&self, _node: NodeId, _address: &str) -> Result<(), Failure> {
        Ok(())
    }

    /// Starts one more instance of a workspace.
    fn add_server(&self, _attendance: &mut Attendance<'_>, _workspace: &str) -> Result<(), Diagnostic> {
        Err(Diagnostic::new("only the first server can add another", "ask there"))
    }
}

/// One process's part in a live game.
pub(in crate::cli) struct Attendance<'f> {
    flags: &'f LiveFlags,
    monitor: Option<Monitor>,
    children: Children,
    interrupts: Interrupts,
    recorder: Option<Recorder>,
    pub(in crate::cli) log: Option<LogWriter>,
}

impl<'f> Attendance<'f> {
    /// Runs `body` on a runtime of its own, and leaves no child behind however that ends.
    pub(in crate::cli) fn run(
        flags: &'f LiveFlags,
        body: impl AsyncFnOnce(&mut Self) -> Result<(), Failure>,
    ) -> Result<(), Failure> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().map_err(unusable)?;
        let outcome = runtime.block_on(async {
            let (monitor, interrupts) = (start_monitor(flags)?, Interrupts::catch().map_err(unusable)?);
            let recorder = flags.record.open()?;
            let mut attendance =
                Self { flags, monitor, children: Children::default(), interrupts, recorder, log: None };
            let outcome = body(&mut attendance).await;
            attendance.children.finish().await;
            outcome
        });
        // The look-up of a host's name cannot be cancelled, and must not hold up the exit.
        runtime.shutdown_background();
        outcome
    }

    /// Starts a process for another node or, with `--alone`, asks the user to.
    pub(in crate::cli) fn summon(&mut self, name: String, command: &JoinCommand) -> Result<(), Diagnostic> {
        if self.flags.alone {
            let request = format!("Waiting for {name}. Keep its command from others:\n{}", command.for_shell());
            return console::say(&request).map_err(|errors| unusable(errors.summary()));
        }
        self.children.start(name, command)
    }

    /// Runs a node until it ends or is told to, says goodbye to its peers, and reports on it.
    pub(in crate::cli) async fn see_through(
        &mut self,
        mut station: LiveNode,
        schedule: Schedule,
        duties: &mut dyn Duties,
    ) -> Result<(), Failure> {
        let outcome = self.play(&mut station, schedule, duties).await;
        let summary = summary::of(&station);
        let last = station.session().node().map(|node| (station.now(), node));
        let logged = self.log.take().map_or(Ok(()), |log| log.finish(last));
        let saved = station.save_and_leave();
        // Every file is written before the wait for the peers, since Windows ends a process 5 s after its console closes.
        let recorded = self.recorder.take().map_or(Ok(()), Recorder::finish);
        station.shut_down().await;
        let said = summary.map_or(Ok(()), |summary| console::say(&summary));
        outcome?;
        saved.and(logged).map_err(|problem| Failure::Broken(problem.to_string()))?;
        recorded?;
        Ok(said?)
    }

    async fn play(
        &mut self,
        station: &mut LiveNode,
        mut schedule: Schedule,
        duties: &mut dyn Duties,
    ) -> Result<(), Failure> {
        self.monitor.iter().try_for_each(|monitor| console::say(&format!("Monitor: {}", monitor.url())))?;
        let mut time_up = pin!(sleep_for(self.flags.duration));
        let (mut is_seated, mut started) = (false, None);
        loop {
            if station.session().seat().is_some() && !std::mem::replace(&mut is_seated, true) {
                duties.take_seat(self, station)?;
            }
            let next_change = started.zip(schedule.front()).map(|(started, (at, _))| started + *at - station.now());
            tokio::select! {
                biased;
                () = self.interrupts.next() => return stop(station.session()),
                () = &mut time_up => return stop(station.session()),
                () = sleep_for(next_change.map(wait_of)) => self.make_change(station, &mut schedule, duties)?,
                request = monitoring::next(&mut self.monitor) => {
                    let mut log = self.log.take();
                    monitoring::answer(request, station, &mut log, |workspace| duties.add_server(self, workspace));
                    self.log = log;
                }
                // Once the game runs, the session notices by itself, and knows more about why.
                name = self.children.failure(), if started.is_none() => {
                    return Err(Failure::Broken(format!("the process of {name} has failed")));
                }
                () = station.wait() => {}
            }
            if let Some(recorder) = &mut self.recorder {
                recorder.glance(station.now(), stores_of(station.session().node()));
            }
            for notice in Vec::from_iter(station.work(probe_of(&mut self.log))) {
                match notice {
                    Notice::Started(_) => started = Some(station.now()),
                    Notice::Gateway { node, address } => duties.announce_gateway(node, &address)?,
                    _ => {}
                }
            }
            if let Some((log, node)) = self.log.as_mut().zip(station.session().node()) {
                log.glance(station.now(), node);
            }
            if let Some(ending) = station.session().ending() {
                return conclude(ending);
            }
        }
    }

    fn make_change(
        &mut self,
        station: &mut LiveNode,
        schedule: &mut Schedule,
        duties: &dyn Duties,
    ) -> Result<(), Failure> {
        match (schedule.pop_front(), station.session().seat()) {
            (Some((_, Change::Evolve(plan))), _) => {
                evolve(station, &plan, &mut self.log).map_err(|it| Failure::Broken(it.to_string()))
            }
            (Some((_, Change::Join(server))), Some((_, plan))) => {
                Ok(duties.add_server(self, &plan.architecture().workspaces[usize::from(server.index)].name)?)
            }
            // The server may have died meanwhile, which is no reason to end the game.
            (Some((_, Change::Drain(server))), _) => {
                station.drain_server(server).unwrap_or_else(|problem| tracing::warn!("{problem}"));
                Ok(())
            }
            _ => Ok(()),
        }
    }
}

fn probe_of(log: &mut Option<LogWriter>) -> Option<&mut dyn Probe> {
    log.as_mut().map(|log| log as _)
}

/// Changes the game to a plan that follows its present one, in sight of the log.
pub(super) fn evolve(station: &mut LiveNode, next: &Plan, log: &mut Option<LogWriter>) -> Result<(), Problem> {
    log.iter_mut().for_each(|log| log.foretell(next));
    station.evolve(next, probe_of(log))
}

fn start_monitor(flags: &LiveFlags) -> Result<Option<Monitor>, Diagnostic> {
    let start = |address| start_page(|token| Monitor::start(address, token, flags.monitor_host.clone()), "--monitor");
    flags.monitor.map(start).transpose()
}

/// A guest that was never let in has not succeeded, even if it is the user who gives up.
fn stop(session: &Session) -> Result<(), Failure> {
    let why = "stopped before the server had answered; check that it runs and can be reached";
    if session.seat().is_some() && session.node().is_none() {
        tracing::warn!("the game never started, since a node that it needs did not join");
    }
    Ok(session.seat().map(drop).ok_or_else(|| unusable(why))?)
}

fn conclude(ending: &Ending) -> Result<(), Failure> {
    match ending {
        Ending::Refused(_) => Err(explained(ending, "check that the server runs, and that this is its invite").into()),
        _ if ending.is_orderly() => {
            tracing::info!("{ending}");
            Ok(())
        }
        _ => Err(Failure::Broken(ending.to_string())),
    }
}

/// A time that has passed takes no waiting.
fn wait_of(time: Time) -> Duration {
    Duration::from_nanos(time.nanos().try_into().unwrap_or(0))
}

pub(in crate::cli) async fn sleep_for(duration: Option<Duration>) {
    match duration {
        Some(duration) => tokio::time::sleep(duration).await,
        None => pending().await,
    }
}
