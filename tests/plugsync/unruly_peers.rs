//! A guest that breaks the protocol or a limit is dropped, and the other guests play on.

use plugsync::model::{Actor, CallError, DVec3, StoreHandle, Writes};
use plugsync::runtime::*;

use crate::support::{Game, Lan, LanMessage, MODULES, SECRETS, script};

const WALKER: &str = "Orbit(radius: 9, speed: 1)";
const HONEST: usize = 1;
const UNRULY: usize = 2;

fn two_players(cccm: &str) -> Lan {
    let mut lan = Lan::new(&Game { cccm, client: WALKER, ownership: "Spawner", ..Game::default() }, "Constant(ms: 2)");
    assert_eq!([lan.join(), lan.join()], [HONEST, UNRULY]);
    lan.run_until(1.0);
    lan
}

fn send(lan: &mut Lan, bytes: Vec<u8>) {
    lan.deliver(&LanMessage { guest: UNRULY, is_for_host: true, delivery: Delivery::Reliable, bytes });
}

#[track_caller]
fn assert_dropped(mut lan: Lan, why: &str) {
    lan.run_until(2.0);
    assert_eq!(lan.machines[UNRULY].ending(), format!("the server dropped this node: {why}"));
    assert!(lan.longest_stall_s(HONEST, 1.0) < 0.1 && lan.machines[0].copy().unwrap().1 == 2);
}

#[test]
fn a_guest_is_dropped_for_a_malformed_message() {
    for cccm in MODULES {
        let mut lan = two_players(cccm);
        send(&mut lan, vec![0xff; 20]);
        assert_dropped(lan, "it sent bytes that do not decode");
    }
}

#[test]
fn a_guest_is_dropped_for_an_oversized_message() {
    let mut lan = two_players("Pessimistic");
    send(&mut lan, vec![0; (1 << 20) + 1]);
    assert_dropped(lan, "it sent a message of 1048577 bytes, and the limit is 1048576");
}

#[test]
fn a_guest_is_dropped_for_too_many_messages() {
    let mut lan = two_players("DeadReckoning");
    let update = lan.sent.iter().rfind(|it| it.guest == UNRULY && it.is_for_host && it.delivery == Delivery::Datagram);
    let update = update.unwrap().clone();
    for _ in 0..9_900 {
        lan.deliver(&update);
    }
    assert_eq!(lan.machines[0].session.peers().len(), 2);
    for _ in 0..101 {
        lan.deliver(&update);
    }
    assert_dropped(lan, "it sent more than 5000 messages a second");
}

#[test]
fn a_guest_is_dropped_for_too_many_bytes_or_entities() {
    let crowd = "RandomWaypoints(count: 50, area: (9, 9), speed: 1)";
    let limits: [(fn(&mut Limits), _); 3] = [
        (|limits| limits.bytes_per_s = 5000.0, "it sent more than 5000 bytes a second"),
        (|limits| limits.message_bytes = 3000, "it owns more than 3000 bytes in one store"),
        (|limits| limits.entities = 49, "it owns more than 49 entities in one store"),
    ];
    for (tighten, why) in limits {
        let mut hosting = Hosting::default();
        tighten(&mut hosting.limits);
        let plan = Game { client: crowd, ownership: "Spawner", ..Game::default() }.plan();
        let mut lan = Lan::hosting(plan, hosting, "Constant(ms: 2)");
        let guest = lan.join();
        lan.run_until(3.0);
        assert_eq!(lan.machines[guest].ending(), format!("the server dropped this node: {why}"));
        assert_eq!(lan.machines[0].copy().unwrap().1, 1);
    }
}

#[test]
fn a_player_cannot_write_anothers_entity() {
    for cccm in MODULES {
        let mut lan = two_players(cccm);
        // The honest player falls silent, and the unruly player replays the honest player's writes as its own.
        let writes = lan.sent.iter().filter(|it| it.guest == HONEST && it.is_for_host && it.bytes.len() > 55);
        let forged = writes.map(|it| it.bytes.clone()).rev().nth(3).unwrap();
        lan.evolve(&Game { cccm, client: "External", ownership: "Spawner", ..Game::default() }.plan());
        lan.run_until(2.0);
        let position = |lan: &Lan| {
            let view = lan.machines[0].session.node().unwrap().store("things").unwrap().view();
            view.entities().find(|entity| entity.id().spawner == lan.machines[HONEST].node()).unwrap().position()
        };
        let before = position(&lan);
        send(&mut lan, forged);
        lan.run_until(3.0);
        assert_eq!(position(&lan), before, "{cccm}");
        assert!(lan.machines[UNRULY].session.ending().is_some(), "{cccm}");
    }
}

#[test]
fn the_host_relays_only_between_the_nodes_that_the_plan_connects() {
    let game = Game { client_store_node: "\"cache\"", ..Game::default() };
    let mut lan = Lan::new(&game, "Constant(ms: 2)");
    let [main, cache, other_main, _] = [1, 1, 2, 2].map(|party| {
        let guest = lan.join_with(SECRETS.players, party, |_| {});
        lan.run_until(lan.now.secs() + 0.5);
        guest
    });
    let call = lan.sent.iter().rfind(|it| it.guest == main && it.is_for_host && it.delivery == Delivery::Reliable);
    lan.deliver(&LanMessage { guest: other_main, ..call.unwrap().clone() });
    lan.run_until(3.0);
    assert!(lan.machines[other_main].ending().ends_with("a message to a node that the plan does not give it"));
    assert!(lan.machines[cache].session.ending().is_none() && lan.longest_stall_s(main, 2.0) < 0.1);
}

/// Spawns an entity, despawns it, and then writes a velocity that overflows any extrapolation.
async fn write_extremes(mut actor: Actor, store: StoreHandle) -> Result<(), CallError> {
    let mut writes = Writes::new();
    let fleeting = actor.spawn(&mut writes);
    writes.despawn(fleeting);
    actor.write(store, &mut writes).await?;
    let entity = actor.spawn(&mut writes);
    writes.move_to(entity, DVec3::splat(f64::MAX), DVec3::splat(f64::MAX));
    actor.write(store, &mut writes).await
}

#[test]
fn an_id_that_is_spawned_twice_in_one_round_harms_nobody_else() {
    let client = script(write_extremes);
    let game = Game { cccm: "Pessimistic", server: "Viewer", client: &client, ownership: "Spawner", ..Game::default() };
    let mut lan = Lan::new(&game, "Constant(ms: 20)");
    lan.join();
    lan.run_until(1.0);
    lan.join();
    let is_write_request = |it: &&LanMessage| it.guest == UNRULY && it.is_for_host && it.bytes.starts_with(&[8]);
    while !lan.sent.iter().any(|it| is_write_request(&it)) {
        lan.run_until(lan.now.secs() + 0.001);
    }
    let request = lan.sent.iter().find(is_write_request).unwrap().clone();
    lan.deliver(&request);
    lan.run_until(3.0);
    assert_eq!(lan.machines[HONEST].session.ending(), None);
}

#[test]
fn a_velocity_that_overflows_does_not_end_a_remote_reader() {
    let server = script(write_extremes);
    let reads =
        Game { server: &server, client_store_node: "\"cache\"", ..Game::default() }.reads_on("Constant(ms: 5)", 3.0);
    assert_eq!(reads.0.last().unwrap().2.positions(), [DVec3::splat(f64::MAX)]);
}
