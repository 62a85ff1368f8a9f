//! The routes, and the guards in front of each.

use std::sync::Arc;

use axum::extract::rejection::JsonRejection;
use axum::extract::{DefaultBodyLimit, State};
use axum::http::StatusCode;
use axum::middleware::{from_fn, from_fn_with_state, map_response};
use axum::routing::{MethodRouter, get, post};
use axum::{Json, Router};
use plugsync_cccm::Cccm;
use plugsync_workspace_model::PlugIn;
use plugsync_workspace_model::document::catalogue;

use crate::game::{Game, Swap};
use crate::guard::{Site, Token};
use crate::refusal::Refusal;
use crate::report::Form;
use crate::{assets, guard};

const MOST_BODY_BYTES: usize = 16 << 10;

pub(crate) fn router(game: Game, site: Site, token: Token) -> Router {
    let data = Router::new()
        .route("/api/v1/state", report(Form::State))
        .route("/api/v1/architecture.svg", report(Form::Drawing))
        .route("/api/v1/modules", get(Json(catalogue::<PlugIn<dyn Cccm>>())))
        .route("/api/v1/swap", post(swap).layer(DefaultBodyLimit::max(MOST_BODY_BYTES)))
        .route("/metrics", report(Form::Metrics))
        .route_layer(from_fn_with_state(Arc::new(token), guard::require_token))
        .route_layer(from_fn(guard::refuse_embedding))
        .with_state(Arc::new(game));
    // The page holds no data, and must load before it can read the token from its URL.
    assets::router()
        .merge(data)
        .fallback(async || Refusal::NoSuchRoute)
        .method_not_allowed_fallback(async || Refusal::WrongMethod)
        .layer(from_fn_with_state(Arc::new(site), guard::require_own_site))
        .layer(map_response(guard::confine))
}

fn report(form: Form) -> MethodRouter<Arc<Game>> {
    get(move |State(game): State<Arc<Game>>| async move { game.look().await?.response(form).await })
}

async fn swap(State(game): State<Arc<Game>>, body: Result<Json<Swap>, JsonRejection>) -> Result<StatusCode, Refusal> {
    let Json(swap) = body?;
    game.swap(swap).await.map(|()| StatusCode::NO_CONTENT)
}
