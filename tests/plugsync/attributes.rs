//! Every module takes every attribute that it can work with, and does what the attribute says.

use std::collections::BTreeSet;
use std::fs;

use plugsync::model::*;
use plugsync_cccm::ReplicaEvent;
use plugsync_refinery::Plan;
use plugsync_runtime::{Observation, Probe};
use proptest::prelude::*;

use crate::support::{EVERY_KIND, Game, assert_near, journal, project, script, seeded};

const ATTRIBUTES: [(&str, &str); 5] = [
    ("deltas", "deltas: true"),
    ("quantize", r#"quantize: {"position": 0.5}"#),
    ("visibility", r#"visibility: {"entries": Owner}"#),
    ("budget", "budget: Budget(bytes_per_s: 9000)"),
    ("interest", "interest: Interest(radius: 9)"),
];

#[test]
fn the_manuals_table_shows_what_each_module_takes() {
    let modules = [
        "NonPredictive",
        "DeadReckoning",
        "OptimizedPredictive",
        "Adaptive",
        "Interpolation",
        "Smoothed",
        "ClientPrediction",
        "Pessimistic",
        "Centralized",
        "Semmo",
        "LastWriterWins",
        "Lockstep",
        "Rollback",
        "LocalLag",
        "Transform",
    ];
    let mut table = format!("| Module | `{}` | Why not |\n", ATTRIBUTES.map(|(name, _)| name).join("` | `"));
    table += "|---|---|---|---|---|---|---|\n";
    for cccm in modules {
        let fields = r#""position": Position, "velocity": Velocity, "entries": List(Int)"#;
        let obstacle = |attributes| {
            let ron = Game { fields, attributes, ..journal(cccm, "Viewer") }.ron();
            let error = Plan::from_ron("game", &ron, &mut Assets::none()).err()?.to_string();
            Some(error.split_once(", because ").unwrap_or_else(|| panic!("{error}")).1.lines().next()?.to_string())
        };
        let obstacles = ATTRIBUTES.map(|(_, attributes)| obstacle(attributes));
        let cells = obstacles.each_ref().map(|obstacle| if obstacle.is_some() { "no" } else { "yes" });
        let why = Vec::from_iter(BTreeSet::from_iter(obstacles.into_iter().flatten())).join("; ");
        table += &format!("| `{cccm}` | {} | {why} |\n", cells.join(" | ")).replace("  ", " ");
    }
    assert!(fs::read_to_string(project("docs/sending.md")).unwrap().contains(&table), "docs/sending.md needs\n{table}");
}

/// Spawns 40 entities at rest on the x axis, 10 apart, each with a secret, and moves the first along the y axis.
async fn row_of_posts(mut actor: Actor, store: StoreHandle) -> Result<(), CallError> {
    let mut writes = Writes::new();
    let posts = Vec::from_iter((0..40).map(|_| actor.spawn(&mut writes)));
    for (post, x) in posts.iter().zip(0..) {
        writes.move_to(*post, DVec3::X * (10.0 * f64::from(x) + 0.3), DVec3::ZERO);
        writes.set(*post, FieldId(2), 7);
    }
    loop {
        writes.move_to(posts[0], DVec3::new(0.3, actor.frame().await.secs().min(2.2), 0.0), DVec3::ZERO);
        actor.write(store, &mut writes).await?;
    }
}

async fn stand_at<const X: i32>(mut actor: Actor, store: StoreHandle) -> Result<(), CallError> {
    let mut writes = Writes::new();
    let own = actor.spawn(&mut writes);
    writes.move_to(own, DVec3::X * f64::from(X), DVec3::ZERO);
    actor.write(store, &mut writes).await?;
    loop {
        actor.frame().await;
        actor.read_all().await?;
    }
}

#[test]
fn a_read_is_rounded_blanked_and_filtered_under_modules_that_wait_for_the_authority() {
    let attributes = r#"deltas: true, quantize: {"position": 1}, visibility: {"secret": Servers},
        interest: Interest(radius: 35)"#;
    let (server, client) = (&script(row_of_posts), &script(stand_at::<0>));
    let fields = r#""position": Position, "velocity": Velocity, "secret": Int"#;
    for cccm in ["Pessimistic", "Centralized", "NonPredictive"] {
        let game = Game { fields, server, client, ownership: "Spawner", cccm, attributes, ..Game::default() };
        let reads = game.reads_on("Constant(ms: 20), loss: 0.05", 5.0).0;
        let (.., view) = reads.iter().rfind(|(_, node, _)| node.workspace().index == 1).unwrap();
        let posts = view.entities().filter(|entity| entity.id().owner().index == 0);
        let mut shown = Vec::from_iter(posts.map(|it| (it.id().counter, it.position(), it.int(FieldId(2)))));
        shown.sort_by_key(|(counter, ..)| *counter);
        let expected = [(0, 0.0, 2.0), (1, 10.0, 0.0), (2, 20.0, 0.0), (3, 30.0, 0.0)];
        assert_eq!(shown, expected.map(|(counter, x, y)| (counter, DVec3::new(x, y, 0.0), 0)), "{cccm}");
    }
}

#[test]
fn a_joiner_gets_the_nearest_entities_first() {
    let (server, client) = (&script(row_of_posts), &script(stand_at::<200>));
    let fields = r#""position": Position, "velocity": Velocity, "secret": Int"#;
    let attributes = "budget: Budget(bytes_per_s: 500)";
    let game = Game { fields, server, client, ownership: "Spawner", attributes, ..Game::default() };
    let mut arrivals: Vec<u64> = Vec::new();
    for (_, _, view) in game.reads(10.0).0.iter().filter(|(_, node, _)| node.workspace().index == 1) {
        let posts = view.ids().iter().filter(|id| id.owner().index == 0).map(|id| id.counter);
        let mut new = Vec::from_iter(posts.filter(|post| !arrivals.contains(post)));
        new.sort_by_key(|post| post.abs_diff(20));
        arrivals.extend(new);
    }
    // The first packet may leave before the player's own entity has arrived.
    let distances = Vec::from_iter(arrivals.iter().skip_while(|post| **post < 3).map(|post| post.abs_diff(20)));
    assert!(arrivals.len() == 40 && distances.len() > 35 && distances.is_sorted(), "{arrivals:?}");
}

/// The authority applies the threshold, so the watcher gets few updates, and still sees the walker in its radius.
#[test]
fn a_threshold_works_with_interest_in_players_entities() {
    let walk = "Waypoints(points: [(0, 0), (40, 0)], speed: 10)";
    let game = |cccm| {
        let attributes = "interest: Interest(radius: 100)";
        Game { server: "Viewer", client: walk, clients: 5, ownership: "Spawner", cccm, attributes, ..Game::default() }
    };
    let [every, held] = ["DeadReckoning", "DeadReckoning(threshold: 1)"].map(|it| game(it).measure("Constant(ms: 10)"));
    // A client sends 10 updates a second, and without a threshold gets as many of each of four others.
    assert_near(every.get("updates_per_s"), 50.0, 0.02);
    assert!((10.0..15.0).contains(&held.get("updates_per_s")), "{}", held.get("updates_per_s"));
    assert!(held.get("fidelity") < 1.0 && held.get("missing") == 0.0);
}

#[test]
fn peers_send_each_other_a_quarter_of_the_bytes_with_quantize_and_deltas() {
    let client = "RandomWaypoints(count: 30, area: (5000, 5000), speed: 50)";
    let [plain, packed] = ["", r#"deltas: true, quantize: {"position": 0.1, "velocity": 0.1}"#].map(|more| {
        let attributes = &format!("placement: Peers, {more}");
        Game { server: "Viewer", client, clients: 3, ownership: "Spawner", attributes, ..Game::default() }
            .measure("Constant(ms: 20), loss: 0.02")
    });
    assert!(packed.get("bytes_per_s") * 4.0 < plain.get("bytes_per_s"), "{}", packed.get("bytes_per_s"));
    assert_near(packed.get("fidelity"), plain.get("fidelity"), 0.05);
}

/// Each reader's interest is found for its own reads alone. So with twice the players at the same density, the work
/// doubles.
#[test]
fn the_work_of_interest_under_centralized_grows_with_the_reads() {
    let work = |clients: u32| {
        let client = &format!("RandomWaypoints(count: 1, area: ({}, 100), speed: 10)", clients * 20);
        let game = Game {
            server: "Viewer",
            client,
            clients,
            client_hz: 5.0,
            ownership: "Spawner",
            cccm: "Centralized",
            attributes: "interest: Interest(radius: 30)",
            ..Game::default()
        };
        let mut work = SearchWork(0);
        game.start("Constant(ms: 5)", 1, Some(&mut work)).run_until(Time::from_secs(3.0)).unwrap();
        work.0 as f64
    };
    assert_near(work(80) / work(40), 2.0, 0.25);
}

struct SearchWork(u64);

impl Probe for SearchWork {
    fn observe(&mut self, _: Time, _: NodeId, _: usize, observation: Observation<'_>) {
        if let Observation::ReplicaEvent(ReplicaEvent::Searched(work)) = observation {
            self.0 += work;
        }
    }
}

proptest! {
    #![proptest_config(seeded(12))]

    #[test]
    fn copies_that_are_locked_equal_the_authoritys_with_deltas(seed: u64) {
        let (churn, attributes) = ("Churn(stop_s: 3)", "deltas: true");
        let game = Game { fields: EVERY_KIND, server: churn, client: churn, ownership: "Spawner", clients: 2, cccm: "Pessimistic", attributes, ..Game::default() };
        let mut simulation = game.start("Uniform(min_ms: 0, max_ms: 20), loss: 0.1", seed, None);
        simulation.run_until(Time::from_secs(20.0)).unwrap();
        let copies = Vec::from_iter(simulation.nodes().map(|node| node.store("things").unwrap()));
        prop_assert!(copies[0].view().len() > 5 && copies.iter().all(|copy| copy.checksum() == copies[0].checksum()));
    }
}
