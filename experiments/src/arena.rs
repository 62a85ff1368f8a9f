//! Avatars move, collide and shoot. They also pick up loot, which is a store of its own.

mod bot;
#[rustfmt::skip]
mod generated;
mod loot;
mod rules;

use plugsync_workspace_model::{DVec3, Point, Problem, Seed};
use rand::RngExt;

/// The extent of a flat field that is at least `min` wide and high.
fn playing_field(Point(size): Point, min: f64) -> Result<DVec3, Problem> {
    if size.x.min(size.y) < min || size.z != 0.0 {
        let help = format!("give a width and a height of at least {min}, as in `(800, 600)`");
        return Err(Problem::new("the field is too small for what stands on it, or is not flat", help).at("size"));
    }
    Ok(size)
}

/// A place away from the walls. Rules have no chance of their own, so it follows from numbers that the world holds.
fn position_from(numbers: [u64; 2], size: DVec3) -> DVec3 {
    let mut random = Seed::new(numbers[0]).numbered(numbers[1]).random();
    size * DVec3::new(random.random_range(0.1..0.9), random.random_range(0.1..0.9), 0.0)
}
