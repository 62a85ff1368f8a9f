//! The routes for the data of the page on which a person plays.

use std::convert::Infallible;
use std::time::Duration;

use axum::body::{Body, Bytes};
use axum::extract::State;
use axum::extract::rejection::JsonRejection;
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use futures_util::stream;
use plugsync_workspace_model::{DVec3, Keys};
use serde::Deserialize;
use tokio::sync::{mpsc, watch};
use tokio::time::{Instant, timeout, timeout_at};

use super::{Order, SliderMove, Wish};
use crate::game::{Swap, ask};
use crate::refusal::Refusal;

const ANSWER_TIME: Duration = Duration::from_secs(3);
/// A stream of frames ends before the server would cut its connection, and the page then asks for another.
const STREAM_TIME: Duration = Duration::from_secs(20);
const MOST_CHARS: usize = 1000;

type Posted<T> = Result<Json<T>, JsonRejection>;

/// The server's line to the game loop.
#[derive(Clone)]
pub(super) struct Line {
    pub(super) orders: mpsc::Sender<Order>,
    pub(super) frame: watch::Receiver<Bytes>,
    pub(super) panel: watch::Receiver<Bytes>,
    pub(super) walls: watch::Receiver<Bytes>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Held {
    x: f64,
    y: f64,
    action: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Typed {
    text: String,
}

pub(super) fn router(line: Line) -> Router {
    Router::new()
        .route("/api/v1/state", get(async |State(line): State<Line>| json(line.panel.borrow().clone())))
        .route("/api/v1/frame", get(async |State(line): State<Line>| json(line.frame.borrow().clone())))
        .route("/api/v1/frames", get(frames))
        .route("/api/v1/walls", get(async |State(line): State<Line>| json(line.walls.borrow().clone())))
        .route("/api/v1/keys", post(keys))
        .route("/api/v1/line", post(typed))
        .route("/api/v1/network", post(network))
        .route("/api/v1/swap", post(swap))
        .with_state(line)
}

/// The present frame, and then each the moment that it is made, a line at a time.
async fn frames(State(Line { mut frame, .. }): State<Line>) -> impl IntoResponse {
    let end = Instant::now() + STREAM_TIME;
    frame.mark_changed();
    let lines = stream::unfold(frame, move |mut frame| async move {
        timeout_at(end, frame.changed()).await.ok()?.ok().filter(|()| Instant::now() < end)?;
        let line = frame.borrow_and_update().clone();
        Some((Ok::<_, Infallible>(line), frame))
    });
    ([(CONTENT_TYPE, "application/x-ndjson")], Body::from_stream(lines))
}

async fn keys(State(line): State<Line>, body: Posted<Held>) -> Result<StatusCode, Refusal> {
    let Json(Held { x, y, action }) = body?;
    line.order(Wish::Press(Keys::new(DVec3::new(x, y, 0.0), action))).await
}

async fn typed(State(line): State<Line>, body: Posted<Typed>) -> Result<StatusCode, Refusal> {
    let Json(Typed { text }) = body?;
    if text.chars().count() > MOST_CHARS {
        return Err(Refusal::Unworkable(format!("a line has at most {MOST_CHARS} characters")));
    }
    line.order(Wish::Type(text)).await
}

async fn network(State(line): State<Line>, body: Posted<SliderMove>) -> Result<StatusCode, Refusal> {
    let Json(sliders) = body?;
    sliders.check().map_err(|problem| Refusal::Unworkable(problem.to_string()))?;
    line.order(Wish::Network(sliders)).await
}

async fn swap(State(line): State<Line>, body: Posted<Swap>) -> Result<StatusCode, Refusal> {
    let Json(Swap { connector, module, interval_ms }) = body?;
    line.order(Wish::Swap { connector, module, interval_ms }).await
}

impl Line {
    async fn order(&self, wish: Wish) -> Result<StatusCode, Refusal> {
        let answer = timeout(ANSWER_TIME, ask(&self.orders, |reply| Order(wish, reply))).await;
        answer.map_err(|_| Refusal::NoAnswer)??.map(|()| StatusCode::NO_CONTENT).map_err(Refusal::Unworkable)
    }
}

fn json(bytes: Bytes) -> Result<Response, Refusal> {
    if bytes.is_empty() {
        Err(Refusal::NoAnswer)
    } else {
        Ok(([(CONTENT_TYPE, "application/json")], bytes).into_response())
    }
}
