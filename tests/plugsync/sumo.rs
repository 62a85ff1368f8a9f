//! The game of the shipping guide and of `new --crate`, with its own test.

#[path = "../../examples/sumo/game.rs"]
mod game;
#[path = "../../examples/sumo/network.rs"]
mod network;
