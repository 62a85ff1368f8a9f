//! The game code of a store that takes operations.

mod logic;
mod rulebook;
mod world;

use std::fmt::Debug;

use crate::{Assets, Problem, Schema};
pub use logic::Logic;
pub use rulebook::Rulebook;
pub use world::World;
pub(crate) use world::WorldFilter;

/// The value of a type's `rules` attribute. A store of that type changes only by its rules, never by writes.
#[typetag::serde]
pub trait Rules: Debug + Send + Sync {
    /// Checks the parameters against the type's fields, and loads what it needs. This happens once, for all trials.
    fn prepare(&self, schema: &Schema, assets: &mut Assets) -> Result<Rulebook, Problem>;
}
