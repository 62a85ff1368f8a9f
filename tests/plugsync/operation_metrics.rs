//! The metrics of operations, against values worked out for a constant delay of 100 ms and ticks of 1/60 s.

use crate::support::{Game, Measured, assert_near, journal, take_verdicts};

const TICK_MS: f64 = 1000.0 / 60.0;

/// Measures two players who each act once a second, and read at 200 Hz.
fn measure(cccm: &str) -> Measured {
    let scribe = "Scribe(stop_s: 99, every: 200)";
    let game = Game { clients: 2, client_hz: 200.0, ..journal(cccm, scribe) };
    let rules = if game.rules == "Journal" { "Journal(rests_at: 9999)" } else { game.rules };
    let measured = Game { rules, server: "External", ..game }.measure("Constant(ms: 100.001)");
    take_verdicts();
    measured
}

#[track_caller]
fn assert_within(measured: f64, min: f64, max: f64) {
    assert!((min..=max).contains(&measured), "{measured} is not from {min} to {max}");
}

#[test]
fn feedback_ends_at_the_first_frame_that_shows_the_effect() {
    for at_once in ["ClientPrediction", "Rollback", "Transform", "LastWriterWins"] {
        assert_near(measure(at_once).get("feedback_ms"), 5.0, 1e-6);
    }
    assert_within(measure("Rollback(input_delay: 3)").get("feedback_ms"), 2.0 * TICK_MS, 3.0 * TICK_MS + 5.0);
    assert_within(measure("LocalLag(lag_ms: 300)").get("feedback_ms"), 300.0 - TICK_MS, 305.0);
    // A round trip, plus up to an interval.
    assert_within(measure("NonPredictive").get("feedback_ms"), 200.0, 255.0);
    assert_within(measure("Interpolation(delay_ms: 400)").get("feedback_ms"), 500.0, 555.0);
    assert_within(measure("Semmo").get("feedback_ms"), 400.0, 555.0);
    assert_within(measure("Lockstep").get("feedback_ms"), 200.0, 205.0 + 4.0 * TICK_MS);
}

#[test]
fn a_rollback_goes_back_by_the_time_that_an_operation_took_to_arrive() {
    // The rules accept six entries in seven. A refused entry changes nothing, but a player cannot know that before
    // rolling back.
    for (cccm, ticks) in [("Rollback", 12.0), ("Rollback(peer_to_peer: true)", 6.0), ("Rollback(input_delay: 5)", 7.0)]
    {
        let measured = measure(cccm);
        assert_near(measured.get("rollbacks_hz"), 1.0, 0.06);
        assert_within(measured.get("rollback_ticks"), ticks, ticks + 2.0);
        assert_eq!(measured.get("stall_ms"), 0.0);
    }
    for in_time in ["LocalLag(lag_ms: 300)", "Lockstep", "NonPredictive"] {
        assert_eq!(measure(in_time).get("rollbacks_hz"), 0.0);
    }
    assert_near(measure("ClientPrediction").get("rollbacks_hz"), 1000.0 / 50.0, 0.01);
}

#[test]
fn the_rules_ordinary_steps_are_no_warps() {
    for cccm in ["Lockstep", "Rollback", "LocalLag"] {
        let game = Game { rules: "Journal(rests_at: 9999)", ..journal(cccm, "Viewer") };
        let networks = "networks: {\"n\": Network(delay: Constant(ms: 50))}";
        let measured = Measured::of(&format!(
            "Experiment(name: \"e\", duration_s: 9, warp_threshold: 0.5, {networks}, architecture: {})",
            game.ron()
        ));
        assert_eq!((measured.get("warps_hz"), measured.get("animation_rate").round()), (0.0, 3.0), "{cccm}");
    }
}

#[test]
fn evaluations_are_counted_where_they_run() {
    let counts =
        |cccm| ["server_evaluations_hz", "client_evaluations_hz"].map(|metric| measure(cccm).get(metric).round());
    assert_eq!(counts("NonPredictive"), [62.0, 0.0]);
    assert_eq!(counts("Lockstep"), [62.0, 62.0]);
    assert_eq!(counts("LastWriterWins"), [0.0, 1.0]);
    assert_eq!(counts("Semmo")[0], 0.0);
}

#[test]
fn a_stall_is_the_time_that_reads_wait() {
    // Each read takes a round trip, and is followed by the rest of a frame of 300 ms.
    let centralized = Game { cccm: "Centralized", client_hz: 1.0 / 0.3, ..Game::default() };
    assert_near(centralized.measure("Constant(ms: 100)").get("stall_ms"), 1000.0 * 200.0 / 300.0, 0.02);
    // One client's outage of 2 s in 20 stalls everyone under lockstep, and stalls nobody under client prediction.
    let on = r#"Constant(ms: 20), only: {"client[0]": (outages: [(at_s: 10, for_s: 2)])}"#;
    let stall = |cccm| Game { client_hz: 200.0, ..journal(cccm, "Viewer") }.measure(on).get("stall_ms");
    assert_near(stall("Lockstep"), 100.0, 0.03);
    assert_near(stall("Rollback(max_ticks: 60)"), 50.0, 0.1);
    assert_eq!(stall("ClientPrediction"), 0.0);
}

#[test]
fn disagreement_is_the_share_of_predictions_that_were_overruled() {
    // An entry's outcome is its index in the journal. A lone player always predicts the index. Several players who
    // write all the time never do.
    for (clients, expected) in [(1, 0.0), (3, 6.0 / 7.0)] {
        let game = Game { clients, client_hz: 30.0, ..journal("Rollback", "Scribe(stop_s: 99)") };
        let measured = game.measure("Constant(ms: 100)");
        assert_near(measured.get("disagreement"), expected, 0.02);
        assert_near(measured.get("refused"), 1.0 / 7.0, 0.03);
    }
}
