//! The web server's handle on the game loop. It queues requests and shares snapshots, so that viewers cannot overload
//! the loop.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use serde::Deserialize;
use tokio::sync::mpsc::error::TrySendError;
use tokio::sync::{Mutex, mpsc, oneshot};
use tokio::time::{Instant, timeout};

use crate::Request;
use crate::http_error::HttpError;
use crate::render::RenderedSnapshot;
use crate::search::{EntitySearch, SearchPage};

const MAX_WAITING_REQUESTS: usize = 8;
/// How long a snapshot is reused for every viewer.
const SNAPSHOT_MAX_AGE: Duration = Duration::from_millis(50);
const SNAPSHOT_TIMEOUT: Duration = Duration::from_secs(3);
/// The time-out for a change such as a swap. It is long, because a swap may wait for peers.
const CHANGE_TIMEOUT: Duration = Duration::from_secs(20);

pub(crate) struct GameLoopHandle {
    requests: mpsc::Sender<Request>,
    /// The latest snapshot and its time. The lock is held while the loop is asked for a new one, so that viewers who
    /// arrive meanwhile share the answer.
    latest: Mutex<Option<(Instant, Arc<RenderedSnapshot>)>>,
    /// Locked during a search, so that searches take at most one core from the game.
    searching: Mutex<()>,
    wants_whole_world: AtomicBool,
}

/// The body of a request to swap a module.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Swap {
    pub(crate) connector: String,
    pub(crate) module: String,
    pub(crate) interval_ms: Option<f64>,
}

/// The body of a request to change a connector's attributes.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct SetAttributes {
    pub(crate) connector: String,
    pub(crate) set: BTreeMap<String, String>,
}

/// The body of a request to add a server.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct AddServer {
    pub(crate) workspace: String,
}

/// The body of a request to drain a server.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Drain {
    pub(crate) server: String,
}

impl GameLoopHandle {
    /// Returns the web server's handle, and the queue from which the game loop takes the requests.
    pub(crate) fn new() -> (Self, mpsc::Receiver<Request>) {
        let (requests, queue) = mpsc::channel(MAX_WAITING_REQUESTS);
        (
            Self {
                requests,
                latest: Mutex::new(None),
                searching: Mutex::new(()),
                wants_whole_world: AtomicBool::new(false),
            },
            queue,
        )
    }

    pub(crate) async fn snapshot(&self) -> Result<Arc<RenderedSnapshot>, HttpError> {
        timeout(SNAPSHOT_TIMEOUT, self.fresh_snapshot()).await.map_err(|_| HttpError::NoAnswer)?
    }

    pub(crate) fn ask_for_whole_world(&self) {
        self.wants_whole_world.store(true, Ordering::Relaxed);
    }

    pub(crate) async fn search(&self, search: EntitySearch) -> Result<SearchPage, HttpError> {
        let rendered = self.snapshot().await?;
        let _turn = self.searching.lock().await;
        rendered.search(search).await
    }

    /// Asks for a change, and waits until it has been made or refused.
    pub(crate) async fn change(
        &self,
        request: impl FnOnce(oneshot::Sender<Result<(), String>>) -> Request,
    ) -> Result<(), HttpError> {
        let answer = send_request(&self.requests, request);
        timeout(CHANGE_TIMEOUT, answer)
            .await
            .map_err(|_| HttpError::Unconfirmed)??
            .map_err(HttpError::Unprocessable)?;
        // Drops the cached snapshot, so that the viewer who made the change is not shown the state from before it.
        *self.latest.lock().await = None;
        Ok(())
    }

    async fn fresh_snapshot(&self) -> Result<Arc<RenderedSnapshot>, HttpError> {
        let mut latest = self.latest.lock().await;
        if let Some((taken, rendered)) = &*latest
            && taken.elapsed() < SNAPSHOT_MAX_AGE
        {
            return Ok(Arc::clone(rendered));
        }
        let wants_whole_world = self.wants_whole_world.swap(false, Ordering::Relaxed);
        let snapshot = send_request(&self.requests, |reply| Request::GetSnapshot { wants_whole_world, reply }).await?;
        let rendered = Arc::new(RenderedSnapshot::new(snapshot));
        *latest = Some((Instant::now(), Arc::clone(&rendered)));
        Ok(rendered)
    }
}

/// Queues a request for a game loop and waits for the answer. Fails at once if the queue is full.
pub(crate) async fn send_request<R, T>(
    queue: &mpsc::Sender<R>,
    request: impl FnOnce(oneshot::Sender<T>) -> R,
) -> Result<T, HttpError> {
    let (reply, answer) = oneshot::channel();
    queue.try_send(request(reply)).map_err(|error| match error {
        TrySendError::Full(_) => HttpError::Busy,
        TrySendError::Closed(_) => HttpError::NoAnswer,
    })?;
    answer.await.map_err(|_| HttpError::NoAnswer)
}
