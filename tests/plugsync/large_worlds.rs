//! The experiments on large worlds give the results that the manual reports. Here they run for a shorter time, and
//! mostly with fewer players.

use std::fs;

use crate::support::{Excerpt, Sandbox, assert_near, project};

/// If this fails, run the commands in `docs/sending.md`, `docs/clusters.md` and `docs/measurements.md`, and update
/// their figures.
#[test]
fn the_committed_results_hold_a_replication_that_is_run_now() {
    let excerpts = [
        Excerpt::of("world/interest").with_only(&["schemes"], &["tile distance"]),
        Excerpt::of("world/load"),
        Excerpt::of("world/topologies").with_only(&["schemes"], &["tree"]),
        Excerpt::of("world/gateways").with_only(&["sweep", "gateway.count"], &["4"]),
        Excerpt::of("world/farms").with_only(&["sweep", "server.site.2"], &["east"]),
    ];
    for excerpt in excerpts {
        excerpt.assert_is_committed();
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
        "see docs/sending.md"
    );
    // The items are there from the start, and are the tracks that `interest.ron` leaves out.
    let early = sandbox.records("o.csv", &[]).into_iter().filter(|row| row.number("time") < 0.01);
    assert_eq!(Vec::from_iter(early.map(|row| row.number("id") as u32)), Vec::from_iter(1..=23));
}

/// The means of a metric in a run, in the order of the sweep.
fn means(run: &Sandbox, scheme: &str, metric: &str) -> Vec<f64> {
    let rows = run.records("out/summary.csv", &[("scheme", scheme), ("metric", metric)]);
    rows.iter().map(|row| row.number("mean")).collect()
}

/// A server sends 60 × 60 states in each interval. Among peers it receives as many and sends them on, but at once, and
/// not at its next interval.
#[test]
fn relayed_peers_are_fresher_and_cost_the_host_more_and_a_tree_relieves_them_for_a_price() {
    let run = Excerpt::of("world/topologies").run("--set client.count=60 --duration-s 5");
    let of = |metric| ["client-server", "peer to peer", "tree"].map(|scheme| means(&run, scheme, metric)[0]);
    let ([hub, mesh, tree], [hub_error, mesh_error, tree_error]) = (of("server_bytes_per_s"), of("fidelity"));
    assert!(mesh > 2.0 * hub && tree < mesh, "{hub} {mesh} {tree}");
    assert!(mesh_error < hub_error && hub_error < tree_error, "{hub_error} {mesh_error} {tree_error}");
    assert!(of("bytes_per_s")[2] < of("bytes_per_s")[1]);
}

#[test]
fn too_few_gateways_are_swamped_and_further_ones_gain_less_and_less() {
    let excerpt = Excerpt::of("world/gateways").with_only(&["sweep", "gateway.count"], &["2", "4", "5", "6"]);
    let run = excerpt.run("--duration-s 10");
    let responses = means(&run, "NonPredictive", "response_ms");
    assert!(responses.len() == 4 && responses[0] > 1000.0 && responses[1] < 150.0, "{responses:?}");
    let gains = Vec::from_iter(responses.windows(2).map(|pair| pair[0] - pair[1]));
    assert!(gains.is_sorted_by(|a, b| a > b) && gains[2] > 0.0, "{responses:?}");
}

const FEW_WALKERS: &str = "--set westerner.count=20 --set easterner.count=20 --duration-s 15";

#[test]
fn a_farm_belongs_in_the_middle_of_its_players() {
    let run = Excerpt::of("world/farms").with_only(&["schemes"], &["co-located", "widespread"]).run(FEW_WALKERS);
    let (widespread, together) =
        (means(&run, "widespread", "response_ms"), means(&run, "co-located", "response_ms")[0]);
    let best = (0..widespread.len()).min_by(|a, b| widespread[*a].total_cmp(&widespread[*b])).unwrap();
    assert!(
        ["west", "centre", "near east", "east", "far east"][best] == "east" && widespread[best] < together / 2.0,
        "{widespread:?}"
    );
}

#[test]
fn waiting_for_a_far_farm_to_confirm_slows_the_response() {
    let run =
        Excerpt::of("world/farms").with_only(&["sweep", "server.site.2"], &["near east", "east"]).run(FEW_WALKERS);
    let of = |scheme| means(&run, scheme, "response_ms");
    let (confirmed, at_once) = (of("widespread, confirmed"), of("widespread"));
    assert!(confirmed.len() == 2 && confirmed.iter().zip(at_once).all(|(slow, fast)| *slow > fast), "{confirmed:?}");
    assert!(confirmed.iter().all(|slow| *slow > of("co-located")[0]), "{confirmed:?}");
}

#[test]
fn rays_send_least_and_cost_more_than_a_table_and_larger_tiles_miss_less() {
    let run = Excerpt::of("world/interest").with_only(&["workloads"], &["roamers"]).run("--duration-s 4");
    let of = |scheme, metric| means(&run, scheme, metric)[0];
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

/// A verdict takes the round trip, plus half an interval on average.
#[test]
fn the_load_test_answers_in_a_round_trip_and_half_an_interval() {
    let run = Excerpt::of("world/load").run("--set client.count=1500 --duration-s 10");
    let of = |metric| means(&run, "NonPredictive", metric)[0];
    assert_near(of("response_ms"), 1.0 + 2.5, 0.05);
    assert_near(of("response_p99_ms"), 1.0 + 5.0, 0.05);
    assert!(of("missing") < 0.01);
}
