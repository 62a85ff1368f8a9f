//! The monitor, by raw HTTP on loopback, in front of a fake game loop.
#![allow(clippy::unwrap_used, clippy::panic)]

mod cluster;
mod health;
mod host;
mod lifetime;
mod limits;
mod metrics;
mod origin;
mod page;
mod peers;
mod play_commands;
mod play_frames;
mod play_guards;
mod search;
mod state;
mod support;
mod swap;
mod token;
mod users_text;
