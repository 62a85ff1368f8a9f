//! The page on which a person plays. Like the monitor, it knows nothing of the driver.
//!
//! The loop that owns the game shows each [`Scene`] and [`Panel`] to a [`Playground`], and carries out its [`Order`]s.

mod frame;
mod order;
mod panel;
mod routes;
mod scene;

use std::future::pending;
use std::net::SocketAddr;
use std::time::SystemTime;

use axum::body::Bytes;
use plugsync_workspace_model::DVec3;
use serde::Serialize;
use tokio::sync::{mpsc, watch};

use crate::venue::Venue;
use crate::{MonitorError, assets};
use frame::Frame;
pub use order::{Order, Reply, SliderMove, Sliders, Wish};
pub use panel::{Chat, Dial, Menu, Panel, Score, Steering};
use routes::Line;
pub use scene::{Layer, News, Ruling, Scene};

const MOST_WAITING_ORDERS: usize = 32;

/// A running web server for one player. Dropping it stops the server.
pub struct Playground {
    venue: Venue,
    /// Tells this game from an earlier one at the same address, of which a page may still be open.
    started_ms: u64,
    orders: mpsc::Receiver<Order>,
    /// Only the latest, so that frames cannot pile up for a slow browser.
    frame: watch::Sender<Bytes>,
    panel: watch::Sender<Bytes>,
    walls: watch::Sender<Bytes>,
}

impl Playground {
    /// Starts to serve, as [`Monitor::start`](crate::Monitor::start) does.
    pub fn start(address: SocketAddr, token: Option<String>, hosts: Vec<String>) -> Result<Self, MonitorError> {
        let (queue, orders) = mpsc::channel(MOST_WAITING_ORDERS);
        let [frame, panel, walls] = [(); 3].map(|()| watch::Sender::default());
        let data = routes::router(Line {
            orders: queue,
            frame: frame.subscribe(),
            panel: panel.subscribe(),
            walls: walls.subscribe(),
        });
        let started_ms = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_millis() as u64;
        let venue = Venue::open(address, (token, hosts), assets::play(), data)?;
        Ok(Self { venue, started_ms, orders, frame, panel, walls })
    }

    /// What the user opens. It holds the token.
    pub fn url(&self) -> String {
        self.venue.url.clone()
    }

    /// Waits for an order. It is cancel-safe.
    pub async fn next(&mut self) -> Order {
        match self.orders.recv().await {
            Some(order) => order,
            None => pending().await,
        }
    }

    /// Sends a frame to every browser that follows the game.
    pub fn show_scene(&self, scene: &Scene<'_>) {
        self.frame.send_replace(json(&Frame::of(scene, self.started_ms)));
    }

    /// Gives the boxes to draw as walls, each by two opposite corners.
    pub fn show_walls(&self, walls: &[[DVec3; 2]]) {
        self.walls.send_replace(json(&Vec::from_iter(walls.iter().map(|wall| wall.map(|at| [at.x, at.y])))));
    }

    /// Replaces what is beside the field.
    pub fn show_panel(&self, panel: &Panel<'_>) {
        self.panel.send_replace(json(panel));
    }
}

/// One line. Only a map with odd keys could fail, and the routes take no bytes for no answer.
fn json(value: &impl Serialize) -> Bytes {
    serde_json::to_string(value).map(|text| text + "\n").unwrap_or_default().into()
}
