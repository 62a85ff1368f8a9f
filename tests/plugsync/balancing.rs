//! A balancer assigns zones to servers, and servers come and go while the game runs.

use std::collections::BTreeMap;

use plugsync::cluster::{Balancer, Zone};
use plugsync::model::*;
use plugsync_testbed::Simulation;
use serde::{Deserialize, Serialize};

use crate::support::{Cluster, Game, Sandbox, WANDERING, assert_near, masters, server};

/// 120 entities in a row, which all move at every step.
#[derive(Debug, Serialize, Deserialize)]
struct Swarm {
    width: f64,
}

#[typetag::serde]
impl Rules for Swarm {
    fn prepare(&self, _: &Schema, _: &mut Assets) -> Result<Rulebook, Problem> {
        Rulebook::new(Self { width: self.width }, Positive::clamped(10.0))
    }
}

impl Logic for Swarm {
    type Operation = ();
    const STEPS: bool = true;

    fn start(&self, world: &mut World<'_>) {
        for place in 0..120 {
            let id = world.spawn();
            world.teleport(id, DVec3::X * (f64::from(place) + 0.5) / 120.0 * self.width);
        }
    }

    fn apply(&self, (): &(), _: WorkspaceId, _: &mut World<'_>) -> Option<Outcome> {
        None
    }

    fn step(&self, world: &mut World<'_>) {
        for it in world.entities() {
            world.move_to(it.id(), it.position() + DVec3::Y, DVec3::ZERO);
        }
    }
}

/// Assigns every zone to the newest server. It also lists that server twice, and lists servers that do not exist.
#[derive(Debug, Serialize, Deserialize)]
struct Newest {}

#[typetag::serde]
impl Balancer for Newest {
    fn balance(&self, servers: usize, zones: &mut [Zone]) {
        for zone in zones.iter_mut() {
            zone.servers = vec![servers - 1, servers - 1, servers, usize::MAX];
        }
    }
}

/// Starts a cluster with four zones of 100 units each, and a swarm that is spread from x = 0 to `width`.
fn swarm(servers: u32, width: f64, balancer: &str) -> Simulation<'static> {
    let attributes =
        format!("placement: Cluster(zones: Zones(area: (400, 100), columns: 4, margin: 0), balancer: {balancer})");
    let rules = format!("Swarm(width: {width})");
    let game =
        Game { rules: &rules, server: "Viewer", cccm: "NonPredictive", attributes: &attributes, ..Game::default() };
    Cluster::of(servers, Game { server_hz: 1.0, client_hz: 1.0, ..game }).start("Constant(ms: 10)", 1, None)
}

/// Runs until `at_s`, and returns how many entities each server is the master of. Servers with none are left out.
fn shares(simulation: &mut Simulation<'_>, at_s: f64) -> Vec<(u32, usize)> {
    simulation.run_until(Time::from_secs(at_s)).unwrap();
    let mut shares = BTreeMap::new();
    for master in masters(simulation).into_values() {
        *shares.entry(master.instance).or_default() += 1;
    }
    shares.into_iter().collect()
}

#[test]
fn by_load_moves_a_zone_where_fixed_leaves_a_server_idle() {
    assert_eq!(shares(&mut swarm(2, 200.0, "Fixed"), 10.0), [(0, 120)]);
    assert_eq!(shares(&mut swarm(2, 200.0, "ByLoad"), 10.0), [(0, 60), (1, 60)]);
}

#[test]
fn the_load_is_the_writes_in_a_second() {
    let mut simulation = swarm(2, 400.0, "Fixed");
    shares(&mut simulation, 20.0);
    // One of the two servers also sends the player ten messages a second.
    for (_, standing) in simulation.standings().iter() {
        assert_near(standing.load, 60.0 * 10.0, 0.1);
    }
}

#[test]
fn several_servers_share_a_crowded_zone_and_then_nothing_moves() {
    assert_eq!(shares(&mut swarm(3, 100.0, "ByLoad(share: false)"), 10.0).len(), 1);
    let mut simulation = swarm(3, 100.0, "ByLoad");
    let shared = shares(&mut simulation, 10.0);
    assert!(shared.len() == 3 && shared.iter().all(|(_, share)| (25..=55).contains(share)), "{shared:?}");
    for second in 11..30 {
        assert_eq!(shares(&mut simulation, second.into()), shared);
    }
}

#[test]
fn a_new_server_gets_its_share_and_a_drained_one_stops() {
    let mut simulation = swarm(1, 400.0, "ByLoad");
    assert_eq!(shares(&mut simulation, 5.0), [(0, 120)]);
    simulation.join(server(1)).unwrap();
    assert_eq!(shares(&mut simulation, 10.0), [(0, 60), (1, 60)]);
    // The host goes on relaying once it is drained.
    simulation.drain(server(0)).unwrap();
    assert_eq!(shares(&mut simulation, 15.0), [(1, 120)]);
    simulation.join(server(2)).unwrap();
    simulation.drain(server(1)).unwrap();
    assert_eq!(shares(&mut simulation, 20.0), [(2, 120)]);
    let servers = simulation.nodes().map(|node| node.id().workspace()).filter(|it| it.index == 0);
    assert_eq!(Vec::from_iter(servers), [server(0), server(2)]);
}

#[test]
fn a_balancer_of_ones_own_is_obeyed_as_far_as_it_makes_sense() {
    assert_eq!(shares(&mut swarm(3, 400.0, "Newest"), 3.0), [(2, 120)]);
}

#[test]
fn events_add_drain_and_crash_servers_and_only_the_crash_shows() {
    let attributes = "placement: Cluster(zones: Zones(area: (300, 300), columns: 2, rows: 2))";
    let game =
        Game { server: "Viewer", client: WANDERING, clients: 4, ownership: "Spawner", attributes, ..Game::default() };
    let fidelity = |events: &str| {
        let measured = Cluster::of(2, game).measure("Constant(ms: 20)", &format!("events: [{events}]"));
        assert!(measured.get("missing") < 0.01, "{events}");
        measured.get("fidelity")
    };
    let calm = fidelity("");
    assert_near(fidelity(r#"At(s: 4, join: "server"), At(s: 6, drain: "server")"#), calm, 0.25);
    assert!(fidelity(r#"At(s: 4, crash: "server[1]", noticed_after_s: 2)"#) > 1.5 * calm);
}

#[test]
fn events_that_cannot_be_are_refused() {
    let events = r#"events: [
        At(s: 1, drain: "client"),
        At(s: 2, drain: "server[7]"),
        At(s: 3, drain: "server", noticed_after_s: 1),
        At(s: 4, crash: "server"),
        At(s: 5, leave: "gateway"),
    ]"#;
    let cluster = Cluster::of(2, Game { attributes: "placement: Cluster", ..Game::default() });
    let cluster = Cluster { workspaces: r#""gateway": Workspace(gateway: true),"#, ..cluster };
    let sandbox = Sandbox::new();
    sandbox.write("e.ron", cluster.experiment("Constant(ms: 1)", events));
    insta::assert_snapshot!(sandbox.refused("check e.ron"));
}

#[test]
fn servers_get_their_zones_again_from_a_new_allocator_in_whatever_order_they_join() {
    let zones_by = |balancer: &str, had: [&[usize]; 3]| {
        let attributes =
            &format!("placement: Cluster(zones: Zones(area: (600, 100), columns: 6), balancer: {balancer})");
        let plan = Cluster::of(3, Game { attributes, ..Game::default() }).plan();
        let mut allocator = plugsync_cluster::ZoneAllocator::new(&plan.architecture().syncs[0].placement, false);
        for (node, zones) in (0..).map(|instance| NodeId::new(server(instance), 0)).zip(had) {
            allocator.give_back(node, zones.iter().copied());
            allocator.enter(node);
            allocator.publish();
        }
        Vec::from_iter(allocator.standings().into_iter().map(|standing| standing.zones))
    };
    let (even, uneven): ([&[usize]; 3], [&[usize]; 3]) = ([&[4, 5], &[0, 1], &[2, 3]], [&[3], &[0, 4, 5], &[1, 2]]);
    assert_eq!(zones_by("Fixed", even), even);
    assert_eq!(zones_by("ByLoad", uneven), uneven);
}
