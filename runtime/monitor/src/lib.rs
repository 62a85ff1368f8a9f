//! A web page and Prometheus metrics for a running node.
//!
//! The monitor knows nothing of the driver. The loop that owns the node takes each [`Request`] from [`Monitor::next`]
//! and answers it, so the node never leaves its thread, and the monitor costs nothing while nobody is viewing it.
//!
//! The page of [`play`] uses the same web server and the same guards.

mod assets;
mod error;
mod game_loop;
mod guard;
mod health;
mod http_error;
mod metrics;
mod modules;
mod monitor;
mod page_server;
mod peer;
pub mod play;
mod render;
mod request;
mod routes;
mod search;
mod server;
mod snapshot;
mod state;

pub use error::MonitorError;
pub use modules::modules_that_fit;
pub use monitor::Monitor;
pub use peer::PeerSnapshot;
pub use request::Request;
pub use snapshot::{MasterSnapshot, NodeSnapshot, StoreSnapshot, TickStats};
pub use state::store::MAX_ROWS;
