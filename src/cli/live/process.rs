//! The main loop of a process that runs a live node, from the node's start to its summary.

use std::collections::VecDeque;
use std::future::pending;
use std::pin::pin;
use std::time::Duration;

use plugsync_live::LiveNode;
use plugsync_monitor::Monitor;

use plugsync_runtime::{Ending, Notice, Session};
use plugsync_storage::LogWriter;
use plugsync_testbed::Change;
use plugsync_workspace_model::document::Diagnostic;
use plugsync_workspace_model::{NodeId, Time};

use super::children::ChildProcesses;
use super::errors::{bad_input, bad_input_with_help};
use super::monitoring::start_page;
use super::session_log::{evolve, probe_of};
use super::stop_signals::StopSignals;
use super::{JoinCommand, LiveFlags, monitoring, summary};
use crate::cli::record::{MovementRecorder, stores_of};
use crate::cli::{CommandFailure, console};

/// The changes to make, each with its time since the game's start.
pub(in crate::cli) type ChangeSchedule = VecDeque<(Time, Change)>;

/// What differs between `serve` and `join` in the main loop.
pub(in crate::cli) trait ProcessRole {
    /// Called once, when the session has assigned this process its node.
    fn on_joined(&mut self, process: &mut LiveProcess<'_>, live_node: &mut LiveNode) -> Result<(), CommandFailure>;

    /// Called when a gateway starts to accept players.
    fn on_gateway_opened(&self, _node: NodeId, _address: &str) -> Result<(), CommandFailure> {
        Ok(())
    }

    /// Starts one more instance of a workspace.
    fn add_server(&self, _attendance: &mut LiveProcess<'_>, _workspace: &str) -> Result<(), Diagnostic> {
        Err(Diagnostic::new("only the first server can add another", "ask there"))
    }
}

/// What a process has besides its live node: the monitor, child processes, signal handlers, the recorder and the log.
pub(in crate::cli) struct LiveProcess<'f> {
    flags: &'f LiveFlags,
    monitor: Option<Monitor>,
    children: ChildProcesses,
    stop_signals: StopSignals,
    recorder: Option<MovementRecorder>,
    pub(in crate::cli) log: Option<LogWriter>,
}

impl<'f> LiveProcess<'f> {
    /// Runs `body` on a new tokio runtime, and ends all child processes however `body` ends.
    pub(in crate::cli) fn run(
        flags: &'f LiveFlags,
        body: impl AsyncFnOnce(&mut Self) -> Result<(), CommandFailure>,
    ) -> Result<(), CommandFailure> {
        let runtime = plugsync_live::current_thread_runtime().map_err(bad_input)?;
        let outcome = runtime.block_on(async {
            let (monitor, stop_signals) = (start_monitor(flags)?, StopSignals::catch().map_err(bad_input)?);
            let recorder = flags.record.open()?;
            let mut process =
                Self { flags, monitor, children: ChildProcesses::default(), stop_signals, recorder, log: None };
            let outcome = body(&mut process).await;
            process.children.finish().await;
            outcome
        });
        // A DNS look-up cannot be cancelled, and must not hold up the exit.
        runtime.shutdown_background();
        outcome
    }

    /// Starts a process for another node. With `--alone`, prints the command for the user to run instead.
    pub(in crate::cli) fn launch_node(&mut self, name: String, command: &JoinCommand) -> Result<(), Diagnostic> {
        if self.flags.alone {
            let request = format!("Waiting for {name}. Keep its command from others:\n{}", command.for_shell());
            return console::print(&request).map_err(|errors| bad_input(errors.summary()));
        }
        self.children.start(name, command)
    }

    /// Runs a node until it ends or is stopped. Then writes its files, says goodbye to its peers, and prints its
    /// summary.
    pub(in crate::cli) async fn run_node(
        &mut self,
        mut live_node: LiveNode,
        schedule: ChangeSchedule,
        role: &mut dyn ProcessRole,
    ) -> Result<(), CommandFailure> {
        let outcome = self.main_loop(&mut live_node, schedule, role).await;
        let summary = summary::of(&live_node);
        let last = live_node.session().node().map(|node| (live_node.now(), node));
        let logged = self.log.take().map_or(Ok(()), |log| log.finish(last));
        let saved = live_node.save_and_leave();
        // Files are written before the wait for the peers, since Windows ends a process 5 s after its console closes.
        let recorded = self.recorder.take().map_or(Ok(()), MovementRecorder::finish);
        live_node.shut_down().await;
        let printed = summary.map_or(Ok(()), |summary| console::print(&summary));
        outcome?;
        saved.and(logged).map_err(|problem| CommandFailure::Broken(problem.to_string()))?;
        recorded?;
        Ok(printed?)
    }

    async fn main_loop(
        &mut self,
        live_node: &mut LiveNode,
        mut schedule: ChangeSchedule,
        role: &mut dyn ProcessRole,
    ) -> Result<(), CommandFailure> {
        if let Some(monitor) = &self.monitor {
            console::print(&format!("Monitor: {}", monitor.url()))?;
        }
        let mut time_up = pin!(sleep_for(self.flags.duration));
        let (mut has_joined, mut started) = (false, None);
        loop {
            if live_node.session().seat().is_some() && !std::mem::replace(&mut has_joined, true) {
                role.on_joined(self, live_node)?;
            }
            let next_change = started.zip(schedule.front()).map(|(started, (at, _))| started + *at - live_node.now());
            tokio::select! {
                biased;
                () = self.stop_signals.next() => return stop(live_node.session()),
                () = &mut time_up => return stop(live_node.session()),
                () = sleep_for(next_change.map(wait_duration)) => self.apply_next_change(live_node, &mut schedule, role)?,
                request = monitoring::next(&mut self.monitor) => {
                    let mut log = self.log.take();
                    monitoring::answer(request, live_node, &mut log, |workspace| role.add_server(self, workspace));
                    self.log = log;
                }
                // Once the game runs, the session notices a failed child by itself, and knows more about the cause.
                name = self.children.failure(), if started.is_none() => {
                    return Err(CommandFailure::Broken(format!("the process of {name} has failed")));
                }
                () = live_node.wait() => {}
            }
            if let Some(recorder) = &mut self.recorder {
                recorder.sample_if_due(live_node.now(), stores_of(live_node.session().node()));
            }
            for notice in Vec::from_iter(live_node.work(probe_of(&mut self.log))) {
                match notice {
                    Notice::Started(_) => started = Some(live_node.now()),
                    Notice::Gateway { node, address } => role.on_gateway_opened(node, &address)?,
                    _ => {}
                }
            }
            if let Some((log, node)) = self.log.as_mut().zip(live_node.session().node()) {
                log.poll(live_node.now(), node);
            }
            if let Some(ending) = live_node.session().ending() {
                return outcome_of(ending);
            }
        }
    }

    fn apply_next_change(
        &mut self,
        live_node: &mut LiveNode,
        schedule: &mut ChangeSchedule,
        role: &dyn ProcessRole,
    ) -> Result<(), CommandFailure> {
        match (schedule.pop_front(), live_node.session().seat()) {
            (Some((_, Change::Evolve(plan))), _) => {
                evolve(live_node, &plan, &mut self.log).map_err(|it| CommandFailure::Broken(it.to_string()))
            }
            (Some((_, Change::Join(server))), Some((_, plan))) => {
                Ok(role.add_server(self, &plan.architecture().workspaces[usize::from(server.index)].name)?)
            }
            // The server may have died meanwhile, which is no reason to end the game.
            (Some((_, Change::Drain(server))), _) => {
                live_node.drain_server(server).unwrap_or_else(|problem| tracing::warn!("{problem}"));
                Ok(())
            }
            _ => Ok(()),
        }
    }
}

fn start_monitor(flags: &LiveFlags) -> Result<Option<Monitor>, Diagnostic> {
    let start = |address| start_page(|token| Monitor::start(address, token, flags.monitor_host.clone()), "--monitor");
    flags.monitor.map(start).transpose()
}

/// The outcome of a stop by signal or by `--duration-s`. A client that was never admitted has failed, even if it is the
/// user who gave up.
fn stop(session: &Session) -> Result<(), CommandFailure> {
    let why = "stopped before the server had answered; check that it runs and can be reached";
    if session.seat().is_some() && session.node().is_none() {
        tracing::warn!("the game never started, since a node that it needs did not join");
    }
    Ok(session.seat().map(drop).ok_or_else(|| bad_input(why))?)
}

fn outcome_of(ending: &Ending) -> Result<(), CommandFailure> {
    match ending {
        Ending::Refused(_) => {
            Err(bad_input_with_help(ending, "check that the server runs, and that this is its invite").into())
        }
        _ if ending.is_orderly() => {
            tracing::info!("{ending}");
            Ok(())
        }
        _ => Err(CommandFailure::Broken(ending.to_string())),
    }
}

/// The time to wait, which is zero if `time` is negative.
fn wait_duration(time: Time) -> Duration {
    Duration::from_nanos(time.nanos().try_into().unwrap_or(0))
}

pub(in crate::cli) async fn sleep_for(duration: Option<Duration>) {
    match duration {
        Some(duration) => tokio::time::sleep(duration).await,
        None => pending().await,
    }
}
