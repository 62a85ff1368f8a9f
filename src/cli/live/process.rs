//! The main loop of a process that runs a live node, from the node's start to its summary.

use std::collections::VecDeque;
use std::future::pending;
use std::time::{Duration, Instant};

use plugsync_live::LiveNode;
use plugsync_monitor::Monitor;
use plugsync_runtime::{Notice, Session};
use plugsync_storage::LogWriter;
use plugsync_testbed::Change;
use plugsync_workspace_model::document::Diagnostic;
use plugsync_workspace_model::{NodeId, Time};

use super::children::ChildProcesses;
use super::errors::bad_input;
use super::monitoring::start_page;
use super::session_log::{evolve, probe_of};
use super::stop_signals::StopSignals;
use super::{JoinCommand, LiveFlags, Stop, monitoring, summary};
use crate::cli::record::{MovementRecorder, stores_of};
use crate::cli::{CommandFailure, console};

/// How long a server that is asked to stop may take to hand over its zones. Kubernetes kills a process after 30 s.
const DRAIN_WITHIN: Duration = Duration::from_secs(20);
/// How long a process that will run another node waits for its goodbye to arrive, since its peer may be dead.
const SHORT_GOODBYE: Duration = Duration::from_millis(300);
const ROLE_CHECK_INTERVAL: Duration = Duration::from_millis(100);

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
    fn add_server(&self, _process: &mut LiveProcess<'_>, _workspace: &str) -> Result<(), Diagnostic> {
        Err(Diagnostic::new("only the first server can add another", "ask there"))
    }

    /// Whether the process tries another session when this one fails.
    fn runs_again(&self) -> bool {
        false
    }

    /// Called several times a second in a process that [runs again](Self::runs_again). Returns why it should not wait
    /// for this session to end by itself, if it should not.
    fn poll(&self, _session: &Session) -> Option<String> {
        None
    }

    /// Called with [`poll`](Self::poll). Returns the servers that a host must drop, because their leases have ended.
    fn expired_servers(&self, _session: &Session) -> Vec<NodeId> {
        Vec::new()
    }

    /// Called before the node saves its world for the last time.
    fn on_stopping(&self) {}
}

/// What a process has besides its live node: the monitor, child processes, signal handlers, the recorder and the log.
pub(in crate::cli) struct LiveProcess<'f> {
    flags: &'f LiveFlags,
    monitor: Option<Monitor>,
    children: ChildProcesses,
    stop_signals: StopSignals,
    recorder: Option<MovementRecorder>,
    pub(in crate::cli) log: Option<LogWriter>,
    started: Option<Instant>,
    is_stopping: bool,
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
            let mut process = Self {
                flags,
                monitor,
                children: ChildProcesses::default(),
                stop_signals,
                recorder,
                log: None,
                started: None,
                is_stopping: false,
            };
            if let Some(monitor) = &process.monitor {
                console::print(&format!("Monitor: {}", monitor.url()))?;
            }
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

    /// Waits for some `work` between two nodes. `None` if the process must stop first.
    pub(in crate::cli) async fn until_stopped<T>(&mut self, work: impl Future<Output = T>) -> Option<T> {
        let time_up = sleep_for(self.time_left());
        tokio::select! {
            biased;
            () = self.stop_signals.next() => {}
            () = time_up => {}
            result = work => return Some(result),
        }
        self.is_stopping = true;
        None
    }

    /// Whether a signal or `--duration-s` has asked the process to stop.
    pub(in crate::cli) fn is_stopping(&self) -> bool {
        self.is_stopping
    }

    /// What is left of `--duration-s`, which counts from the first call.
    fn time_left(&mut self) -> Option<Duration> {
        let started = self.started.get_or_insert_with(Instant::now);
        self.flags.duration.map(|duration| duration.saturating_sub(started.elapsed()))
    }

    /// Runs a node until it ends or is stopped. Then writes its files, says goodbye to its peers, and prints its
    /// summary.
    pub(in crate::cli) async fn run_node(
        &mut self,
        mut live_node: LiveNode,
        schedule: ChangeSchedule,
        role: &mut dyn ProcessRole,
    ) -> Result<Stop, CommandFailure> {
        let outcome = self.main_loop(&mut live_node, schedule, role).await;
        self.set_ready(false);
        if self.is_stopping {
            live_node.gather_unsaved(probe_of(&mut self.log)).await;
        }
        role.on_stopping();
        let goes_on = role.runs_again() && outcome.as_ref().is_ok_and(|stop| stop.reason_to_retry().is_some());
        let summary = summary::of(&live_node).filter(|_| !goes_on);
        let last = live_node.session().node().map(|node| (live_node.now(), node));
        let logged = self.log.take().map_or(Ok(()), |log| log.finish(last));
        let saved = live_node.save_and_leave();
        // Files are written before the wait for the peers, since Windows ends a process 5 s after its console closes.
        let recorded = self.recorder.take().map_or(Ok(()), MovementRecorder::finish);
        tokio::select! {
            () = live_node.shut_down() => {}
            () = sleep_for(goes_on.then_some(SHORT_GOODBYE)) => {}
        }
        let printed = summary.map_or(Ok(()), |summary| console::print(&summary));
        let stop = outcome?;
        saved.and(logged).map_err(|problem| CommandFailure::Broken(problem.to_string()))?;
        recorded?;
        Ok(printed.map(|()| stop)?)
    }

    async fn main_loop(
        &mut self,
        live_node: &mut LiveNode,
        mut schedule: ChangeSchedule,
        role: &mut dyn ProcessRole,
    ) -> Result<Stop, CommandFailure> {
        let mut time_up = Box::pin(sleep_for(self.time_left()));
        let mut role_checks = tokio::time::interval(ROLE_CHECK_INTERVAL);
        let (mut has_joined, mut started) = (false, None);
        loop {
            if live_node.session().seat().is_some() && !std::mem::replace(&mut has_joined, true) {
                role.on_joined(self, live_node)?;
            }
            let next_change = started.zip(schedule.front()).map(|(started, (at, _))| started + *at - live_node.now());
            tokio::select! {
                biased;
                () = self.stop_signals.next() => {
                    if std::mem::replace(&mut self.is_stopping, true) || !live_node.ask_to_be_drained() {
                        return Ok(requested_stop(live_node.session()));
                    }
                    tracing::info!("draining; a second signal stops at once");
                    self.set_ready(false);
                    time_up = Box::pin(sleep_for(Some(DRAIN_WITHIN)));
                }
                () = &mut time_up => {
                    self.is_stopping = true;
                    return Ok(requested_stop(live_node.session()));
                }
                _ = role_checks.tick(), if role.runs_again() => {
                    if let Some(why) = role.poll(live_node.session()).filter(|_| !self.is_stopping) {
                        return Ok(Stop::Abandoned(why));
                    }
                    for server in role.expired_servers(live_node.session()) {
                        live_node.drop_node(server, "its lease in the database has ended", probe_of(&mut self.log));
                    }
                }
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
                    Notice::Started(_) => {
                        started = Some(live_node.now());
                        self.set_ready(true);
                    }
                    Notice::Gateway { node, address } => role.on_gateway_opened(node, &address)?,
                    _ => {}
                }
            }
            if let Some((log, node)) = self.log.as_mut().zip(live_node.session().node()) {
                log.poll(live_node.now(), node);
            }
            if let Some(ending) = live_node.session().ending() {
                if !self.is_stopping {
                    return Ok(Stop::Ended(ending.clone()));
                }
                tracing::info!("{ending}");
                return Ok(requested_stop(live_node.session()));
            }
        }
    }

    fn set_ready(&self, is_ready: bool) {
        if let Some(monitor) = &self.monitor {
            monitor.set_ready(is_ready);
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

fn requested_stop(session: &Session) -> Stop {
    if session.seat().is_some() && session.node().is_none() {
        tracing::warn!("the game never started, since a node that it needs did not join");
    }
    Stop::Requested { was_admitted: session.seat().is_some() }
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
