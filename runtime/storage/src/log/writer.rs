//! The server's side of a log.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::mpsc::{SyncSender, TrySendError, sync_channel};
use std::thread::{self, JoinHandle};

use plugsync_refinery::Plan;
use plugsync_runtime::{Node, Observation, Probe};
use plugsync_workspace_model::{NodeId, Problem, Store, Time, Write};

use super::entry::{Changes, Entry, Game};
use super::scribe::{Order, Scribe};

/// How often a store without rules is looked at.
const GLANCE: Time = Time::from_ms(50.0);
/// Entries that may wait for the disk. Past this the log ends, and the game goes on.
const MOST_WAITING: usize = 1 << 17;

/// Logs the session of a server that is the [sole authority](plugsync_runtime::require_sole_authority).
///
/// It must be the probe of every call to the session, and get a [`glance`](Self::glance) after each round of them.
pub struct LogWriter {
    path: PathBuf,
    /// `None` once the log has ended.
    orders: Option<SyncSender<Order>>,
    thread: JoinHandle<io::Result<()>>,
    failure: Option<io::Error>,
    snapshot_every: Time,
    /// When the next glance and the next snapshot are due, once the game has begun.
    due: Option<(Time, Time)>,
    /// Each store that the thread has yet to look at holds a clone.
    token: Arc<()>,
}

impl LogWriter {
    /// Starts a log in a file that is not there yet.
    pub fn create(path: &Path, plan: &Plan, snapshot_every: Time) -> Result<Self, Problem> {
        let refuse = |error: io::Error| {
            let is_taken = error.kind() == io::ErrorKind::AlreadyExists;
            let help =
                if is_taken { "each session needs a log of its own, so name a new file" } else { "check the path" };
            Problem::new(format!("cannot start the log {}: {error}", path.display()), help)
        };
        let (game, file) = (Game::of(plan).map_err(refuse)?, File::create_new(path).map_err(refuse)?);
        let (orders, taken) = sync_channel(MOST_WAITING);
        let thread = thread::Builder::new().name("plugsync-log".into()).spawn(move || Scribe::run(file, &taken));
        let (thread, (failure, due, token)) = (thread.map_err(refuse)?, Default::default());
        let mut writer = Self { path: path.into(), orders: Some(orders), thread, failure, snapshot_every, due, token };
        writer.send(Order::Write(Entry::Game(game)));
        Ok(writer)
    }

    /// Notes the plan that the game is about to change to.
    pub fn foretell(&mut self, plan: &Plan) {
        match Game::of(plan) {
            Ok(game) => self.send(Order::Write(Entry::Game(game))),
            Err(error) => self.give_up(Some(error)),
        }
    }

    /// Logs a snapshot if one is due, and what is new in the stores without rules.
    pub fn glance(&mut self, now: Time, node: &Node) {
        let Some((_, snapshot)) = self.due.filter(|(glance, _)| *glance <= now && Arc::strong_count(&self.token) == 1)
        else {
            return;
        };
        self.due = Some((now + GLANCE, if snapshot <= now { now + self.snapshot_every } else { snapshot }));
        self.look_at_all(now, node, snapshot <= now);
    }

    /// Ends the log with the node's stores as they are now, and waits until it is written.
    ///
    /// The log of a game that never began is removed.
    pub fn finish(mut self, last: Option<(Time, &Node)>) -> Result<(), Problem> {
        if let Some((time, node)) = last {
            self.look_at_all(time, node, true);
            self.send(Order::Write(Entry::End { time }));
        }
        self.orders = None;
        let written = self.thread.join().unwrap_or_else(|_| Err(io::Error::other("its thread has panicked")));
        if self.due.is_none() {
            return Ok(_ = fs::remove_file(&self.path));
        }
        written.and(self.failure.map_or(Ok(()), Err)).map_err(|error| {
            Problem::new(format!("the log {} ends early: {error}", self.path.display()), "it replays up to there")
        })
    }

    fn look_at_all(&mut self, now: Time, node: &Node, wants_snapshot: bool) {
        for (id, store) in node.stores().filter(|(_, it)| wants_snapshot || it.view().schema().rules().is_none()) {
            node.plan().architecture().sync_of(id).into_iter().for_each(|it| self.look(now, it, store, wants_snapshot));
        }
    }

    fn look(&mut self, time: Time, connector: usize, store: &Store, wants_snapshot: bool) {
        let (store, token) = (Box::new(store.clone()), Arc::clone(&self.token));
        self.send(Order::Look { time, connector, store, wants_snapshot, token });
    }

    fn send(&mut self, order: Order) {
        let Some(orders) = &self.orders else { return };
        match orders.try_send(order) {
            Err(TrySendError::Full(_)) => self.give_up(Some(io::Error::other("its disk cannot keep up"))),
            Err(TrySendError::Disconnected(_)) => self.give_up(None),
            Ok(()) => {}
        }
    }

    fn give_up(&mut self, failure: Option<io::Error>) {
        tracing::error!("the log {} cannot be written any further, and the game goes on without", self.path.display());
        (self.orders, self.failure) = (None, failure);
    }
}

impl Probe for LogWriter {
    fn observe(&mut self, time: Time, _: NodeId, connector: usize, observation: Observation<'_>) {
        match observation {
            Observation::Began { store, .. } => {
                self.due = Some((time, time + self.snapshot_every));
                self.look(time, connector, store, true);
            }
            Observation::Amended(_) => self.send(Order::Write(Entry::Amended { time, connector })),
            Observation::Decided { turn, verdict, adopted, store, .. } => {
                let adopted = adopted.map(|writes| {
                    let mut changes = Changes::of(store, BTreeSet::from_iter(writes.iter().map(Write::entity)));
                    let jumps = writes.iter().filter(|write| matches!(write, Write::Teleport(..)));
                    changes.teleported = jumps.map(|write| write.entity().to_string()).collect();
                    changes
                });
                let (turn, tick) = (turn.clone().into(), store.view().tick());
                self.send(Order::Write(Entry::Turn { time, connector, turn, tick, verdict, adopted }));
            }
            _ => {}
        }
    }

    fn wants_shifts(&self, _: Time) -> bool {
        false
    }
}
