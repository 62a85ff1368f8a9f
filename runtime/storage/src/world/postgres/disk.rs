//! A world in PostgreSQL, as the disk of the lease's holder.

use std::mem;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use plugsync_persistence::{Disk, Outline, Record, Saved};
use plugsync_workspace_model::Problem;
use tokio::runtime::{Builder, Runtime};
use tokio::time::sleep;

use super::{GameRegistry, Lease};
use crate::world::error::WorldError;
use crate::world::records::Changes;
use crate::world::sections::{self, RecordEncoder};

const RETRY_PAUSE: Duration = Duration::from_millis(200);

/// While the database is away, a write waits for it.
pub struct DatabaseWorld {
    writer: Writer,
    saved: Saved,
    encoder: RecordEncoder,
    /// The header and the migrated entities, which go with the first write.
    first_changes: Changes,
    /// The runtime of the disk's own thread, which makes it at the first write.
    runtime: Option<Runtime>,
}

struct Writer {
    registry: GameRegistry,
    epoch: i64,
    commits: i64,
    is_stopping: Arc<AtomicBool>,
}

impl DatabaseWorld {
    /// Reads the world. The outer error is the database's, and may pass. The inner one says why this game cannot use the
    /// world. Once `is_stopping` is set, a write fails instead of waiting for the database.
    pub async fn read(
        lease: &mut Lease,
        outline: Outline,
        is_stopping: Arc<AtomicBool>,
    ) -> Result<Result<Self, Problem>, Problem> {
        let records = lease.registry.export().await?;
        // The lease must be renewed meanwhile, and a large world takes seconds to decode.
        let decoded = tokio::task::spawn_blocking(move || {
            let (saved, first_changes) = sections::read(&records, &outline)?;
            Ok((RecordEncoder::new(&outline, &saved), saved, first_changes))
        });
        let decoded = decoded.await.unwrap_or_else(|error| Err(WorldError::damaged(error)));
        let writer =
            Writer { registry: lease.registry.clone(), epoch: lease.epoch, commits: lease.commits, is_stopping };
        Ok(match decoded {
            Ok((encoder, saved, first_changes)) => Ok(Self { writer, saved, encoder, first_changes, runtime: None }),
            Err(error) => Err(lease.registry.problem("open the world in", error)),
        })
    }

    /// Whether the world has never been saved.
    pub fn is_new(&self) -> bool {
        self.writer.commits == 0
    }

    fn try_write(&mut self, records: &[Record]) -> Result<(), WorldError> {
        let mut changes = mem::take(&mut self.first_changes);
        changes.0.extend(self.encoder.encode(records)?.0);
        let runtime = self.runtime.take().map_or_else(|| Builder::new_current_thread().enable_all().build(), Ok);
        let runtime = runtime.map_err(|error| WorldError::new(error.to_string(), "raise the limit on open files"))?;
        self.runtime.insert(runtime).block_on(self.writer.write(&changes))
    }
}

impl Writer {
    async fn write(&mut self, changes: &Changes) -> Result<(), WorldError> {
        let mut has_waited = false;
        loop {
            match self.registry.write(self.epoch, self.commits + 1, changes).await {
                Ok(true) => break,
                Ok(false) => {
                    let why = "another process has taken over, or the database has lost a commit";
                    return Err(WorldError::new(why, "start again, which resumes from what the database has"));
                }
                Err(error) if error.is_transient && !self.is_stopping.load(Ordering::Relaxed) => {
                    if !mem::replace(&mut has_waited, true) {
                        tracing::warn!("waiting for the database: {}", error.why);
                    }
                    sleep(RETRY_PAUSE).await;
                }
                Err(error) => return Err(error.into()),
            }
        }
        if has_waited {
            tracing::info!("the database is back");
        }
        self.commits += 1;
        Ok(())
    }
}

impl Disk for DatabaseWorld {
    fn load(&mut self, _: &Outline) -> Result<Saved, Problem> {
        Ok(mem::take(&mut self.saved))
    }

    fn write(&mut self, records: &[Record]) -> Result<(), Problem> {
        self.try_write(records).map_err(|error| self.writer.registry.problem("save the world to", error))
    }
}
