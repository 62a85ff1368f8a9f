//! Each plot has a panel for each workload.

use crate::support::Game;
use crate::support::svg::{texts, words};

#[test]
fn every_plot_shows_every_workload_on_a_scale_of_its_own() {
    let sandbox = Game::default().in_experiment(
        r#"schemes: {"plain": {"things": NonPredictive}, "ahead": {"things": DeadReckoning}},
        networks: {"low": "low"},
        workloads: {"snail": {"server.game.behaviour.speed": 0.01}, "jet": {"server.game.behaviour.speed": 10000}},
        sweep: {"things.interval_ms": [50, 100]}"#,
    );
    sandbox.ok("run e.ron --out out");
    let plots = sandbox.files("out/plots");
    assert!(plots.keys().all(|name| !name.contains("workload")));
    for (name, svg) in &plots {
        assert!(words(svg).contains("snail") && words(svg).contains("jet"), "{name}");
    }
    // The snail lags by about 0.001 units, and the jet by about 1,000.
    for name in ["fidelity", "fidelity-by-things-interval_ms", "tradeoff-low", "error-low"] {
        let texts = texts(&plots[&format!("{name}.svg")]);
        assert!(["0.001", "1000"].iter().all(|tick| texts.iter().any(|(text, _)| text == tick)), "{name}: {texts:?}");
    }
}
