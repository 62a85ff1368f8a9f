use plugsync_workspace_model::Random;
use serde::{Deserialize, Serialize};

use crate::subgames::find_the_trophy::TROPHY;
use crate::{Intention, Role, Situation};

/// Plays `FindTheTrophy`. It roams until it sees the trophy, and runs off with it until its time to hide is up.
#[derive(Debug, Serialize, Deserialize)]
struct TrophyHunter {
    game: String,
}

#[typetag::serde]
impl Role for TrophyHunter {
    fn game(&self) -> Option<&str> {
        Some(&self.game)
    }

    fn decide(&self, situation: &Situation<'_>, _: &mut Random) -> Intention {
        let is_hider = situation.own().any(|board| !board.is_item() && board.wanted() == Some(situation.me.id()));
        situation.fetch(situation.nearest(|item| !is_hider && item.kind() == TROPHY && situation.could_take(item)))
    }
}
