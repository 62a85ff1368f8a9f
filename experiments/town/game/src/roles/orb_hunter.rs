use plugsync_workspace_model::Random;
use serde::{Deserialize, Serialize};

use crate::subgames::orbius::{BASE, GOLDEN, TICKLE};
use crate::{Intention, Operation, Role, Situation, Thing};

/// Plays `Orbius`. It knows where the bases are, looks for the orbs that its own base lacks, and tickles opponents in
/// reach.
#[derive(Debug, Serialize, Deserialize)]
struct OrbHunter {
    game: String,
}

#[typetag::serde]
impl Role for OrbHunter {
    fn game(&self) -> Option<&str> {
        Some(&self.game)
    }

    fn decide(&self, situation: &Situation<'_>, _: &mut Random) -> Intention {
        let me = situation.me;
        let base = |is_own| situation.own().find(|it| it.kind() == BASE && (it.team() == me.team()) == is_own);
        let Some((home, away)) = base(true).zip(base(false)) else { return Intention::Roam };
        let is_needed = |orb: Thing<'_>| {
            (orb.game(), orb.team()) == (me.game(), me.team())
                && situation.held_by(home).all(|it| it.kind() != orb.kind())
        };
        if let Some(orb) = situation.held_by(me).next() {
            let drop = Operation::Drop { item: orb.id() };
            let goal = if orb.kind() == GOLDEN { away } else { home };
            return if is_needed(orb) { situation.at(goal, drop) } else { Intention::Do(drop) };
        }
        let is_target = |other: Thing<'_>| {
            let is_opponent = other.is_present() && other.game() == me.game() && other.team() != me.team();
            is_opponent && situation.is_in_reach(other) && situation.held_by(other).any(|it| it.game() == me.game())
        };
        match situation.nearest(is_target).filter(|_| me.deadline() < situation.tick.cast_signed()) {
            Some(target) => Intention::Do(Operation::Perform { action: TICKLE.into(), target: target.id() }),
            None => situation.fetch(situation.nearest(|orb| is_needed(orb) && situation.could_take(orb))),
        }
    }
}
