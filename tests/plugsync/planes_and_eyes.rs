//! Interest and zones in worlds whose y is up, and interest through eyes on another connector.

use plugsync::model::*;
use plugsync_refinery::Plan;
use plugsync_workspace_model::files::read_file;

use crate::support::{Cluster, Game, STRAIGHT, masters, script, server};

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
