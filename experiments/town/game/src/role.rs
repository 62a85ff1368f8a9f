use std::fmt::Debug;

use plugsync_workspace_model::Random;

use crate::{Intention, Situation};

/// A bot's decision making: the value of a townsperson's `role` parameter.
#[typetag::serde]
pub trait Role: Debug + Send + Sync {
    /// The name of the subgame that the character joins, if any.
    fn game(&self) -> Option<&str> {
        None
    }

    /// Decides what the character does next. This is called in each frame in which it has no operation in flight.
    fn decide(&self, situation: &Situation<'_>, random: &mut Random) -> Intention;
}
