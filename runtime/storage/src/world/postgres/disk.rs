//! A world in PostgreSQL, as the disk of the lease's holder.

use std::mem;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use plugsync_persistence::{Disk, Outline, ReadBack, Record, Saved};
use plugsync_workspace_model::{Problem, View};
use tokio::runtime::{Builder, Runtime};
use tokio::time::sleep;

use super::connection::DatabaseError;
use super::{GameRegistry, Lease};
use crate::world::error::WorldError;
use crate::world::records::Changes;
use crate::world::sections::{self, RecordCodec};

const RETRY_PAUSE: Duration = Duration::from_millis(200);

/// While the database is away, a write or a read waits for it.
pub struct DatabaseWorld {
    client: BlockingClient,
    epoch: i64,
    commits: i64,
    saved: Saved,
    codec: RecordCodec,
    /// The header and the migrated entities, which go with the first write.
    first_changes: Changes,
}

struct BlockingClient {
    registry: GameRegistry,
    is_stopping: Arc<AtomicBool>,
    /// The runtime of the disk's own thread, which makes it at the first request.
    runtime: Option<Runtime>,
}

impl DatabaseWorld {
    /// Reads the world. The outer error is the database's, and may pass. The inner one says why this game cannot use the
    /// world. Once `is_stopping` is set, a write fails instead of waiting for the database.
    pub async fn read(
        lease: &mut Lease,
        outline: Outline,
        is_stopping: Arc<AtomicBool>,
    ) -> Result<Result<Self, Problem>, Problem> {
        let mut records = lease.registry.export_without(&sections::paged_sections(&outline)).await?;
        if matches!(sections::has_changed_type(&records, &outline), Ok(true)) {
            records = lease.registry.export().await?;
        }
        // The lease must be renewed meanwhile, and a large world takes seconds to decode.
        let decoded = tokio::task::spawn_blocking(move || {
            let (saved, first_changes) = sections::read(&records, &outline)?;
            Ok((RecordCodec::new(&outline, &saved), saved, first_changes))
        });
        let decoded = decoded.await.unwrap_or_else(|error| Err(WorldError::damaged(error)));
        let client = BlockingClient { registry: lease.registry.clone(), is_stopping, runtime: None };
        let (epoch, commits) = (lease.epoch, lease.commits);
        Ok(match decoded {
            Ok((codec, saved, first_changes)) => Ok(Self { client, epoch, commits, saved, codec, first_changes }),
            Err(error) => Err(lease.registry.problem("open the world in", error)),
        })
    }

    /// Whether the world has never been saved.
    pub fn is_new(&self) -> bool {
        self.commits == 0
    }

    fn try_write(&mut self, records: &[Record]) -> Result<(), WorldError> {
        let mut changes = mem::take(&mut self.first_changes);
        changes.0.extend(self.codec.encode(records)?.0);
        let (epoch, number) = (self.epoch, self.commits + 1);
        if !self.client.retry(async |registry| registry.write(epoch, number, &changes).await)? {
            let why = "another process has taken over, or the database has lost a commit";
            return Err(WorldError::new(why, "start again, which resumes from what the database has"));
        }
        self.commits = number;
        Ok(())
    }

    fn try_read_back(&mut self, read: &ReadBack) -> Result<View, WorldError> {
        if !self.first_changes.0.is_empty() {
            self.try_write(&[])?;
        }
        let (section, mut tries) = (self.codec.section_of(read)?, 0);
        let records = self.client.retry(async |registry| {
            tries += 1;
            registry.read_entities(&section, &read.selection, tries - 1).await
        })?;
        self.codec.read_back(read, |visit| records.iter().try_for_each(|(key, value)| visit(key, value)))
    }
}

impl BlockingClient {
    /// Makes a request until the database answers it.
    fn retry<T>(
        &mut self,
        mut request: impl AsyncFnMut(&mut GameRegistry) -> Result<T, DatabaseError>,
    ) -> Result<T, WorldError> {
        let runtime = self.runtime.take().map_or_else(|| Builder::new_current_thread().enable_all().build(), Ok);
        let runtime = runtime.map_err(|error| WorldError::new(error.to_string(), "raise the limit on open files"))?;
        self.runtime.insert(runtime).block_on(async {
            let mut has_waited = false;
            loop {
                match request(&mut self.registry).await {
                    Err(error) if error.is_transient && !self.is_stopping.load(Ordering::Relaxed) => {
                        if !mem::replace(&mut has_waited, true) {
                            tracing::warn!("waiting for the database: {}", error.why);
                        }
                        sleep(RETRY_PAUSE).await;
                    }
                    Err(error) => return Err(error.into()),
                    Ok(answer) => {
                        if has_waited {
                            tracing::info!("the database is back");
                        }
                        return Ok(answer);
                    }
                }
            }
        })
    }
}

impl Disk for DatabaseWorld {
    fn load(&mut self, _: &Outline) -> Result<Saved, Problem> {
        Ok(mem::take(&mut self.saved))
    }

    fn write(&mut self, records: &[Record]) -> Result<(), Problem> {
        self.try_write(records).map_err(|error| self.client.registry.problem("save the world to", error))
    }

    fn read_back(&mut self, read: &ReadBack) -> Result<View, Problem> {
        self.try_read_back(read).map_err(|error| self.client.registry.problem("read the world in", error))
    }
}
