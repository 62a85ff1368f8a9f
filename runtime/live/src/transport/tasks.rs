use std::net::UdpSocket;
use std::pin::Pin;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::time::{Duration, Instant};
use std::{io, mem};

use quinn::{AsyncTimer, AsyncUdpSocket, Runtime, TokioRuntime};
use tokio::runtime::Handle;
use tokio::task::{AbortHandle, JoinSet};

use crate::SetupError;

/// Owns every task of a transport, and ends them when it is dropped.
///
/// Quinn's own tasks are among them. Left alone, they would keep the port for several round trips.
#[derive(Debug, Default)]
pub(super) struct Tasks(Arc<Mutex<JoinSet<()>>>);

/// Adds to the [`Tasks`] without keeping them alive.
#[derive(Debug, Clone)]
pub(super) struct Spawner {
    tasks: Weak<Mutex<JoinSet<()>>>,
    runtime: Handle,
}

impl Tasks {
    /// A spawner onto the runtime that the caller is in.
    pub(super) fn spawner(&self) -> Result<Spawner, SetupError> {
        let runtime = Handle::try_current().map_err(|_| SetupError::NoRuntime)?;
        Ok(Spawner { tasks: Arc::downgrade(&self.0), runtime })
    }

    /// Waits for the tasks to end by themselves, and ends those that take too long.
    pub(super) async fn finish_within(self, patience: Duration) {
        let mut tasks = mem::take(&mut *lock(&self.0));
        drop(self);
        let _ = tokio::time::timeout(patience, async { while tasks.join_next().await.is_some() {} }).await;
        tasks.shutdown().await;
    }
}

impl Spawner {
    /// Starts a task, unless the transport is gone.
    pub(super) fn start(&self, task: impl Future<Output = ()> + Send + 'static) -> Option<AbortHandle> {
        let tasks = self.tasks.upgrade()?;
        let mut tasks = lock(&tasks);
        // A finished task keeps its memory until it is joined.
        while tasks.try_join_next().is_some() {}
        Some(tasks.spawn_on(task, &self.runtime))
    }
}

impl Runtime for Spawner {
    fn spawn(&self, task: Pin<Box<dyn Future<Output = ()> + Send>>) {
        self.start(task);
    }

    fn new_timer(&self, deadline: Instant) -> Pin<Box<dyn AsyncTimer>> {
        TokioRuntime.new_timer(deadline)
    }

    fn wrap_udp_socket(&self, socket: UdpSocket) -> io::Result<Arc<dyn AsyncUdpSocket>> {
        TokioRuntime.wrap_udp_socket(socket)
    }
}

fn lock(tasks: &Mutex<JoinSet<()>>) -> MutexGuard<'_, JoinSet<()>> {
    tasks.lock().unwrap_or_else(PoisonError::into_inner)
}
