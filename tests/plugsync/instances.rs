//! Each copy of an instanced area has its own players and its own contents.

use plugsync::model::*;
use plugsync_testbed::Simulation;
use serde::{Deserialize, Serialize};

use crate::support::{Cluster, Game, client, masters, script, server};

const DUNGEON: &str = "interest: Interest(radius: 1000),
    instances: Instances(areas: [Area(from: (100, -50), to: (200, 50))], copies: 2, party: 2)";
const GOLD: FieldId = FieldId(1);

/// A well stands outside the dungeon, and a chest inside. Whoever comes to the chest takes its gold.
#[derive(Debug, Serialize, Deserialize)]
struct Dungeon {}

#[typetag::serde]
impl Rules for Dungeon {
    fn prepare(&self, _: &Schema, _: &mut Assets) -> Result<Rulebook, Problem> {
        Rulebook::new(Self {}, Positive::clamped(10.0))
    }
}

impl Logic for Dungeon {
    /// The x coordinate to which the player's hero goes.
    type Operation = f64;
    const STEPS: bool = false;

    fn start(&self, world: &mut World<'_>) {
        world.spawn();
        let chest = world.spawn();
        world.teleport(chest, DVec3::X * 150.0);
        world.set(chest, GOLD, 7i64);
    }

    fn apply(&self, x: &f64, player: WorkspaceId, world: &mut World<'_>) -> Option<Outcome> {
        let hero = world.owned_by(player).next().map_or_else(|| world.spawn(), Entity::id);
        world.teleport(hero, DVec3::X * *x);
        let chest = world.entities().find(|it| it.position().x == *x && !it.id().is_of(it.id().owner()));
        if let Some(chest) = chest.filter(|chest| chest.int(GOLD) > 0) {
            world.set(hero, GOLD, chest.int(GOLD));
            world.set(chest.id(), GOLD, 0i64);
        }
        Some(Outcome::Done)
    }

    /// Counts the pairs of heroes that stand on the same spot.
    fn violations(&self, world: &View) -> usize {
        let spots = Vec::from_iter(world.entities().filter(|it| it.id().owner().index == 1).map(Entity::position));
        (0..spots.len()).map(|later| spots[..later].iter().filter(|it| **it == spots[later]).count()).sum()
    }
}

/// Four heroes gather outside the dungeon, go to the chest one after another from 3 s on, and are outside again by 12
/// s.
fn quest(servers: u32, attributes: &str) -> Simulation<'static> {
    let hero = script(|mut actor, store| async move {
        for (from_s, x) in [(0.0, 10.0), (3.0 + f64::from(actor.workspace().instance), 150.0), (11.0, 10.0)] {
            while actor.frame().await.secs() < from_s {}
            actor.submit(store, &x);
        }
        Ok(())
    });
    let (fields, cccm) = (r#""position": Position, "gold": Int"#, "NonPredictive");
    let game = Game {
        fields,
        cccm,
        rules: "Dungeon",
        server: "Viewer",
        client: &hero,
        clients: 4,
        attributes,
        ..Game::default()
    };
    Cluster::of(servers, game).start("Constant(ms: 20), loss: 0.05", 1, None)
}

/// For each player's copy at `at_s`: the heroes in it with their gold, and the number of other entities.
fn sights(simulation: &mut Simulation<'_>, at_s: f64) -> Vec<(Vec<(u32, i64)>, usize)> {
    simulation.run_until(Time::from_secs(at_s)).unwrap();
    let players = simulation.nodes().filter(|node| node.id().workspace().index == 1);
    let sight = |view: &View| {
        let (heroes, things) = view.entities().partition::<Vec<_>, _>(|it| it.id().owner().index == 1);
        let mut heroes = Vec::from_iter(heroes.iter().map(|it| (it.id().owner().instance, it.int(GOLD))));
        heroes.sort_unstable();
        (heroes, things.len())
    };
    players.map(|node| sight(node.store("things").unwrap().view())).collect()
}

#[test]
fn each_party_finds_a_chest_of_its_own_and_all_meet_again_outside() {
    for (servers, placement) in
        [(1, "Server"), (2, "Cluster"), (3, "Cluster(zones: Zones(area: (200, 200), columns: 4))")]
    {
        let mut simulation = quest(servers, &format!("{DUNGEON}, placement: {placement}"));
        assert_eq!(sights(&mut simulation, 2.5), vec![(vec![(0, 0), (1, 0), (2, 0), (3, 0)], 2); 4], "{placement}");
        let [first, second] = [0, 2].map(|leader| (vec![(leader, 7), (leader + 1, 0)], 2));
        assert_eq!(sights(&mut simulation, 10.0), [first.clone(), first, second.clone(), second], "{placement}");
        assert_eq!(sights(&mut simulation, 14.0), vec![(vec![(0, 7), (1, 0), (2, 7), (3, 0)], 2); 4], "{placement}");
    }
}

#[test]
fn a_cluster_deals_the_copies_out_to_its_servers() {
    let mut simulation = quest(2, &format!("{DUNGEON}, placement: Cluster"));
    simulation.run_until(Time::from_secs(10.5)).unwrap();
    let masters = masters(&simulation);
    let master_of = |player| *masters.iter().find(|(id, _)| id.is_of(client(player))).unwrap().1;
    assert_eq!([0, 1, 2, 3].map(master_of), [0, 0, 1, 1].map(server));
}

fn hero_at<const X: u8>() -> String {
    script(|mut actor, store| async move {
        actor.frame().await;
        actor.submit(store, &f64::from(X));
        loop {
            actor.frame().await;
            actor.read_all().await?;
        }
    })
}

#[test]
fn entities_clash_only_within_a_copy_or_outside() {
    // Four heroes make six pairs, and two parties of two make two.
    for (hero, pairs) in [(hero_at::<10>(), 6.0), (hero_at::<150>(), 2.0)] {
        let (fields, rules, cccm) = (r#""position": Position, "gold": Int"#, "Dungeon", "NonPredictive");
        let game = Game { fields, rules, cccm, server: "Viewer", client: &hero, clients: 4, ..Game::default() };
        let measured = Cluster::of(1, Game { attributes: DUNGEON, ..game }).measure("Constant(ms: 20)", "");
        assert_eq!(measured.get("violations"), pairs);
    }
}
