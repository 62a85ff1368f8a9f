//! A web page and Prometheus figures for a running node.
//!
//! The monitor knows nothing of the driver. The loop that owns the node takes each [`Request`] from [`Monitor::next`]
//! and answers it, so the node never leaves its thread, and costs nothing more while nobody looks.
//!
//! The page of [`play`] has the same server and the same guards.

mod assets;
mod error;
mod game;
mod guard;
mod metrics;
mod modules;
mod monitor;
mod peer;
pub mod play;
mod refusal;
mod report;
mod request;
mod routes;
mod search;
mod server;
mod snapshot;
mod state;
mod venue;

pub use error::MonitorError;
pub use monitor::Monitor;
pub use peer::PeerSnapshot;
pub use request::Request;
pub use snapshot::{MasterSnapshot, Snapshot, StoreSnapshot, Ticks};
pub use state::store::MOST_ROWS;
