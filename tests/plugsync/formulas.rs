//! Metrics against closed formulas, for speed v on a straight line, send interval T and constant delay L, at high frame
//! rates.

use crate::support::{Game, Measured, assert_near};

const V: f64 = 100.0;
const CASES: [(f64, f64); 3] = [(500.0, 100.0), (100.0, 250.0), (250.0, 60.0)];

fn measure(cccm: &str, interval_ms: f64, delay_ms: f64) -> Measured {
    let game = Game { cccm, interval_ms, server_hz: 2003.0, client_hz: 997.0, ..Game::default() };
    game.measure(&format!("Constant(ms: {delay_ms})"))
}

#[test]
fn non_predictive_is_half_an_interval_and_a_delay_behind() {
    for (t, l) in CASES {
        let measured = measure("NonPredictive", t, l);
        assert_near(measured.get("fidelity"), V * (t / 2.0 + l) / 1000.0, 0.02);
        // The error is a sawtooth, so it is uniform over the distance travelled in one interval.
        assert_near(measured.get("fidelity_p95"), V * (0.95 * t + l) / 1000.0, 0.02);
        for metric in ["warps_hz", "animation_hz", "jumps_hz", "updates_per_s"] {
            assert_near(measured.get(metric), 1000.0 / t, 0.02);
        }
        for metric in ["warp_magnitude", "animation_rate"] {
            assert_near(measured.get(metric), V * t / 1000.0, 0.02);
        }
    }
}

#[test]
fn dead_reckoning_is_a_delay_behind_and_never_warps() {
    for (t, l) in CASES {
        let measured = measure("DeadReckoning", t, l);
        assert_near(measured.get("fidelity"), V * l / 1000.0, 0.02);
        assert_near(measured.get("animation_rate"), V / 997.0, 0.02);
        assert_eq!(measured.get("warps_hz"), 0.0);
        assert_eq!(measured.row(&["warp_magnitude"]), [None, None, None, Some(0.0)]);
    }
}

#[test]
fn centralized_is_a_delay_behind_and_reads_once_a_round_trip() {
    for (t, l) in CASES {
        let measured = measure("Centralized", t, l);
        assert_near(measured.get("fidelity"), V * l / 1000.0, 0.02);
        assert_near(measured.get("warps_hz"), 500.0 / l, 0.02);
        assert_near(measured.get("warp_magnitude"), 2.0 * V * l / 1000.0, 0.02);
    }
}

#[test]
fn pessimistic_is_exact_and_its_writer_waits_a_round_trip() {
    for (t, l) in CASES {
        let measured = measure("Pessimistic", t, l);
        assert_eq!(measured.get("fidelity"), 0.0);
        assert_near(measured.get("feedback_ms"), 2.0 * l, 1e-9);
    }
}

#[test]
fn optimized_prediction_makes_up_for_the_delay() {
    for (t, l) in CASES {
        // The only error left is the distance of one server frame: v / 2003.
        assert!(measure("OptimizedPredictive", t, l).get("fidelity") < V / 2003.0);
    }
}

#[test]
fn a_store_on_another_node_adds_the_way_back_to_the_error() {
    // An update takes one hop to the store's node, and a read's answer two more, through the host.
    let game = Game { client_store_node: "\"cache\"", server_hz: 2003.0, client_hz: 997.0, ..Game::default() };
    assert_near(game.measure("Constant(ms: 100)").get("fidelity"), 3.0 * V * 0.1, 0.02);
}
