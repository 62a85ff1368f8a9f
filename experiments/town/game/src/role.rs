use std::fmt::Debug;

use plugsync_workspace_model::Random;

use crate::{Intention, Situation};

/// How a character decides: the value of a townsperson's `role`.
#[typetag::serde]
pub trait Role: Debug + Send + Sync {
    /// The subgame that it joins, by its name in the town.
    fn game(&self) -> Option<&str> {
        None
    }

    /// What it wants now. It is asked in each frame, unless its last operation is undecided.
    fn decide(&self, situation: &Situation<'_>, random: &mut Random) -> Intention;
}
