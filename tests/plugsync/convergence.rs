//! Once writes stop, all copies of a store converge: under loss and reordering, and as clients come and go.

use plugsync::model::{Seed, Time, WorkspaceId};
use plugsync_metrics::{Observer, Setup, stock_metrics};
use plugsync_testbed::{Simulation, SimulationOptions};
use proptest::prelude::*;
use proptest::sample::select;

use crate::support::{EVERY_KIND, Game, MODULES, REPLICATED, network, seeded};

const CHURN: &str = "Churn(stop_s: 4)";
const TROUBLES: &str = "burst_ms: 200, duplicate: 0.2, correlation_ms: 100, up: (bandwidth_kbps: 2000, queue_ms: 20), \
                        outages: [(at_s: 3, for_s: 2)], clocks: (offset_ms: 500, drift_ppm: 1000)";

fn game<'a>(cccm: &'a str, ownership: &'a str) -> Game<'a> {
    let client = if ownership == "Spawner" { CHURN } else { "Viewer" };
    Game {
        cccm,
        ownership,
        client,
        fields: EVERY_KIND,
        server: CHURN,
        server_hz: 20.0,
        client_hz: 15.0,
        clients: 3,
        ..Game::default()
    }
}

fn client(instance: u32) -> WorkspaceId {
    WorkspaceId { index: 1, instance }
}

/// The checksum and the size of each copy, the server's first.
fn copies(simulation: &Simulation<'_>) -> Vec<(u64, usize)> {
    simulation
        .nodes()
        .filter_map(|node| node.store("things"))
        .map(|store| (store.checksum(), store.view().len()))
        .collect()
}

proptest! {
    #![proptest_config(seeded(120))]

    #[test]
    fn copies_converge(
        cccm in select(&REPLICATED[..]),
        ownership in select(&["Authority", "Spawner"][..]),
        client_store_node in select(&["None", "None", "\"cache\""][..]),
        (loss, jitter_ms, interval_ms) in (0.0..0.4, 0.0..300.0, 10.0..600.0),
        (leave_s, stay_away_s, seed) in (0.0..5.0, 0.0..20.0, any::<u64>()),
        troubles in select(&["", TROUBLES][..]),
    ) {
        let game = Game { interval_ms, client_store_node, ..game(cccm, ownership) };
        let on = format!("Uniform(min_ms: 0, max_ms: {jitter_ms}), loss: {loss}, {troubles}");
        // A leaver sends no pings, so under heavy loss QUIC's backoff can delay its goodbye for minutes. The time-out
        // then ends its stay, as it does live.
        let options = SimulationOptions { timeout: Time::from_secs(30.0), ..SimulationOptions::default() };
        let mut simulation = Simulation::start_with(options, game.plan(), network(&on), Seed::new(seed), None).unwrap();
        simulation.run_until(Time::from_secs(leave_s)).unwrap();
        simulation.leave(client(1)).unwrap();
        simulation.run_until(Time::from_secs(leave_s + stay_away_s)).unwrap();
        simulation.join(client(3)).unwrap();
        simulation.run_until(Time::from_secs(60.0)).unwrap();

        let copies = copies(&simulation);
        prop_assert_eq!(&copies, &[copies[0]; 4]);
        prop_assert!(copies[0].1 > 0);
    }
}

#[test]
fn a_players_entities_go_when_the_player_leaves() {
    for cccm in MODULES {
        let client_behaviour = "RandomWaypoints(count: 2, area: (9, 9), speed: 1)";
        let game = Game {
            cccm,
            ownership: "Spawner",
            server: "Viewer",
            client: client_behaviour,
            clients: 3,
            ..Game::default()
        };
        let mut simulation = game.start("Constant(ms: 40)", 1, None);
        simulation.run_until(Time::from_secs(2.0)).unwrap();
        assert!(copies(&simulation).iter().all(|(_, entities)| *entities == 6), "{cccm}");

        simulation.leave(client(0)).unwrap();
        simulation.run_until(Time::from_secs(4.0)).unwrap();
        assert!(copies(&simulation).iter().all(|(_, entities)| *entities == 4), "{cccm}");
    }
}

#[test]
fn a_leavers_entities_leave_the_truth_too() {
    for cccm in MODULES {
        // The leaver's last spawns never reach the server.
        let game = Game { cccm, ownership: "Spawner", client: "Churn(stop_s: 2)", clients: 2, ..Game::default() };
        let setup = Setup { metrics: stock_metrics(), warmup: Time::from_secs(3.0), warp_threshold: 5.0 };
        let mut observer = Observer::new(&game.plan(), game.stays(4.0), &setup, None);
        let mut simulation = game.start("Constant(ms: 40)", 1, Some(&mut observer));
        simulation.run_until(Time::from_secs(2.0)).unwrap();
        simulation.leave(client(0)).unwrap();
        simulation.run_until(Time::from_secs(4.0)).unwrap();
        let missing = setup.metrics.iter().position(|metric| metric.definition().name == "missing").unwrap();
        assert_eq!(observer.finish().connectors[0][missing], Some(0.0), "{cccm}");
    }
}
