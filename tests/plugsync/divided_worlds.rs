//! A server of a divided world holds its zones and their borders, and neither players nor operations can tell.

use std::cell::Cell;
use std::collections::BTreeSet;
use std::sync::mpsc::channel;

use plugsync::model::*;
use plugsync::runtime::Hosting;
use plugsync_refinery::Plan;
use plugsync_runtime::{Observation, Probe};
use plugsync_testbed::Outage;
use proptest::prelude::*;
use proptest::sample::select;
use serde::{Deserialize, Serialize};

use crate::support::chests::*;
use crate::support::{
    Cluster, EVERY_KIND, Game, Lan, assert_shadows_match, client, mastered_world, masters, plan_of, project, script,
    seeded, server,
};

#[test]
fn a_server_holds_its_zone_its_border_and_the_zone_that_it_is_the_backup_of() {
    let mut simulation = start(&Cluster::of(5, chests("Viewer")).ron_without_server_actors(), 1, None);
    run_until(&mut simulation, 5.0);
    // The first server keeps the chest at 205, which is within its margin.
    assert_eq!(held_by(&simulation, 0), chests_in(&[(0, 232), (800, 1000)]));
    assert_eq!(held_by(&simulation, 3), chests_in(&[(400, 832)]));
    assert_eq!(masters(&simulation).len(), CHESTS);
}

#[test]
fn steps_and_the_servers_actors_see_the_whole_world_unless_a_border_is_declared() {
    let held = |game: Game<'_>, has_actors: bool, border: &str| {
        let cluster = Cluster::of(5, game);
        let ron = if has_actors { cluster.ron() } else { cluster.ron_without_server_actors() };
        let mut simulation = start(&ron.replace("margin: 10", &format!("margin: 10, {border}")), 1, None);
        run_until(&mut simulation, 5.0);
        held_by(&simulation, 3)
    };
    let viewed = Game { server: "Viewer", ..chests("Viewer") };
    assert_eq!(held(viewed, true, ""), chests_in(&[(0, 1000)]));
    assert_eq!(held(viewed, true, "border: 90"), chests_in(&[(400, 900)]));
    assert_eq!(held(viewed, false, "border: 1000"), chests_in(&[(0, 1000)]));
    // The bazaar's rules step, and its six stalls start left of 400.
    let stepping = Game { client: "Viewer", ..crate::support::bazaar::bazaar("NonPredictive", STRIP) };
    assert_eq!((held(stepping, false, "").len(), held(stepping, false, "border: 0").len()), (6, 0));
}

#[test]
fn a_border_that_could_have_no_effect_is_refused() {
    let zones = "placement: Cluster(zones: Zones(area: (100, 100), border: 5))";
    let cases = [
        ("", "no `interest`"),
        (", interest: Interest(radius: 5), routing: Hub", "this `routing`"),
        (", interest: Interest(radius: 5, plane: XZ, ignore_height: true)", "another `plane`"),
    ];
    for (attributes, why) in cases {
        let game = Game { attributes: &format!("{zones}{attributes}"), ..chests("Viewer") };
        let refusal = Plan::from_ron("test", &Cluster::of(2, game).ron(), &mut Assets::none()).unwrap_err().summary();
        assert!(refusal.contains("every server needs the whole world") && refusal.contains(why), "{refusal}");
    }
}

#[test]
fn a_town_whose_subgames_would_set_up_again_on_every_server_takes_no_border() {
    let folder = project("experiments/town");
    let town = std::fs::read_to_string(folder.join("town.ron")).unwrap();
    let ron = town.replace("deltas: true", &STRIP.replace("margin: 10", "border: 50"));
    let mut assets = Assets::new(move |name| std::fs::read(folder.join(name)));
    let refusal = Plan::from_ron("town.ron", &ron, &mut assets).unwrap_err().summary();
    assert!(refusal.contains("looks for entities at any distance"), "{refusal}");
}

#[test]
fn a_player_can_join_whatever_only_the_servers_are_told() {
    for placement in ["border: 40)", "border: 1000)", "border: 0), balancer: ByLoad"] {
        let attributes = &STRIP.replace("margin: 10)", placement);
        let mut lan = Lan::hosting(
            Cluster::of(2, Game { server: "Viewer", attributes, ..chests("Viewer") }).plan(),
            Hosting::default(),
            "Constant(ms: 10)",
        );
        lan.add_server("server");
        let player = lan.join();
        lan.run_until(2.0);
        let session = &lan.machines[player].session;
        assert!(session.ending().is_none(), "{placement}: {:?}", session.ending());
        // A game's own balancer need not be in its players' program.
        let known = format!("{:?}", session.node().unwrap().plan().architecture().syncs[0].placement);
        assert!(known.contains("Fixed"), "{known}");
    }
}

/// The verdicts of the first player.
#[derive(Default)]
struct Verdicts(Vec<Verdict>);

impl Probe for Verdicts {
    fn observe(&mut self, _: Time, node: NodeId, _: usize, observation: Observation<'_>) {
        if let Observation::Settled { verdict, .. } = observation
            && node.workspace() == client(0)
        {
            self.0.push(verdict);
        }
    }
}

#[test]
fn an_operation_finds_what_its_server_does_not_hold_as_on_a_single_server() {
    let runner = script(|mut actor, store| async move {
        let is_first = actor.workspace().instance == 0;
        actor.submit(store, &Errand::Enter(if is_first { 300.0 } else { 900.0 }));
        while actor.frame().await.secs() < 4.0 {
            actor.read_all().await?;
        }
        let seen = actor.view(store).entities().find(|it| it.position().x == 305.0).map(|it| it.id());
        let Some(near) = seen.filter(|_| is_first) else { return Ok(()) };
        let errands = [
            Errand::CountOwnedBy(client(1)),
            Errand::CountChain(near),
            Errand::Fill(near.later(41)),
            Errand::Fill(near.later(500)),
            Errand::Smash(near.later(52)),
            Errand::Smash(near.later(52)),
            Errand::CountAll,
        ];
        for errand in errands {
            actor.submit(store, &errand);
        }
        loop {
            actor.frame().await;
            actor.read_all().await?;
        }
    });
    let play = |servers, seed| {
        let mut verdicts = Verdicts::default();
        let mut simulation =
            start(&Cluster::of(servers, chests(&runner)).ron_without_server_actors(), seed, Some(&mut verdicts));
        run_until(&mut simulation, 30.0);
        let (world, held) = (mastered_world(&simulation), held_by(&simulation, 1.min(servers - 1)).len());
        assert_shadows_match(&simulation, &world, 20.0);
        drop(simulation);
        (verdicts.0, world.checksum(), held)
    };
    let (expected, world, _) = play(1, 1);
    let counts = [0, 1, 4, 0].map(|count| Ok(Outcome::Won(count)));
    assert_eq!((&expected[..4], expected[4], expected.len()), (&counts[..], Err(CallError::NoSuchEntity), 8));
    for seed in 0..8 {
        let (verdicts, checksum, held) = play(5, seed);
        assert_eq!((&verdicts, checksum), (&expected, world), "seed {seed}");
        // The server has let go of the world again: it has its zone, its border, the first zone and the avatar.
        assert_eq!(held, chests_in(&[(0, 432)]).len() + 1, "seed {seed}");
    }
}

#[test]
fn a_server_and_its_backup_that_die_together_end_the_game_and_any_other_two_do_not() {
    let lose = |victims: [u32; 2]| {
        let mut simulation = start(&Cluster::of(5, chests("Viewer")).ron_without_server_actors(), 1, None);
        run_until(&mut simulation, 4.0);
        for victim in victims {
            simulation.crash(server(victim));
        }
        simulation.run_until(Time::from_secs(20.0)).map(|()| masters(&simulation).len())
    };
    assert_eq!(lose([1, 3]).unwrap(), CHESTS);
    assert!(lose([2, 3]).unwrap_err().to_string().contains("some part of it"));
}

#[test]
fn the_backup_of_a_server_that_has_died_unnoticed_is_not_drained_away() {
    let mut simulation = start(&Cluster::of(3, chests("Viewer")).ron_without_server_actors(), 1, None);
    run_until(&mut simulation, 4.0);
    simulation.crash(server(1));
    for drained in [1, 2] {
        simulation.drain(server(drained)).unwrap();
    }
    run_until(&mut simulation, 25.0);
    assert_eq!(Vec::from_iter(masters(&simulation).into_values()), [server(0); CHESTS]);
}

#[test]
fn a_drained_server_needs_no_backup() {
    let filler = script(|mut actor, store| async move {
        loop {
            actor.frame().await;
            actor.read_all().await?;
            if let Some(chest) = actor.view(store).entities().next().map(|it| it.id()) {
                actor.submit(store, &Errand::Fill(chest));
            }
        }
    });
    let attributes = &STRIP.replace("margin: 10", "margin: 10, border: 0");
    for (seed, actor) in (0..).zip(["Viewer", &filler, "Viewer", &filler]) {
        let game = Game { server: actor, server_hz: 5.0, attributes, ..chests("Viewer") };
        let mut simulation = start(&Cluster::of(5, game).ron(), seed, None);
        let mut now_s = 4.0;
        run_until(&mut simulation, now_s);
        simulation.drain(server(2)).unwrap();
        while simulation.standings().len() == 5 {
            now_s += 0.001;
            assert!(now_s < 15.0, "the drain does not end");
            run_until(&mut simulation, now_s);
        }
        // The backup dies before it can report for the failover that the drained server's stop has started.
        simulation.crash(server(3));
        simulation.leave(server(3)).unwrap();
        run_until(&mut simulation, now_s + 5.0);
        let held = BTreeSet::from_iter([0, 1, 4].into_iter().flat_map(|instance| held_by(&simulation, instance)));
        assert_eq!(Vec::from_iter(held), chests_in(&[(0, 1000)]));
    }
}

#[test]
fn a_failover_brings_the_oldest_server_only_what_the_dead_one_had() {
    let mut simulation = start(&Cluster::of(5, chests("Viewer")).ron_without_server_actors(), 1, None);
    run_until(&mut simulation, 5.0);
    simulation.crash(server(3));
    simulation.leave(server(3)).unwrap();
    let mut held = BTreeSet::new();
    for step in 1..=500 {
        run_until(&mut simulation, 5.0 + 0.01 * f64::from(step));
        held.extend(held_by(&simulation, 0));
    }
    // Of four servers, the first has two zones. It is the last one's backup, and the dead one had the chests from 600.
    assert_eq!(Vec::from_iter(held), chests_in(&[(0, 432), (600, 1000)]));
    assert_eq!(masters(&simulation).len(), CHESTS);
}

#[test]
fn a_player_loses_sight_of_nothing_while_zones_move_and_servers_fail() {
    let scattered = script(|mut actor, store| async move {
        for x in [300.0, 595.0, 805.0, 195.0] {
            actor.frame().await;
            actor.submit(store, &Errand::Enter(x + 130.0 * f64::from(actor.workspace().instance)));
        }
        loop {
            actor.frame().await;
            actor.read_all().await?;
        }
    });
    for seed in 0..6 {
        let mut simulation = start(&Cluster::of(3, chests(&scattered)).ron_without_server_actors(), seed, None);
        run_until(&mut simulation, 6.0);
        let world = mastered_world(&simulation);
        assert_eq!(world.view().len(), CHESTS + 8);
        for step in 0..2400 {
            match step {
                0 => simulation.join(server(3)).unwrap(),
                400 => simulation.join(server(4)).unwrap(),
                800 => simulation.drain(server(1)).unwrap(),
                1800 => simulation.leave(server(2)).unwrap(),
                _ => {}
            }
            run_until(&mut simulation, 6.0 + 0.005 * f64::from(step));
            assert_shadows_match(&simulation, &world, 20.0);
        }
    }
}

/// Rules under which each fifth of the strip has one guard, who is spawned whenever there is none.
#[derive(Debug, Serialize, Deserialize)]
struct Guards {}

#[typetag::serde]
impl Rules for Guards {
    fn prepare(&self, _: &Schema, _: &mut Assets) -> Result<Rulebook, Problem> {
        Rulebook::new(Self {}, Positive::clamped(100.0))
    }
}

impl Logic for Guards {
    type Operation = ();
    const STEPS: bool = true;

    fn apply(&self, (): &(), _: WorkspaceId, _: &mut World<'_>) -> Option<Outcome> {
        None
    }

    fn step(&self, world: &mut World<'_>) {
        for post in [100.0, 300.0, 500.0, 700.0, 900.0].map(|x| DVec3::X * x) {
            if !world.entities().any(|guard| guard.position() == post) {
                let guard = world.spawn();
                world.teleport(guard, post);
            }
        }
    }
}

#[test]
fn a_step_does_not_fill_a_zone_whose_entities_are_still_on_their_way() {
    let attributes = &STRIP.replace("margin: 10", "margin: 10, border: 0");
    let game = Game { rules: "Guards", attributes, ..chests("Viewer") };
    for seed in 0..4 {
        let mut simulation = start(&Cluster::of(4, game).ron_without_server_actors(), seed, None);
        run_until(&mut simulation, 4.0);
        simulation.join(server(4)).unwrap();
        run_until(&mut simulation, 8.0);
        simulation.crash(server(2));
        simulation.leave(server(2)).unwrap();
        run_until(&mut simulation, 12.0);
        assert_eq!(masters(&simulation).len(), 5, "seed {seed}");
    }
}

/// Rules whose step sets each chest's velocity to the number of chests that it has found.
#[derive(Debug, Serialize, Deserialize)]
struct Census {}

#[typetag::serde]
impl Rules for Census {
    fn prepare(&self, _: &Schema, _: &mut Assets) -> Result<Rulebook, Problem> {
        Rulebook::new(Self {}, Positive::clamped(10.0))
    }
}

impl Logic for Census {
    type Operation = ();
    const STEPS: bool = true;

    fn start(&self, world: &mut World<'_>) {
        Chests {}.start(world);
    }

    fn apply(&self, (): &(), _: WorkspaceId, _: &mut World<'_>) -> Option<Outcome> {
        None
    }

    // A velocity is movement, which each master commits without running the step again.
    fn step(&self, world: &mut World<'_>) {
        let count = world.entities().count();
        for chest in world.entities() {
            world.move_to(chest.id(), chest.position(), DVec3::Y * count as f64);
        }
    }
}

#[test]
fn a_step_sees_its_zone_and_border_and_not_what_its_server_holds_as_a_backup_or_to_save() {
    let attributes = &STRIP.replace("margin: 10", "margin: 10, border: 0");
    let fields = r#""position": Position, "coins": Int, "next": Entity, "velocity": Velocity"#;
    let game = Game { fields, rules: "Census", attributes, ..chests("Viewer") };
    for store in [r#"Store(of: "Thing")"#, r#"Store(of: "Thing", persistence: Synchronous)"#] {
        let ron = Cluster::of(5, game).ron_without_server_actors().replacen(r#"Store(of: "Thing")"#, store, 1);
        let mut simulation = start(&ron, 1, None);
        run_until(&mut simulation, 8.0);
        for (instance, x, zone_and_border) in [(0, 105.0, (0, 232)), (3, 705.0, (568, 832))] {
            let store = simulation.node(NodeId::new(server(instance), 0)).unwrap().store("things").unwrap();
            let chest = store.view().entities().find(|it| it.position().x == x).unwrap();
            assert_eq!(chest.velocity().y as usize, chests_in(&[zone_and_border]).len());
        }
    }
}

/// When the first server last ran a step.
#[derive(Default)]
struct LastStep(Time);

impl Probe for LastStep {
    fn observe(&mut self, now: Time, node: NodeId, _: usize, observation: Observation<'_>) {
        if node.workspace() == server(0) && matches!(observation, Observation::Evaluated { .. }) {
            self.0 = now;
        }
    }
}

#[test]
fn a_drained_host_saves_the_world_and_runs_no_step() {
    let attributes = &STRIP.replace("margin: 10", "margin: 10, border: 0");
    let ron = Cluster::of(3, Game { rules: "Guards", attributes, ..chests("Viewer") }).ron_without_server_actors();
    let ron = ron.replacen(r#"Store(of: "Thing")"#, r#"Store(of: "Thing", persistence: Synchronous)"#, 1);
    let mut last_step = LastStep::default();
    let mut simulation = start(&ron, 1, Some(&mut last_step));
    run_until(&mut simulation, 4.0);
    simulation.drain(server(0)).unwrap();
    run_until(&mut simulation, 10.0);
    assert_eq!(Vec::from_iter(simulation.saved().stores.values().map(|it| it.entities.view().len())), [5]);
    drop(simulation);
    assert!((3.9..4.5).contains(&last_step.0.secs()), "{:?}", last_step.0);
}

#[test]
fn a_neighbour_that_has_seen_one_half_of_a_change_restores_the_other_half_too() {
    // One write changes an entity on the border with the first zone, and one far from it.
    let writer = script(|mut actor, store| async move {
        let mut writes = Writes::new();
        if actor.workspace().instance != 1 {
            return Ok(());
        }
        let ids = [215.0, 300.0].map(|x| {
            let id = actor.spawn(&mut writes);
            writes.teleport(id, DVec3::X * x);
            id
        });
        loop {
            let now = actor.frame().await;
            for id in ids {
                writes.set(id, COINS, now.ms() as i64);
            }
            actor.write(store, &mut writes).await?;
        }
    });
    let attributes = &STRIP.replace("margin: 10", "margin: 10, border: 0");
    let game =
        Game { rules: "None", ownership: "Spawner", server: &writer, server_hz: 10.0, attributes, ..chests("Viewer") };
    let mut simulation = start(&Cluster::of(5, game).ron(), 1, None);
    run_until(&mut simulation, 4.0);
    assert_eq!(held_by(&simulation, 0), [215]);
    simulation.set_outage(server(2), Some(Outage::CutOff)).unwrap();
    run_until(&mut simulation, 5.0);
    simulation.crash(server(1));
    simulation.leave(server(1)).unwrap();
    // The backup is told of the death before it gets what it has missed, and so ignores that.
    run_until(&mut simulation, 5.2);
    let store = simulation.node(NodeId::new(server(0), 0)).unwrap().store("things").unwrap();
    let coins = Vec::from_iter(store.view().entities().map(|it| it.int(COINS)));
    assert!(coins.len() == 2 && coins[0] == coins[1] && coins[0] > 4500, "{coins:?}");
}

#[test]
fn players_see_as_well_as_with_the_whole_world_on_every_server() {
    let measure = |route: &str, border: &str| {
        let zones = format!("Zones(area: (1200, 600), columns: 4, rows: 2, border: {border})");
        let attributes = &format!("interest: Interest(radius: 100), placement: Cluster(zones: {zones})");
        let idle = script(|_, _| async { Ok(()) });
        let game = Game {
            server: &idle,
            client: route,
            ownership: "Spawner",
            interval_ms: 50.0,
            attributes,
            ..Game::default()
        };
        let measured = Cluster::of(8, Game { clients: 24, client_hz: 20.0, ..game }).measure("Constant(ms: 20)", "");
        [measured.get("fidelity"), measured.get("missing")]
    };
    // With several entities, a player also sees into zones that are far from its home.
    for count in [1, 3] {
        let route = &format!("RandomWaypoints(count: {count}, area: (1200, 600), speed: 50)");
        let ([error, missing], [whole_error, whole_missing]) = (measure(route, "0"), measure(route, "1200"));
        assert!(
            error < 1.05 * whole_error && missing < whole_missing + 0.005,
            "{count}: {error} {missing}, {whole_error} {whole_missing}"
        );
    }
}

/// Runs one player on two servers, with `bounds` on the position. Returns the network, and how many flags the host got.
fn audited(client: &str, bounds: &str, end_s: f64) -> (Lan, usize) {
    let game = Game { client, ownership: "Spawner", attributes: STRIP, ..Game::default() };
    let ron = Cluster::of(2, game).ron_without_server_actors();
    let (mut hosting, (hook, flags)) = (Hosting::default(), channel());
    hosting.audit = Some(Box::new(move |flag| hook.send(flag.time).unwrap()));
    let plan = plan_of(&ron.replace("rules: ", &format!(r#"bounds: {{"position": {bounds}}}, rules: "#)));
    let mut lan = Lan::hosting(plan, hosting, "Constant(ms: 10)");
    lan.add_server("server");
    lan.join();
    lan.run_until(end_s);
    (lan, flags.try_iter().count())
}

#[test]
fn a_server_audits_its_own_entities_and_the_host_reports_that() {
    let (lan, flags) = audited("Waypoints(points: [(900, 0), (100000, 0)], speed: 100)", "Bounds(max: 1500)", 12.0);
    assert_eq!(flags, 1);
    assert_eq!(lan.machines[0].copy().unwrap().1, 0);
}

#[test]
fn a_jump_is_flagged_once_whenever_it_falls_in_a_hand_over() {
    thread_local! {
        static JUMP: Cell<(f64, f64)> = const { Cell::new((0.0, 0.0)) };
    }
    // The player is handed to the second server at 3 s.
    let jumper = script(|mut actor, store| async move {
        let (mut writes, (jump_ms, jump)) = (Writes::new(), JUMP.get());
        let id = actor.spawn(&mut writes);
        loop {
            let now = actor.frame().await;
            let jumped = if now.ms() >= jump_ms { jump } else { 0.0 };
            writes.move_to(id, DVec3::X * (460.0 + 50.0 * now.secs() + jumped), DVec3::ZERO);
            actor.write(store, &mut writes).await?;
        }
    });
    for jump_ms in (2800..3700).step_by(30) {
        for jump in [300.0, -300.0] {
            JUMP.set((jump_ms.into(), jump));
            let (_, flags) = audited(&jumper, "Bounds(rate: 60)", 6.0);
            assert_eq!(flags, 1, "a jump of {jump} at {jump_ms} ms");
        }
    }
}

#[test]
fn a_player_who_owns_too_much_far_from_the_host_is_dropped() {
    let hoarder = script(|mut actor, store| async move {
        let mut writes = Writes::new();
        loop {
            // The first entity takes the player to the second server.
            let id = actor.spawn(&mut writes);
            writes.teleport(id, DVec3::X * 900.0);
            actor.write(store, &mut writes).await?;
            actor.frame().await;
        }
    });
    let game = Game { client: &hoarder, client_hz: 1.0, ownership: "Spawner", attributes: STRIP, ..Game::default() };
    let mut hosting = Hosting::default();
    hosting.limits.entities = 8;
    let mut lan = Lan::hosting(plan_of(&Cluster::of(2, game).ron_without_server_actors()), hosting, "Constant(ms: 10)");
    lan.add_server("server");
    let player = lan.join();
    lan.run_until(12.0);
    let ending = lan.machines[player].session.ending().map(ToString::to_string);
    assert!(ending.as_ref().is_some_and(|it| it.contains("more than 8 entities")), "{ending:?}");
}

proptest! {
    #![proptest_config(seeded(40))]

    #[test]
    fn no_shadow_is_stale_or_outlives_its_entity(
        placement in select(&["", ", balancer: ByLoad(tolerance: 0)", ", confirms: false"][..]),
        deltas: bool,
        cccm in select(&["NonPredictive", "DeadReckoning", "Interpolation"][..]),
        (victim, crash_s) in (1..8u32, 0.0..5.0),
        seed: u64,
    ) {
        let zones = "Zones(area: (1, 1), columns: 6, rows: 2, border: 0)";
        let attributes = &format!("interest: Interest(radius: 0.05), placement: Cluster(zones: {zones}{placement}), deltas: {deltas}");
        let (churn, game) = ("Churn(stop_s: 4)", Game { cccm, fields: EVERY_KIND, attributes, ownership: "Spawner", ..Game::default() });
        let game = Game { server: churn, client: churn, server_hz: 5.0, client_hz: 5.0, clients: 3, interval_ms: 50.0, ..game };
        let mut simulation = Cluster::of(5, game).start(ON, seed, None);
        run_until(&mut simulation, crash_s);
        simulation.crash(server(victim));
        simulation.leave(server(victim)).unwrap();
        run_until(&mut simulation, 20.0);
        let world = mastered_world(&simulation);
        prop_assert!(world.view().len() > 10);
        assert_shadows_match(&simulation, &world, 0.05);
    }
}
