//! The disk on which a trial's persistent stores are saved.

use plugsync_persistence::{Record, Saved};

#[derive(Default)]
pub(crate) struct VirtualDisk {
    /// What is durable.
    pub(crate) saved: Saved,
    /// The transactions that a crash would lose, oldest first, each with its process.
    pending: Vec<(u32, Vec<Record>)>,
}

impl VirtualDisk {
    pub(crate) fn start_write(&mut self, process: u32, records: Vec<Record>) {
        self.pending.push((process, records));
    }

    /// Makes a process's oldest transaction durable, unless the process has crashed since.
    pub(crate) fn finish_write(&mut self, process: u32) {
        if let Some(oldest) = self.pending.iter().position(|(writer, _)| *writer == process) {
            for record in self.pending.remove(oldest).1 {
                self.saved.apply(&record);
            }
        }
    }

    pub(crate) fn lose_pending_writes(&mut self, process: u32) {
        self.pending.retain(|(writer, _)| *writer != process);
    }
}
