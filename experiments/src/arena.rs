//! The arena: a shooter in which avatars move, collide and shoot. They also pick up loot, which is kept in a second
//! store.

mod bot;
#[rustfmt::skip]
mod generated;
mod loot;
mod rules;

use plugsync_workspace_model::{DVec3, Point, Problem, Seed};
use rand::RngExt;

/// Checks that the playing field is flat and at least `min` wide and high, and returns its size.
fn playing_field(Point(size): Point, min: f64) -> Result<DVec3, Problem> {
    if size.x.min(size.y) < min || size.z != 0.0 {
        let help = format!("give a width and a height of at least {min}, as in `(800, 600)`");
        return Err(Problem::new("the field is too small for what stands on it, or is not flat", help).at("size"));
    }
    Ok(size)
}

/// A pseudo-random position away from the walls. Rules must be deterministic, so the seed is two numbers taken from the
/// world.
fn position_from(numbers: [u64; 2], size: DVec3) -> DVec3 {
    let mut random = Seed::new(numbers[0]).numbered(numbers[1]).random();
    size * DVec3::new(random.random_range(0.1..0.9), random.random_range(0.1..0.9), 0.0)
}
