//! A snapshot in each of its forms, rendered once however many viewers ask.

use std::fmt::Display;
use std::sync::Arc;

use axum::body::Bytes;
use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse, Response};
use tokio::sync::OnceCell;
use tokio::task::spawn_blocking;

use crate::refusal::Refusal;
use crate::search::{Found, Search};
use crate::state::State;
use crate::state::store::Listing;
use crate::{Snapshot, metrics, modules};

#[derive(Debug, Clone, Copy)]
pub(crate) enum Form {
    State,
    Overview,
    Modules,
    Drawing,
    Metrics,
}

impl Form {
    fn content_type(self) -> &'static str {
        match self {
            Self::State | Self::Overview | Self::Modules => "application/json",
            Self::Drawing => "image/svg+xml",
            Self::Metrics => "text/plain; version=0.0.4; charset=utf-8",
        }
    }

    fn render(self, snapshot: &Snapshot) -> Result<String, Refusal> {
        match self {
            Self::State => serde_json::to_string(&State::of(snapshot, Listing::Rows)).map_err(failure),
            Self::Overview => serde_json::to_string(&State::of(snapshot, Listing::Points)).map_err(failure),
            Self::Modules => serde_json::to_string(&modules::of(&snapshot.plan)).map_err(failure),
            Self::Drawing => Ok(snapshot.plan.to_svg()),
            Self::Metrics => metrics::render(snapshot).map_err(failure),
        }
    }
}

pub(crate) struct Report {
    snapshot: Arc<Snapshot>,
    /// One for each [`Form`].
    bodies: [OnceCell<Bytes>; 5],
}

impl Report {
    pub(crate) fn new(snapshot: Snapshot) -> Self {
        Self { snapshot: Arc::new(snapshot), bodies: Default::default() }
    }

    pub(crate) async fn response(&self, form: Form) -> Result<Response, Refusal> {
        let snapshot = Arc::clone(&self.snapshot);
        // The game may share the runtime's only thread.
        let render =
            || async { spawn_blocking(move || form.render(&snapshot).map(Bytes::from)).await.map_err(failure)? };
        let body = self.bodies[form as usize].get_or_try_init(render).await?;
        Ok(([(CONTENT_TYPE, form.content_type())], body.clone()).into_response())
    }

    pub(crate) async fn search(&self, search: Search) -> Result<Found, Refusal> {
        let snapshot = Arc::clone(&self.snapshot);
        let found = spawn_blocking(move || search.run(&snapshot)).await.map_err(failure)?;
        found.map_err(|problem| Refusal::Unworkable(problem.to_string()))
    }
}

fn failure(error: impl Display) -> Refusal {
    tracing::error!(%error, "the monitor cannot render a snapshot");
    Refusal::RenderingFailed
}
