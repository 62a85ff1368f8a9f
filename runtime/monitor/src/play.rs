//! The page on which a person plays. Like the monitor, it knows nothing of the driver.
//!
//! The loop that owns the game publishes each [`PlayScene`] and [`SidePanel`] to a [`PlayServer`], and carries out the
//! [`PlayRequest`]s that come from it.

mod command;
mod frame;
mod panel;
mod routes;
mod scene;

use std::future::pending;
use std::net::SocketAddr;
use std::time::SystemTime;

use axum::Router;
use axum::body::Bytes;
use plugsync_workspace_model::DVec3;
use serde::Serialize;
use tokio::sync::{mpsc, watch};

use crate::page_server::PageServer;
use crate::{MonitorError, assets};
pub use command::{CommandReply, PlayRequest, PlayerCommand, SliderMove, Sliders};
use frame::SceneJson;
pub use panel::{Chat, ConnectorPanel, MetricReading, Score, SidePanel, Steering};
use routes::PlayChannels;
pub use scene::{PlayScene, SceneLayer, VerdictEvent, VerdictKind};

const MAX_WAITING_REQUESTS: usize = 32;

/// A running web server for one player. Dropping it stops the server.
pub struct PlayServer {
    server: PageServer,
    /// When the server started. A page that is still open uses it to tell this game from an earlier one at the same
    /// address.
    started_ms: u64,
    requests: mpsc::Receiver<PlayRequest>,
    /// Only the latest frame is kept, so that frames cannot pile up for a slow browser.
    frame: watch::Sender<Bytes>,
    panel: watch::Sender<Bytes>,
    walls: watch::Sender<Bytes>,
}

impl PlayServer {
    /// Starts to serve, as [`Monitor::start`](crate::Monitor::start) does.
    pub fn start(address: SocketAddr, token: Option<String>, hosts: Vec<String>) -> Result<Self, MonitorError> {
        let (queue, requests) = mpsc::channel(MAX_WAITING_REQUESTS);
        let [frame, panel, walls] = [(); 3].map(|()| watch::Sender::default());
        let data = routes::router(PlayChannels {
            requests: queue,
            frame: frame.subscribe(),
            panel: panel.subscribe(),
            walls: walls.subscribe(),
        });
        let started_ms = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_millis() as u64;
        let server = PageServer::open(address, (token, hosts), assets::play(), data, Router::new())?;
        Ok(Self { server, started_ms, requests, frame, panel, walls })
    }

    /// The URL for the user to open. It contains the token.
    pub fn url(&self) -> String {
        self.server.url.clone()
    }

    /// Waits for the player's next request. It is cancel-safe.
    pub async fn next(&mut self) -> PlayRequest {
        match self.requests.recv().await {
            Some(request) => request,
            None => pending().await,
        }
    }

    /// Sends a frame to every browser that follows the game.
    pub fn show_scene(&self, scene: &PlayScene<'_>) {
        self.frame.send_replace(json(&SceneJson::of(scene, self.started_ms)));
    }

    /// Sets the boxes to draw as walls, each given by two opposite corners.
    pub fn show_walls(&self, walls: &[[DVec3; 2]]) {
        self.walls.send_replace(json(&Vec::from_iter(walls.iter().map(|wall| wall.map(|at| [at.x, at.y])))));
    }

    /// Replaces the panel beside the field.
    pub fn show_panel(&self, panel: &SidePanel<'_>) {
        self.panel.send_replace(json(panel));
    }
}

/// One line of JSON. Only a map with keys that are not strings could fail to serialize. That gives no bytes, which the
/// routes answer with a 503.
fn json(value: &impl Serialize) -> Bytes {
    serde_json::to_string(value).map(|text| text + "\n").unwrap_or_default().into()
}
