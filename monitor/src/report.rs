//! A snapshot in each of its forms, rendered once however many viewers ask.

use std::fmt::Display;
use std::sync::Arc;

use axum::body::Bytes;
use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse, Response};
use tokio::sync::OnceCell;
use tokio::task::spawn_blocking;

use crate::refusal::Refusal;
use crate::state::State;
use crate::{Snapshot, metrics};

#[derive(Debug, Clone, Copy)]
pub(crate) enum Form {
    State,
    Drawing,
    Metrics,
}

impl Form {
    fn content_type(self) -> &'static str {
        match self {
            Self::State => "application/json",
            Self::Drawing => "image/svg+xml",
            Self::Metrics => "text/plain; version=0.0.4; charset=utf-8",
        }
    }

    fn render(self, snapshot: &Snapshot) -> Result<String, Refusal> {
        match self {
            Self::State => serde_json::to_string(&State::of(snapshot)).map_err(failure),
            Self::Drawing => Ok(snapshot.plan.to_svg()),
            Self::Metrics => metrics::render(snapshot).map_err(failure),
        }
    }
}

pub(crate) struct Report {
    snapshot: Arc<Snapshot>,
    /// One for each [`Form`].
    bodies: [OnceCell<Bytes>; 3],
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
}

fn failure(error: impl Display) -> Refusal {
    tracing::error!(%error, "the monitor cannot render a snapshot");
    Refusal::RenderingFailed
}
