//! The routes for liveness and readiness probes. They have no guards, so each answers with one word and no data.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use axum::Router;
use axum::extract::State;
use axum::http::StatusCode;
use axum::routing::get;

pub(crate) fn router(is_ready: Arc<AtomicBool>) -> Router {
    // The web server shares the game loop's thread, so any answer shows that the loop is not blocked.
    Router::new().route("/healthz", get("ok\n")).route("/readyz", get(readiness)).with_state(is_ready)
}

async fn readiness(State(is_ready): State<Arc<AtomicBool>>) -> (StatusCode, &'static str) {
    if is_ready.load(Ordering::Relaxed) {
        (StatusCode::OK, "ready\n")
    } else {
        (StatusCode::SERVICE_UNAVAILABLE, "unready\n")
    }
}
