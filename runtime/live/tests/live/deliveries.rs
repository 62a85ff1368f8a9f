use std::thread;
use std::time::{Duration, Instant};

use plugsync_live::TransportEvent;
use plugsync_runtime::Delivery::{Datagram, Reliable};

use crate::support::{MIB, TEST_TIMEOUT, TestListener, message, numbered, opened};

#[tokio::test]
async fn both_deliveries_go_both_ways() {
    let mut host = TestListener::new();
    let (mut client, number) = host.connect(None).await;
    for delivery in [Datagram, Reliable] {
        // The last length is too long for a datagram.
        for length in [0, 1, 1130, 4096] {
            client.send(0, delivery, &numbered(1, length));
            assert_eq!(message(&mut host.transport).await, numbered(1, length));
            host.transport.send(number, delivery, &numbered(2, length));
            assert_eq!(message(&mut client).await, numbered(2, length));
        }
    }
}

#[tokio::test]
async fn reliable_messages_keep_their_order() {
    let mut host = TestListener::new();
    let (mut client, number) = host.connect(None).await;
    let sent: Vec<_> = (0..2000).map(|n| numbered(n, if n == 1000 { MIB } else { n })).collect();
    for bytes in &sent {
        host.transport.send(number, Reliable, bytes);
    }
    for bytes in &sent {
        assert!(message(&mut client).await == bytes);
    }
}

#[tokio::test]
async fn a_datagram_of_1130_bytes_does_not_wait_behind_the_stream() {
    let mut host = TestListener::new();
    let (mut client, number) = host.connect(None).await;
    host.transport.send(number, Reliable, &vec![0; 4 * MIB]);
    host.transport.send(number, Datagram, &[1; 1130]);
    assert_eq!(message(&mut client).await.len(), 1130);
}

#[tokio::test]
async fn reliable_messages_wait_for_the_dial() {
    let mut host = TestListener::new();
    let mut client = host.dial(None);
    client.send(0, Reliable, b"early");
    client.send(1, Reliable, b"to nobody");
    opened(&mut host.transport).await;
    assert_eq!(message(&mut host.transport).await, "early");
}

#[test]
fn a_thread_outside_the_runtime_can_send_take_and_close() {
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let (mut host, (mut client, number)) = runtime.block_on(async {
        let mut host = TestListener::new();
        let client = host.connect(None).await;
        (host, client)
    });
    let outsider = thread::spawn(move || {
        host.transport.allow(number, MIB);
        host.transport.send(number, Reliable, b"goodbye");
        host.transport.close(number);
        let (start, mut seen) = (Instant::now(), Vec::new());
        while seen.len() < 2 && start.elapsed() < TEST_TIMEOUT {
            seen.extend(client.try_next().map(|arrival| arrival.what));
            thread::sleep(Duration::from_millis(1));
        }
        seen
    });
    let reason = "the peer closed the connection".to_owned();
    assert_eq!(outsider.join().unwrap(), [TransportEvent::Message("goodbye".into()), TransportEvent::Closed(reason)]);
}
