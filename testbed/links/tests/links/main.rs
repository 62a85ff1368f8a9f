//! Each model is checked against its own formulas, at two very different message rates.
#![allow(clippy::unwrap_used)]

mod harness;
mod support;

mod bandwidth;
mod bursts;
mod clocks;
mod duplicates;
mod fates;
mod layers;
mod outages;
mod quic;
mod traces;
mod wander;
