//! Writes to the disk on a thread of its own, so that no tick waits for it.

use std::sync::mpsc::{Sender, channel};
use std::thread::{self, JoinHandle};

use plugsync_persistence::{Disk, Record};
use plugsync_workspace_model::Problem;
use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};

use crate::SetupError;

type WriterThread = JoinHandle<Result<(), Problem>>;

pub(super) struct DiskWriter {
    /// `None` once [`finish`](Self::finish) has been called.
    worker: Option<(Sender<Vec<Record>>, WriterThread)>,
    /// The result of each transaction. After a failure nothing more is written or reported.
    pub(super) outcomes: UnboundedReceiver<Result<(), String>>,
}

impl DiskWriter {
    pub(super) fn start(mut disk: Box<dyn Disk>) -> Result<Self, SetupError> {
        let (transactions, received) = channel::<Vec<Record>>();
        let (report, outcomes) = unbounded_channel();
        let thread = thread::Builder::new().name("plugsync-disk".into()).spawn(move || {
            for records in received {
                let outcome = disk.write(&records);
                // A node that has been dropped needs no result.
                let _ = report.send(outcome.clone().map_err(|problem| problem.to_string()));
                outcome?;
            }
            Ok(())
        });
        Ok(Self { worker: Some((transactions, thread.map_err(SetupError::Thread)?)), outcomes })
    }

    pub(super) fn write(&self, records: Vec<Record>) {
        if let Some((transactions, _)) = &self.worker {
            // If the thread has ended, it has reported why.
            let _ = transactions.send(records);
        }
    }

    /// Waits until everything is written and the disk is closed.
    pub(super) fn finish(&mut self) -> Result<(), Problem> {
        let Some((transactions, thread)) = self.worker.take() else { return Ok(()) };
        drop(transactions);
        thread.join().unwrap_or_else(|_| Err(Problem::new("the disk's thread has panicked", "correct that `Disk`")))
    }
}

impl Drop for DiskWriter {
    fn drop(&mut self) {
        if let Err(problem) = self.finish() {
            tracing::error!("{problem}");
        }
    }
}
