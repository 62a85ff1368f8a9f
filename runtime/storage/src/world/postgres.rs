//! Worlds in PostgreSQL, and the lease that says which process hosts each.
//!
//! `plugsync_worlds` has a row for each game, and `plugsync_records` has the records. `plugsync_servers` and
//! `plugsync_zones` describe a cluster. Taking a lease raises the game's
//! *epoch*. Every write names the epoch of its lease, so a host that was paused or cut off can write nothing once another
//! has taken over. Each write is one statement, so no process can be paused while it holds a lock.

mod connection;
mod disk;
mod lease;
mod registry;
mod servers;
mod tls;
mod url;

pub use disk::DatabaseWorld;
pub use lease::{Lease, LeaseState};
pub use registry::{GameKeys, GameRegistry};
pub use servers::{AssignedZone, StoredServer};
pub use url::Database;
