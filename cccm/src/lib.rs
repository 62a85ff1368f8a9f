//! Concurrency control and consistency maintenance (CCCM) modules, and the traits to write more.
//!
//! A [`Cccm`] is the attribute in RON. It starts a [`Replica`] in front of each copy of a store. Most schemes only
//! follow a master: they implement the much smaller [`Follower`], and leave the protocol to [`Following`].

pub mod wire;

mod context;
mod follower;
mod following;
mod module;
mod modules;
mod motion;
mod movable;
mod operations;
mod replica;
mod rotating_queue;
mod ticked;
mod tracks;
mod tunable;

pub use context::{Breakdown, Context, Delivery, Host, Played, ReplicaEvent, TurnDecision, VerdictHistory};
pub use follower::{Follower, Update};
pub use following::{Following, Lifetimes, REST, RecentStates, Shadows, Threshold, last_written};
pub use module::{Cccm, Guarantee, Seat};
pub use modules::SoleCopy;
use modules::{DeadReckoning, Interpolation, NonPredictive};
pub use movable::Movable;
pub use replica::{Answer, Call, CallId, Event, Incoming, PeerEvent, Replica, Timer};
pub use rotating_queue::RotatingQueue;
pub use tracks::Tracks;
pub use tunable::Tunable;
