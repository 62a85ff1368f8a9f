//! Interest management: which entities each player is sent.
//!
//! Every entity publishes on some topics, and a player subscribes to some through its own entities. A [`Strategy`] cuts
//! the world into tiles, which are topics, and each further space turns the values of a field into topics.

mod attribute;
mod matching;
mod mesh;
mod polygon;
mod space;
mod strategies;
mod strategy;
mod topics;

pub use attribute::{Interest, within_distance};
pub use mesh::Mesh;
pub use strategy::{Geometry, Strategy, Terrain, Tile};
