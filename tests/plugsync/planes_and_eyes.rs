//! Interest and zones in worlds whose y is up, and interest through eyes on another connector.

use plugsync::model::*;
use plugsync_refinery::Plan;
use plugsync_testbed::Simulation;
use plugsync_workspace_model::files::read_file;

use crate::support::{Cluster, Game, Measured, Reads, STRAIGHT, client, masters, network, plan_of, script, server};

const LAGGY: &str = "Constant(ms: 50)";

/// Stands an entity on each axis, at 50 and at 500 from the origin.
async fn place_posts(mut actor: Actor, store: StoreHandle) -> Result<(), CallError> {
    let mut writes = Writes::new();
    for at in DVec3::AXES.into_iter().flat_map(|axis| [axis * 50.0, axis * 500.0]) {
        let id = actor.spawn(&mut writes);
        writes.teleport(id, at);
    }
    actor.write(store, &mut writes).await
}

async fn stand_at_origin(mut actor: Actor, store: StoreHandle) -> Result<(), CallError> {
    let mut writes = Writes::new();
    actor.spawn(&mut writes);
    loop {
        actor.write(store, &mut writes).await?;
        actor.frame().await;
        actor.read_all().await?;
    }
}

#[test]
fn distance_is_in_three_dimensions_and_tiles_lie_on_their_plane() {
    let (posts, eye) = (script(place_posts), script(stand_at_origin));
    for (interest, far_post) in [
        ("", None),
        ("plane: XZ", None),
        ("ignore_height: true", Some(DVec3::Z)),
        ("plane: XZ, ignore_height: true", Some(DVec3::Y)),
        ("strategy: SquareTiles", Some(DVec3::Z)),
        ("strategy: SquareTiles, plane: XZ", Some(DVec3::Y)),
        ("strategy: HexagonalTiles, plane: YZ", Some(DVec3::X)),
    ] {
        let attributes = &format!("interest: Interest(radius: 100, {interest})");
        let game = Game { server: &posts, client: &eye, ownership: "Spawner", attributes, ..Game::default() };
        let (.., view) = game.reads(1.0).0.pop().unwrap();
        let far = Vec::from_iter(view.positions().iter().filter(|at| at.length() > 100.0).map(|at| *at / 500.0));
        assert_eq!((view.len() - far.len(), far), (4, Vec::from_iter(far_post)), "{interest}");
    }
}

#[test]
fn an_entity_that_is_far_along_z_is_not_missing() {
    let (posts, eye) = (script(place_posts), script(stand_at_origin));
    let attributes = "interest: Interest(radius: 100)";
    let game = Game { server: &posts, client: &eye, ownership: "Spawner", attributes, ..Game::default() };
    assert_eq!(game.measure(LAGGY).get("missing"), 0.0);
}

#[test]
fn zones_lie_on_their_plane() {
    let posts = script(place_posts);
    for (plane, row_axis) in [("XY", DVec3::Y), ("XZ", DVec3::Z), ("YZ", DVec3::Z)] {
        let attributes = &format!("placement: Cluster(zones: Zones(area: (600, 600), rows: 2, plane: {plane}))");
        let mut simulation =
            Cluster::of(2, Game { server: &posts, attributes, ..Game::default() }).start(LAGGY, 1, None);
        simulation.run_until(Time::from_secs(3.0)).unwrap();
        let (masters, world) =
            (masters(&simulation), simulation.nodes().last().unwrap().store("things").unwrap().view());
        assert_eq!(world.len(), 12);
        for post in world.entities() {
            assert_eq!(masters[&post.id()], server((post.position().dot(row_axis) > 300.0).into()), "{plane}");
        }
    }
}

/// A player walks along x at 100 units a second, past loot that the server keeps on another connector.
fn looting(interest: &str) -> String {
    let loot = script(|mut actor, store| async move {
        let mut writes = Writes::new();
        for step in 0..30 {
            let id = actor.spawn(&mut writes);
            writes.teleport(id, DVec3::new(100.0 * f64::from(step), 30.0, 0.0));
        }
        actor.write(store, &mut writes).await
    });
    looting_by(&loot, interest)
}

/// Like [`looting`], with the loot of the behaviour `loot`.
fn looting_by(loot: &str, interest: &str) -> String {
    format!(
        r#"Architecture(name: "looting", types: {{"Thing": Type(fields: {{"position": Position, "velocity": Velocity}})}},
        workspaces: {{
            "server": Workspace(components: {{
                "game": Actor(behaviour: {loot}, rate_hz: 60), "loot": Store(of: "Thing"), "avatars": Store(of: "Thing", node: None),
            }}),
            "client": Workspace(components: {{
                "legs": Actor(behaviour: {STRAIGHT}, rate_hz: 60), "screen": Actor(behaviour: Viewer, rate_hz: 60),
                "loot": Store(of: "Thing"), "avatars": Store(of: "Thing"),
            }}),
        }},
        connectors: [
            Call(from: "server.game", to: "server.loot"),
            Call(from: "client.legs", to: "client.avatars"), Call(from: "client.screen", to: "client.loot"),
            Sync(name: "loot", stores: ["server.loot", "client.loot"], authority: "server.loot", interval_ms: 50,
                cccm: NonPredictive, interest: Interest({interest})),
            Sync(name: "avatars", stores: ["server.avatars", "client.avatars"], authority: "server.avatars",
                ownership: Spawner, interval_ms: 50, cccm: NonPredictive),
        ])"#
    )
}

#[test]
fn a_joiner_is_sent_the_loot_that_is_nearest_to_its_avatar_first() {
    let hoard = script(|mut actor, store| async move {
        let mut writes = Writes::new();
        // The order of the ids is unrelated to the distance.
        for index in 0..1000 {
            let id = actor.spawn(&mut writes);
            writes.teleport(id, DVec3::Y * f64::from(1 + index * 337 % 1000));
        }
        actor.write(store, &mut writes).await
    });
    let mut reads = Reads::default();
    let ron = looting_by(&hoard, r#"radius: 5000, eyes: "avatars""#).replace(STRAIGHT, &script(stand_at_origin));
    let plan = plan_of(&ron.replace("interest:", "budget: Budget(bytes_per_s: 4000), interest:"));
    let simulation = Simulation::start(plan, network(LAGGY), Seed::new(1), Some(&mut reads));
    simulation.unwrap().run_until(Time::from_secs(1.0)).unwrap();
    let is_loot = |view: &View| view.ids().first().is_some_and(|id| id.owner() == server(0));
    let (.., view) = reads.0.iter().rfind(|(_, node, view)| node.workspace() == client(0) && is_loot(view)).unwrap();
    let furthest = view.positions().iter().map(|at| at.y).fold(0.0, f64::max);
    assert!((20..700).contains(&view.len()), "{}", view.len());
    assert_eq!(furthest, view.len() as f64);
}

#[test]
fn every_kind_of_module_follows_eyes_on_another_connector() {
    for cccm in ["Interpolation", "Pessimistic", "Centralized"] {
        let mut reads = Reads::default();
        let ron = looting(r#"radius: 50, eyes: "avatars""#);
        let plan = plan_of(&ron.replace("NonPredictive, interest", &format!("{cccm}, interest")));
        let simulation = Simulation::start(plan, network(LAGGY), Seed::new(1), Some(&mut reads));
        simulation.unwrap().run_until(Time::from_secs(5.4)).unwrap();
        let views = reads.0.iter().filter(|(_, node, _)| node.workspace() == client(0)).map(|(.., view)| view);
        let loot = views.flat_map(|view| view.entities().filter(|entity| entity.id().owner() == server(0)));
        let mut places = Vec::from_iter(loot.map(|entity| entity.position().x).filter(|x| *x > 0.0));
        places.dedup();
        assert_eq!(places, [100.0, 200.0, 300.0, 400.0, 500.0], "{cccm}");
    }
}

#[test]
fn loot_that_never_changes_is_sent_by_its_distance_from_an_avatar() {
    let mut reads = Reads::default();
    let plan = plan_of(&looting(r#"radius: 50, hysteresis: 0, eyes: "avatars""#));
    let simulation = Simulation::start(plan, network(LAGGY), Seed::new(1), Some(&mut reads));
    simulation.unwrap().run_until(Time::from_secs(10.0)).unwrap();
    let (mut avatar, mut checked) = (0.0, [0; 2]);
    for (_, _, view) in reads.0.iter().filter(|(at, node, _)| node.workspace() == client(0) && at.secs() > 1.0) {
        if let Some(own) = view.entities().find(|it| it.id().owner() == client(0)) {
            avatar = own.position().x;
            continue;
        }
        // Loot is in sight for 40 units on each side. What is shown is for where the avatar was 100 to 220 ms ago.
        let sight = |x: f64| ((x - 100.0 * (x / 100.0).round()).abs() <= 40.0).then(|| 100.0 * (x / 100.0).round());
        if avatar > 0.0 && sight(avatar - 8.0) == sight(avatar - 24.0) {
            let shown = Vec::from_iter(view.positions().iter().map(|at| at.x));
            assert_eq!(shown, Vec::from_iter(sight(avatar - 8.0)), "at {avatar}");
            checked[shown.len()] += 1;
        }
    }
    assert!(checked[0] > 5 && checked[1] > 200, "{checked:?}");
}

#[test]
fn missing_goes_by_the_same_eyes() {
    let architecture = looting(r#"radius: 50, hysteresis: 0, eyes: "avatars""#);
    let networks = r#"networks: {"n": Network(delay: Constant(ms: 200))}"#;
    let measured = Measured::of(&format!(
        r#"Experiment(name: "e", duration_s: 25, replications: 3, {networks}, architecture: {architecture})"#
    ));
    // Each piece is in sight for 800 ms, and arrives a round trip and up to two intervals late.
    let missing = measured.mean(&["loot", "missing"]);
    assert!((400.0 / 800.0..=520.0 / 800.0).contains(&missing), "{missing}");
}

#[test]
fn mistakes_in_eyes_are_explained() {
    let right = looting(r#"radius: 50, eyes: "avatars""#);
    for (from, to, expected) in [
        (r#"eyes: "avatars""#, r#"eyes: "avatar""#, "`avatar`"),
        (r#"eyes: "avatars""#, r#"eyes: "loot""#, "the interest's own"),
        ("radius: 50, ", "", "add a `radius`"),
        ("ownership: Spawner,", "", "a player can have no entity on `avatars`"),
        ("ownership: Spawner,", "ownership: Spawner, placement: Cluster,", "several masters"),
        ("node: None", r#"node: "db""#, "different nodes"),
    ] {
        let error = Plan::from_ron("test", &right.replace(from, to), &mut Assets::new(read_file)).err().unwrap();
        assert!(error.to_string().contains(expected), "{error}");
    }
}
