//! The monitor's routes for data.

use std::sync::Arc;

use axum::extract::rejection::{JsonRejection, QueryRejection};
use axum::extract::{Query, State};
use axum::http::StatusCode;
use axum::routing::{MethodRouter, get, post};
use axum::{Json, Router};
use serde::Deserialize;

use crate::Request;
use crate::game_loop::{AddServer, Drain, GameLoopHandle, SetAttributes, Swap};
use crate::http_error::HttpError;
use crate::render::SnapshotView;
use crate::search::{EntitySearch, SearchPage};

pub(crate) fn router(game: GameLoopHandle) -> Router {
    Router::new()
        .route("/api/v1/state", snapshot_route(SnapshotView::State))
        .route("/api/v1/overview", snapshot_route(SnapshotView::Overview))
        .route("/api/v1/entities", get(entities))
        .route("/api/v1/architecture.svg", snapshot_route(SnapshotView::Drawing))
        .route("/api/v1/modules", snapshot_route(SnapshotView::Modules))
        .route("/api/v1/swap", post(swap))
        .route("/api/v1/attributes", post(set_attributes))
        .route("/api/v1/servers", post(add_server))
        .route("/api/v1/drain", post(drain))
        .route("/metrics", snapshot_route(SnapshotView::Metrics))
        .with_state(Arc::new(game))
}

/// The part of a query that the routes for entities share.
#[derive(Deserialize)]
struct Extent {
    /// Whether the host of a divided world is to fetch the other servers' entities.
    #[serde(default)]
    whole_world: bool,
}

fn parsed<T>(query: Result<Query<T>, QueryRejection>) -> Result<T, HttpError> {
    query.map(|Query(it)| it).map_err(|rejection| HttpError::Unprocessable(rejection.body_text()))
}

fn snapshot_route(format: SnapshotView) -> MethodRouter<Arc<GameLoopHandle>> {
    get(move |State(game): State<Arc<GameLoopHandle>>, extent: Result<Query<Extent>, QueryRejection>| async move {
        if matches!(format, SnapshotView::State | SnapshotView::Overview) && parsed(extent)?.whole_world {
            game.ask_for_whole_world();
        }
        game.snapshot().await?.response(format).await
    })
}

async fn entities(
    State(game): State<Arc<GameLoopHandle>>,
    extent: Result<Query<Extent>, QueryRejection>,
    search: Result<Query<EntitySearch>, QueryRejection>,
) -> Result<Json<SearchPage>, HttpError> {
    let search = parsed(search)?;
    if parsed(extent)?.whole_world {
        game.ask_for_whole_world();
    }
    game.search(search).await.map(Json)
}

async fn swap(
    State(game): State<Arc<GameLoopHandle>>,
    body: Result<Json<Swap>, JsonRejection>,
) -> Result<StatusCode, HttpError> {
    let Json(swap) = body?;
    tracing::info!(?swap, "a viewer of the monitor asks for a swap");
    let Swap { connector, module, interval_ms } = swap;
    game.change(|reply| Request::Swap { connector, module, interval_ms, reply }).await.map(|()| StatusCode::NO_CONTENT)
}

async fn set_attributes(
    State(game): State<Arc<GameLoopHandle>>,
    body: Result<Json<SetAttributes>, JsonRejection>,
) -> Result<StatusCode, HttpError> {
    let Json(SetAttributes { connector, set: attributes }) = body?;
    tracing::info!(?connector, ?attributes, "a viewer of the monitor asks for other attributes");
    game.change(|reply| Request::SetAttributes { connector, attributes, reply }).await.map(|()| StatusCode::NO_CONTENT)
}

async fn add_server(
    State(game): State<Arc<GameLoopHandle>>,
    body: Result<Json<AddServer>, JsonRejection>,
) -> Result<StatusCode, HttpError> {
    let Json(AddServer { workspace }) = body?;
    tracing::info!(?workspace, "a viewer of the monitor asks for another server");
    game.change(|reply| Request::AddServer { workspace, reply }).await.map(|()| StatusCode::ACCEPTED)
}

async fn drain(
    State(game): State<Arc<GameLoopHandle>>,
    body: Result<Json<Drain>, JsonRejection>,
) -> Result<StatusCode, HttpError> {
    let Json(Drain { server }) = body?;
    tracing::info!(?server, "a viewer of the monitor asks to drain a server");
    game.change(|reply| Request::Drain { server, reply }).await.map(|()| StatusCode::ACCEPTED)
}
