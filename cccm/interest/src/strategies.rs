//! The strategy `Everything`, and the eight strategies that were compared on Mammoth.

mod cached_visibility;
mod distance;
mod everything;
mod hexagonal_tiles;
mod square_tiles;
mod tile_distance;
mod tile_neighbours;
mod tile_path_distance;
mod tile_visibility;

pub(crate) use distance::{Circle, Distance};
