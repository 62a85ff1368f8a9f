//! A message of 940 bytes has 60 of headers, so at 800 kbit/s it takes 10 ms.

use plugsync_workspace_model::{Seed, Time};
use rand::RngExt;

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
    assert_eq!(link(NETWORK).udp_packet(Time::ZERO, 1000 - 28).next(), Some(Time::from_ms(40.0)));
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
fn reliable_messages_wait_rather_than_vanish_and_crowd_out_the_rest() {
    let mut link = link(NETWORK);
    assert!((1..=100).all(|n| link.reliable(Time::ZERO, BYTES) == Some(Time::from_ms(30.0 + 10.0 * f64::from(n)))));
    assert_eq!((link.datagram(Time::from_ms(799.0), BYTES).next(), link.ping(Time::from_ms(799.0))), (None, None));
    assert!(link.ping(Time::from_ms(800.0)) > Some(Time::from_ms(1030.0)));
    assert_eq!(link.datagram(Time::from_ms(800.0), BYTES).next(), Some(Time::from_ms(1040.0)));
}

#[test]
fn each_packet_of_a_long_message_has_headers() {
    assert_eq!(link(NETWORK).reliable(Time::ZERO, 2500), Some(Time::from_ms(30.0 + (2500.0 + 3.0 * 60.0) / 100.0)));
}

#[test]
fn retransmissions_take_bandwidth_too() {
    // A packet takes 1 / (1 - p) tries on average, with a variance of p / (1 - p)².
    let mut link = link("(delay: Constant(ms: 30), bandwidth_kbps: 800, loss: 0.2)");
    let last = every(1.0).filter_map(|sent| link.reliable(sent, BYTES)).last().unwrap();
    assert_close(last.ms() / 10.0 / PACKETS as f64, 1.25, (0.2 / 0.64 / PACKETS as f64).sqrt());
}

#[test]
fn a_lossy_link_with_room_to_spare_builds_no_backlog() {
    // Twelve losses in a row, at 85 ms each, have a chance of 4 in a billion.
    let mut link = link("(delay: Constant(ms: 30), bandwidth_kbps: 80000, loss: 0.2)");
    assert!(every(1.0).all(|sent| (link.reliable(sent, BYTES).unwrap() - sent).ms() < 12.0 * 85.0));
}

#[test]
fn what_an_outage_held_up_leaves_at_the_links_pace() {
    let mut link = link("(delay: Constant(ms: 30), bandwidth_kbps: 800, outages: [(at_s: 0, for_s: 10)])");
    for (sent, n) in ticks(50.0).zip(1..=100) {
        assert_eq!(link.reliable(sent, BYTES), Some(Time::from_ms(10_030.0 + 10.0 * f64::from(n))));
    }
}
