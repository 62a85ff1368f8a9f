//! A cluster's servers reach each other, and players reach them through gateways, without the host.

use std::sync::Arc;

use plugsync::model::{NodeId, Time};
use plugsync::runtime::*;
use plugsync_cccm::wire::append;

use crate::support::{Cluster, Game, Lan, LanMessage, SECRETS, assert_near, journal, script};

const GATEWAY: &str = r#""gateway": Workspace(gateway: true),"#;
const STRIP: &str = "placement: Cluster(zones: Zones(area: (800, 100), columns: 4))";
/// The first bytes of the frames that these tests forge.
const TUNNEL: u8 = 14;
const LINK_HELLO: u8 = 27;
const AFTER: u8 = 31;

#[test]
fn a_player_is_answered_by_a_near_server_however_far_the_host_is() {
    let bot = script(|mut actor, store| async move {
        loop {
            actor.frame().await;
            actor.read_all().await?;
            actor.submit(store, &(actor.now().nanos() / 1000));
        }
    });
    let response_ms = |workspaces: &str| {
        let attributes = "placement: Cluster(confirms: false)";
        let game = Game { attributes, clients: 1, client_hz: 5.0, interval_ms: 2.0, ..journal("NonPredictive", &bot) };
        let on = r#"Constant(ms: 10), sites: {"far": {"near": 300}}"#;
        let fields = r#"events: [At(s: 0.1, drain: "server[0]")], metrics: [ResponseMs],"#;
        let experiment = Cluster { workspaces, ..Cluster::of(2, game) }.experiment(on, fields);
        let experiment = experiment.replace("\"server\": Workspace(", r#""server": Workspace(site: ["far", "near"], "#);
        let experiment = experiment.replace("\"client\": Workspace(", r#""client": Workspace(site: "near", "#);
        crate::support::Measured::of(&experiment.replace("warmup_s: 2", "warmup_s: 6")).get("response_ms")
    };
    let direct = response_ms(r#""gateway": Workspace(gateway: true, site: "near"),"#);
    assert!((20.0..25.0).contains(&direct), "{direct}");
    // Without a gateway, an operation and its verdict each go to the host and back.
    assert_near(response_ms("") - direct, 4.0 * 300.0, 0.01);
}

/// A host, whose links are slow, with three more servers, a gateway and two players who walk through every zone.
struct World {
    lan: Lan,
    servers: [usize; 3],
    gateway: usize,
    players: [usize; 2],
}

impl World {
    /// The last server gives `last_address`, if there is one, in place of its own.
    fn start(last_address: Option<&str>) -> Self {
        let walker = "Waypoints(points: [(0, 50), (2000, 50)], speed: 50)";
        let game =
            Game { server: "Viewer", client: walker, ownership: "Spawner", attributes: STRIP, ..Game::default() };
        let plan = Cluster { workspaces: GATEWAY, ..Cluster::of(4, game) }.plan();
        let mut lan = Lan::hosting(plan, Hosting::default(), "Uniform(min_ms: 20, max_ms: 80), loss: 0.05");
        let servers = [1, 2, 3].map(|party| {
            lan.join_with(SECRETS.servers, party, |it| (it.workspace, it.will_listen) = (Some("server".into()), true))
        });
        let gateway = lan.add_server("gateway");
        lan.run_until(1.0);
        for machine in servers.into_iter().chain([gateway]) {
            let address = last_address.filter(|_| machine == servers[2]).map_or(machine.to_string(), String::from);
            assert!(lan.machines[machine].session.listen(&address));
        }
        lan.run_until(6.0);
        let players = [7, 8].map(|party| lan.join_at(gateway, SECRETS.players, party, |_| {}));
        Self { lan, servers, gateway, players }
    }

    /// How far the first player sees the second to have walked.
    fn seen_x(&self) -> f64 {
        let [viewer, walker] = self.players.map(|player| &self.lan.machines[player]);
        let store = viewer.session.node().unwrap().store("things").unwrap();
        store.view().entities().find(|it| it.id().is_of(walker.node().workspace())).unwrap().position().x
    }

    fn ended(&self) -> Vec<usize> {
        (0..self.lan.machines.len()).filter(|machine| self.lan.machines[*machine].session.ending().is_some()).collect()
    }

    fn relayed_pairs(&self) -> Vec<(NodeId, NodeId)> {
        let notices = self.lan.machines[0].notices.iter();
        notices
            .filter_map(|(_, it)| if let Notice::Relaying { from, to } = it { Some((*from, *to)) } else { None })
            .collect()
    }
}

#[test]
fn players_cross_every_zone_on_links_that_overtake_the_hosts_news() {
    let mut world = World::start(None);
    let mut plan = Arc::clone(world.lan.machines[0].session.seat().unwrap().1);
    let mut last_x = 0.0;
    for second in 9..=20 {
        world.lan.run_until(second.into());
        assert!(world.seen_x() > last_x + 20.0, "at {second} s: {}", world.seen_x());
        last_x = world.seen_x();
        plan = Arc::new(plan.with_module("things", "NonPredictive", Some(50.0 + f64::from(second))).unwrap());
        world.lan.evolve(&plan);
    }
    assert!(last_x > 600.0 && world.ended().is_empty() && world.relayed_pairs().is_empty());
    // Three servers have three links among them, and one each to the gateway.
    assert!(world.lan.direct.len() == 6 && world.lan.direct.iter().all(|link| link.bytes > 2000));
}

#[test]
fn the_host_relays_for_a_server_that_cannot_be_reached() {
    let mut world = World::start(Some("behind a firewall"));
    world.lan.run_until(22.0);
    let unreachable = world.lan.machines[world.servers[2]].node();
    assert!(world.relayed_pairs().contains(&(world.lan.machines[world.gateway].node(), unreachable)));
    assert!(world.relayed_pairs().iter().all(|(_, to)| *to == unreachable));
    assert!(world.seen_x() > 650.0 && world.ended().is_empty());
}

#[test]
fn a_server_that_reaches_only_the_host_is_the_one_that_is_dropped() {
    for victim in 0..3 {
        let mut world = World::start(None);
        world.lan.run_until(8.0);
        for link in &mut world.lan.direct {
            link.is_cut = link.ends.contains(&world.servers[victim]);
        }
        world.lan.run_until(23.0);
        assert_eq!(world.ended(), [world.servers[victim]]);
        assert!(world.lan.machines[world.servers[victim]].ending().contains("direct links"));
        assert!(world.seen_x() > 700.0, "{}", world.seen_x());
    }
}

#[test]
fn servers_that_lose_the_host_together_soon_stop_confirming_each_others_changes() {
    let mut world = World::start(None);
    world.lan.run_until(11.5);
    world.servers.sort_by_key(|server| world.lan.machines[*server].node());
    let [one, other, _] = world.servers;
    for server in [one, other] {
        world.lan.machines[server].cut_until = Time::from_secs(19.0);
    }
    // The walkers are in the zone of the first, and enter the other's at about 15 s.
    let has_a_player = |world: &World, server: usize| {
        let players = world.players.map(|player| world.lan.machines[player].node());
        world.lan.machines[server].session.peers().iter().any(|peer| players.contains(&peer.node))
    };
    assert!(has_a_player(&world, one));
    world.lan.run_until(17.5);
    assert!(!has_a_player(&world, other));
    world.lan.run_until(21.0);
    assert!(world.seen_x() > 600.0 && world.ended().is_empty());
}

#[test]
fn a_gateway_is_not_dropped_for_the_link_of_one_that_had_its_id() {
    let game = Game { attributes: STRIP, ..Game::default() };
    let plan = Cluster { workspaces: GATEWAY, ..Cluster::of(3, game) }.plan();
    let mut lan = Lan::hosting(plan, Hosting::default(), "Constant(ms: 2)");
    let start = |lan: &mut Lan, workspace: &str| {
        let party = lan.machines.len() as u8;
        let machine =
            lan.join_with(SECRETS.servers, party, |it| (it.workspace, it.will_listen) = (Some(workspace.into()), true));
        lan.run_until(lan.now.secs() + 0.5);
        assert!(lan.machines[machine].session.listen(&machine.to_string()));
        lan.run_until(lan.now.secs() + 1.0);
        machine
    };
    let [_, first] = ["server", "gateway"].map(|workspace| start(&mut lan, workspace));
    lan.input(first, Input::Leave);
    lan.run_until(4.0);
    let [second, _] = ["gateway", "server"].map(|workspace| start(&mut lan, workspace));
    lan.run_until(30.0);
    assert_eq!(lan.machines[second].session.seat().unwrap().0, lan.machines[first].session.seat().unwrap().0);
    assert_eq!(lan.machines[second].session.ending(), None);
}

#[test]
fn a_server_answers_only_a_dialer_that_has_the_servers_secret() {
    let mut world = World::start(None);
    for (id, secret, is_answered) in [(500, SECRETS.players, false), (501, SECRETS.servers, true)] {
        let (machine, mut hello, mut outputs) = (&mut world.lan.machines[world.servers[0]], vec![LINK_HELLO], (0, 0));
        append(&(NodeId::from((0, 9, 0)), secret), &mut hello);
        for input in [Input::Opened(Connection(id)), Input::Message(Connection(id), &hello)] {
            machine.session.handle(machine.local(world.lan.now), input);
        }
        machine.session.take_outputs(|output| match output {
            Output::Send(to, ..) if to.0 == id => outputs.0 += 1,
            Output::Close(to) if to.0 == id => outputs.1 += 1,
            _ => {}
        });
        assert_eq!(outputs, if is_answered { (1, 0) } else { (0, 1) });
    }
}

#[test]
fn a_player_who_misuses_a_servers_link_is_dropped_alone() {
    // A reliable packet for the server with the id 1 or 2, of which the gateway has at most one.
    let to_servers = |frames: &[u8]| [1, 2].map(|id| [&[TUNNEL, id, 1, 1], frames].concat());
    let (ready, data) = ([3], [8, 0, 1, 0]);
    let flood = [&[8, 0, 0x80, 0x7d][..], &[0; 16_000]].concat();
    let floods = [&[&[AFTER, 99][..]][..], &[&flood[..]; 70]].concat();
    let cases: [(&[&[u8]], &str); 4] = [
        (&[&ready], "a message that no player may send"),
        (&[&data], "another version of the wire format"),
        (&[&[AFTER, 99], &data], "it sent messages under a plan that the game does not have"),
        (&floods, "it sent too much under a plan"),
    ];
    for (packets, why) in cases {
        let mut world = World::start(None);
        world.lan.run_until(9.0);
        let [honest, unruly] = world.players;
        for bytes in packets.iter().flat_map(|frames| to_servers(frames)) {
            world.lan.deliver(&LanMessage { guest: unruly, is_for_host: true, delivery: Delivery::Reliable, bytes });
        }
        world.lan.run_until((world.lan.now + Time::from_secs(12.0)).secs());
        assert_eq!(world.ended(), [unruly], "{why}");
        assert!(world.lan.machines[unruly].ending().contains(why), "{}", world.lan.machines[unruly].ending());
        assert!(world.lan.longest_stall_s(honest, 9.0) < 0.2);
    }
}
