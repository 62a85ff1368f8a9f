//! The server's side of a log. It queues entries for a thread, so that the game never waits for the disk.
//!
//! The writer reads the masters' commit logs as a probe. It logs each turn of a store with rules. For any other store
//! it collects what the commits change, and logs the latest states at intervals.
//!
//! Several masters have no one order of turns. So for their stores it logs the states of the host's copy at intervals, and
//! each turn that they report with the entities that it found.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::mpsc::{SyncSender, TrySendError, sync_channel};
use std::thread::{self, JoinHandle};

use plugsync_refinery::Plan;
use plugsync_runtime::{Node, Observation, OperationRun, Probe};
use plugsync_workspace_model::architecture::Masters;
use plugsync_workspace_model::{NodeId, Problem, Store, Time, View, Write};

use super::entry::{EntityChanges, LogEntry, LoggedGame};
use super::writer_thread::{ChangedEntities, LogCommand, WriterThread};

/// How often a store without rules has its changes logged.
const POLL_INTERVAL: Time = Time::from_ms(50.0);
/// How many commands may wait for the disk. Beyond this the log ends, and the game continues without it.
const MAX_QUEUED_COMMANDS: usize = 1 << 17;

/// Logs the session of a server that [has every store](plugsync_runtime::require_every_store).
///
/// Pass the writer as the probe of every call to the session, and call [`poll`](Self::poll) after each round of calls.
pub struct LogWriter {
    path: PathBuf,
    /// `None` once the log has ended.
    commands: Option<SyncSender<LogCommand>>,
    thread: JoinHandle<io::Result<()>>,
    failure: Option<io::Error>,
    snapshot_every: Time,
    /// When the next check for changes and the next snapshot are due. `None` until the game has begun.
    due: Option<(Time, Time)>,
    /// By connector, what has been committed to each store without rules since it was last queued.
    unlogged: BTreeMap<usize, ChangedEntities>,
    /// Whether the first snapshot of the stores that have several masters has been asked for.
    has_polled: bool,
    /// The connectors that have several masters, each with its store's version as last queued.
    several_masters: BTreeMap<usize, StoreVersion>,
    /// Each set of states that is queued for the thread holds a clone of this, so a count of 1 means that none is queued.
    in_flight: Arc<()>,
}

/// It differs after any change to a store. A despawn alone leaves the revision as it is.
#[derive(Default, Clone, Copy, PartialEq, Eq)]
struct StoreVersion {
    revision: u64,
    entities: usize,
}

impl LogWriter {
    /// Starts a log in a new file. It is an error if the file exists.
    pub fn create(path: &Path, plan: &Plan, snapshot_every: Time) -> Result<Self, Problem> {
        let refuse = |error: io::Error| {
            let is_taken = error.kind() == io::ErrorKind::AlreadyExists;
            let help =
                if is_taken { "each session needs a log of its own, so name a new file" } else { "check the path" };
            Problem::new(format!("cannot start the log {}: {error}", path.display()), help)
        };
        let (game, file) = (LoggedGame::of(plan).map_err(refuse)?, File::create_new(path).map_err(refuse)?);
        let (commands, receiver) = sync_channel(MAX_QUEUED_COMMANDS);
        let thread =
            thread::Builder::new().name("plugsync-log".into()).spawn(move || WriterThread::run(file, &receiver));
        let syncs = plan.architecture().syncs.iter().enumerate();
        let several_masters = syncs.filter(|(_, sync)| sync.terms.masters != Masters::Authority);
        let mut writer = Self {
            path: path.into(),
            commands: Some(commands),
            thread: thread.map_err(refuse)?,
            failure: None,
            snapshot_every,
            due: None,
            unlogged: BTreeMap::new(),
            has_polled: false,
            several_masters: several_masters.map(|(connector, _)| (connector, StoreVersion::default())).collect(),
            in_flight: Arc::default(),
        };
        writer.send(LogCommand::Write(LogEntry::Game(game)));
        Ok(writer)
    }

    /// Logs the plan that the game is about to change to.
    pub fn log_next_plan(&mut self, plan: &Plan) {
        match LoggedGame::of(plan) {
            Ok(game) => self.send(LogCommand::Write(LogEntry::Game(game))),
            Err(error) => self.abort(Some(error)),
        }
    }

    /// Logs a snapshot if one is due, and what has changed in the stores whose turns are not replayed.
    pub fn poll(&mut self, now: Time, node: &Node) {
        if !self.several_masters.is_empty() && !std::mem::replace(&mut self.has_polled, true) {
            // No observation tells when a store of several masters begins.
            self.due = Some((now, now));
        }
        let Some((_, snapshot)) = self.due.filter(|(poll, _)| *poll <= now && self.is_idle()) else {
            return;
        };
        self.due = Some((now + POLL_INTERVAL, if snapshot <= now { now + self.snapshot_every } else { snapshot }));
        self.queue_all_stores(now, node, snapshot <= now);
    }

    /// Whether the thread has written the states of every earlier [`poll`](Self::poll). Until it has, a poll does nothing.
    pub fn is_idle(&self) -> bool {
        Arc::strong_count(&self.in_flight) == 1
    }

    /// Ends the log with the node's stores as they are now, and waits until it is written.
    ///
    /// The log of a game that never began is removed.
    pub fn finish(mut self, last: Option<(Time, &Node)>) -> Result<(), Problem> {
        if let Some((time, node)) = last {
            self.queue_all_stores(time, node, true);
            self.send(LogCommand::Write(LogEntry::End { time }));
        }
        self.commands = None;
        let written = self.thread.join().unwrap_or_else(|_| Err(io::Error::other("its thread has panicked")));
        if self.due.is_none() {
            // A log that cannot be removed is only clutter, so that is no error.
            let _ = fs::remove_file(&self.path);
            return Ok(());
        }
        written.and(self.failure.map_or(Ok(()), Err)).map_err(|error| {
            Problem::new(format!("the log {} ends early: {error}", self.path.display()), "it replays up to there")
        })
    }

    fn queue_all_stores(&mut self, now: Time, node: &Node, wants_snapshot: bool) {
        for (id, store) in node.stores() {
            let Some(connector) = node.plan().architecture().sync_of(id) else { continue };
            let version = StoreVersion { revision: store.revision(), entities: store.view().len() };
            if self
                .several_masters
                .get_mut(&connector)
                .is_some_and(|queued| std::mem::replace(queued, version) != version)
            {
                self.unlogged.entry(connector).or_default().is_everything = true;
            }
            match self.unlogged.remove(&connector) {
                _ if wants_snapshot => self.queue_snapshot(now, connector, store),
                Some(changed) => self.queue_changes(now, connector, store, changed),
                None => {}
            }
        }
    }

    fn queue_changes(&mut self, time: Time, connector: usize, store: &Store, mut changed: ChangedEntities) {
        let mut states = Box::new(View::new(Arc::clone(store.view().schema())));
        if changed.is_everything {
            states.copy_all(store.view());
        } else {
            changed.written.extend(changed.senders.iter().flat_map(|owner| store.owned_by(*owner)));
            let rows = changed.written.iter().filter_map(|id| store.row(*id)).map(|row| row..row + 1);
            states.copy_from(store.view(), &Vec::from_iter(rows));
        }
        self.send(LogCommand::Changes { time, connector, changed, states, in_flight: Arc::clone(&self.in_flight) });
    }

    fn queue_snapshot(&mut self, time: Time, connector: usize, store: &Store) {
        let (store, in_flight) = (Box::new(store.clone()), Arc::clone(&self.in_flight));
        let has_turns = store.view().schema().rules().is_some() && !self.several_masters.contains_key(&connector);
        self.send(LogCommand::Snapshot { time, connector, store, has_turns, in_flight });
    }

    fn send(&mut self, command: LogCommand) {
        let Some(commands) = &self.commands else { return };
        match commands.try_send(command) {
            Err(TrySendError::Full(_)) => self.abort(Some(io::Error::other("its disk cannot keep up"))),
            Err(TrySendError::Disconnected(_)) => self.abort(None),
            Ok(()) => {}
        }
    }

    fn abort(&mut self, failure: Option<io::Error>) {
        tracing::error!("the log {} cannot be written any further, and the game goes on without", self.path.display());
        self.commands = None;
        self.failure = failure;
    }
}

impl Probe for LogWriter {
    fn observe(&mut self, time: Time, _: NodeId, connector: usize, observation: Observation<'_>) {
        match observation {
            Observation::Began { store, .. } => {
                self.due = Some((time, time + self.snapshot_every));
                self.queue_snapshot(time, connector, store);
            }
            Observation::Committed { writes, .. } if self.commands.is_some() => {
                self.unlogged.entry(connector).or_default().written.extend(writes.iter().map(Write::entity));
            }
            Observation::Received { owner } if self.commands.is_some() => {
                self.unlogged.entry(connector).or_default().senders.insert(owner);
            }
            Observation::Amended(_) => self.send(LogCommand::Write(LogEntry::Amended { time, connector })),
            Observation::Ran(OperationRun { turn, runner, verdict, effect }) => {
                let (turn, verdict, adopted) = (turn.clone().into(), *verdict, Some(EntityChanges::default()));
                let effect =
                    effect.as_ref().map(|(before, after)| (EntityChanges::all_of(before), format!("{after:016x}")));
                self.send(LogCommand::Write(LogEntry::Turn {
                    time,
                    connector,
                    turn,
                    tick: 0,
                    verdict,
                    adopted,
                    effect,
                    runner: Some(*runner),
                }));
            }
            Observation::Decided { turn, verdict, adopted, store, .. }
                if !self.several_masters.contains_key(&connector) =>
            {
                let adopted = adopted.map(|writes| {
                    let mut changes = EntityChanges::of(store, BTreeSet::from_iter(writes.iter().map(Write::entity)));
                    let jumps = writes.iter().filter(|write| matches!(write, Write::Teleport(..)));
                    changes.teleported = jumps.map(|write| write.entity().to_string()).collect();
                    changes
                });
                let (turn, tick) = (turn.clone().into(), store.view().tick());
                self.send(LogCommand::Write(LogEntry::Turn {
                    time,
                    connector,
                    turn,
                    tick,
                    verdict,
                    adopted,
                    effect: None,
                    runner: None,
                }));
            }
            _ => {}
        }
    }

    fn wants_shifts(&self, _: Time) -> bool {
        false
    }
}
