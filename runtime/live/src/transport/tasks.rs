use std::mem;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::time::Duration;

use tokio::runtime::Handle;
use tokio::task::JoinSet;

use crate::SetupError;

/// Owns every task of a transport, and ends them when it is dropped.
#[derive(Debug, Default)]
pub(super) struct TaskSet(Arc<Mutex<JoinSet<()>>>);

/// Spawns tasks into a [`TaskSet`] without keeping the set alive.
#[derive(Debug, Clone)]
pub(super) struct TaskSpawner {
    tasks: Weak<Mutex<JoinSet<()>>>,
    runtime: Handle,
}

impl TaskSet {
    /// A spawner for the tokio runtime that the caller is in.
    pub(super) fn spawner(&self) -> Result<TaskSpawner, SetupError> {
        let runtime = Handle::try_current().map_err(|_| SetupError::NoRuntime)?;
        Ok(TaskSpawner { tasks: Arc::downgrade(&self.0), runtime })
    }

    /// Waits for the tasks to end by themselves, and aborts those that are still running after `time_limit`.
    pub(super) async fn finish_within(self, time_limit: Duration) {
        let mut tasks = mem::take(&mut *lock(&self.0));
        drop(self);
        let _ = tokio::time::timeout(time_limit, async { while tasks.join_next().await.is_some() {} }).await;
        tasks.shutdown().await;
    }
}

impl TaskSpawner {
    /// Starts a task, unless the transport is gone.
    pub(super) fn start(&self, task: impl Future<Output = ()> + Send + 'static) {
        let Some(tasks) = self.tasks.upgrade() else { return };
        let mut tasks = lock(&tasks);
        // A finished task keeps its memory until it is joined.
        while tasks.try_join_next().is_some() {}
        tasks.spawn_on(task, &self.runtime);
    }
}

fn lock(tasks: &Mutex<JoinSet<()>>) -> MutexGuard<'_, JoinSet<()>> {
    tasks.lock().unwrap_or_else(PoisonError::into_inner)
}
