//! A world in zones is seamless: entities change masters at the borders, and no player can tell.

use plugsync::model::*;
use proptest::prelude::*;
use proptest::sample::select;

use crate::support::{
    Cluster, Decisions, EVERY_KIND, Game, STRAIGHT, assert_same, client, masters, script, seeded, server,
};

const STRIP: &str = "placement: Cluster(zones: Zones(area: (800, 100), columns: 4, margin: 10))";
/// Two servers are two links of the backbone apart, so up to 40 ms.
const ROUGH: &str = "Uniform(min_ms: 5, max_ms: 80), loss: 0.1, duplicate: 0.1,
    backbone: Network(delay: Uniform(min_ms: 0, max_ms: 20), loss: 0.1)";

fn at(seconds: f64) -> Time {
    Time::from_secs(seconds)
}

fn walking<'a>(route: &'a str, attributes: &'a str) -> Game<'a> {
    Game { server: "Viewer", client: route, ownership: "Spawner", interval_ms: 50.0, attributes, ..Game::default() }
}

/// Rules under which each player has a runner, who advances by two units at each step and by one at each operation.
#[derive(Debug, serde::Serialize, serde::Deserialize)]
struct Race {}

#[typetag::serde]
impl Rules for Race {
    fn prepare(&self, _: &Schema, _: &mut Assets) -> Result<Rulebook, Problem> {
        Rulebook::new(Self {}, Positive::clamped(40.0))
    }
}

impl Logic for Race {
    type Operation = ();
    const STEPS: bool = true;

    fn apply(&self, (): &(), player: WorkspaceId, world: &mut World<'_>) -> Option<Outcome> {
        match world.owned_by(player).next() {
            Some(runner) => world.move_to(runner.id(), runner.position() + DVec3::X, DVec3::ZERO),
            None => {
                world.spawn();
            }
        }
        Some(Outcome::Done)
    }

    fn step(&self, world: &mut World<'_>) {
        for it in world.entities() {
            world.move_to(it.id(), it.position() + DVec3::X * 2.0, DVec3::ZERO);
        }
    }
}

fn runner() -> String {
    script(|mut actor, store| async move {
        loop {
            actor.frame().await;
            actor.read_all().await?;
            actor.submit(store, &());
        }
    })
}

fn racing<'a>(runner: &'a str, attributes: &'a str) -> Game<'a> {
    Game {
        rules: "Race",
        ownership: "Authority",
        client_hz: 20.0,
        cccm: "NonPredictive",
        ..walking(runner, attributes)
    }
}

#[test]
fn nothing_snaps_back_or_blinks_when_its_master_changes() {
    let runner = runner();
    let (walk, race) = (walking(STRAIGHT, STRIP), racing(&runner, STRIP));
    let games =
        [walk, race].map(|game| ["NonPredictive", "Interpolation"].map(|cccm| Game { cccm, clients: 3, ..game }));
    for (game, seed) in games.into_iter().flatten().flat_map(|game| (0..5).map(move |seed| (game, seed))) {
        let mut probe = Decisions::default();
        // A hand-over that waits for a retransmission starves `Interpolation`, which then extrapolates and corrects
        // itself. So that module is tested without loss.
        let on = if game.cccm == "NonPredictive" { ROUGH.into() } else { ROUGH.replace("loss: 0.1", "loss: 0") };
        Cluster::of(4, game).start(&on, seed, Some(&mut probe)).run_until(at(9.0)).unwrap();
        assert!(probe.hand_overs >= 3 * 3, "{}", probe.hand_overs);
        for (reader, owner) in (0..3).flat_map(|reader| (0..3).map(move |owner| (client(reader), client(owner)))) {
            let place = |view: &View| view.entities().find(|it| it.id().is_of(owner)).map(|it| it.position().x);
            let places = Vec::from_iter(probe.reads_of(reader).map(|(at, view)| (at, place(view))));
            // `Interpolation` takes a moment to find its delay, but finds it before the first border.
            let setback = places.windows(2).find(|pair| pair[0].0 > 1.0 && pair[1].1 < pair[0].1);
            assert_eq!(setback, None, "{} {} {seed}: {reader:?} sees {owner:?}", game.rules, game.cccm);
            assert!(places.last().unwrap().1 > Some(700.0));
        }
    }
}

#[test]
fn a_swap_changes_what_every_servers_players_see_and_hides_no_entity() {
    let runner = runner();
    for game in [walking(STRAIGHT, STRIP), racing(&runner, STRIP)] {
        let lag_after = |module: &str| {
            let (cluster, mut probe) =
                (Cluster::of(4, Game { cccm: "NonPredictive", clients: 3, ..game }), Decisions::default());
            let mut simulation = cluster.start("Constant(ms: 20)", 1, Some(&mut probe));
            simulation.run_until(at(3.0)).unwrap();
            simulation.evolve(&cluster.plan().with_module("things", module, Some(40.0)).unwrap().into()).unwrap();
            simulation.run_until(at(7.0)).unwrap();
            drop(simulation);
            let reads = Vec::from_iter(probe.reads_of(client(0)).filter(|(at, _)| *at > 1.0));
            assert!(reads.iter().all(|(_, view)| view.len() == reads[0].1.len()), "{module}");
            // In both games an entity covers 100 units a second.
            let (at, view) = reads.last().unwrap();
            at - view.entities().find(|it| it.id().is_of(client(1))).unwrap().position().x / 100.0
        };
        let gained = lag_after("Interpolation(delay_ms: 900)") - lag_after("Interpolation(delay_ms: 400)");
        assert!((gained - 0.5).abs() < 0.02, "{}: {gained}", game.rules);
    }
}

#[test]
fn the_master_is_the_server_of_the_zone() {
    let stalls = script(|mut actor, store| async move {
        let mut writes = Writes::new();
        for x in [-50.0, 100.0, 300.0, 500.0, 700.0, 5000.0] {
            let id = actor.spawn(&mut writes);
            writes.teleport(id, DVec3::X * x);
        }
        actor.write(store, &mut writes).await
    });
    let game = Game { server: &stalls, attributes: STRIP, ..Game::default() };
    let mut simulation = Cluster::of(4, game).start(ROUGH, 1, None);
    simulation.run_until(at(6.0)).unwrap();
    let (masters, world) = (masters(&simulation), simulation.nodes().last().unwrap().store("things").unwrap().view());
    assert_eq!(world.len(), 4 * 6);
    for entity in world.entities() {
        assert_eq!(masters[&entity.id()], server((entity.position().x / 200.0).clamp(0.0, 3.0) as u32));
    }
}

#[test]
fn a_player_under_interest_keeps_seeing_its_neighbours_when_it_changes_servers() {
    let attributes = format!("{STRIP}, interest: Interest(radius: 100)");
    let mut probe = Decisions::default();
    let game = Game { clients: 3, ..walking(STRAIGHT, &attributes) };
    Cluster::of(4, game).start("Constant(ms: 20)", 1, Some(&mut probe)).run_until(at(9.0)).unwrap();
    assert!(probe.hand_overs >= 3 * 3, "{}", probe.hand_overs);
    let seen = Vec::from_iter(probe.reads_of(client(0)).filter(|(at, _)| *at > 1.0).map(|(_, view)| view.len()));
    assert!(seen.iter().all(|len| *len == 3), "{seen:?}");
}

#[test]
fn a_server_writes_an_entity_wherever_its_master_is() {
    let shuttle = script(|mut actor, store| async move {
        let mut writes = Writes::new();
        let id = actor.spawn(&mut writes);
        // Each frame is long enough for the entity to be handed to the server of its new zone.
        for x in [700.0, 300.0, 500.0, 100.0] {
            writes.teleport(id, DVec3::X * x);
            actor.write(store, &mut writes).await?;
            actor.frame().await;
        }
        Ok(())
    });
    let game = Game { server: &shuttle, server_hz: 0.25, attributes: STRIP, ..Game::default() };
    let mut probe = Decisions::default();
    let mut simulation = Cluster::of(4, game).start(ROUGH, 1, Some(&mut probe));
    simulation.run_until(at(20.0)).unwrap();
    assert_eq!(Vec::from_iter(masters(&simulation).into_values()), [server(0); 4]);
    drop(simulation);
    assert!(probe.hand_overs >= 12, "{}", probe.hand_overs);
    assert!(probe.reads_of(client(0)).last().unwrap().1.entities().all(|it| it.position().x == 100.0));
}

#[test]
fn dithering_within_the_margin_hands_nothing_over() {
    let hand_overs = |reach: f64| {
        let route = format!("Waypoints(points: [({}, 0), ({}, 0)], speed: 40)", 200.0 - reach, 200.0 + reach);
        let mut probe = Decisions::default();
        let mut simulation = Cluster::of(4, walking(&route, STRIP)).start("Constant(ms: 5)", 1, Some(&mut probe));
        simulation.run_until(at(20.0)).unwrap();
        drop(simulation);
        probe.hand_overs
    };
    // The player may be handed over once, from the server that admitted it. One pass of 40 units takes a second.
    let (near, far) = (hand_overs(9.0), hand_overs(20.0));
    assert!(near <= 1 && (19..=21).contains(&far), "{near} {far}");
}

#[test]
fn a_player_sees_across_a_border_and_no_further_than_its_interest() {
    let stander = script(|mut actor, store| async move {
        let mut writes = Writes::new();
        let id = actor.spawn(&mut writes);
        writes.teleport(id, DVec3::X * [180.0, 220.0, 300.0][actor.workspace().instance as usize]);
        actor.write(store, &mut writes).await
    });
    let attributes = format!("{STRIP}, interest: Interest(radius: 50)");
    let mut simulation = Cluster::of(4, Game { clients: 3, ..walking(&stander, &attributes) }).start(ROUGH, 1, None);
    simulation.run_until(at(4.0)).unwrap();
    let players = simulation.nodes().filter(|node| node.id().workspace().index == 1);
    let seen = Vec::from_iter(players.map(|node| {
        let mut places = Vec::from_iter(node.store("things").unwrap().view().entities().map(|it| it.position().x));
        places.sort_by(f64::total_cmp);
        places
    }));
    assert_eq!(seen, [vec![180.0, 220.0], vec![180.0, 220.0], vec![300.0]]);
}

#[test]
fn the_global_server_has_the_fringe_and_nothing_else() {
    let attributes = "placement: Cluster(zones: Zones(area: (400, 100), columns: 2, fringe: 50, margin: 0))";
    let runner = runner();
    let mut simulation = Cluster::of(3, racing(&runner, attributes)).start("Constant(ms: 5)", 1, None);
    // The runner covers 100 units a second, and the fringe is from 150 to 250.
    let masters = [1.2, 2.2, 3.2].map(|seconds| {
        simulation.run_until(at(seconds)).unwrap();
        Vec::from_iter(masters(&simulation).into_values())
    });
    assert_eq!(masters, [[server(1)], [server(0)], [server(2)]]);
}

proptest! {
    #![proptest_config(seeded(60))]

    #[test]
    fn copies_of_what_each_node_writes_agree_in_the_end(
        placement in select(&[
            "placement: Cluster(zones: Zones(area: (1, 1), columns: 3, rows: 2))",
            "placement: Cluster(zones: Zones(area: (1, 1), columns: 3), balancer: ByLoad), routing: Hub, deltas: true",
            "placement: Peers",
            "placement: Peers, routing: Tree(fan_out: 1)",
        ][..]),
        cccm in select(&["NonPredictive", "DeadReckoning", "Interpolation"][..]),
        seed: u64,
    ) {
        let churn = "Churn(stop_s: 2)";
        let game = Game { cccm, server: churn, fields: EVERY_KIND, clients: 3, ..walking(churn, placement) };
        let game = Game { server_hz: 10.0, client_hz: 10.0, ..game };
        let mut simulation = Cluster::of(if placement.contains("Peers") { 1 } else { 3 }, game).start(ROUGH, seed, None);
        simulation.run_until(at(15.0)).unwrap();
        let world = simulation.nodes().next().unwrap().store("things").unwrap();
        for node in simulation.nodes() { assert_same(node.id(), node.store("things").unwrap(), world); }
        prop_assert!(world.view().len() > 10);
    }
}

#[test]
fn a_player_sees_as_well_through_an_entity_that_is_far_from_its_home() {
    let route = "RandomWaypoints(count: 3, area: (2000, 300), speed: 100)";
    let attributes = "interest: Interest(radius: 100), placement: Cluster(zones: Zones(area: (2000, 300), columns: 8))";
    // A server's own view of far entities is old by design, so only the players read.
    let idle = script(|_, _| async { Ok(()) });
    let game = Game { server: &idle, clients: 8, client_hz: 20.0, cccm: "NonPredictive", ..walking(route, attributes) };
    // A state is at most two links, three intervals and a frame old, which is 240 ms. If it came only by checkpoints,
    // it would be 1 s old.
    let error = Cluster::of(8, game).measure("Constant(ms: 20)", "").get("fidelity_p95");
    assert!(error < 100.0 * 0.24, "{error}");
}

#[test]
fn peers_under_rules_show_each_other_through_the_module() {
    let runner = runner();
    let warps_hz = |cccm| {
        let game = Game { cccm, clients: 3, interval_ms: 100.0, ..racing(&runner, "placement: Peers") };
        Cluster::of(1, game).measure("Constant(ms: 20)", "").get("warps_hz")
    };
    // A runner moves 10 units between updates, which is twice the warp threshold.
    let (plain, interpolated) = (warps_hz("NonPredictive"), warps_hz("Interpolation"));
    assert!(plain > 5.0 && interpolated < 0.1, "{plain}, {interpolated}");
}
