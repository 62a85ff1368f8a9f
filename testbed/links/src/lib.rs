//! Emulated networks: whether and when a message arrives, given the time at which it is sent. There is no I/O.
//!
//! A [`Network`] is the description in a user's file. It gives the [`Conditions`] for each direction between two nodes,
//! and a [`Link`] applies those to packets. A [`QuicConnection`] carries messages over two links as the live transport
//! would.

mod arrivals;
mod bandwidth;
mod bursts;
mod clocks;
mod conditions;
mod delay;
mod direction;
mod layer;
mod link;
mod loading;
mod network;
mod outage;
mod parsing;
mod presets;
mod quic;
mod sites;
mod stress;
mod wander;

pub use arrivals::Arrivals;
pub use clocks::{Clocks, LocalClock};
pub use conditions::Conditions;
pub use delay::{Delay, Draw};
pub use direction::Direction;
pub use link::{Link, Transmission, UDP_HEADER_BYTES};
pub use loading::load_network;
pub use network::{Instance, Network};
pub use outage::RecordedOutages;
pub use parsing::{decode_network, expand_presets, parse_network};
pub use presets::{PAPER_PRESETS, presets};
pub use quic::{
    QUIC_KEEP_ALIVE, QUIC_MAX_DATAGRAM_BYTES, QUIC_MAX_KEPT_ALIVE, QUIC_PACKET_THRESHOLD, QUIC_TIME_THRESHOLD,
    QuicConnection, Traffic,
};
pub use wander::Level;
