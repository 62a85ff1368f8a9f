//! A strip of five zones with a row of chests, in which it is known exactly what each server must hold.

use std::collections::BTreeSet;

use plugsync::model::*;
use plugsync_runtime::Probe;
use plugsync_testbed::Simulation;
use serde::{Deserialize, Serialize};

use super::{Game, network, plan_of, server};

/// Five zones of 200, whose servers need what is within 1.1 radii and the margin: 32.
pub const STRIP: &str =
    "interest: Interest(radius: 20), placement: Cluster(zones: Zones(area: (1000, 100), columns: 5, margin: 10))";
pub const ON: &str =
    "Uniform(min_ms: 5, max_ms: 40), loss: 0.05, backbone: Network(delay: Uniform(min_ms: 1, max_ms: 20), loss: 0.05)";
pub const COINS: FieldId = FieldId(1);
pub const NEXT: FieldId = FieldId(2);
/// One at every 10 units, from 5.
pub const CHESTS: usize = 100;

/// Rules with a row of chests, each of which has a coin and names the chest 20 further on.
#[derive(Debug, Serialize, Deserialize)]
pub struct Chests {}

#[typetag::serde]
impl Rules for Chests {
    fn prepare(&self, _: &Schema, _: &mut Assets) -> Result<Rulebook, Problem> {
        Rulebook::new(Self {}, Positive::clamped(20.0))
    }
}

/// An operation that counts has the count as its outcome.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum Errand {
    Enter(f64),
    CountAll,
    CountOwnedBy(WorkspaceId),
    CountChain(EntityId),
    /// Writes an entity without reading it.
    Fill(EntityId),
    /// Despawns an entity, with a footprint.
    Smash(EntityId),
    /// Takes the coin of one chest, and moves another by a unit.
    PayToPush(EntityId, EntityId),
}

impl Logic for Chests {
    type Operation = Errand;
    const STEPS: bool = false;

    fn start(&self, world: &mut World<'_>) {
        for place in 0..CHESTS {
            let chest = world.spawn();
            world.teleport(chest, DVec3::X * (5.0 + 10.0 * place as f64));
            world.set(chest, COINS, 1);
            world.set(chest, NEXT, chest.later(20));
        }
    }

    fn apply(&self, errand: &Errand, _: WorkspaceId, world: &mut World<'_>) -> Option<Outcome> {
        let count = match *errand {
            Errand::CountAll => world.entities().filter(|it| it.int(COINS) > 0).count(),
            Errand::CountOwnedBy(player) => world.owned_by(player).count(),
            Errand::CountChain(first) => {
                let next =
                    |chest: &Entity<'_>| if let Value::Entity(id) = chest.get(NEXT) { world.get(id?) } else { None };
                std::iter::successors(world.get(first), next).count()
            }
            Errand::Enter(x) => {
                let avatar = world.spawn();
                world.teleport(avatar, DVec3::X * x);
                0
            }
            Errand::Fill(chest) => {
                world.set(chest, COINS, 7);
                0
            }
            Errand::PayToPush(payer, pushed) => {
                let to = world.get(pushed)?.position() + DVec3::X;
                world.set(payer, COINS, 0);
                world.move_to(pushed, to, DVec3::ZERO);
                0
            }
            Errand::Smash(chest) => {
                world.get(chest)?;
                world.despawn(chest);
                0
            }
        };
        Some(Outcome::Won(count as _))
    }

    fn touches(&self, errand: &Errand) -> Option<Footprint> {
        if let Errand::Smash(chest) = errand { Some(Footprint::writing([*chest])) } else { None }
    }
}

pub fn chests(client: &str) -> Game<'_> {
    let fields = r#""position": Position, "coins": Int, "next": Entity"#;
    Game {
        fields,
        rules: "Chests",
        client,
        client_hz: 10.0,
        clients: 2,
        cccm: "NonPredictive",
        attributes: STRIP,
        ..Game::default()
    }
}

pub fn start<'p>(ron: &str, seed: u64, probe: Option<&'p mut dyn Probe>) -> Simulation<'p> {
    Simulation::start(plan_of(ron), network(ON), Seed::new(seed), probe).unwrap()
}

pub fn run_until(simulation: &mut Simulation<'_>, seconds: f64) {
    simulation.run_until(Time::from_secs(seconds)).unwrap();
}

pub fn held_by(simulation: &Simulation<'_>, instance: u32) -> Vec<i64> {
    let store = simulation.node(NodeId::new(server(instance), 0)).unwrap().store("things").unwrap();
    BTreeSet::from_iter(store.view().entities().map(|it| it.position().x as i64)).into_iter().collect()
}

/// The chests within some spans of x.
pub fn chests_in(spans: &[(i64, i64)]) -> Vec<i64> {
    (5..1000).step_by(10).filter(|x| spans.iter().any(|(from, to)| (from..to).contains(&x))).collect()
}
