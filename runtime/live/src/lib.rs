//! The real-time driver. It moves bytes between processes over QUIC, and gives each session the time.
//!
//! A [`LiveNode`] is one node on the network, for a program with a tokio runtime. A [`Game`] wraps a `LiveNode` for a
//! program with a main loop of its own, and [`run`] runs a whole trial on `LiveNode`s.

mod epoch;
mod game;
mod identity;
mod invite;
mod network;
mod node;
mod options;
mod setup;
mod time_conversion;
mod transport;
mod trial;

pub use game::{Event, Game, GameError, Snapshot};
pub use identity::{BadFingerprint, Fingerprint, Identity};
pub use invite::{BadInvite, Invite};
pub use network::load_network;
pub use node::{Invites, LiveNode, Load};
pub use options::{HostOptions, JoinOptions};
pub use setup::{SetupError, random_bytes};
pub use transport::{Arrival, Emulation, Transport, TransportEvent};
#[doc(hidden)]
pub use transport::{KeepAlive, client_config, server_config};
pub use trial::{run, run_until};
