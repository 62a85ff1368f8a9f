//! The server's line to the game loop, which keeps viewers from loading it.

use std::sync::Arc;
use std::time::Duration;

use serde::Deserialize;
use tokio::sync::mpsc::error::TrySendError;
use tokio::sync::{Mutex, mpsc, oneshot};
use tokio::time::{Instant, timeout};

use crate::Request;
use crate::refusal::Refusal;
use crate::report::Report;
use crate::search::{Found, Search};

const MOST_WAITING_REQUESTS: usize = 8;
/// How long one snapshot serves every viewer.
const FRESH_FOR: Duration = Duration::from_millis(50);
const LOOK_TIME: Duration = Duration::from_secs(3);
/// A swap may wait for peers.
const SWAP_TIME: Duration = Duration::from_secs(20);

pub(crate) struct Game {
    requests: mpsc::Sender<Request>,
    /// Stays locked while the loop is asked, so that viewers who come meanwhile share the answer.
    latest: Mutex<Option<(Instant, Arc<Report>)>>,
    /// Locked during a search, so that searches take at most one core from the game.
    searching: Mutex<()>,
}

/// The body of a request to swap.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Swap {
    pub(crate) connector: String,
    pub(crate) module: String,
    pub(crate) interval_ms: Option<f64>,
}

/// The body of a request to add a server.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct AddServer {
    pub(crate) workspace: String,
}

/// The body of a request to drain one.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Drain {
    pub(crate) server: String,
}

impl Game {
    /// The server's end of a line, and the loop's.
    pub(crate) fn new() -> (Self, mpsc::Receiver<Request>) {
        let (requests, queue) = mpsc::channel(MOST_WAITING_REQUESTS);
        (Self { requests, latest: Mutex::new(None), searching: Mutex::new(()) }, queue)
    }

    pub(crate) async fn look(&self) -> Result<Arc<Report>, Refusal> {
        timeout(LOOK_TIME, self.fresh_report()).await.map_err(|_| Refusal::NoAnswer)?
    }

    pub(crate) async fn search(&self, search: Search) -> Result<Found, Refusal> {
        let report = self.look().await?;
        let _turn = self.searching.lock().await;
        report.search(search).await
    }

    /// Asks for a change, and waits until it has been made or refused.
    pub(crate) async fn change(
        &self,
        request: impl FnOnce(oneshot::Sender<Result<(), String>>) -> Request,
    ) -> Result<(), Refusal> {
        let answer = ask(&self.requests, request);
        timeout(SWAP_TIME, answer).await.map_err(|_| Refusal::Unconfirmed)??.map_err(Refusal::Unworkable)?;
        // Whoever made the change must not be shown what was before it.
        *self.latest.lock().await = None;
        Ok(())
    }

    async fn fresh_report(&self) -> Result<Arc<Report>, Refusal> {
        let mut latest = self.latest.lock().await;
        if let Some((taken, report)) = &*latest
            && taken.elapsed() < FRESH_FOR
        {
            return Ok(Arc::clone(report));
        }
        let report = Arc::new(Report::new(ask(&self.requests, Request::Look).await?));
        *latest = Some((Instant::now(), Arc::clone(&report)));
        Ok(report)
    }
}

/// Puts a request to a loop, unless too many wait, and waits for its answer.
pub(crate) async fn ask<R, T>(
    queue: &mpsc::Sender<R>,
    request: impl FnOnce(oneshot::Sender<T>) -> R,
) -> Result<T, Refusal> {
    let (reply, answer) = oneshot::channel();
    queue.try_send(request(reply)).map_err(|error| match error {
        TrySendError::Full(_) => Refusal::Busy,
        TrySendError::Closed(_) => Refusal::NoAnswer,
    })?;
    answer.await.map_err(|_| Refusal::NoAnswer)
}
