//! A trial runs the sessions of a live game, so it has that game's topology and drops the players that it would.

use crate::support::{Game, Measured, STRAIGHT, assert_near, client};

/// One of four clients is cut off at 6 s.
fn cut_off(outage_s: f64, fields: &str) -> Measured {
    let outage = format!("(outages: [(at_s: 6, for_s: {outage_s})])");
    let networks = format!(r#"networks: {{"n": Network(delay: Constant(ms: 20), only: {{"client[1]": {outage}}})}}"#);
    let game = Game { clients: 4, server_hz: 20.0, client_hz: 20.0, ..Game::default() }.ron();
    let start = r#"name: "e", duration_s: 30, replications: 2"#;
    Measured::of(&format!("Experiment({start}, architecture: {game}, {networks}, {fields})"))
}

fn disconnects(outage_s: f64, fields: &str) -> f64 {
    cut_off(outage_s, fields).get("disconnects")
}

#[test]
fn rates_count_a_dropped_player_only_until_the_drop() {
    // Each client is sent ten updates a second, and draws twenty frames, for as long as it is in the game.
    let measured = cut_off(20.0, "");
    assert_near(measured.get("updates_per_s"), 10.0, 0.02);
    assert_near(measured.get("animation_hz"), 20.0, 0.02);
}

#[test]
fn a_player_whom_the_host_refuses_fails_the_trial() {
    let peers = Game { server: "Viewer", clients: 511, attributes: "placement: Peers", ..Game::default() };
    let mut simulation = peers.start("Constant(ms: 20)", 1, None);
    let error = simulation.join(client(511)).unwrap_err().to_string();
    assert!(error.contains("the game has reached its limit of players, 511"), "{error}");
}

#[test]
fn an_outage_drops_a_player_if_it_outlasts_the_timeout() {
    assert_eq!([disconnects(7.0, ""), disconnects(11.0, "")], [0.0, 0.25]);
    assert_eq!([disconnects(11.0, "timeout_s: 20"), disconnects(3.0, "timeout_s: 2")], [0.0, 0.25]);
}

#[test]
fn a_scheme_that_loses_players_is_not_recommended() {
    let fields = r#"networks: {"n": Network(outages: [(at_s: 6, for_s: 12)])},
        requirements: {"things": {"fidelity": AtMost(1000000)}}"#;
    let said = Game::default().in_experiment(fields).ok("run e.ron --no-plots --duration-s 20");
    assert!(said.contains("loses players") && !said.contains("Use `"), "{said}");
}

#[test]
fn peers_reach_each_other_through_the_host() {
    // An avatar moves 100 units a second, so each hop of 100 ms adds an error of 10.
    let peers = Game {
        server: "Viewer",
        client: STRAIGHT,
        clients: 2,
        ownership: "Spawner",
        attributes: "placement: Peers",
        ..Game::default()
    };
    let error =
        |ms: u32| peers.by_client(&format!("--network Network(delay:Constant(ms:{ms})) --no-plots"), "fidelity")[0];
    assert_near(error(200) - error(100), 2.0 * 10.0, 0.02);
}
