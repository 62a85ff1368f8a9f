//! The files of a server: stored worlds in SQLite, and logs of sessions. Both hold values as JSON, by their fields' names.

mod json;
mod log;
mod world;

pub use log::{LogWriter, LoggedPlayers, Session, replay};
pub use world::WorldFile;
