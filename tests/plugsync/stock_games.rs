//! The games in `experiments/`, as a user runs them.

use crate::support::{LIBRARY, Measured, Sandbox, project};

fn run(game: &str, flags: &str) -> Measured {
    let (sandbox, file) = (Sandbox::new(), project(&format!("experiments/{game}/{game}.ron")));
    sandbox.ok(&format!("run '{}' --no-plots --out out {flags}", file.display()));
    sandbox.summary("out")
}

#[test]
fn the_arena_runs_under_every_module_that_fits_it() {
    let modules = [&LIBRARY[..], &["ClientPrediction", "Rollback", "LocalLag", "Lockstep"]].concat();
    let flags = String::from_iter(modules.iter().map(|module| format!("--cccm 'arena={module}' ")));
    let summary = run("arena", &format!("{flags} --network low --replications 2 --duration-s 15"));
    let feedback_ms = |module: &str| summary.mean(&[&format!("arena={module}"), "arena", "feedback_ms"]);
    for module in modules {
        let is_at_once = ["ClientPrediction", "Rollback"].contains(&module);
        let least = if module == "LocalLag" { 130.0 } else { 200.0 };
        assert!(if is_at_once { feedback_ms(module) <= 35.0 } else { feedback_ms(module) >= least }, "{module}");
    }
}

#[test]
fn with_lag_compensation_a_perfect_aim_hits() {
    let success = |flags| {
        run("arena", &format!("--cccm arena=ClientPrediction --network low {flags}")).mean(&["arena", "success"])
    };
    assert!(success("") >= 0.99);
    assert!(success("--set arena.lag_compensation_ms=0") < 0.5);
    // A shot is about a third of a second old, and the compensation window limits how far the authority rewinds.
    assert!(success("--set arena.lag_compensation_ms=100") < 0.6);
}

#[test]
fn only_the_unsafe_module_loses_or_duplicates_items() {
    let network = "Network(delay: Uniform(min_ms: 10, max_ms: 300), loss: 0.1, outages: [(at_s: 12, for_s: 3)])";
    let events = r#"events: [At(s: 9, leave: "client[1]"), At(s: 10, join: "client"), At(s: 13, leave: "client[2]")],"#;
    let (sandbox, trade) = (Sandbox::new(), std::fs::read_to_string(project("experiments/trade/trade.ron")).unwrap());
    sandbox.write("trade.ron", trade.replace("duration_s: 35,", events));
    sandbox.ok(&format!("run trade.ron --network '{network}' --no-plots --out out"));
    let summary = sandbox.summary("out");
    for safe in ["pessimistic", "centralized", "semmo"] {
        assert!(summary.mean(&[safe, "violations"]) == 0.0 && summary.mean(&[safe, "success"]) > 0.3, "{safe}");
    }
    assert!(summary.row(&["last writer wins", "violations"])[1].unwrap() > 20.0);
}

#[test]
fn transformation_keeps_each_removal_on_its_item() {
    let network = "--network 'Network(delay: Uniform(min_ms: 10, max_ms: 400), loss: 0.1)'";
    // At this tick rate, no edit is refused for arriving in a bunch. A refusal would misplace the later edits that
    // depend on the refused one.
    let summary =
        run("list", &format!("{network} --set client.count=4 --set List.rules.tick_hz=1000 --replications 3"));
    assert_eq!(summary.mean(&["transform", "success"]), 1.0);
    assert!(summary.mean(&["prediction", "success"]) < 0.7);
}

#[test]
fn in_the_city_semmo_is_as_consistent_as_a_server_that_does_the_work() {
    let point = "--set client.count=24 --set client.game.rate_hz=4 --set client.game.behaviour.speed=40";
    let summary = run("manhattan", &format!("{point} --set client.game.behaviour.reach=80"));
    let figures =
        |scheme| ["violations", "server_evaluations_hz"].map(|metric| summary.mean(&[scheme, metric]).round());
    assert_eq!([figures("semmo"), figures("central server")], [[0.0, 0.0], [0.0, 24.0 * 4.0]]);
    assert!(figures("ring")[0] > 0.0);
    assert!(summary.mean(&["ring", "bytes_per_s"]) < summary.mean(&["central server", "bytes_per_s"]) / 2.0);
}

#[test]
fn the_modules_run_live() {
    let live = "--live --network low --replications 1 --duration-s 6 --warmup-s 3";
    for (game, connector) in [("arena", "arena"), ("trade", "trade"), ("list", "list")] {
        let summary = run(game, live);
        let schemes: &[&str] = match game {
            "arena" => &["prediction", "rollback", "rollback, peer to peer", "local lag", "lockstep", "pessimistic"],
            "trade" => &["centralized", "semmo", "last writer wins"],
            _ => &["transform"],
        };
        for scheme in schemes {
            assert!(summary.mean(&[scheme, connector, "success"]) > 0.0, "{scheme}");
        }
    }
}

#[test]
fn prediction_goes_on_when_the_link_is_too_narrow_for_all_updates() {
    let narrow = "--network 'Network(delay: Constant(ms: 20), bandwidth_kbps: 64)'";
    let summary = run("arena", &format!("--cccm arena=ClientPrediction {narrow} --replications 2"));
    assert!(summary.mean(&["arena", "feedback_ms"]) <= 35.0);
}
