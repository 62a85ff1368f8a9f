use std::net::UdpSocket;
use std::time::Duration;

use plugsync_runtime::Delivery::Reliable;
use tokio::time::{sleep, timeout};

use crate::support::{MIB, TEST_TIMEOUT, TestListener, closed, emulation, message, numbered};

#[tokio::test]
async fn what_was_sent_arrives_before_the_closing_even_if_it_is_taken_late() {
    let mut host = TestListener::new();
    let (mut client, number) = host.connect(None).await;
    // This is more than the client's queue holds, so some of it is still inside QUIC when the connection ends.
    for n in 0..600 {
        host.transport.send(number, Reliable, &numbered(n, 1000));
    }
    host.transport.shut_down().await;
    for n in 0..600 {
        assert_eq!(message(&mut client).await, numbered(n, 1000));
    }
    assert_eq!(closed(&mut client).await, "the peer closed the connection");
}

#[tokio::test]
async fn nothing_arrives_after_ones_own_close_and_the_number_is_not_used_again() {
    let mut host = TestListener::new();
    let (mut client, number) = host.connect(None).await;
    client.send(0, Reliable, b"too late");
    host.transport.close(number);
    closed(&mut client).await;
    let (_second, second_number) = host.connect(None).await;
    assert_ne!(second_number, number);
    assert!(host.transport.try_next().is_none());
}

#[tokio::test]
async fn delayed_packets_still_leave_during_a_shut_down() {
    let mut host = TestListener::new();
    let (mut client, _) = host.connect(emulation("Network(delay: Constant(ms: 100))")).await;
    client.send(0, Reliable, b"goodbye");
    client.shut_down().await;
    assert_eq!(message(&mut host.transport).await, "goodbye");
    assert_eq!(closed(&mut host.transport).await, "the peer closed the connection");
}

#[tokio::test]
async fn a_shut_down_gives_up_on_a_peer_that_does_not_read_and_frees_the_port() {
    let mut host = TestListener::new();
    let (_client, number) = host.connect(None).await;
    for _ in 0..6 {
        host.transport.send(number, Reliable, &vec![0; MIB]);
    }
    timeout(TEST_TIMEOUT, host.transport.shut_down()).await.unwrap();
    UdpSocket::bind(host.address).unwrap();
}

#[tokio::test]
async fn a_drop_ends_every_task_and_frees_the_port() {
    let mut host = TestListener::new();
    let (client, _) = host.connect(emulation("Network(delay: Constant(ms: 20))")).await;
    drop((host.transport, client));
    let runtime = tokio::runtime::Handle::current();
    let ended = async {
        while runtime.metrics().num_alive_tasks() > 0 {
            sleep(Duration::from_millis(1)).await;
        }
    };
    timeout(TEST_TIMEOUT, ended).await.unwrap();
    UdpSocket::bind(host.address).unwrap();
}
