//! The thread that encodes and writes a log.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::sync::Arc;
use std::sync::mpsc::Receiver;

use plugsync_persistence::Difference;
use plugsync_workspace_model::{EntityId, Store, Time, View, WorkspaceId};
use xxhash_rust::xxh3::xxh3_64;

use super::entry::{EntityChanges, FORMAT, LogEntry, MAGIC};

pub(super) enum LogCommand {
    Write(LogEntry),
    /// Logs the `states` of the `changed` entities of a store. Those that have no state are gone.
    /// `in_flight` is dropped afterwards, which tells the server's side that the thread has caught up.
    Changes {
        time: Time,
        connector: usize,
        changed: ChangedEntities,
        states: Box<View>,
        in_flight: Arc<()>,
    },
    /// Logs a snapshot. Unless the log `has_turns` that lead to it, the store's last changes come first.
    Snapshot {
        time: Time,
        connector: usize,
        store: Box<Store>,
        has_turns: bool,
        in_flight: Arc<()>,
    },
}

/// The entities that some commits may have changed or despawned.
#[derive(Default)]
pub(super) struct ChangedEntities {
    pub(super) written: BTreeSet<EntityId>,
    /// The players who have sent news of entities that they are the masters of.
    pub(super) senders: BTreeSet<WorkspaceId>,
    /// Whether any entity may have changed.
    pub(super) is_everything: bool,
}

pub(super) struct WriterThread {
    file: BufWriter<File>,
    /// Each store whose changes are logged, as it was last logged.
    last_logged: BTreeMap<usize, Box<Store>>,
    /// For each of those stores, its entities' counts of teleports.
    teleports: BTreeMap<usize, BTreeMap<EntityId, u32>>,
}

impl WriterThread {
    pub(super) fn run(file: File, commands: &Receiver<LogCommand>) -> io::Result<()> {
        let mut writer_thread =
            Self { file: BufWriter::new(file), last_logged: BTreeMap::new(), teleports: BTreeMap::new() };
        writeln!(writer_thread.file, "{MAGIC}{FORMAT}")?;
        while let Ok(first) = commands.recv() {
            for command in [first].into_iter().chain(commands.try_iter()) {
                writer_thread.execute(command)?;
            }
            writer_thread.file.flush()?;
        }
        writer_thread.sync()
    }

    fn execute(&mut self, command: LogCommand) -> io::Result<()> {
        match command {
            LogCommand::Write(entry) => self.write(&entry),
            LogCommand::Changes { time, connector, changed, states, in_flight: _in_flight } => {
                let Some(logged) = self.last_logged.get(&connector) else { return Ok(()) };
                let ChangedEntities { mut written, senders, is_everything } = changed;
                written.extend(logged.view().ids().iter().filter(|_| is_everything));
                written.extend(senders.iter().flat_map(|owner| logged.owned_by(*owner)));
                self.log_changes(time, connector, written, &states)
            }
            LogCommand::Snapshot { time, connector, store, has_turns, in_flight: _in_flight } => {
                self.log_snapshot(time, connector, store, has_turns)
            }
        }
    }

    /// Logs the `states` that differ from the logged ones, and the removal of the `candidates` that have no state.
    fn log_changes(
        &mut self,
        time: Time,
        connector: usize,
        mut candidates: BTreeSet<EntityId>,
        states: &View,
    ) -> io::Result<()> {
        let Some(logged) = self.last_logged.get_mut(&connector) else { return Ok(()) };
        let (mut changed, mut teleported) = (Vec::new(), Vec::new());
        let counts = self.teleports.entry(connector).or_default();
        for (entity, &count) in states.entities().zip(states.teleports()) {
            candidates.remove(&entity.id());
            let earlier = logged.row(entity.id()).map(|row| logged.view().entity(row));
            if counts.insert(entity.id(), count).is_some_and(|earlier| earlier != count) {
                teleported.push(entity.id().to_string());
                changed.push(entity.id());
            } else if earlier.is_none_or(|earlier| !Difference::new(states.schema(), entity, earlier).is_none()) {
                changed.push(entity.id());
            }
        }
        candidates.iter().for_each(|gone| _ = counts.remove(gone));
        changed.extend(candidates.into_iter().filter(|id| logged.remove(*id).is_some()));
        if changed.is_empty() {
            return Ok(());
        }
        logged.overwrite(states, time);
        let mut changes = EntityChanges::of(logged, changed);
        changes.teleported = teleported;
        self.write(&LogEntry::Changes { time, connector, changes })
    }

    fn log_snapshot(&mut self, time: Time, connector: usize, store: Box<Store>, has_turns: bool) -> io::Result<()> {
        let logged = self.last_logged.get(&connector).into_iter().flat_map(|logged| logged.view().ids());
        self.log_changes(time, connector, logged.copied().collect(), store.view())?;
        let (world, past) = (EntityChanges::all_of(store.view()), store.past().map(EntityChanges::all_of).collect());
        let checksum = format!("{:016x}", store.checksum());
        self.write(&LogEntry::Snapshot { time, connector, checksum, world, past })?;
        if !has_turns {
            let counts = store.view().ids().iter().copied().zip(store.view().teleports().iter().copied());
            self.teleports.insert(connector, counts.collect());
            self.last_logged.insert(connector, store);
        }
        self.sync()
    }

    fn write(&mut self, entry: &LogEntry) -> io::Result<()> {
        let json = serde_json::to_string(entry)?;
        writeln!(self.file, "{:016x} {json}", xxh3_64(json.as_bytes()))
    }

    fn sync(&mut self) -> io::Result<()> {
        self.file.flush().and_then(|()| self.file.get_ref().sync_data())
    }
}
