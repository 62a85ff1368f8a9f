use plugsync_workspace_model::{Count, EntityId, Outcome};
use serde::{Deserialize, Serialize};

use crate::{ItemType, Operation, Scene, Situation, Subgame, Thing};

pub(crate) const BASE: &str = "base";
pub(crate) const GOLDEN: &str = "golden orb";
pub(crate) const TICKLE: &str = "tickle";
const ORB: &str = "orb";
/// The orb sizes, lightest first. The heaviest uses a player's whole capacity.
pub(crate) const SIZES: [&str; 5] = ["tiny orb", "small orb", "medium orb", "large orb", "huge orb"];
const CAPACITY: u32 = 2 * SIZES.len() as u32;
const TICKLE_COOLDOWN_S: f64 = 5.0;
const POINTS_PER_ROUND: i64 = 10;

/// Each team brings five orbs of its colour, one of each size, to its base. Its golden orb then appears, and the team
/// wins the round by putting that orb in another team's base. Tickling an opponent makes them drop an orb.
#[derive(Debug, Serialize, Deserialize)]
#[serde(default)]
struct Orbius {
    /// The number of teams. A value of 1 counts as 2.
    teams: Count<16>,
    /// The number of orbs of each size for each team.
    orbs: Count<100>,
}

impl Default for Orbius {
    fn default() -> Self {
        Self { teams: Count::clamped(2), orbs: Count::clamped(2) }
    }
}

fn scatter_for(team: i64, kind: &str, scene: &mut Scene<'_, '_>) {
    let item = scene.scatter(kind);
    scene.fields().team.set(scene.world(), item, team);
}

/// Delivers a dropped orb if the right base is in reach: another team's for the golden orb, and the team's own for the
/// rest.
fn deliver(scene: &mut Scene<'_, '_>, character: Thing<'_>, orb: Thing<'_>) -> Option<Outcome> {
    let team = Some(character.team()).filter(|team| *team == orb.team())?;
    let is_right =
        |base: &Thing<'_>| (base.team() == team) != (orb.kind() == GOLDEN) && scene.is_in_reach(character, *base);
    let base = scene.own().filter(|thing| thing.kind() == BASE).find(is_right)?;
    if orb.kind() == GOLDEN {
        win(scene, team);
        return Some(Outcome::Won(POINTS_PER_ROUND as u32));
    }
    if scene.held_by(base.id()).any(|held| held.kind() == orb.kind()) {
        return None;
    }
    scene.give(orb, Some(base));
    scene.award(character, 1);
    Some(Outcome::Won(1))
}

fn win(scene: &mut Scene<'_, '_>, team: i64) {
    for thing in scene.own() {
        match thing.kind() {
            GOLDEN => scene.world().despawn(thing.id()),
            kind if SIZES.contains(&kind) => scene.scatter_again(thing),
            _ if thing.is_present() && thing.team() == team => scene.award(thing, POINTS_PER_ROUND),
            _ => {}
        }
    }
    if let Some(board) = scene.scoreboard() {
        scene.award(board, 1);
        scene.fields().team.set(scene.world(), board.id(), team);
    }
}

fn tickle(scene: &mut Scene<'_, '_>, character: Thing<'_>, target: EntityId) -> Option<Outcome> {
    let is_opponent =
        |it: &Thing<'_>| it.is_present() && it.game() == character.game() && it.team() != character.team();
    let target = scene.get(target).filter(is_opponent).filter(|_| character.deadline() <= scene.tick_in(0.0))?;
    let held = scene.held_by(target.id()).filter(|item| item.game() == character.game());
    let heaviest = held.max_by_key(|item| scene.catalogue().weight(item.kind()));
    let Some(orb) = heaviest.filter(|_| scene.is_in_reach(character, target)) else { return Some(Outcome::Lost) };
    scene.give(orb, None);
    let next = scene.tick_in(TICKLE_COOLDOWN_S);
    scene.fields().deadline.set(scene.world(), character.id(), next);
    Some(Outcome::Won(0))
}

#[typetag::serde]
impl Subgame for Orbius {
    fn item_types(&self) -> Vec<(String, ItemType)> {
        let orb = |weight| ItemType { is: Some(ORB.into()), weight: Some(weight), value: None };
        let others = [
            (ORB, ItemType { value: Some(1), ..ItemType::default() }),
            (GOLDEN, ItemType { value: Some(10), ..orb(CAPACITY) }),
            (BASE, ItemType { weight: Some(u32::MAX), ..ItemType::default() }),
        ];
        let sizes = SIZES.into_iter().zip(1..).map(|(name, size)| (name, orb(2 * size)));
        sizes.chain(others).map(|(name, declared)| (name.into(), declared)).collect()
    }

    fn teams(&self) -> u32 {
        self.teams.get().max(2)
    }

    fn capacity(&self) -> Option<u32> {
        Some(CAPACITY)
    }

    fn actions(&self) -> &[&str] {
        &[TICKLE]
    }

    fn instructions(&self) -> Option<String> {
        Some(format!(
            "Bring one of your team's orbs of each of the five sizes to your base, and /drop it there. Then your golden \
             orb appears: /drop that at another team's base to win the round. You can carry a weight of {CAPACITY}. \
             /{TICKLE} makes an opponent beside you drop an orb."
        ))
    }

    fn objection(&self, situation: &Situation<'_>, operation: &Operation) -> Option<String> {
        let me = situation.me;
        match operation {
            Operation::Perform { target, .. } => {
                let target = situation.get(*target)?;
                if me.deadline() > situation.tick.cast_signed() {
                    Some(format!("you can {TICKLE} only once in {TICKLE_COOLDOWN_S} s"))
                } else if !situation.is_in_reach(target) {
                    Some(format!("{} is out of reach", target.name()))
                } else {
                    let has_orb = situation.held_by(target).any(|item| item.game() == me.game());
                    (!has_orb).then(|| format!("{} carries no orb", target.name()))
                }
            }
            Operation::PickUp { item } => {
                let item = situation.get(*item)?;
                if item.kind() == BASE {
                    return Some("a base cannot be moved".into());
                }
                let is_delivered = situation.get(item.holder()?)?.kind() == BASE && item.team() == me.team();
                is_delivered.then(|| "it is in your base, and only an opponent can take it out".into())
            }
            _ => None,
        }
    }

    fn start(&self, scene: &mut Scene<'_, '_>) {
        for team in 1..=self.teams().into() {
            scatter_for(team, BASE, scene);
            for size in (0..self.orbs.get()).flat_map(|_| SIZES) {
                scatter_for(team, size, scene);
            }
        }
    }

    fn act(&self, scene: &mut Scene<'_, '_>, character: Thing<'_>, operation: &Operation) -> Option<Outcome> {
        let orb =
            |id: &EntityId| scene.get(*id).filter(|it| scene.catalogue().is_a(it.kind(), ORB) && !it.game().is_empty());
        match operation {
            Operation::Perform { action, target } if action == TICKLE => tickle(scene, character, *target),
            Operation::Drop { item } if let Some(orb) = orb(item) => {
                let dropped = scene.as_usual(character, operation)?;
                deliver(scene, character, orb).or(Some(dropped))
            }
            // Only an opponent may take an orb out of a base. Otherwise a player could score with the same orb
            // repeatedly.
            Operation::PickUp { item }
                if orb(item).is_some_and(|it| it.holder().is_some() && it.team() == character.team()) =>
            {
                Some(Outcome::Lost)
            }
            _ => scene.as_usual(character, operation),
        }
    }

    fn step(&self, scene: &mut Scene<'_, '_>) {
        let own = Vec::from_iter(scene.own());
        for base in own.iter().filter(|thing| thing.kind() == BASE) {
            let is_complete = own.iter().filter(|orb| orb.holder() == Some(base.id())).count() >= SIZES.len();
            if is_complete && !own.iter().any(|thing| (thing.kind(), thing.team()) == (GOLDEN, base.team())) {
                scatter_for(base.team(), GOLDEN, scene);
            }
        }
    }
}
