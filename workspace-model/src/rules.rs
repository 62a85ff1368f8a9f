//! The game code of a store that takes operations.

mod logic;
mod reads;
mod rulebook;
mod world;

use std::fmt::Debug;

use crate::{Assets, FieldKind, Problem, Schema};
pub use logic::{EntityRole, Logic};
pub use reads::ReadSet;
pub(crate) use reads::Reads;
pub use rulebook::Rulebook;
pub use world::World;
pub(crate) use world::WorldFilter;

/// The value of a type's `rules` attribute. A store of that type changes only by its rules, never by writes.
#[typetag::serde]
pub trait Rules: Debug + Send + Sync {
    /// The type's fields, if the rules decide them. The type then need not declare any.
    #[doc(hidden)]
    fn fields(&self) -> Option<Vec<(String, FieldKind)>> {
        None
    }

    /// Checks the parameters against the type's fields, and loads what it needs. This happens once, for all trials.
    fn prepare(&self, schema: &Schema, assets: &mut Assets) -> Result<Rulebook, Problem>;
}
