//! The thread that encodes and writes a log.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::sync::Arc;
use std::sync::mpsc::Receiver;

use plugsync_persistence::Difference;
use plugsync_workspace_model::{EntityId, Store, Time};
use xxhash_rust::xxh3::xxh3_64;

use super::entry::{EntityChanges, FORMAT, LogEntry, MAGIC};

pub(super) enum LogCommand {
    Write(LogEntry),
    /// Logs what has changed in a store without rules, and a snapshot of any store if one is wanted. `in_flight` is
    /// dropped afterwards, which tells the server's side that the thread has caught up.
    CompareStore {
        time: Time,
        connector: usize,
        store: Box<Store>,
        wants_snapshot: bool,
        in_flight: Arc<()>,
    },
}

pub(super) struct WriterThread {
    file: BufWriter<File>,
    /// Each store without rules, as it was last logged.
    last_logged: BTreeMap<usize, Box<Store>>,
}

impl WriterThread {
    pub(super) fn run(file: File, commands: &Receiver<LogCommand>) -> io::Result<()> {
        let mut writer_thread = Self { file: BufWriter::new(file), last_logged: BTreeMap::new() };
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
            LogCommand::CompareStore { time, connector, store, wants_snapshot, in_flight: _in_flight } => {
                self.log_store(time, connector, store, wants_snapshot)
            }
        }
    }

    fn log_store(&mut self, time: Time, connector: usize, store: Box<Store>, wants_snapshot: bool) -> io::Result<()> {
        let changed =
            self.last_logged.get(&connector).map(|logged| changed_entities(logged, &store)).unwrap_or_default();
        if !changed.is_empty() {
            self.write(&LogEntry::Changes { time, connector, changes: EntityChanges::of(&store, changed) })?;
        }
        if wants_snapshot {
            let (world, past) =
                (EntityChanges::all_of(store.view()), store.past().map(EntityChanges::all_of).collect());
            let checksum = format!("{:016x}", store.checksum());
            self.write(&LogEntry::Snapshot { time, connector, checksum, world, past })?;
            self.sync()?;
        }
        if store.view().schema().rules().is_none() {
            self.last_logged.insert(connector, store);
        }
        Ok(())
    }

    fn write(&mut self, entry: &LogEntry) -> io::Result<()> {
        let json = serde_json::to_string(entry)?;
        writeln!(self.file, "{:016x} {json}", xxh3_64(json.as_bytes()))
    }

    fn sync(&mut self) -> io::Result<()> {
        self.file.flush().and_then(|()| self.file.get_ref().sync_data())
    }
}

fn changed_entities(before: &Store, after: &Store) -> Vec<EntityId> {
    let gone = before.view().ids().iter().copied().filter(|id| after.row(*id).is_none());
    let changed = after.view().entities().filter(|entity| {
        let earlier = before.row(entity.id()).map(|row| before.view().entity(row));
        earlier.is_none_or(|earlier| !Difference::new(after.view().schema(), *entity, earlier).is_none())
    });
    gone.chain(changed.map(|entity| entity.id())).collect()
}
