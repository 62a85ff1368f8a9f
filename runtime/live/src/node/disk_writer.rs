//! Writes to the disk on a thread of its own, so that no tick waits for it.

use std::sync::mpsc::{Sender, channel};
use std::thread::{self, JoinHandle};

use plugsync_persistence::{Disk, Record};
use plugsync_workspace_model::Problem;
use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};

use crate::SetupError;

type Writer = JoinHandle<Result<(), Problem>>;

pub(super) struct Clerk {
    /// `None` once it has been told to finish.
    desk: Option<(Sender<Vec<Record>>, Writer)>,
    /// One for each transaction. None follows a failure, and nothing is written after one.
    pub(super) outcomes: UnboundedReceiver<Result<(), String>>,
}

impl Clerk {
    pub(super) fn start(mut disk: Box<dyn Disk>) -> Result<Self, SetupError> {
        let ((orders, taken), (report, outcomes)) = (channel::<Vec<Record>>(), unbounded_channel());
        let thread = thread::Builder::new().name("plugsync-disk".into()).spawn(move || {
            taken.iter().try_for_each(|records| {
                let outcome = disk.write(&records);
                // A station that has gone needs no answer.
                let _ = report.send(outcome.clone().map_err(|problem| problem.to_string()));
                outcome
            })
        });
        Ok(Self { desk: Some((orders, thread.map_err(SetupError::Thread)?)), outcomes })
    }

    pub(super) fn write(&self, records: Vec<Record>) {
        if let Some((orders, _)) = &self.desk {
            // If the thread has ended, it has reported why.
            let _ = orders.send(records);
        }
    }

    /// Waits until all is written, and the disk is closed.
    pub(super) fn finish(&mut self) -> Result<(), Problem> {
        let Some((orders, thread)) = self.desk.take() else { return Ok(()) };
        drop(orders);
        thread.join().unwrap_or_else(|_| Err(Problem::new("the disk's thread has panicked", "correct that `Disk`")))
    }
}

impl Drop for Clerk {
    fn drop(&mut self) {
        self.finish().unwrap_or_else(|problem| tracing::error!("{problem}"));
    }
}
