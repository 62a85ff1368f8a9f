//! Sites add delay, limited capacity adds queueing, and a gateway forwards only what a player may send.

use plugsync::model::{DVec3, NodeId, Seed, Time, Writes};
use plugsync::runtime::*;
use plugsync_testbed::{Simulation, SimulationOptions};

use crate::support::{
    Cluster, Game, Lan, LanMessage, Measured, SECRETS, STRAIGHT, Sandbox, assert_near, client, network, script, server,
};

const ONE: &str = r#""gateway": Workspace(gateway: true),"#;

/// A game whose error is 100 units a second times the delay. Each client gets ten updates a second.
fn watched(workspaces: &str, clients: u32) -> Cluster<'_> {
    Cluster { workspaces, ..Cluster::of(1, Game { server_hz: 1000.0, clients, ..Game::default() }) }
}

fn delay_ms(experiment: &str) -> f64 {
    Measured::of(experiment).get("fidelity") * 10.0
}

fn with(experiment: &str, workspace: &str, attribute: &str) -> String {
    let start = format!("\"{workspace}\": Workspace(");
    experiment.replace(&start, &format!("{start}{attribute}, "))
}

#[test]
fn the_delay_is_that_of_the_links_and_the_sites_on_the_way() {
    let on = r#"Constant(ms: 10), backbone: Network(delay: Constant(ms: 3)),
        sites: {"a": {"b": 50, "c": 30, "far": 200}, "c": {"b": 40}, "far": {"b": 200, "c": 200}}"#;
    let gateways = r#""gateway": Workspace(gateway: true, count: 2, site: ["far", "c"]),"#;
    for (workspaces, expected_ms) in [("", 10.0 + 50.0), (gateways, 3.0 + 30.0 + 10.0 + 40.0)] {
        let experiment = watched(workspaces, 2).experiment(on, "");
        assert_near(
            delay_ms(&with(&with(&experiment, "server", "site: \"a\""), "client", "site: \"b\"")),
            expected_ms,
            0.02,
        );
    }
}

#[test]
fn messages_queue_at_a_node_of_limited_capacity() {
    // Each update is twenty messages at once, which take 2 ms each, so the mean wait is 21 ms.
    let direct = with(&watched("", 20).experiment("Constant(ms: 10)", ""), "server", "messages_per_s: 500");
    assert_near(delay_ms(&direct), 10.0 + 21.0, 0.03);
    // A gateway takes 1 ms to receive each message, and then 1 ms to send it.
    for (count, expected_ms) in [(1, 20.0 + 10.5), (2, 10.0 + 5.5)] {
        let gateways = format!(r#""gateway": Workspace(gateway: true, count: {count}, messages_per_s: 1000),"#);
        let wait_ms = delay_ms(&watched(&gateways, 20).experiment("Constant(ms: 10)", "")) - 10.0;
        // The gateway also receives up to five heartbeats a second for each of its clients, and an update can queue behind them.
        let heartbeat_load = 5.0 * 20.0 / f64::from(count) / 1000.0;
        assert!((0.97 * expected_ms..expected_ms * (1.0 + heartbeat_load)).contains(&wait_ms), "{wait_ms}");
    }
}

#[test]
fn a_site_without_a_delay_is_named() {
    let experiment = watched("", 1).experiment(r#"Constant(ms: 1), sites: {"west": {"east": 5}}"#, "");
    let sandbox = Sandbox::new();
    sandbox.write("e.ron", with(&with(&experiment, "server", "site: \"west\""), "client", "site: \"eats\""));
    insta::assert_snapshot!(sandbox.refused("check e.ron"));
}

#[test]
fn gateways_without_a_site_would_be_a_short_cut_and_are_refused() {
    let sandbox = Sandbox::new();
    sandbox.write("e.ron", with(&watched(ONE, 1).ron(), "server", "site: \"west\""));
    assert!(sandbox.refused("check e.ron").contains("give them a `site`"));
}

const GATEWAY: usize = 1;

/// A host, a gateway, and two players behind it.
fn behind_a_gateway() -> (Lan, [usize; 2]) {
    let game = Game { server: "Viewer", client: STRAIGHT, ownership: "Spawner", ..Game::default() };
    let mut lan =
        Lan::hosting(Cluster { workspaces: ONE, ..Cluster::of(1, game) }.plan(), Hosting::default(), "Constant(ms: 2)");
    assert_eq!(lan.add_server("gateway"), GATEWAY);
    lan.run_until(0.5);
    assert!(lan.machines[GATEWAY].session.listen("somewhere"));
    lan.run_until(1.0);
    let players = [7, 8].map(|party| lan.join_at(GATEWAY, SECRETS.players, party, |_| {}));
    lan.run_until(2.0);
    assert!(players.iter().all(|player| lan.machines[*player].copy().unwrap().1 == 2));
    (lan, players)
}

#[test]
fn what_a_player_may_not_send_stops_at_the_gateway() {
    let of_the_host =
        |lan: &Lan, guest| lan.sent.iter().find(|it| it.guest == guest && !it.is_for_host).unwrap().bytes.clone();
    let marked = |length| vec![0xfe; length];
    for (case, why) in [
        "it sent bytes that do not decode",
        "it sent a message of 1048577 bytes, and the limit is 1048576",
        "it sent a message that no player may send",
    ]
    .into_iter()
    .enumerate()
    {
        let (mut lan, [honest, unruly]) = behind_a_gateway();
        let bytes = [marked(20), marked((1 << 20) + 1), of_the_host(&lan, unruly)][case].clone();
        lan.deliver(&LanMessage {
            guest: unruly,
            is_for_host: true,
            delivery: Delivery::Reliable,
            bytes: bytes.clone(),
        });
        lan.run_until(3.0);
        assert_eq!(lan.machines[unruly].ending(), format!("the server dropped this node: {why}"));
        assert!(!lan.sent.iter().any(|it| it.guest == GATEWAY && it.is_for_host && it.bytes.ends_with(&bytes)));
        assert!(lan.longest_stall_s(honest, 2.0) < 0.1 && lan.machines[honest].copy().unwrap().1 == 1);
    }
}

#[test]
fn players_must_use_a_gateway_and_servers_must_not() {
    let (mut lan, _) = behind_a_gateway();
    let (player, server) = (lan.join(), lan.join_at(GATEWAY, SECRETS.servers, 9, |_| {}));
    lan.run_until(3.0);
    assert!(lan.machines[player].ending().contains("players join this game through its gateways"));
    assert!(lan.machines[server].ending().contains("a gateway takes only players"));
}

#[test]
fn a_gateway_that_dies_takes_only_its_players_with_it() {
    let (mut lan, players) = behind_a_gateway();
    let other = lan.add_server("gateway");
    lan.run_until(3.0);
    lan.machines[other].session.listen("elsewhere");
    lan.run_until(3.5);
    let lucky = lan.join_at(other, SECRETS.players, 9, |_| {});
    lan.machines[GATEWAY].cut_until = Time::from_secs(99.0);
    lan.run_until(20.0);
    assert!(players.iter().all(|player| lan.machines[*player].session.ending().is_some()));
    assert_eq!(lan.machines[lucky].copy().unwrap().1, 1);
}

#[test]
fn a_games_own_message_passes_the_gateway() {
    let (mut lan, [player, _]) = behind_a_gateway();
    let now = lan.machines[player].local(lan.now);
    lan.machines[player].session.send_message(now, Recipient::Server, Delivery::Reliable, b"hello").unwrap();
    lan.run_until(3.0);
    assert!(lan.machines[0].time_of(|it| matches!(it, Notice::Message { bytes, .. } if bytes == b"hello")).is_some());
    assert_eq!(lan.machines[player].session.ending(), None);
}

/// A host, a second server, two gateways and some players, who read a world in which nothing happens. With a time-out of
/// 1 s, more than 166 clients are a crowd.
fn idle_crowd(players: u32) -> Simulation<'static> {
    let game = Game {
        server: "Viewer",
        client_hz: 1.0,
        clients: players,
        attributes: "placement: Cluster",
        ..Game::default()
    };
    let plan =
        Cluster { workspaces: r#""gateway": Workspace(count: 2, gateway: true),"#, ..Cluster::of(2, game) }.plan();
    let options = SimulationOptions { timeout: Time::from_secs(1.0), ..Default::default() };
    let mut simulation = Simulation::start_with(options, plan, network("Constant(ms: 2)"), Seed::new(1), None).unwrap();
    simulation.run_until(Time::from_secs(4.0)).unwrap();
    simulation
}

#[test]
fn the_hosts_heartbeats_do_not_grow_with_a_crowd_behind_gateways() {
    let [few, many] = [200, 800].map(|players| {
        let mut simulation = idle_crowd(players);
        simulation.take_traffic();
        simulation.run_until(Time::from_secs(8.0)).unwrap();
        assert_eq!(simulation.nodes().count(), players as usize + 4);
        let host = simulation.host();
        let of_host = simulation.take_traffic().into_iter().filter(|(ends, _)| ends.contains(&host));
        of_host.map(|(_, traffic)| traffic.bytes as f64).sum::<f64>()
    });
    assert!(many < 1.4 * few, "{few}, {many}");
}

#[test]
fn a_player_in_such_a_crowd_who_falls_silent_is_still_dropped_at_the_time_out() {
    let (mut simulation, player) = (idle_crowd(400), client(7));
    simulation.crash(player);
    let mut is_known_at = |seconds| {
        simulation.run_until(Time::from_secs(seconds)).unwrap();
        simulation.node(simulation.host()).unwrap().has_peer(NodeId::new(player, 0))
    };
    assert!(is_known_at(4.6) && !is_known_at(5.1));
}

#[test]
fn such_a_crowd_is_not_taken_for_silent_at_either_end() {
    let mut simulation = idle_crowd(200);
    for step in 40..140 {
        simulation.run_until(Time::from_secs(f64::from(step) / 10.0)).unwrap();
        assert_no_peer_was_just_silent(&mut simulation);
    }
}

#[test]
fn players_who_rest_and_change_servers_on_a_perfect_network_are_never_taken_for_silent() {
    let walker = script(|mut actor, store| async move {
        let mut writes = Writes::new();
        let (entity, mut walked) = (actor.spawn(&mut writes), 0.0);
        loop {
            if actor.frame().await.secs() % 7.3 < 4.0 {
                walked += 0.02;
                writes.move_to(entity, DVec3::new(150.0 + 140.0 * libm::sin(walked), 50.0, 0.0), DVec3::ZERO);
                actor.write(store, &mut writes).await?;
            }
        }
    });
    let game = Game {
        server: "Viewer",
        client: &walker,
        client_hz: 20.0,
        interval_ms: 50.0,
        ownership: "Spawner",
        attributes: "placement: Cluster(zones: Zones(area: (300, 100), columns: 3)), interest: Interest(radius: 10)",
        ..Game::default()
    };
    let plan = Cluster { workspaces: ONE, ..Cluster::of(3, game) }.plan();
    let mut simulation = Simulation::start(plan, network("Constant(ms: 20)"), Seed::new(1), None).unwrap();
    for step in 1..1200 {
        simulation.run_until(Time::from_secs(f64::from(step) / 10.0)).unwrap();
        assert_no_peer_was_just_silent(&mut simulation);
    }
}

#[test]
fn a_further_server_sees_the_silence_of_a_player_that_it_sends_to() {
    let game = Game { clients: 1, attributes: "placement: Cluster", ..Game::default() };
    let plan = Cluster { workspaces: ONE, ..Cluster::of(2, game) }.plan();
    let mut simulation = Simulation::start(plan, network("Constant(ms: 20)"), Seed::new(1), None).unwrap();
    simulation.drain(server(0)).unwrap();
    simulation.run_until(Time::from_secs(5.0)).unwrap();
    simulation.crash(client(0));
    simulation.run_until(Time::from_secs(8.0)).unwrap();
    let player = peers(&mut simulation, NodeId::new(server(1), 0))
        .into_iter()
        .find(|peer| peer.node.workspace() == client(0))
        .unwrap();
    // The silence has lasted 3 s, which is known to within one ping interval.
    assert!((2.4..=3.6).contains(&player.silence.unwrap().secs()), "{player:?}");
}

#[test]
fn a_link_that_carries_only_pings_is_silent_after_two_and_a_half_of_them() {
    let game = Game { clients: 1, attributes: "placement: Cluster", ..Game::default() };
    let plan = Cluster { workspaces: ONE, ..Cluster::of(2, game) }.plan();
    let gateways = plan.gateways().unwrap();
    let mut simulation = Simulation::start(plan, network("Constant(ms: 20)"), Seed::new(1), None).unwrap();
    simulation.run_until(Time::from_secs(5.0)).unwrap();
    let gateway = simulation.running().find(|workspace| workspace.index == gateways).unwrap();
    simulation.crash(gateway);
    simulation.run_until(Time::from_secs(6.6)).unwrap();
    let links = peers(&mut simulation, NodeId::new(server(1), 0));
    let link = links.iter().find(|peer| peer.node.workspace() == gateway).unwrap();
    assert!(link.silence.is_some(), "{link:?}");
}

fn peers(simulation: &mut Simulation<'_>, node: NodeId) -> Vec<PeerFigures> {
    simulation.with_session(node, |session, _, _| session.peers()).unwrap().unwrap()
}

#[track_caller]
fn assert_no_peer_was_just_silent(simulation: &mut Simulation<'_>) {
    for node in Vec::from_iter(simulation.nodes().map(|node| node.id())) {
        for peer in peers(simulation, node) {
            let just_ended = peer.past_silence.filter(|(_, ago)| ago.secs() < 1.0);
            assert_eq!((peer.silence, just_ended), (None, None), "{:?} at {node:?}", peer.node);
        }
    }
}
