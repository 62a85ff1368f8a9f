//! A server's files: stored worlds in SQLite, and session logs. Both hold values as JSON, keyed by field name.

mod json;
mod log;
mod world;

pub use log::{LogWriter, LoggedPlayers, ReplayedLog, replay};
pub use world::WorldFile;
