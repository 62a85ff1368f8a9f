//! A burst of datagrams arrives whole on a link that can carry it, and builds up no lasting delay where it cannot.

use std::iter;
use std::time::Duration;

use plugsync_live::{Transport, TransportEvent};
use plugsync_runtime::Delivery::Datagram;
use tokio::time::sleep;

use crate::support::{MIB, TestListener, emulation, message, numbered};

const LENGTH: usize = 1100;
/// The burst is over forty times QUIC's initial congestion window.
const COUNT: usize = 1500;

fn send_burst(transport: &mut Transport, connection: u64) {
    for number in 0..COUNT {
        transport.send(connection, Datagram, &numbered(number, LENGTH));
    }
}

#[tokio::test]
async fn a_burst_arrives_whole_both_ways_even_if_it_is_not_taken_at_once() {
    let mut host = TestListener::new();
    let (mut client, number) = host.connect(None).await;
    host.transport.allow(number, MIB);
    send_burst(&mut host.transport, number);
    send_burst(&mut client, 0);
    sleep(Duration::from_millis(100)).await;
    for receiver in [&mut client, &mut host.transport] {
        for number in 0..COUNT {
            assert!(message(receiver).await == numbered(number, LENGTH), "datagram {number} is lost");
        }
    }
}

/// The burst would take this link 13 s.
#[tokio::test]
async fn what_a_slow_link_has_not_carried_within_a_second_gives_way_to_newer_datagrams() {
    let mut host = TestListener::new();
    let link = emulation("Network(delay: Constant(ms: 1), bandwidth_kbps: 1000, queue_ms: 5000)");
    let (mut client, number) = host.connect(link).await;
    send_burst(&mut host.transport, number);
    sleep(Duration::from_millis(1500)).await;
    host.transport.send(number, Datagram, b"newer");
    let mut older = 0;
    while message(&mut client).await != "newer" {
        older += 1;
    }
    assert!((100..COUNT / 2).contains(&older), "{older}");
}

#[tokio::test]
async fn a_node_that_has_fallen_behind_skips_to_the_newest_datagrams() {
    let mut host = TestListener::new();
    let (mut client, number) = host.connect(None).await;
    send_burst(&mut host.transport, number);
    sleep(Duration::from_secs(3)).await;
    let taken = Vec::from_iter(iter::from_fn(|| client.try_next()).map(|arrival| arrival.what));
    assert!(taken.len() * LENGTH <= MIB / 4, "{} are left", taken.len());
    assert_eq!(taken.last(), Some(&TransportEvent::Message(numbered(COUNT - 1, LENGTH).into())));
}
