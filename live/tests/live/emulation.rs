use std::time::{Duration, Instant};

use plugsync_live::Identity;
use plugsync_runtime::Delivery::{Datagram, Reliable};
use tokio::time::timeout;

use crate::support::{Host, emulation, message, next, numbered};

#[tokio::test]
async fn one_end_delays_both_directions() {
    let mut host = Host::with(&Identity::generate().unwrap(), emulation("Network(delay: Constant(ms: 100))"));
    let (mut guest, number) = host.guest(None).await;
    for delivery in [Datagram, Reliable] {
        let sent = Instant::now();
        guest.send(0, delivery, b"in");
        host.transport.send(number, delivery, b"out");
        assert!(next(&mut host.transport).await.at - sent >= Duration::from_millis(100));
        assert!(next(&mut guest).await.at - sent >= Duration::from_millis(100));
    }
}

#[tokio::test]
async fn the_stream_repairs_loss_and_reordering() {
    let mut host = Host::new();
    let (mut guest, number) = host.guest(emulation("Network(delay: Normal(mean_ms: 20, sd_ms: 5), loss: 0.2)")).await;
    for n in 0..300 {
        guest.send(0, Reliable, &numbered(n, 1000));
        host.transport.send(number, Reliable, &numbered(n, 1000));
    }
    for n in 0..300 {
        assert_eq!(message(&mut host.transport).await, numbered(n, 1000));
        assert_eq!(message(&mut guest).await, numbered(n, 1000));
    }
}

#[tokio::test]
async fn each_datagram_of_a_burst_has_its_own_fate() {
    let mut host = Host::new();
    let (mut guest, number) = host.guest(emulation("Network(delay: Constant(ms: 1), loss: 0.2)")).await;
    for n in 0..200 {
        host.transport.send(number, Datagram, &[n; 1130]);
    }
    let mut arrived = vec![message(&mut guest).await[0]];
    while let Ok(bytes) = timeout(Duration::from_secs(1), message(&mut guest)).await {
        arrived.push(bytes[0]);
    }
    assert!((100..195).contains(&arrived.len()), "{} arrived", arrived.len());
    let single_losses = arrived.windows(2).filter(|pair| pair[1].wrapping_sub(pair[0]) == 2).count();
    assert!(single_losses >= 5, "{arrived:?}");
}
