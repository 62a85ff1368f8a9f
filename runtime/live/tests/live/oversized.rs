use plugsync_runtime::Delivery::Reliable;

use crate::support::{MIB, TestListener, closed, message};

#[tokio::test]
async fn a_message_that_is_longer_than_allowed_closes_and_both_ends_learn_why() {
    let mut host = TestListener::new();
    let (mut client, _) = host.connect(None).await;
    client.send(0, Reliable, &[0; 4096]);
    client.send(0, Reliable, &[0; 4097]);
    assert_eq!(message(&mut host.transport).await.len(), 4096);
    let reason = closed(&mut host.transport).await;
    assert_eq!(reason, "the peer announced a message of 4097 bytes, and at most 4096 are allowed");
    assert_eq!(closed(&mut client).await, "the peer refused a message that was longer than it allows");
}

#[tokio::test]
async fn the_allowance_can_be_raised() {
    let mut host = TestListener::new();
    let (mut client, number) = host.connect(None).await;
    host.transport.allow(number, MIB);
    client.send(0, Reliable, &vec![0; MIB]);
    assert_eq!(message(&mut host.transport).await.len(), MIB);
}

#[tokio::test]
async fn the_longest_message_passes_between_others_and_a_longer_one_is_not_sent() {
    let mut host = TestListener::new();
    let (mut client, number) = host.connect(None).await;
    let lengths = [MIB, 64 * MIB, MIB];
    for length in lengths {
        host.transport.send(number, Reliable, &vec![0; length]);
    }
    for length in lengths {
        assert_eq!(message(&mut client).await.len(), length);
    }
    host.transport.send(number, Reliable, &vec![0; 64 * MIB + 1]);
    assert!(closed(&mut host.transport).await.contains("too long to send"));
}
