//! plugsync as a C library. `docs/c.md` is the guide, and `include/plugsync.h` the reference.
//!
//! A C game's world is an array of entities, each with a pose and a block of the game's own bytes. [`definition`] makes
//! a game of that and a step, so a Rust program can take part in it too. Only [`ffi`] has `unsafe` code.

#[allow(unsafe_code, reason = "C gives pointers")]
pub mod ffi;
mod game;
mod handles;
mod rules;
mod world;

pub use rules::*;
pub use world::*;
