//! The disk on which a trial's persistent stores are saved.

use plugsync_persistence::{DiskJob, Saved};

#[derive(Default)]
pub(crate) struct VirtualDisk {
    /// What is durable.
    pub(crate) saved: Saved,
    /// The jobs that a crash would lose, oldest first, each with its process.
    pending: Vec<(u32, DiskJob)>,
}

impl VirtualDisk {
    pub(crate) fn start(&mut self, process: u32, job: DiskJob) {
        self.pending.push((process, job));
    }

    /// Ends and returns a process's oldest job, unless the process has crashed since. A transaction is then durable.
    pub(crate) fn finish(&mut self, process: u32) -> Option<DiskJob> {
        let oldest = self.pending.iter().position(|(owner, _)| *owner == process)?;
        let (_, job) = self.pending.remove(oldest);
        if let DiskJob::Write(records) = &job {
            records.iter().for_each(|record| self.saved.apply(record));
        }
        Some(job)
    }

    pub(crate) fn lose_pending_jobs(&mut self, process: u32) {
        self.pending.retain(|(owner, _)| *owner != process);
    }
}
