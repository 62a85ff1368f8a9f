//! The log of a session: a first line that names the format, and then a checksum and an entry in JSON on each line.

mod entry;
mod logged;
mod reader;
mod replay;
mod scribe;
mod writer;

pub use logged::LoggedPlayers;
pub use replay::{Session, replay};
pub use writer::LogWriter;

const MAGIC: &str = "plugsync log ";
const FORMAT: u32 = 1;
