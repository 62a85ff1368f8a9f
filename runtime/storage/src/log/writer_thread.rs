//! The thread that encodes and writes a log.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::sync::Arc;
use std::sync::mpsc::Receiver;

use plugsync_persistence::Difference;
use plugsync_workspace_model::{EntityId, Store, Time};
use xxhash_rust::xxh3::xxh3_64;

use super::entry::{Changes, Entry};
use super::{FORMAT, MAGIC};

pub(super) enum Order {
    Write(Entry),
    /// Log what is new in a store without rules, and perhaps a snapshot. The `token` is dropped when that is done.
    Look {
        time: Time,
        connector: usize,
        store: Box<Store>,
        wants_snapshot: bool,
        token: Arc<()>,
    },
}

pub(super) struct Scribe {
    file: BufWriter<File>,
    /// Each store without rules, as it was last logged.
    shadows: BTreeMap<usize, Box<Store>>,
}

impl Scribe {
    pub(super) fn run(file: File, orders: &Receiver<Order>) -> io::Result<()> {
        let mut scribe = Self { file: BufWriter::new(file), shadows: BTreeMap::new() };
        writeln!(scribe.file, "{MAGIC}{FORMAT}")?;
        while let Ok(first) = orders.recv() {
            [first].into_iter().chain(orders.try_iter()).try_for_each(|order| scribe.obey(order))?;
            scribe.file.flush()?;
        }
        scribe.sync()
    }

    fn obey(&mut self, order: Order) -> io::Result<()> {
        let (time, connector, store, wants_snapshot, _token) = match order {
            Order::Write(entry) => return self.write(&entry),
            Order::Look { time, connector, store, wants_snapshot, token } => {
                (time, connector, store, wants_snapshot, token)
            }
        };
        let changed = self.shadows.get(&connector).map(|shadow| differing(shadow, &store)).unwrap_or_default();
        if !changed.is_empty() {
            self.write(&Entry::Changes { time, connector, changes: Changes::of(&store, changed) })?;
        }
        if wants_snapshot {
            let (world, past) = (Changes::all_of(store.view()), store.past().map(Changes::all_of).collect());
            let checksum = format!("{:016x}", store.checksum());
            self.write(&Entry::Snapshot { time, connector, checksum, world, past })?;
            self.sync()?;
        }
        if store.view().schema().rules().is_none() {
            self.shadows.insert(connector, store);
        }
        Ok(())
    }

    fn write(&mut self, entry: &Entry) -> io::Result<()> {
        let json = serde_json::to_string(entry)?;
        writeln!(self.file, "{:016x} {json}", xxh3_64(json.as_bytes()))
    }

    fn sync(&mut self) -> io::Result<()> {
        self.file.flush().and_then(|()| self.file.get_ref().sync_data())
    }
}

fn differing(before: &Store, after: &Store) -> Vec<EntityId> {
    let gone = before.view().ids().iter().copied().filter(|id| after.row(*id).is_none());
    let changed = after.view().entities().filter(|entity| {
        let earlier = before.row(entity.id()).map(|row| before.view().entity(row));
        earlier.is_none_or(|earlier| !Difference::new(after.view().schema(), *entity, earlier).is_none())
    });
    gone.chain(changed.map(|entity| entity.id())).collect()
}
