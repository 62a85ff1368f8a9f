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

use super::{PlayRequest, PlayerCommand, SliderMove};
use crate::game_loop::{Swap, send_request};
use crate::http_error::HttpError;

const COMMAND_TIMEOUT: Duration = Duration::from_secs(3);
/// A stream of frames ends before the server would cut its connection, and the page then asks for another stream.
const STREAM_DURATION: Duration = Duration::from_secs(20);
const MAX_CHARS: usize = 1000;

type Posted<T> = Result<Json<T>, JsonRejection>;

/// The routes' channels to and from the game loop.
#[derive(Clone)]
pub(super) struct PlayChannels {
    pub(super) requests: mpsc::Sender<PlayRequest>,
    pub(super) frame: watch::Receiver<Bytes>,
    pub(super) panel: watch::Receiver<Bytes>,
    pub(super) walls: watch::Receiver<Bytes>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct KeysBody {
    x: f64,
    y: f64,
    action: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct LineBody {
    text: String,
}

pub(super) fn router(channels: PlayChannels) -> Router {
    Router::new()
        .route("/api/v1/state", get(async |State(channels): State<PlayChannels>| json(channels.panel.borrow().clone())))
        .route("/api/v1/frame", get(async |State(channels): State<PlayChannels>| json(channels.frame.borrow().clone())))
        .route("/api/v1/frames", get(frames))
        .route("/api/v1/walls", get(async |State(channels): State<PlayChannels>| json(channels.walls.borrow().clone())))
        .route("/api/v1/keys", post(keys))
        .route("/api/v1/line", post(typed))
        .route("/api/v1/network", post(network))
        .route("/api/v1/swap", post(swap))
        .with_state(channels)
}

/// Streams the current frame, and then each new frame as soon as it is made, one on each line.
async fn frames(State(PlayChannels { mut frame, .. }): State<PlayChannels>) -> impl IntoResponse {
    let end = Instant::now() + STREAM_DURATION;
    frame.mark_changed();
    let lines = stream::unfold(frame, move |mut frame| async move {
        timeout_at(end, frame.changed()).await.ok()?.ok().filter(|()| Instant::now() < end)?;
        let line = frame.borrow_and_update().clone();
        Some((Ok::<_, Infallible>(line), frame))
    });
    ([(CONTENT_TYPE, "application/x-ndjson")], Body::from_stream(lines))
}

async fn keys(State(channels): State<PlayChannels>, body: Posted<KeysBody>) -> Result<StatusCode, HttpError> {
    let Json(KeysBody { x, y, action }) = body?;
    channels.submit(PlayerCommand::Press(Keys::new(DVec3::new(x, y, 0.0), action))).await
}

async fn typed(State(channels): State<PlayChannels>, body: Posted<LineBody>) -> Result<StatusCode, HttpError> {
    let Json(LineBody { text }) = body?;
    if text.chars().count() > MAX_CHARS {
        return Err(HttpError::Unprocessable(format!("a line has at most {MAX_CHARS} characters")));
    }
    channels.submit(PlayerCommand::Type(text)).await
}

async fn network(State(channels): State<PlayChannels>, body: Posted<SliderMove>) -> Result<StatusCode, HttpError> {
    let Json(sliders) = body?;
    sliders.check().map_err(|problem| HttpError::Unprocessable(problem.to_string()))?;
    channels.submit(PlayerCommand::Network(sliders)).await
}

async fn swap(State(channels): State<PlayChannels>, body: Posted<Swap>) -> Result<StatusCode, HttpError> {
    let Json(Swap { connector, module, interval_ms }) = body?;
    channels.submit(PlayerCommand::Swap { connector, module, interval_ms }).await
}

impl PlayChannels {
    async fn submit(&self, command: PlayerCommand) -> Result<StatusCode, HttpError> {
        let answer = timeout(COMMAND_TIMEOUT, send_request(&self.requests, |reply| PlayRequest(command, reply))).await;
        answer.map_err(|_| HttpError::NoAnswer)??.map(|()| StatusCode::NO_CONTENT).map_err(HttpError::Unprocessable)
    }
}

fn json(bytes: Bytes) -> Result<Response, HttpError> {
    if bytes.is_empty() {
        Err(HttpError::NoAnswer)
    } else {
        Ok(([(CONTENT_TYPE, "application/json")], bytes).into_response())
    }
}
