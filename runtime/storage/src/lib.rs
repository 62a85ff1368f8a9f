//! What a server stores: worlds in SQLite or PostgreSQL, and session logs. Both hold values as JSON, keyed by field name.

mod json;
mod log;
mod world;

pub use log::{LogWriter, LoggedPlayers, ReplayedLog, replay};
#[cfg(feature = "postgres")]
pub use world::postgres::{
    AssignedZone, Database, DatabaseWorld, GameKeys, GameRegistry, Lease, LeaseState, StoredServer,
};
pub use world::{WorldFile, WorldRecords};
