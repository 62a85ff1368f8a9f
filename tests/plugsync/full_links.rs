//! A link that is too slow drops about the same share of every entity's updates.

use std::collections::BTreeMap;

use plugsync::model::*;

use crate::support::{Cluster, Game, script};

const INTERVALS: u32 = 200;

/// Moves all its entities in each frame.
async fn crowd<const COUNT: usize>(mut actor: Actor, store: StoreHandle) -> Result<(), CallError> {
    let mut writes = Writes::new();
    let entities = Vec::from_iter((0..COUNT).map(|_| actor.spawn(&mut writes)));
    loop {
        let seconds = actor.frame().await.secs();
        for (place, entity) in entities.iter().enumerate() {
            writes.move_to(*entity, DVec3::new(seconds, place as f64 + seconds / 3.0, 0.0), DVec3::X * seconds);
        }
        actor.write(store, &mut writes).await?;
    }
}

fn game<'a>(server: &'a str, attributes: &'a str) -> Game<'a> {
    let fields = r#""position": Position, "velocity": Velocity, "weight": Scalar"#;
    Game { fields, server, server_hz: 10.0, client_hz: 10.0, attributes, ..Game::default() }
}

/// Checks that the link drops some updates, and that every entity in every client's copy gets nearly the mean share of
/// its updates.
#[track_caller]
fn assert_is_spread(cluster: &Cluster<'_>, on: &str) {
    let mut simulation = cluster.start(on, 1, None);
    let mut refreshes = BTreeMap::<(NodeId, EntityId), (DVec3, u32)>::new();
    for interval in 0..INTERVALS {
        simulation.run_until(Time::from_secs(5.0 + f64::from(interval) / 10.0)).unwrap();
        for node in simulation.nodes().filter(|node| node.id().workspace().index == 1) {
            let entities = node.store("things").unwrap().view().entities();
            for entity in entities.filter(|entity| entity.id().owner() != node.id().workspace()) {
                let (position, count) = refreshes.entry((node.id(), entity.id())).or_insert((entity.position(), 0));
                *count += u32::from(std::mem::replace(position, entity.position()) != entity.position());
            }
        }
    }
    let shares = Vec::from_iter(refreshes.values().map(|(_, count)| f64::from(*count) / f64::from(INTERVALS)));
    let (least, mean) = (shares.iter().copied().fold(1.0, f64::min), shares.iter().sum::<f64>() / shares.len() as f64);
    assert!(
        (0.2..0.95).contains(&mean) && least > 0.7 * mean,
        "{least} of {mean} on {on} with `{}`",
        cluster.game.attributes
    );
}

#[test]
fn drops_are_spread_evenly_with_any_attribute() {
    let server = script(crowd::<200>);
    let cases = [
        ("", 560),
        ("deltas: true", 60),
        (r#"quantize: {"position": 0.001, "velocity": 0.001}"#, 110),
        (r#"visibility: {"weight": Servers}"#, 400),
        (r#"budget: Budget(bytes_per_s: 1000000)"#, 500),
        ("placement: Peers", 560),
    ];
    for (attributes, kbps) in cases {
        assert_is_spread(
            &Cluster::of(1, game(&server, attributes)),
            &format!("Constant(ms: 30), bandwidth_kbps: {kbps}"),
        );
    }
}

#[test]
fn drops_are_spread_among_the_owners_of_relayed_entities() {
    let client = script(crowd::<60>);
    for attributes in ["", "interest: Interest(radius: 1000)"] {
        let game = Game { client: &client, clients: 4, ownership: "Spawner", ..game("Viewer", attributes) };
        assert_is_spread(&Cluster::of(1, game), "Constant(ms: 30), down: Network(bandwidth_kbps: 450)");
    }
}

#[test]
fn drops_are_spread_among_the_players_who_share_a_gateways_link() {
    let server = script(crowd::<20>);
    for (attributes, kbps) in [("", 450), ("deltas: true", 150)] {
        let game = Game { clients: 10, ..game(&server, attributes) };
        let cluster = Cluster { workspaces: r#""gateway": Workspace(gateway: true),"#, ..Cluster::of(1, game) };
        assert_is_spread(&cluster, &format!("Constant(ms: 30), backbone: Network(bandwidth_kbps: {kbps})"));
    }
}
