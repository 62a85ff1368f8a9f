//! Uses the disk on a thread of its own, so that no tick waits for it.

use std::sync::mpsc::{Sender, channel};
use std::thread::{self, JoinHandle};

use plugsync_persistence::{Disk, DiskJob, Selection};
use plugsync_runtime::Input;
use plugsync_workspace_model::architecture::ComponentId;
use plugsync_workspace_model::{Problem, View};
use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};

use crate::SetupError;

type WriterThread = JoinHandle<Result<(), Problem>>;

pub(super) enum DiskOutcome {
    Written,
    ReadBack(ComponentId, View),
    Failed(String),
}

impl DiskOutcome {
    pub(super) fn as_input(&self) -> Input<'_> {
        match self {
            Self::Written => Input::Saved(Ok(())),
            Self::ReadBack(store, entities) => Input::ReadBack(*store, entities),
            Self::Failed(why) => Input::Saved(Err(why)),
        }
    }
}

pub(super) struct DiskWriter {
    /// `None` once [`finish`](Self::finish) has been called.
    worker: Option<(Sender<DiskJob>, WriterThread)>,
    /// The result of each job. After a failure nothing more is written or reported.
    pub(super) outcomes: UnboundedReceiver<DiskOutcome>,
}

impl DiskWriter {
    pub(super) fn start(mut disk: Box<dyn Disk>) -> Result<Self, SetupError> {
        let (jobs, received) = channel();
        let (report, outcomes) = unbounded_channel();
        let thread = thread::Builder::new().name("plugsync-disk".into()).spawn(move || {
            for job in received {
                let outcome = match job {
                    DiskJob::Write(records) => disk.write(&records).map(|()| DiskOutcome::Written),
                    DiskJob::ReadBack(read) => disk.read_back(&read).map(|entities| {
                        if matches!(read.selection, Selection::AllBut(_)) && !entities.is_empty() {
                            tracing::info!("restoring {} entities from the stored world", entities.len());
                        }
                        DiskOutcome::ReadBack(read.store, entities)
                    }),
                };
                // A node that has been dropped needs no result.
                let failed = |problem: &Problem| drop(report.send(DiskOutcome::Failed(problem.to_string())));
                drop(report.send(outcome.inspect_err(failed)?));
            }
            Ok(())
        });
        Ok(Self { worker: Some((jobs, thread.map_err(SetupError::Thread)?)), outcomes })
    }

    pub(super) fn queue(&self, job: DiskJob) {
        if let Some((jobs, _)) = &self.worker {
            // If the thread has ended, it has reported why.
            let _ = jobs.send(job);
        }
    }

    /// Waits until everything is written and the disk is closed.
    pub(super) fn finish(&mut self) -> Result<(), Problem> {
        let Some((jobs, thread)) = self.worker.take() else { return Ok(()) };
        drop(jobs);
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
