//! Concurrency control and consistency maintenance (CCCM) modules, and the traits to write more.
//!
//! A [`Cccm`] is the attribute in RON. It starts a [`Replica`] in front of each copy of a store. Most schemes only
//! follow a master: they implement the much smaller [`Follower`], and leave the protocol to [`Following`].
//!
//! The crate has four layers, and each imports only from itself and those listed before it:
//!
//! - The contract between a replica and its node: `ids`, `seat`, `wire`, `lifetimes`, `commit_log`, `host`, `context`,
//!   `shadows` and `replica`.
//! - Building blocks: `follower`, `tracks`, `motion`, `rotating_queue`, `replication`, `following`, `operations`,
//!   `sole_copy` and `ticked`.
//! - The [`Cccm`] trait, whose default methods assemble those blocks: `tunable` and `module`.
//! - The stock modules: `modules`.

pub mod wire;

mod commit_log;
mod context;
mod follower;
mod following;
mod host;
mod ids;
mod lifetimes;
mod module;
mod modules;
mod motion;
mod operations;
mod replica;
mod replication;
mod rotating_queue;
mod seat;
mod shadows;
mod sole_copy;
mod ticked;
mod tracks;
mod tunable;

pub use commit_log::{CommitIndex, CommitLog, CommitReader};
pub use context::{Context, Played};
pub use follower::{Follower, Update};
pub use following::{Following, last_written};
pub use host::{
    Breakdown, Committer, Delivery, DiskRequest, EventScheduler, Host, Messenger, OperationTable, ProbeReporter,
    ReplicaEvent, TurnDecision, VerdictHistory,
};
pub use ids::{CallId, Timer};
pub use lifetimes::{Lifetimes, RecentStates};
pub use module::{Cccm, Guarantee, start_replica};
pub use replica::{Answer, Call, Event, Incoming, Movable, PeerEvent, Replica};
pub use replication::{MasterExchange, MirrorReceiver, MirrorSender, REST_AFTER};
pub use rotating_queue::RotatingQueue;
pub use seat::Seat;
pub use shadows::Shadows;
pub use sole_copy::SoleCopy;
pub use tracks::{Threshold, Tracks};
pub use tunable::Tunable;
