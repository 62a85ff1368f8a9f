//! A session's log. The first line names the format. Each later line holds a checksum and one entry in JSON.

mod entry;
mod logged_players;
mod reader;
mod replay;
mod writer;
mod writer_thread;

pub use logged_players::LoggedPlayers;
pub use replay::{ReplayedLog, replay};
pub use writer::LogWriter;
