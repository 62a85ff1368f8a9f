//! With several masters, every operation and every write is answered, whichever packets are lost.

use std::collections::BTreeMap;

use plugsync::conform::{Options, Placement, Verdict as ScenarioVerdict, conform};
use plugsync::model::*;
use plugsync_runtime::{Observation, Probe};

use crate::support::{Cluster, Game, Sandbox, run_case};

/// When each workspace last had an operation settled.
#[derive(Default)]
struct LastAnswers(BTreeMap<WorkspaceId, Time>);

impl Probe for LastAnswers {
    fn observe(&mut self, now: Time, node: NodeId, _: usize, observation: Observation<'_>) {
        if let Observation::Settled { .. } = observation {
            self.0.insert(node.workspace(), now);
        }
    }
}

#[test]
fn traders_go_on_trading_on_lossy_links() {
    let on = "Constant(ms: 10), loss: 0.05, backbone: Network(delay: Constant(ms: 10), loss: 0.05)";
    for (placement, servers) in [("Peers", 1), ("Cluster()", 4)] {
        for (routing, seed) in ["Mesh", "Mesh", "Hub", "Tree(fan_out: 2)"].into_iter().cycle().zip(0..12) {
            let attributes = &format!("placement: {placement}, routing: {routing}");
            let game = Game { clients: 6, interval_ms: 50.0, attributes, ..Game::of_trades("NonPredictive") };
            let mut answers = LastAnswers::default();
            Cluster::of(servers, game).start(on, seed, Some(&mut answers)).run_until(Time::from_secs(30.0)).unwrap();
            let are_recent = answers.0.values().all(|at| at.secs() > 28.0);
            assert!(answers.0.len() == 6 && are_recent, "{attributes}, seed {seed}: {:?}", answers.0);
        }
    }
}

#[test]
fn random_schedules_with_loss_everywhere_pass_under_each_placement() {
    for (placement, module) in
        [(Placement::Server, "Interpolation"), (Placement::Cluster, "DeadReckoning"), (Placement::Peers, "Adaptive")]
    {
        let mut options = Options::default();
        options.schedules = 60;
        options.seed = 1000;
        options.placement = Some(placement);
        options.is_lossy = true;
        let report = conform(module, options).unwrap();
        let mut schedules = report.verdicts.iter().filter(|(name, _)| name.contains("random schedules"));
        assert!(
            report.failure().is_none() && schedules.all(|(_, verdict)| *verdict == ScenarioVerdict::Passed),
            "{report}"
        );
    }
}

#[test]
fn a_placement_that_a_module_cannot_have_does_not_pass() {
    let report = Sandbox::new().ok("conform Lockstep --placement peers --lossy --schedules 1");
    assert!(
        report.contains("n/a     1 random schedules of operations: it cannot run under that placement"),
        "{report}"
    );
}

#[test]
fn the_cases_of_several_masters_that_once_failed_pass() {
    let zones = "zones: Zones(area: (150, 150), origin: (-50, -50), columns: 3, rows: 3";
    let cases = [
        // A player is handed to a new server that has not been sent the world.
        "module: DeadReckoning, scenario: Play, seed: 47, rules: Market, play_s: 1, interval_ms: 30, players: 3,
        placement: Cluster(), routing: Tree(fan_out: 1), servers: 3, events: [AddServer(at_s: 40)],
        network: Network(delay: Constant(ms: 5), backbone: Network(delay: Constant(ms: 200), loss: 0.4))"
            .into(),
        // A player reaches its new server before the effect of its operation has been relayed there.
        format!(
            "module: DeadReckoning, scenario: Play, seed: 34, rules: Chase, play_s: 20, interval_ms: 600, players: 3,
            placement: Cluster({zones}), confirms: false), routing: Tree(fan_out: 1), servers: 9, events: [],
            network: Network(delay: Uniform(min_ms: 0, max_ms: 400), loss: 0.2, backbone: Network(delay: Constant(ms: 5)))"
        ),
        // An update from a player's new server overtakes the world that this server is sending the player.
        format!(
            "module: Interpolation, scenario: Play, seed: 8, rules: Chase, interval_ms: 30, players: 3, events: [],
            placement: Cluster({zones})), servers: 3, network: Network(delay: Uniform(min_ms: 0, max_ms: 400), loss: 0.4)"
        ),
        // A server dies between a player's last write and the message that the entity has come to rest.
        r#"module: Interpolation, scenario: Churn, seed: 1281, fields: {"position": Position, "velocity": Velocity},
        ownership: Spawner, interval_ms: 10, players: 2, placement: Cluster(), servers: 4,
        network: Network(delay: Constant(ms: 50), loss: 0.4, burst_ms: 400), events: [Crash(at_s: 5.6, server: 2)]"#
            .into(),
        // A trade reaches a new server, and an earlier one that it builds on is lost in a crash.
        format!(
            "module: OptimizedPredictive, scenario: Play, seed: 5343, rules: Market, interval_ms: 100, players: 1,
            placement: Cluster({zones}, fringe: 5), balancer: ByLoad), routing: Tree(fan_out: 1), servers: 2,
            network: Network(delay: Uniform(min_ms: 200, max_ms: 300),
                backbone: Network(delay: Uniform(min_ms: 200, max_ms: 200), loss: 0.2)),
            events: [AddServer(at_s: 5.9), Crash(at_s: 7.1, server: 0)]"
        ),
        // A server's first player arrives just before an entity comes to rest.
        format!(
            r#"module: Adaptive, with: [Budget], scenario: Churn, seed: 7991, fields: {{"position": Position}},
            interval_ms: 600, players: 1, placement: Cluster({zones}), balancer: ByLoad), servers: 4,
            network: Network(delay: Constant(ms: 50)), events: [Join(at_s: 3.6), Crash(at_s: 4.5, server: 2)]"#
        ),
        // An entity comes to rest at two masters within one interval.
        format!(
            r#"module: Interpolation, with: [Quantize], scenario: Churn, seed: 1628, interval_ms: 600, players: 3,
            fields: {{"position": Position, "name": Text, "attitude": Rotation, "fuel": Scalar}},
            placement: Cluster({zones}), balancer: ByLoad, confirms: false), routing: Hub, servers: 3, events: [],
            network: Network(delay: Constant(ms: 50), backbone: Network(delay: Uniform(min_ms: 5, max_ms: 105),
                loss: 0.2, outages: [(at_s: 4.2, for_s: 1)], bandwidth_kbps: 41))"#
        ),
    ];
    for case in cases {
        assert_eq!(run_case(&case), None, "{case}");
    }
}

#[test]
fn a_call_that_is_slow_on_a_full_link_does_not_count_as_unanswered() {
    let case = r#"module: Centralized, scenario: Churn, seed: 487, fields: {"position": Position, "attitude": Rotation},
        ownership: Spawner, interval_ms: 250, players: 2, events: [Join(at_s: 2.9)],
        network: Network(delay: Uniform(min_ms: 200, max_ms: 600), bandwidth_kbps: 1)"#;
    assert_eq!(run_case(case), None);
}

#[test]
fn events_that_a_placement_cannot_have_are_refused() {
    let sandbox = Sandbox::new();
    let cases = [
        ("events: [AddServer(at_s: 1)]", "only a cluster's servers"),
        ("placement: Cluster(), servers: 2, events: [Drain(at_s: 1, server: 2)]", "server 2 is not running"),
        ("placement: Cluster(), events: [Crash(at_s: 1, server: 0)]", "the last that is running"),
    ];
    for (fields, complaint) in cases {
        let game = "module: NonPredictive, scenario: Play, rules: Market, seed: 1, interval_ms: 50, players: 1";
        sandbox.write("case.ron", format!("Case({game}, network: Network(), {fields})"));
        assert!(sandbox.refused("conform case.ron").contains(complaint), "{fields}");
    }
}
