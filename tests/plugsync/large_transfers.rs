//! A transfer that takes longer than the time-out does not count as silence, in either direction. A peer that stops
//! reading does time out.

use plugsync::model::{Actor, CallError, DVec3, FieldId, StoreHandle, Writes};
use plugsync::runtime::Notice;

use crate::support::{Game, Lan, SECRETS, plan_of, script};

/// This link needs 32 s to carry the store that [`spawn_blobs`] fills.
const SLOW: &str = "Constant(ms: 50), bandwidth_kbps: 200, queue_ms: 100000";
const ENTITIES: usize = 100;

/// The frame rates are low, because the probe keeps a copy of every read.
fn game() -> Game<'static> {
    Game { fields: r#""position": Position, "blob": Bytes"#, server_hz: 2.0, client_hz: 2.1, ..Game::default() }
}

/// Spawns 800 kB at once, and then only reads.
async fn spawn_blobs(mut actor: Actor, store: StoreHandle) -> Result<(), CallError> {
    let mut writes = Writes::new();
    for _ in 0..ENTITIES {
        let entity = actor.spawn(&mut writes);
        writes.set(entity, FieldId(1), vec![7u8; 8000]);
    }
    actor.write(store, &mut writes).await?;
    loop {
        actor.frame().await;
        actor.read(store).await?;
    }
}

/// Writes a value that is too long for a datagram in every frame.
async fn write_long_values(mut actor: Actor, store: StoreHandle) -> Result<(), CallError> {
    let mut writes = Writes::new();
    let entity = actor.spawn(&mut writes);
    loop {
        let now = actor.frame().await;
        writes.set(entity, FieldId(1), vec![now.ms() as u8; 40_000]);
        actor.write(store, &mut writes).await?;
    }
}

#[track_caller]
fn assert_arrives(lan: &mut Lan, player: usize, receiver: usize) {
    lan.run_until(lan.now.secs() + 20.0);
    assert!(lan.machines[receiver].copy().unwrap().1 < ENTITIES, "the transfer does not outlast the time-out");
    lan.run_until(lan.now.secs() + 60.0);
    assert!(lan.machines.iter().all(|it| it.session.ending().is_none()), "{}", lan.machines[player].ending());
    assert_eq!(lan.machines[player].copy(), lan.machines[0].copy());
    assert_eq!(lan.machines[receiver].copy().unwrap().1, ENTITIES);
}

fn dropped_s(lan: &Lan) -> f64 {
    lan.machines[0].time_of(|notice| matches!(notice, Notice::Parted { .. })).unwrap()
}

#[test]
fn a_player_gets_a_world_that_takes_three_time_outs() {
    let server = script(spawn_blobs);
    for cccm in ["NonPredictive", "Interpolation", "Pessimistic"] {
        let mut lan = Lan::new(&Game { cccm, server: &server, ..game() }, SLOW);
        lan.run_until(1.0);
        let player = lan.join();
        assert_arrives(&mut lan, player, player);
    }
}

/// Spawns as many bytes as [`spawn_blobs`], and then keeps moving one entity.
async fn spawn_blobs_and_move(mut actor: Actor, store: StoreHandle) -> Result<(), CallError> {
    let mut writes = Writes::new();
    let counter = actor.spawn(&mut writes);
    for _ in 1..ENTITIES {
        let entity = actor.spawn(&mut writes);
        writes.set(entity, FieldId(1), vec![7u8; 8000]);
    }
    loop {
        writes.teleport(counter, DVec3::X * actor.frame().await.secs());
        actor.write(store, &mut writes).await?;
        actor.read(store).await?;
    }
}

#[test]
fn under_pessimistic_a_joiner_holds_nobody_up_and_reads_nothing_old() {
    let server = script(spawn_blobs_and_move);
    let played = Game { cccm: "Pessimistic", server: &server, ..game() };
    let mut lan = Lan::new(&played, SLOW);
    lan.run_until(1.0);
    let player = lan.join();
    lan.run_until(60.0);
    assert!(lan.machines[player].session.ending().is_none() && lan.longest_stall_s(0, 1.0) < 1.5);

    // The reads are in their true order, and the server reads right after each of its writes.
    let (mut truth, mut reads) = (None, 0);
    for (_, node, view) in &lan.reads.0 {
        if *node == lan.machines[0].node() {
            truth = Some(view.positions());
        } else {
            assert_eq!(Some(view.positions()), truth);
            reads += 1;
        }
    }
    assert!(reads > 20);
}

#[test]
fn a_player_sends_a_store_that_takes_three_time_outs() {
    let client = script(spawn_blobs);
    let played = Game { server: "Viewer", client: &client, ownership: "Spawner", ..game() };
    let mut lan = Lan::new(&played, SLOW);
    let player = lan.join();
    assert_arrives(&mut lan, player, 0);
}

#[test]
fn large_transfers_work_both_ways_behind_a_gateway() {
    let spawn_blobs = script(spawn_blobs);
    for (server, client) in [(spawn_blobs.as_str(), "Viewer"), ("Viewer", spawn_blobs.as_str())] {
        let played = Game { server, client, ownership: "Spawner", ..game() };
        let ron = played.ron().replace("    },\n    connectors", "\"door\": Workspace(gateway: true)}, connectors");
        let mut lan = Lan::hosting(plan_of(&ron), Default::default(), SLOW);
        let gateway = lan.add_server("door");
        lan.run_until(2.0);
        assert!(lan.machines[gateway].session.listen("here"));
        let player = lan.join_at(gateway, SECRETS.players, 9, |_| {});
        assert_arrives(&mut lan, player, if client == "Viewer" { player } else { 0 });
    }
}

#[test]
fn a_player_who_stops_reading_halfway_through_the_world_is_dropped() {
    let server = script(spawn_blobs);
    let mut lan = Lan::new(&Game { server: &server, ..game() }, SLOW);
    let player = lan.join();
    lan.run_until(15.0);
    lan.machines[player].ignores_reliable = true;
    lan.run_until(30.0);
    assert!((22.0..=25.1).contains(&dropped_s(&lan)), "{}", dropped_s(&lan));
}

#[test]
fn a_player_who_keeps_sending_long_messages_but_reads_none_is_dropped() {
    let client = script(write_long_values);
    let played = Game { server: "Viewer", client: &client, ownership: "Spawner", ..game() };
    let mut lan = Lan::new(&played, "Constant(ms: 20)");
    let player = lan.join();
    lan.run_until(5.0);
    lan.machines[player].ignores_reliable = true;
    lan.run_until(20.0);
    assert!((13.5..=15.1).contains(&dropped_s(&lan)), "{}", dropped_s(&lan));
}
