//! Tests of the real-time driver, with a file for each behaviour. Those that need a network use loopback.
#![allow(clippy::unwrap_used, clippy::panic)]

mod bursts;
mod support;

mod certificates;
mod closing;
mod cut_off;
mod deliveries;
mod dialing;
mod emulation;
mod floods;
mod framing;
mod impostor;
mod invites;
mod oversized;
mod quic_model;
