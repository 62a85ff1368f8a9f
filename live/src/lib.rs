//! The real-time driver. It moves bytes between processes over QUIC, and tells them the time.

mod identity;
mod invite;
mod setup;
mod transport;

pub use identity::{BadFingerprint, Fingerprint, Identity};
pub use invite::{BadInvite, Invite};
pub use setup::{SetupError, random_bytes};
pub use transport::{Arrival, Emulation, Happening, Transport};
