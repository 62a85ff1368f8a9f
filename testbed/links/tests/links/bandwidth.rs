//! A message of 940 bytes has 60 of headers, so at 800 kbit/s it takes 10 ms.

use plugsync_workspace_model::{Seed, Time};
use rand::RngExt;

use crate::harness::{MAX_RECOVERY_MS, links, reliable_arrivals};
use crate::support::*;

const NETWORK: &str = "(delay: Constant(ms: 30), bandwidth_kbps: 800, queue_ms: 200)";
const BYTES: usize = 940;

fn fates_ms(pause_ms: f64) -> Vec<Option<f64>> {
    let mut link = link(NETWORK);
    every(pause_ms).map(|sent| Some((link.datagram(sent, BYTES).next()? - sent).ms())).collect()
}

#[test]
fn below_the_limit_a_packet_takes_only_its_own_time() {
    for pause_ms in [10.0, 1000.0] {
        assert!(fates_ms(pause_ms).iter().all(|fate| *fate == Some(40.0)));
    }
    assert_eq!(link(NETWORK).udp_packet(Time::ZERO, 1000 - 28).arrivals.first(), Some(Time::from_ms(40.0)));
}

#[test]
fn above_the_limit_the_queue_fills_and_the_excess_is_dropped() {
    for pause_ms in [0.1, 8.0] {
        let arrived = Vec::from_iter(fates_ms(pause_ms).into_iter().flatten());
        // The link is busy from the first packet until the queue has emptied after the last.
        assert!(arrived.len().abs_diff(((PACKETS as f64 * pause_ms + 200.0) / 10.0) as usize) <= 1);
        assert!(arrived[100..].iter().all(|delay| (240.0 - pause_ms..=240.0).contains(delay)));
    }
}

#[test]
fn random_traffic_waits_as_pollaczek_and_khinchine_say() {
    for load in [0.01, 0.5] {
        let (mut link, mut random, mut now) = (link(NETWORK), Seed::new(1).random(), Time::ZERO);
        let waits = (0..200_000).map(|_| {
            now = now + Time::from_ms(-10.0 / load * libm::log(1.0 - random.random::<f64>()));
            (link.datagram(now, BYTES).next().unwrap() - now).ms() - 40.0
        });
        let (waited, expected) = (mean(waits), 10.0 * load / (2.0 * (1.0 - load)));
        assert!((waited / expected - 1.0).abs() < 0.1, "{waited} is not {expected}");
    }
}

#[test]
fn a_full_queue_is_reported_and_drops_pings_too() {
    // The 21st packet waits exactly the 200 ms that the queue holds, and leaves at 210 ms.
    let mut link = link(NETWORK);
    for number in 1..=30 {
        let transmission = link.udp_packet(Time::ZERO, 1000 - 28);
        assert_eq!(transmission.found_queue_full, number > 21);
        assert_eq!(transmission.arrivals.first().is_none(), number > 21);
    }
    assert_eq!(link.ping(Time::from_ms(9.0)), None);
    assert!(link.ping(Time::from_ms(10.0)) > Some(Time::from_ms(240.0)));
    assert_eq!(link.datagram(Time::from_ms(10.0), BYTES).next(), Some(Time::from_ms(250.0)));
}

#[test]
fn a_lost_packet_is_not_reported_as_a_full_queue() {
    let transmission = link("(bandwidth_kbps: 800, loss: 1)").udp_packet(Time::ZERO, BYTES);
    assert_eq!((transmission.arrivals.first(), transmission.found_queue_full), (None, false));
}

#[test]
fn a_lossy_link_with_room_to_spare_builds_no_backlog() {
    // A loss is detected after 1.25 round trips, or 75 ms. Twelve losses in a row have a chance of 4 in a billion.
    let links = links("(delay: Constant(ms: 30), bandwidth_kbps: 80000, loss: 0.2)");
    let arrivals = reliable_arrivals(links, every(1.0), BYTES);
    assert!(every(1.0).zip(arrivals).all(|(sent, arrival)| (arrival - sent).ms() < 12.0 * 85.0));
}

#[test]
fn what_an_outage_held_up_leaves_at_the_links_pace() {
    let links = links("(delay: Constant(ms: 30), bandwidth_kbps: 800, outages: [(at_s: 0, for_s: 10)])");
    let arrivals = reliable_arrivals(links, ticks(50.0).take(100), BYTES);
    // A keep-alive, its acknowledgement and the retransmission take 30 ms each, and the bottleneck adds 10 to 12 ms.
    assert!((10_100.0..=10_102.0 + MAX_RECOVERY_MS).contains(&arrivals[0].ms()), "{:?}", arrivals[0]);
    // A retransmission has 28 bytes of IP and UDP, 26 of QUIC, a STREAM header of 8, and the message's length in 4.
    let pace = Time::from_ms((BYTES + 28 + 26 + 8 + 4) as f64 / 100.0);
    assert!(arrivals.windows(2).all(|pair| pair[1] - pair[0] == pace), "{arrivals:?}");
}
