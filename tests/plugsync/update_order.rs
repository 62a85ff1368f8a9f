//! What followers do with updates that are lost, late or duplicated.

use plugsync::model::{DVec3, FieldId, Writes};
use plugsync_runtime::Delivery;

use crate::support::{FOLLOWERS, Game, NodePair, script};

fn position(pair: &NodePair, side: usize) -> Vec<DVec3> {
    pair.store(side).unwrap().view().positions().into()
}

/// Moves one entity for a second, and despawns it a second later.
fn brief_walk() -> String {
    script(|mut actor, store| async move {
        let mut writes = Writes::new();
        let walker = actor.spawn(&mut writes);
        while actor.frame().await.secs() < 2.0 {
            if actor.now().secs() < 1.0 {
                writes.set(walker, FieldId(0), DVec3::X * actor.now().secs());
            }
            actor.write(store, &mut writes).await?;
        }
        writes.despawn(walker);
        actor.write(store, &mut writes).await
    })
}

#[test]
fn an_old_update_after_a_newer_one_changes_nothing() {
    for cccm in FOLLOWERS {
        let mut pair = NodePair::new(&Game { cccm, ..Game::default() });
        pair.play_until(500.0);
        let held = pair.run_until(1000.0);
        pair.deliver(held.last().unwrap()).unwrap();
        let newest = position(&pair, NodePair::CLIENT);
        assert!(newest[0].x > 85.0 && held.len() == 5);
        for packet in &held {
            pair.deliver(packet).unwrap();
        }
        assert_eq!(position(&pair, NodePair::CLIENT), newest);
    }
}

#[test]
fn an_entity_that_stops_ends_where_it_is_though_every_datagram_is_lost() {
    let mut pair = NodePair::new(&Game { server: &brief_walk(), ..Game::default() });
    let packets = pair.run_until(1500.0);
    for packet in packets.iter().filter(|packet| packet.delivery == Delivery::Reliable) {
        pair.deliver(packet).unwrap();
    }
    assert_eq!(position(&pair, NodePair::CLIENT), position(&pair, NodePair::SERVER));
    assert!(
        pair.run_until(1990.0).iter().all(|packet| packet.to == NodePair::SERVER),
        "an entity at rest costs nothing"
    );
}

#[test]
fn a_late_update_does_not_bring_an_entity_back() {
    let mut pair = NodePair::new(&Game { server: &brief_walk(), ..Game::default() });
    let packets = pair.play_until(2500.0);
    for packet in packets.iter().filter(|packet| packet.delivery == Delivery::Datagram) {
        pair.deliver(packet).unwrap();
    }
    assert_eq!(position(&pair, NodePair::CLIENT), []);
}

#[test]
fn many_entities_go_in_full_datagrams_that_each_stand_alone() {
    let server = "RandomWaypoints(count: 500, area: (9, 9, 9), speed: 1)";
    let mut pair = NodePair::new(&Game { server, ..Game::default() });
    pair.play_until(500.0);
    let packets = pair.run_until(600.0);
    // The velocities have been acknowledged, so an entity takes 24 bytes, and a datagram has room for 43.
    assert_eq!(packets.len(), 500usize.div_ceil(43));
    assert!(packets.iter().all(|packet| packet.delivery == Delivery::Datagram && packet.bytes.len() <= 1100));

    let before = position(&pair, NodePair::CLIENT);
    pair.deliver(&packets[3]).unwrap();
    let moved = position(&pair, NodePair::CLIENT).iter().zip(&before).filter(|(now, then)| now != then).count();
    assert!((500 / 12..=43).contains(&moved), "{moved}");
}

#[test]
fn a_message_of_another_epoch_is_dropped() {
    let mut pair = NodePair::new(&Game::default());
    pair.play_until(500.0);
    let (before, mut packet) = (position(&pair, NodePair::CLIENT), pair.run_until(600.0).remove(0));
    // Above its two bits of version, the envelope's first byte counts 1 + connector + 9 × epoch.
    packet.bytes[0] += 9 << 2;
    pair.deliver(&packet).unwrap();
    assert_eq!(position(&pair, NodePair::CLIENT), before);
    packet.bytes[0] -= 9 << 2;
    pair.deliver(&packet).unwrap();
    assert_ne!(position(&pair, NodePair::CLIENT), before);
}
