//! The bytes and packets that a player's link carries.

use plugsync::runtime::Delivery;

use crate::support::{Game, Lan, Measured, Sandbox, assert_near};

/// The bytes of the IPv4 and UDP headers, and of QUIC's short header with its authentication tag.
const HEADERS: f64 = 28.0 + 26.0;

#[test]
fn each_lone_update_costs_its_packet_and_an_acknowledgement() {
    let [often, seldom] =
        [50.0, 100.0].map(|interval_ms| Game { interval_ms, ..Game::default() }.measure("Constant(ms: 20)"));
    let more = |metric| often.get(metric) - seldom.get(metric);
    // Heartbeats carry an acknowledgement now and then, and more of them at the shorter interval.
    assert_near(more("packets_per_s"), 2.0 * 10.0, 0.15);
    assert_near(more("wire_bytes_per_s"), more("bytes_per_s") + more("packets_per_s") * (HEADERS + 7.0), 0.05);
}

/// A ping, its answer and an acknowledgement each second, of less than 100 bytes each.
#[test]
fn an_idle_connection_costs_three_packets_a_second() {
    let measured = Game { server: "Viewer", ..Game::default() }.measure("Constant(ms: 20)");
    assert_near(measured.get("packets_per_s"), 3.0, 0.1);
    assert!(measured.get("wire_bytes_per_s") < 300.0, "{}", measured.get("wire_bytes_per_s"));
}

#[test]
fn heartbeats_share_the_packets_of_a_game_that_sends_both_ways() {
    let game = Game { client: "Orbit(radius: 9, speed: 1)", ownership: "Spawner", ..Game::default() };
    let mut lan = Lan::new(&game, "Constant(ms: 20)");
    lan.join();
    lan.run_until(5.0);
    let earlier = lan.sent.len();
    lan.run_until(15.0);
    for is_for_host in [false, true] {
        let sent = lan.sent[earlier..].iter().filter(|it| it.is_for_host == is_for_host);
        // There are ten intervals a second, and 20 pings would be a fifth more.
        assert_near(sent.filter(|it| it.delivery == Delivery::Datagram).count() as f64, 100.0, 0.02);
    }
}

#[test]
fn a_reliable_message_that_is_lost_is_paid_for_again() {
    // Each answer nearly fills a packet, so that QUIC's probes are a small part of the cost.
    let game =
        Game { server: "RandomWaypoints(count: 55, area: (9, 9), speed: 1)", cccm: "Centralized", ..Game::default() };
    let cost = |loss| {
        let measured = game.measure(&format!("Constant(ms: 20), loss: {loss}"));
        (measured.get("wire_bytes_per_s") - 500.0) / measured.get("bytes_per_s")
    };
    // A lost packet is always sent again, and a packet whose acknowledgement is lost sometimes is.
    let ratio = cost(0.2) / cost(0.0);
    assert!((1.0 / 0.8..1.0 / (0.8 * 0.8)).contains(&ratio), "{ratio}");
}

#[test]
fn a_full_link_carries_its_bandwidth_and_the_rest_is_not_sent() {
    let game = Game { server: "RandomWaypoints(count: 200, area: (900, 900), speed: 9)", ..Game::default() };
    let [free, full] = ["", ", down: (bandwidth_kbps: 200)"].map(|cap| game.measure(&format!("Constant(ms: 20){cap}")));
    assert_eq!(free.get("link_overflow"), 0.0);
    assert!(free.get("wire_bytes_per_s") > 35_000.0 && full.get("link_overflow") < 0.05);
    // Acknowledgements use the uplink, so they add to the downlink's bandwidth.
    assert!((25_000.0..28_000.0).contains(&full.get("wire_bytes_per_s")));
}

#[test]
fn connectors_share_a_link_in_the_ratio_of_their_payloads() {
    let parts = |name: &str, count: u32| {
        let walkers = format!("RandomWaypoints(count: {count}, area: (9, 9), speed: 1)");
        [
            format!(r#""{name}_mover": Actor(behaviour: {walkers}, rate_hz: 60), "{name}": Store(of: "T"),"#),
            format!(r#""{name}": Store(of: "T"),"#),
            format!(
                r#"Call(from: "server.{name}_mover", to: "server.{name}"), Sync(name: "{name}", cccm: NonPredictive,
                stores: ["server.{name}", "client.{name}"], authority: "server.{name}", interval_ms: 100),"#
            ),
        ]
    };
    let [few, many] = [parts("few", 2), parts("many", 12)];
    let [server, client, connectors] = [0, 1, 2].map(|part| format!("{}{}", few[part], many[part]));
    let measured = Measured::of(&format!(
        r#"Experiment(name: "e", duration_s: 15, replications: 1, networks: {{"n": "lan"}}, architecture: Architecture(
            name: "two", types: {{"T": Type(fields: {{"position": Position}})}}, connectors: [{connectors}], workspaces: {{
            "server": Workspace(components: {{{server}}}), "client": Workspace(components: {{{client}}})}}))"#
    ));
    let ratio = |metric| measured.mean(&["many", metric]) / measured.mean(&["few", metric]);
    assert_near(ratio("wire_bytes_per_s"), ratio("bytes_per_s"), 1e-9);
}

/// A live trial counts real packets, and the testbed models them.
#[test]
fn the_model_gives_the_packets_of_a_live_trial() {
    let sandbox = Sandbox::new();
    sandbox.write("game.ron", Game::default().ron());
    let run = "run game.ron --network 'Network(delay: Constant(ms: 20))' --duration-s 6 --warmup-s 2 --replications 1 --no-plots";
    sandbox.ok(&format!("{run} --out virtual"));
    sandbox.ok(&format!("{run} --out live --live"));
    for metric in ["wire_bytes_per_s", "packets_per_s"] {
        assert_near(sandbox.summary("virtual").get(metric), sandbox.summary("live").get(metric), 0.2);
    }
}
