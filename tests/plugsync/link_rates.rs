//! A game sends what its links can carry, and no less.

use plugsync::model::*;
use plugsync::runtime::Delivery;
use plugsync_cccm::wire::append;
use plugsync_runtime::{Observation, Probe};

use crate::support::{Cluster, Game, Lan, LanMessage, Measured, assert_near, network, script};

/// Moves all its entities in each frame.
async fn crowd<const COUNT: usize>(mut actor: Actor, store: StoreHandle) -> Result<(), CallError> {
    let mut writes = Writes::new();
    let entities = Vec::from_iter((0..COUNT).map(|_| actor.spawn(&mut writes)));
    loop {
        let seconds = actor.frame().await.secs();
        for (place, entity) in entities.iter().enumerate() {
            let position = DVec3::new(seconds, place as f64 + seconds / 3.0, seconds / 7.0);
            writes.move_to(*entity, position, position / 11.0);
        }
        actor.write(store, &mut writes).await?;
        actor.read(store).await?;
    }
}

fn game(server: &str) -> Game<'_> {
    Game { server, server_hz: 20.0, client_hz: 20.0, interval_ms: 50.0, cccm: "NonPredictive", ..Game::default() }
}

/// Measures 15 s, after 5 s in which the rates settle.
fn measure(architecture: &str, on: &str, fields: &str) -> Measured {
    let networks = format!(r#"networks: {{"n": Network(delay: {on})}}"#);
    Measured::of(&format!(
        r#"Experiment(name: "e", duration_s: 20, replications: 1, {networks}, architecture: {architecture}, {fields})"#
    ))
}

/// Checks that few packets are dropped, and that at least four fifths of `bytes_per_s` are the game's.
#[track_caller]
fn assert_fills(measured: &Measured, bytes_per_s: f64) {
    assert!(measured.get("link_overflow") < 0.05, "{}", measured.get("link_overflow"));
    assert!(measured.get("bytes_per_s") > 0.8 * bytes_per_s, "{}", measured.get("bytes_per_s"));
}

#[test]
fn a_game_that_offers_a_third_more_than_its_link_carries_fills_it_and_starves_no_entity() {
    let server = script(crowd::<340>);
    let ron = game(&server).ron();
    assert!(measure(&ron, "Constant(ms: 20)", "").get("bytes_per_s") > 330_000.0);
    for on in ["Constant(ms: 20)", "Normal(mean_ms: 100, sd_ms: 10)", "Constant(ms: 20), loss: 0.1"] {
        let measured = measure(&ron, &format!("{on}, bandwidth_kbps: 2000"), "");
        assert_fills(&measured, 250_000.0);
        assert!(measured.get("stalest_ms") < 1000.0, "{on}: {}", measured.get("stalest_ms"));
    }
}

#[test]
fn a_slow_writers_states_at_rest_do_not_crowd_out_its_updates() {
    // Each entity comes to rest between two writes, so half of its states are sent reliably.
    let game = Game { server_hz: 2.0, ..game("RandomWaypoints(count: 2000, area: (1000, 1000), speed: 30)") };
    let measured = measure(&game.ron(), "Constant(ms: 30), bandwidth_kbps: 500", "warmup_s: 10");
    assert_fills(&measured, 62_500.0);
    assert!(measured.get("stalest_ms") < 4000.0, "{}", measured.get("stalest_ms"));
}

#[test]
fn a_player_who_downloads_anothers_large_commit_is_not_dropped_for_stalling() {
    let game = Game { cccm: "Pessimistic", ..game("RandomWaypoints(count: 3000, area: (1000, 1000), speed: 30)") };
    assert_eq!(measure(&game.ron(), "Constant(ms: 30), bandwidth_kbps: 64", "").get("disconnects"), 0.0);
}

#[test]
fn loss_and_jitter_hold_no_update_back() {
    let server = script(crowd::<100>);
    let networks = [
        "Constant(ms: 50), loss: 0.1",
        "Normal(mean_ms: 500, sd_ms: 100)",
        "Pareto(min_ms: 10, shape: 2.5), correlation_ms: 50, loss: 0.05, burst_ms: 30",
        "LogNormal(median_ms: 100, sigma: 0.4), correlation_ms: 500, loss: 0.02, burst_ms: 200",
    ];
    for on in networks {
        assert_near(measure(&game(&server).ron(), on, "").get("updates_per_s"), 100.0 * 20.0, 0.005);
    }
}

/// Counts the entities' states that are sent in each second.
struct StatesSent<const SECONDS: usize>([usize; SECONDS]);

impl<const SECONDS: usize> Probe for StatesSent<SECONDS> {
    fn observe(&mut self, now: Time, _: NodeId, _: usize, observation: Observation<'_>) {
        if let Observation::Sent { states, .. } = observation {
            self.0[now.secs() as usize] += states;
        }
    }
}

#[test]
fn the_rate_follows_a_link_that_gets_slower_and_then_faster() {
    let (server, mut sent) = (script(crowd::<100>), StatesSent([0; 15]));
    let mut simulation = game(&server).start("Constant(ms: 20)", 1, Some(&mut sent));
    for (until_s, kbps) in [(3.0, 400), (8.0, 0), (15.0, 0)] {
        simulation.run_until(Time::from_secs(until_s)).unwrap();
        simulation.set_network(network(&format!("Constant(ms: 20), bandwidth_kbps: {kbps}")));
    }
    drop(simulation);
    // A state has six numbers of 8 bytes, so 400 kbit/s carry at most 1,042 states a second.
    assert!(sent.0[5..8].iter().all(|states| (700..1100).contains(states)), "{:?}", sent.0);
    assert_eq!([sent.0[2], sent.0[14]], [100 * 20; 2]);
}

#[test]
fn a_jittery_link_that_has_been_full_regains_its_rate() {
    let server = script(crowd::<100>);
    for (jitter_ms, loss) in [(100, 0.0), (200, 0.0), (200, 0.3)] {
        for seed in 0..4 {
            let on = format!("Uniform(min_ms: 0, max_ms: {jitter_ms}), loss: {loss}");
            let mut sent = StatesSent([0; 26]);
            let mut simulation = game(&server).start(&on, seed, Some(&mut sent));
            for (until_s, kbps) in [(5.0, 50), (15.0, 0), (25.5, 0)] {
                simulation.run_until(Time::from_secs(until_s)).unwrap();
                simulation.set_network(network(&format!("{on}, bandwidth_kbps: {kbps}")));
            }
            drop(simulation);
            assert_eq!(sent.0[24], 100 * 20, "{on}, seed {seed}: {:?}", sent.0);
        }
    }
}

#[test]
fn a_players_uplink_is_not_overloaded() {
    let client = script(crowd::<100>);
    let played = Game { client: &client, ownership: "Spawner", ..game("Viewer") };
    assert_fills(&measure(&played.ron(), "Constant(ms: 20), up: (bandwidth_kbps: 400)", ""), 50_000.0);
}

#[test]
fn peers_keep_to_the_link_beyond_the_host() {
    let client = script(crowd::<50>);
    let played =
        Game { client: &client, clients: 3, ownership: "Spawner", attributes: "placement: Peers", ..game("Viewer") };
    let measured = measure(&played.ron(), "Constant(ms: 20), down: (bandwidth_kbps: 400)", "");
    assert!(measured.get("link_overflow") < 0.05, "{}", measured.get("link_overflow"));
    assert!(measured.get("stalest_ms") < 1500.0, "{}", measured.get("stalest_ms"));
}

#[test]
fn the_players_of_a_gateway_share_its_link() {
    let server = script(crowd::<30>);
    let played = Game { clients: 5, ..game(&server) };
    let cluster = Cluster { workspaces: r#""gateway": Workspace(gateway: true),"#, ..Cluster::of(1, played) };
    let measured = measure(&cluster.ron(), "Constant(ms: 20), backbone: Network(bandwidth_kbps: 600)", "");
    assert!(measured.get("bytes_per_s") > 0.75 * 75_000.0 / 5.0, "{}", measured.get("bytes_per_s"));
    assert!(measured.get("stalest_ms") < 600.0, "{}", measured.get("stalest_ms"));
}

#[test]
fn connectors_share_a_full_link_equally_and_a_modest_one_gets_all_that_it_needs() {
    let parts = |name: &str, behaviour: String| {
        [
            format!(r#""{name}_mover": Actor(behaviour: {behaviour}, rate_hz: 20), "{name}": Store(of: "T"),"#),
            format!(r#""{name}": Store(of: "T"),"#),
            format!(
                r#"Call(from: "server.{name}_mover", to: "server.{name}"), Sync(name: "{name}", cccm: NonPredictive,
                stores: ["server.{name}", "client.{name}"], authority: "server.{name}", interval_ms: 50),"#
            ),
        ]
    };
    let all =
        [parts("few", script(crowd::<5>)), parts("many", script(crowd::<80>)), parts("most", script(crowd::<200>))];
    let [server, client, connectors] = [0, 1, 2].map(|part| String::from_iter(all.iter().map(|it| it[part].as_str())));
    let ron = format!(
        r#"Architecture(name: "three", types: {{"T": Type(fields: {{"position": Position, "velocity": Velocity}})}},
        connectors: [{connectors}], workspaces: {{
            "server": Workspace(components: {{{server}}}), "client": Workspace(components: {{{client}}})}})"#
    );
    let measured = measure(&ron, "Constant(ms: 20), bandwidth_kbps: 800", "");
    assert_near(measured.mean(&["few", "updates_per_s"]), 5.0 * 20.0, 0.02);
    assert_near(measured.mean(&["many", "bytes_per_s"]), measured.mean(&["most", "bytes_per_s"]), 0.1);
}

/// Spawns 10,000 entities at rest, which take several hundred kilobytes.
async fn large_world(mut actor: Actor, store: StoreHandle) -> Result<(), CallError> {
    let mut writes = Writes::new();
    for place in 1..=10_000 {
        let entity = actor.spawn(&mut writes);
        writes.teleport(entity, DVec3::splat(f64::from(place) / 7.0));
    }
    actor.write(store, &mut writes).await
}

fn bytes_sent_to(lan: &Lan, guest: usize) -> usize {
    lan.sent.iter().filter(|it| it.guest == guest && !it.is_for_host).map(|it| it.bytes.len()).sum()
}

#[test]
fn a_joiners_world_comes_as_fast_as_the_link_carries_it_and_does_not_flood_it() {
    let server = script(large_world);
    let joined = |on| {
        let mut lan = Lan::new(&Game { client: "External", ..game(&server) }, on);
        lan.run_until(1.0);
        lan.join();
        lan
    };
    let mut fast = joined("Constant(ms: 20)");
    fast.run_until(2.0);
    assert_eq!(fast.machines[1].copy(), fast.machines[0].copy());

    let mut slow = joined("Constant(ms: 20), bandwidth_kbps: 200, queue_ms: 100000");
    slow.run_until(5.0);
    assert!(bytes_sent_to(&slow, 1) < 4 * 25_000 + 65_000, "{}", bytes_sent_to(&slow, 1));
    slow.run_until(2.0 + bytes_sent_to(&fast, 1) as f64 / (0.8 * 25_000.0));
    assert_eq!(slow.machines[1].copy(), slow.machines[0].copy());
}

#[test]
fn a_player_who_floods_another_through_the_host_cannot_get_that_one_dropped() {
    for delivery in [Delivery::Reliable, Delivery::Datagram] {
        let client = script(crowd::<1>);
        let played = Game { client: &client, ownership: "Spawner", attributes: "placement: Peers", ..game("Viewer") };
        let mut lan = Lan::new(&played, "Constant(ms: 20), bandwidth_kbps: 2000");
        let (victim, flooder) = (lan.join(), lan.join());
        lan.run_until(2.0);

        // A `Data` frame with a message for a module that a swap has replaced, which its recipient ignores.
        let mut bytes = if delivery == Delivery::Datagram { vec![0x7f, 0, 0] } else { Vec::new() };
        append(&(8u8, Some(lan.machines[victim].node()), 1000usize, [2u8, 0, 0, 99]), &mut bytes);
        bytes.extend([0; 996]);
        let message = LanMessage { guest: flooder, is_for_host: true, delivery, bytes };
        // This is 3 MB a second, which is within a player's limits.
        while lan.now.secs() < 15.0 {
            for _ in 0..30 {
                lan.deliver(&message);
            }
            lan.run_until(lan.now.secs() + 0.01);
        }
        assert_eq!(lan.machines[victim].session.ending(), None);
        // The live transport drops a peer for whom 8 MiB are waiting, and the link has carried about 3 MB.
        assert!(bytes_sent_to(&lan, victim) < 8 << 20, "{delivery:?}: {}", bytes_sent_to(&lan, victim));
        if delivery == Delivery::Reliable {
            assert!(lan.machines[flooder].ending().ends_with("it sent other players more than their links carry"));
        }
    }
}
