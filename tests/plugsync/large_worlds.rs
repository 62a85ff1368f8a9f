//! The experiments on large worlds show what their sources found.

use std::fs;

use crate::support::{Measured, Sandbox, assert_near, committed, project};

/// If this fails, run the commands in `docs/worlds.md`, and update its figures.
#[test]
fn the_committed_results_hold_a_replication_that_is_run_now() {
    for (name, flags) in [
        ("interest", "--cccm DeadReckoning"),
        ("load", ""),
        ("topologies", "--cccm DeadReckoning --set avatars.placement=Peers --set avatars.routing=Tree(fan_out:6)"),
        ("gateways", "--set gateway.count=4"),
        ("farms", "--set server.site.2=east"),
    ] {
        Sandbox::new().assert_is_committed(&format!("world/{name}"), flags);
    }
}

#[test]
fn the_recording_of_orbius_is_current_and_the_interest_experiment_takes_its_players() {
    let sandbox = Sandbox::new();
    sandbox.ok(&format!(
        "run '{}' --record o.csv --replications 1 --no-plots",
        project("experiments/world/orbius.ron").display()
    ));
    assert!(
        sandbox.read("o.csv") == fs::read_to_string(project("experiments/world/orbius.csv")).unwrap(),
        "see docs/worlds.md"
    );
    // The items are there from the start, and are the tracks that `interest.ron` leaves out.
    let early = sandbox.records("o.csv", &[]).into_iter().filter(|row| row.number("time") < 0.01);
    assert_eq!(Vec::from_iter(early.map(|row| row.number("id") as u32)), Vec::from_iter(1..=23));
}

/// The means of a metric in some committed results, in the order of the schemes and then of the sweep.
fn means(name: &str, scheme: &str, metric: &str) -> Vec<f64> {
    let rows = committed(&format!("{name}/summary.csv")).into_iter().filter(|row| row[0] == scheme && row[3] == metric);
    rows.map(|row| row[4].parse().unwrap()).collect()
}

#[test]
fn peers_relieve_the_server_and_a_tree_relieves_the_peers_for_a_price() {
    let of = |metric| ["client-server", "peer to peer", "tree"].map(|scheme| means("topologies", scheme, metric)[0]);
    let ([hub, mesh, tree], [hub_error, mesh_error, tree_error]) = (of("server_bytes_per_s"), of("fidelity"));
    assert!(mesh.max(tree) < hub / 20.0 && mesh_error < hub_error && hub_error < tree_error);
    assert!(of("bytes_per_s")[2] < of("bytes_per_s")[1]);
}

#[test]
fn two_gateways_are_swamped_and_further_ones_gain_less_and_less() {
    let responses = means("gateways", "NonPredictive", "response_ms");
    assert!(responses[0] > 1000.0 && responses[1] < 150.0 && responses.is_sorted_by(|a, b| a > b), "{responses:?}");
}

#[test]
fn a_farm_belongs_at_the_median_of_its_players_and_then_beats_one_at_the_centre() {
    let (widespread, together) =
        (means("farms", "widespread", "response_ms"), means("farms", "co-located", "response_ms")[0]);
    let best = (0..widespread.len()).min_by(|a, b| widespread[*a].total_cmp(&widespread[*b])).unwrap();
    assert!(
        ["west", "centre", "near east", "east", "far east"][best] == "east" && widespread[best] < together,
        "{widespread:?}"
    );
}

#[test]
fn waiting_for_a_far_farm_to_confirm_costs_more_than_being_near_gains() {
    let of = |scheme| means("farms", scheme, "response_ms");
    let (confirmed, at_once) = (of("widespread, confirmed"), of("widespread"));
    assert!(confirmed.len() == 5 && confirmed.iter().zip(at_once).all(|(slow, fast)| *slow > fast), "{confirmed:?}");
    assert!(confirmed.iter().all(|slow| *slow > of("co-located")[0]), "{confirmed:?}");
}

#[test]
fn rays_send_least_and_cost_more_than_a_table_and_larger_tiles_miss_less() {
    let of = |scheme, metric| means("interest", scheme, metric)[0];
    let tiles = ["ray visibility", "tile visibility", "tile distance", "hexagonal tiles", "square tiles", "everything"];
    for by_updates in [&tiles[..], &["ray visibility", "distance", "hexagonal tiles"]] {
        assert!(by_updates.iter().map(|it| of(it, "updates_per_s")).is_sorted_by(|a, b| a < b));
    }
    for cheaper in
        ["distance", "square tiles", "hexagonal tiles", "tile visibility", "tile neighbours", "tile path distance"]
    {
        assert!(of(cheaper, "interest_work") < of("ray visibility", "interest_work"), "{cheaper}");
    }
    assert!(of("everything", "missing") == 0.0 && of("tile distance", "missing") < of("ray visibility", "missing"));
}

/// A verdict waits half an interval on average, besides the round trip.
#[test]
fn the_load_test_answers_in_a_round_trip_and_half_an_interval() {
    let summary = Measured::from_rows(committed("load/summary.csv"));
    assert_near(summary.get("response_ms"), 1.0 + 2.5, 0.05);
    assert_near(summary.get("response_p99_ms"), 1.0 + 5.0, 0.05);
    assert!(summary.get("missing") < 0.01);
}
