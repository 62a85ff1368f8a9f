//! Emulated networks: what becomes of a message that is sent at a given time. No I/O.

mod delay;
mod link;
mod network;

pub use delay::{Delay, Draw};
pub use link::Link;
pub use network::{Network, PRESETS};
