//! The experiments on large worlds show what their sources found.

use crate::support::{Measured, Sandbox, assert_near, committed, project};

/// If this fails, run the commands in `docs/worlds.md`, and update its figures.
#[test]
fn the_committed_results_start_with_the_replication_that_is_run_now() {
    for name in ["interest", "load"] {
        Sandbox::new().assert_starts_as_committed(&project(&format!("experiments/world/{name}.ron")), name);
    }
}

#[test]
fn rays_send_least_and_cost_more_than_a_table_and_larger_tiles_miss_less() {
    let summary = Measured::from_rows(committed("interest/summary.csv"));
    let of = |scheme, metric| summary.mean(&[scheme, metric]);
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
