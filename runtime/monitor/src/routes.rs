//! The monitor's routes for data.

use std::sync::Arc;

use axum::extract::rejection::{JsonRejection, QueryRejection};
use axum::extract::{Query, State};
use axum::http::StatusCode;
use axum::routing::{MethodRouter, get, post};
use axum::{Json, Router};

use crate::Request;
use crate::game::{AddServer, Drain, Game, Swap};
use crate::refusal::Refusal;
use crate::report::Form;
use crate::search::{Found, Search};

pub(crate) fn router(game: Game) -> Router {
    Router::new()
        .route("/api/v1/state", report(Form::State))
        .route("/api/v1/overview", report(Form::Overview))
        .route("/api/v1/entities", get(entities))
        .route("/api/v1/architecture.svg", report(Form::Drawing))
        .route("/api/v1/modules", report(Form::Modules))
        .route("/api/v1/swap", post(swap))
        .route("/api/v1/servers", post(add_server))
        .route("/api/v1/drain", post(drain))
        .route("/metrics", report(Form::Metrics))
        .with_state(Arc::new(game))
}

fn report(form: Form) -> MethodRouter<Arc<Game>> {
    get(move |State(game): State<Arc<Game>>| async move { game.look().await?.response(form).await })
}

async fn entities(
    State(game): State<Arc<Game>>,
    query: Result<Query<Search>, QueryRejection>,
) -> Result<Json<Found>, Refusal> {
    let Query(search) = query.map_err(|rejection| Refusal::Unworkable(rejection.body_text()))?;
    game.search(search).await.map(Json)
}

async fn swap(State(game): State<Arc<Game>>, body: Result<Json<Swap>, JsonRejection>) -> Result<StatusCode, Refusal> {
    let Json(swap) = body?;
    tracing::info!(?swap, "a viewer of the monitor asks for a swap");
    let Swap { connector, module, interval_ms } = swap;
    game.change(|reply| Request::Swap { connector, module, interval_ms, reply }).await.map(|()| StatusCode::NO_CONTENT)
}

async fn add_server(
    State(game): State<Arc<Game>>,
    body: Result<Json<AddServer>, JsonRejection>,
) -> Result<StatusCode, Refusal> {
    let Json(AddServer { workspace }) = body?;
    tracing::info!(?workspace, "a viewer of the monitor asks for another server");
    game.change(|reply| Request::AddServer { workspace, reply }).await.map(|()| StatusCode::ACCEPTED)
}

async fn drain(State(game): State<Arc<Game>>, body: Result<Json<Drain>, JsonRejection>) -> Result<StatusCode, Refusal> {
    let Json(Drain { server }) = body?;
    tracing::info!(?server, "a viewer of the monitor asks to drain a server");
    game.change(|reply| Request::Drain { server, reply }).await.map(|()| StatusCode::ACCEPTED)
}
