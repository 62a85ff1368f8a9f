//! A snapshot in each of its formats, each rendered once however many viewers ask.

use std::fmt::Display;
use std::sync::Arc;

use axum::body::Bytes;
use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse, Response};
use tokio::sync::OnceCell;
use tokio::task::spawn_blocking;

use crate::http_error::HttpError;
use crate::search::{EntitySearch, SearchPage};
use crate::state::NodeState;
use crate::state::store::EntityDetail;
use crate::{NodeSnapshot, metrics, modules};

#[derive(Debug, Clone, Copy)]
pub(crate) enum SnapshotView {
    State,
    Overview,
    Modules,
    Drawing,
    Metrics,
}

impl SnapshotView {
    fn content_type(self) -> &'static str {
        match self {
            Self::State | Self::Overview | Self::Modules => "application/json",
            Self::Drawing => "image/svg+xml",
            Self::Metrics => "text/plain; version=0.0.4; charset=utf-8",
        }
    }

    fn render(self, snapshot: &NodeSnapshot) -> Result<String, HttpError> {
        match self {
            Self::State => serde_json::to_string(&NodeState::of(snapshot, EntityDetail::Rows)).map_err(failure),
            Self::Overview => serde_json::to_string(&NodeState::of(snapshot, EntityDetail::Points)).map_err(failure),
            Self::Modules => serde_json::to_string(&modules::of(&snapshot.plan)).map_err(failure),
            Self::Drawing => Ok(snapshot.plan.to_svg()),
            Self::Metrics => metrics::render(snapshot).map_err(failure),
        }
    }
}

pub(crate) struct RenderedSnapshot {
    snapshot: Arc<NodeSnapshot>,
    /// The cached body for each [`SnapshotView`].
    bodies: [OnceCell<Bytes>; 5],
}

impl RenderedSnapshot {
    pub(crate) fn new(snapshot: NodeSnapshot) -> Self {
        Self { snapshot: Arc::new(snapshot), bodies: Default::default() }
    }

    pub(crate) async fn response(&self, format: SnapshotView) -> Result<Response, HttpError> {
        let snapshot = Arc::clone(&self.snapshot);
        // Rendering runs on a blocking thread, since the game may share the runtime's only thread.
        let render =
            || async { spawn_blocking(move || format.render(&snapshot).map(Bytes::from)).await.map_err(failure)? };
        let body = self.bodies[format as usize].get_or_try_init(render).await?;
        Ok(([(CONTENT_TYPE, format.content_type())], body.clone()).into_response())
    }

    pub(crate) async fn search(&self, search: EntitySearch) -> Result<SearchPage, HttpError> {
        let snapshot = Arc::clone(&self.snapshot);
        let found = spawn_blocking(move || search.run(&snapshot)).await.map_err(failure)?;
        found.map_err(|problem| HttpError::Unprocessable(problem.to_string()))
    }
}

fn failure(error: impl Display) -> HttpError {
    tracing::error!(%error, "the monitor cannot render a snapshot");
    HttpError::RenderingFailed
}
