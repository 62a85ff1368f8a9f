use std::time::{Duration, Instant};

use plugsync_live::Identity;
use plugsync_runtime::Delivery::{Datagram, Reliable};
use tokio::time::{sleep, sleep_until, timeout};

use crate::support::{TestListener, emulation, host_emulation, message, next, numbered};

#[tokio::test]
async fn one_end_delays_both_directions() {
    let mut host =
        TestListener::with(&Identity::generate().unwrap(), host_emulation("Network(delay: Constant(ms: 100))"));
    let (mut client, number) = host.connect(None).await;
    for delivery in [Datagram, Reliable] {
        let sent = Instant::now();
        client.send(0, delivery, b"in");
        host.transport.send(number, delivery, b"out");
        assert!(next(&mut host.transport).await.at - sent >= Duration::from_millis(100));
        assert!(next(&mut client).await.at - sent >= Duration::from_millis(100));
    }
}

#[tokio::test]
async fn the_stream_repairs_loss_and_reordering() {
    let mut host = TestListener::new();
    let (mut client, number) =
        host.connect(emulation("Network(delay: Normal(mean_ms: 20, sd_ms: 5), loss: 0.2)")).await;
    for n in 0..300 {
        client.send(0, Reliable, &numbered(n, 1000));
        host.transport.send(number, Reliable, &numbered(n, 1000));
    }
    for n in 0..300 {
        assert_eq!(message(&mut host.transport).await, numbered(n, 1000));
        assert_eq!(message(&mut client).await, numbered(n, 1000));
    }
}

#[tokio::test]
async fn each_datagram_of_a_burst_has_its_own_fate() {
    let mut host = TestListener::new();
    let (mut client, number) = host.connect(emulation("Network(delay: Constant(ms: 1), loss: 0.2)")).await;
    for n in 0..200 {
        host.transport.send(number, Datagram, &[n; 1130]);
    }
    let mut arrived = vec![message(&mut client).await[0]];
    while let Ok(bytes) = timeout(Duration::from_secs(1), message(&mut client)).await {
        arrived.push(bytes[0]);
    }
    assert!((100..195).contains(&arrived.len()), "{} arrived", arrived.len());
    let single_losses = arrived.windows(2).filter(|pair| pair[1].wrapping_sub(pair[0]) == 2).count();
    assert!(single_losses >= 5, "{arrived:?}");
}

#[tokio::test]
async fn up_is_from_the_guest_whichever_end_emulates() {
    let network = "Network(up: (delay: Constant(ms: 400)))";
    for (at_host, at_client) in [(host_emulation(network), None), (None, emulation(network))] {
        let mut host = TestListener::with(&Identity::generate().unwrap(), at_host);
        let (mut client, number) = host.connect(at_client).await;
        let sent = Instant::now();
        client.send(0, Datagram, b"up");
        host.transport.send(number, Datagram, b"down");
        assert!(next(&mut client).await.at - sent < Duration::from_millis(400));
        assert!(next(&mut host.transport).await.at - sent >= Duration::from_millis(400));
    }
}

#[tokio::test]
async fn an_outage_counts_from_the_start_and_the_stream_outlasts_it() {
    let (start, mut host) = (Instant::now(), TestListener::new());
    let (mut client, _) = host.connect(emulation("Network(outages: [(at_s: 2, for_s: 1.5)])")).await;
    sleep_until((start + Duration::from_millis(2500)).into()).await;
    client.send(0, Datagram, b"lost");
    client.send(0, Reliable, b"late");
    assert_eq!(message(&mut host.transport).await, b"late"[..]);
    assert!(start.elapsed() >= Duration::from_millis(3500));
}

#[tokio::test]
async fn losses_come_in_bursts_and_no_datagram_comes_twice() {
    let mut host = TestListener::new();
    let (mut client, number) = host.connect(emulation("Network(down: (loss: 0.3, burst_ms: 100, duplicate: 1))")).await;
    for n in 0..=255 {
        host.transport.send(number, Datagram, &[n]);
        sleep(Duration::from_millis(10)).await;
    }
    let mut arrived = Vec::new();
    while let Ok(bytes) = timeout(Duration::from_secs(1), message(&mut client)).await {
        arrived.push(bytes[0]);
    }
    assert!(arrived.is_sorted_by(|one, next| one < next), "{arrived:?}");
    // Independent losses would come in runs of 1 / (1 - 0.3) packets on average, and these bursts last about ten
    // packets.
    let gaps = arrived.windows(2).filter(|pair| pair[1] - pair[0] > 1).count();
    assert!(gaps > 0 && 256 - arrived.len() > 2 * gaps, "{arrived:?}");
}
