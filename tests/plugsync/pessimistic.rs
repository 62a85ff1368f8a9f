use crate::support::{EVERY_KIND, Game, assert_near};

const ROUGH: &str = "Normal(mean_ms: 100, sd_ms: 40), loss: 0.1";

fn game(ownership: &str) -> Game<'_> {
    let client = if ownership == "Spawner" { "Churn(stop_s: 99)" } else { "Viewer" };
    Game {
        cccm: "Pessimistic",
        fields: EVERY_KIND,
        server: "Churn(stop_s: 99)",
        client,
        clients: 4,
        ownership,
        ..Game::default()
    }
}

#[test]
fn every_read_is_true_under_jitter_and_loss() {
    for ownership in ["Authority", "Spawner"] {
        let measured = game(ownership).measure(ROUGH);
        for metric in ["fidelity", "fidelity_p95", "angle_error", "missing", "stutter"] {
            assert_eq!(measured.row(&[metric]), [Some(0.0), Some(0.0), Some(0.0), Some(5.0)], "{metric}");
        }
        assert!(measured.get("feedback_ms") > 200.0 && measured.get("animation_hz") > 0.0);
    }
}

#[test]
fn a_follower_is_not_true_on_the_same_game_but_costs_its_writers_nothing() {
    let measured = Game { cccm: "NonPredictive", server_hz: 5.0, client_hz: 5.0, ..game("Spawner") }.measure(ROUGH);
    assert!(measured.get("fidelity") > 0.0 && measured.get("missing") > 0.0);
    assert_eq!(measured.get("feedback_ms"), 0.0);
}

#[test]
fn a_writer_at_a_client_waits_for_the_authority_and_for_the_locks() {
    let game = Game { server: "Viewer", clients: 1, ..game("Spawner") };
    assert_near(game.measure("Constant(ms: 50)").get("feedback_ms"), 200.0, 1e-9);
}

#[test]
fn the_interval_is_ignored() {
    let rate = |interval_ms| Game { interval_ms, ..game("Authority") }.measure(ROUGH).get("updates_per_s");
    assert_eq!(rate(10.0), rate(5000.0));
}
