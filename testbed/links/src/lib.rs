//! Emulated networks: what becomes of a message that is sent at a given time. No I/O.
//!
//! A [`Network`] is what a file states. It gives the [`Conditions`] for each direction between two nodes, and a
//! [`Link`] applies those to packets. A [`QuicConnection`] carries messages over two links as the live transport would.

mod arrivals;
mod bandwidth;
mod bursts;
mod clocks;
mod conditions;
mod delay;
mod layer;
mod link;
mod network;
mod outage;
mod presets;
mod quic;
mod reading;
mod sites;
mod stress;
mod wander;

pub use arrivals::Arrivals;
pub use clocks::{Clocks, LocalClock};
pub use conditions::Conditions;
pub use delay::{Delay, Draw};
pub use link::{Link, PacketIncidents, UDP_HEADER_BYTES};
pub use network::{Direction, Instance, Network};
pub use outage::RecordedOutages;
pub use presets::{PAPER_PRESETS, presets};
pub use quic::{QUIC_KEEP_ALIVE, QUIC_MAX_DATAGRAM_BYTES, QUIC_TIME_THRESHOLD, QuicConnection, Traffic};
pub use reading::{decode_network, expand_presets, parse_network};
pub use wander::Level;
