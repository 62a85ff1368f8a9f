//! The real-time driver. It moves bytes between processes over QUIC, and gives each session the time.
//!
//! A [`LiveNode`] is one node on the network, for a program with a tokio runtime. A [`Game`] wraps a `LiveNode` for a
//! program with a main loop of its own, and [`run`] runs a whole trial on `LiveNode`s.

mod async_runtime;
mod epoch;
mod game;
mod identity;
mod invite;
mod node;
mod options;
mod setup;
mod time_conversion;
mod transport;
mod trial;

pub use async_runtime::{current_thread_runtime, quic_thread_runtime};
pub use game::{Event, Game, GameError};
pub use identity::{BadFingerprint, Fingerprint, Identity};
pub use invite::{BadInvite, Invite};
pub use node::{Invites, LiveNode, Load, public_address};
pub use options::{HostOptions, JoinOptions, LinkEmulation};
pub use plugsync_links::load_network;
pub use plugsync_runtime::Snapshot;
pub use setup::{SetupError, random_bytes};
pub use transport::{Arrival, Emulation, Transport, TransportEvent};
#[doc(hidden)]
pub use transport::{KeepAlive, client_config, server_config};
pub use trial::{run, run_until};
