use std::iter;
use std::time::Duration;

use plugsync_live::TransportEvent;
use plugsync_runtime::Delivery::{Datagram, Reliable};
use tokio::time::sleep;

use crate::support::{MIB, TestListener, message, next};

#[tokio::test]
async fn a_peer_that_does_not_read_is_dropped_while_another_plays_on() {
    let mut host = TestListener::new();
    let (_idler, idler_number) = host.connect(None).await;
    let (mut player, player_number) = host.connect(None).await;
    let mut sent = 0;
    let closing = loop {
        for _ in 0..16 {
            host.transport.send(idler_number, Reliable, &[0; 4096]);
            host.transport.send(player_number, Reliable, &[0; 4096]);
            assert_eq!(message(&mut player).await.len(), 4096);
            sent += 4096;
        }
        assert!(sent < 12 * MIB);
        if let Some(arrival) = host.transport.try_next() {
            break arrival;
        }
    };
    assert!(sent > 7 * MIB);
    assert_eq!(closing.connection, idler_number);
    assert_eq!(closing.what, TransportEvent::Closed("the peer does not read as fast as it is sent to".to_owned()));
    player.send(0, Reliable, b"still here");
    assert_eq!(message(&mut host.transport).await, "still here");
}

#[tokio::test]
async fn a_flood_that_is_not_taken_fills_only_its_own_room() {
    let mut host = TestListener::new();
    let (mut flooder, _) = host.connect(None).await;
    let (mut player, player_number) = host.connect(None).await;
    for _ in 0..100 {
        for _ in 0..20 {
            flooder.send(0, Datagram, &[0; 1000]);
            flooder.send(0, Reliable, &[0; 1000]);
        }
        sleep(Duration::from_millis(2)).await;
    }
    // The network tasks share this thread, so nothing is added while these are counted.
    let waiting = iter::from_fn(|| host.transport.try_next()).count();
    assert!(waiting * 1000 <= MIB / 2, "{waiting} messages were waiting");
    player.send(0, Datagram, b"me too");
    while next(&mut host.transport).await.connection != player_number {}
}
