use plugsync_workspace_model::{Count, NonNegative, Outcome, Positive};
use serde::{Deserialize, Serialize};

use crate::{ItemType, Operation, Scene, Situation, Subgame, Thing};

pub(crate) const TROPHY: &str = "trophy";

/// Whoever finds the trophy gets a point, and hides it again. If nobody finds it in time, the hider gets another point.
///
/// On the scoreboard, `wanted` is the hider, `deadline` is the end of the hiding or seeking phase, and `name` is the
/// last winner.
#[derive(Debug, Serialize, Deserialize)]
#[serde(default)]
struct FindTheTrophy {
    hide_s: Positive,
    seek_s: Positive,
    /// How much faster the hider walks, as a share of the town's speed.
    haste: NonNegative,
    /// The points needed to win a round.
    points: Count,
}

impl Default for FindTheTrophy {
    fn default() -> Self {
        let hide_s = Positive::clamped(10.0);
        let seek_s = Positive::clamped(60.0);
        Self { hide_s, seek_s, haste: NonNegative::clamped(0.5), points: Count::clamped(5) }
    }
}

impl FindTheTrophy {
    fn set_phase(scene: &mut Scene<'_, '_>, hider: Option<Thing<'_>>, seconds: Option<Positive>) {
        let (Some(board), fields) = (scene.scoreboard(), scene.fields()) else { return };
        let deadline = seconds.map_or(0, |seconds| scene.tick_in(seconds.get()).max(1));
        fields.wanted.set(scene.world(), board.id(), hider.map(Thing::id));
        fields.deadline.set(scene.world(), board.id(), deadline);
    }

    fn hide(&self, scene: &mut Scene<'_, '_>, hider: Thing<'_>, trophy: Thing<'_>) {
        scene.give(trophy, None);
        scene.fields().haste.set(scene.world(), hider.id(), 0.0);
        Self::set_phase(scene, Some(hider), Some(self.seek_s));
    }

    /// Awards a point, and returns whether it won the round.
    fn score(&self, scene: &mut Scene<'_, '_>, player: Thing<'_>) -> bool {
        scene.award(player, 1);
        let has_won = player.score() + 1 >= self.points.get().into();
        for thing in scene.own().filter(|thing| has_won && !thing.is_item()) {
            let is_board = scene.scoreboard().is_some_and(|board| board.id() == thing.id());
            scene.award(thing, if is_board { 1 } else { -thing.score() });
            if is_board {
                scene.fields().name.set(scene.world(), thing.id(), player.name().into());
            }
        }
        has_won
    }

    fn reset_trophy(scene: &mut Scene<'_, '_>, trophy: Thing<'_>) {
        scene.scatter_again(trophy);
        Self::set_phase(scene, None, None);
    }
}

#[typetag::serde]
impl Subgame for FindTheTrophy {
    fn item_types(&self) -> Vec<(String, ItemType)> {
        vec![(TROPHY.into(), ItemType { is: None, weight: Some(0), value: Some(100) })]
    }

    fn instructions(&self) -> Option<String> {
        let hide_s = self.hide_s.get();
        let seek_s = self.seek_s.get();
        let points = self.points.get();
        Some(format!(
            "Pick up the trophy for a point. You then have {hide_s} s to hide it, and get another point if nobody finds it \
             in {seek_s} s. The first to {points} wins the round."
        ))
    }

    fn objection(&self, situation: &Situation<'_>, operation: &Operation) -> Option<String> {
        let Operation::PickUp { item } = operation else { return None };
        let is_hider = situation.own().any(|board| !board.is_item() && board.wanted() == Some(situation.me.id()));
        (is_hider && situation.get(*item)?.kind() == TROPHY).then(|| "you have hidden it yourself".into())
    }

    fn start(&self, scene: &mut Scene<'_, '_>) {
        scene.scatter(TROPHY);
    }

    fn act(&self, scene: &mut Scene<'_, '_>, character: Thing<'_>, operation: &Operation) -> Option<Outcome> {
        let (Operation::PickUp { item } | Operation::Drop { item }) = operation else {
            return scene.as_usual(character, operation);
        };
        let trophy = scene.get(*item).filter(|item| item.kind() == TROPHY && item.game() == character.game());
        match (trophy, operation, scene.as_usual(character, operation)?) {
            (Some(trophy), Operation::Drop { .. }, outcome) => {
                self.hide(scene, character, trophy);
                Some(outcome)
            }
            (Some(_), ..) if scene.scoreboard()?.wanted() == Some(character.id()) => None,
            (Some(trophy), _, outcome @ Outcome::Won(_)) => {
                if self.score(scene, character) {
                    Self::reset_trophy(scene, trophy);
                } else {
                    scene.fields().haste.set(scene.world(), character.id(), self.haste.get());
                    Self::set_phase(scene, Some(character), Some(self.hide_s));
                }
                Some(outcome)
            }
            (.., outcome) => Some(outcome),
        }
    }

    fn step(&self, scene: &mut Scene<'_, '_>) {
        let board = scene.scoreboard().filter(|board| (1..=scene.tick_in(0.0)).contains(&board.deadline()));
        let Some(hider) = board.and_then(|board| scene.get(board.wanted()?)) else { return };
        let Some(trophy) = scene.own().find(|thing| thing.kind() == TROPHY) else { return };
        if trophy.holder().is_some() {
            self.hide(scene, hider, trophy);
        } else {
            self.score(scene, hider);
            Self::reset_trophy(scene, trophy);
        }
    }

    fn release(&self, scene: &mut Scene<'_, '_>, character: Thing<'_>) {
        if scene.scoreboard().is_some_and(|board| board.wanted() == Some(character.id())) {
            Self::set_phase(scene, None, None);
        }
    }
}
