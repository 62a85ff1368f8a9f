//! What `QuicConnection` promises its caller. The tests of `plugsync-live` compare its figures with quinn's.

use plugsync_links::{Direction, presets};
use plugsync_workspace_model::Time;

use crate::harness::{Harness, links};
use crate::support::{assert_close, ticks};

const LOSSY: &str = "Network(delay: Normal(mean_ms: 50, sd_ms: 10), loss: 0.3)";
const OUTAGE: &str = "Network(delay: Constant(ms: 50), outages: [(at_s: 0, for_s: 0.001)])";

#[test]
fn a_datagram_fares_as_on_the_bare_link_whatever_is_acknowledged() {
    let ron = "Network(delay: Normal(mean_ms: 50, sd_ms: 10), loss: 0.2, duplicate: 0.1, bandwidth_kbps: 70)";
    let mut harness = Harness::new(ron);
    let mut bare = links(ron);
    let mut expected = Vec::new();
    for now in ticks(20.0).take(2000) {
        for direction in [Direction::Up, Direction::Down] {
            expected.extend(bare[direction as usize].udp_packet(now, 120 + 32).arrivals.map(|at| (at, harness.sent)));
            harness.send(now, direction, false, 120);
            assert_eq!(harness.connection.next_timeout(), None);
        }
    }
    assert_eq!(harness.arrivals, expected);
}

#[test]
fn without_loss_a_reliable_message_is_announced_at_once() {
    let mut harness = Harness::new("Network(delay: Constant(ms: 50), bandwidth_kbps: 800)");
    for now in ticks(100.0).take(100) {
        harness.send(now, Direction::Down, true, 2000);
        // Two segments with 60 bytes of headers each, at 100 bytes a millisecond.
        assert_eq!(harness.arrivals.last(), Some(&(now + Time::from_ms(71.2), harness.sent - 1)));
        assert_eq!(harness.connection.next_timeout(), None);
    }
}

#[test]
fn reliable_messages_and_oversized_datagrams_all_arrive_in_order() {
    let mut harness = Harness::new(LOSSY);
    for now in ticks(10.0).take(1000) {
        for (is_reliable, length) in [(true, 0), (true, 40), (false, 1163), (true, 5000)] {
            harness.send(now, Direction::Up, is_reliable, length);
        }
    }
    harness.run_until(Time::MAX);
    assert!(harness.arrivals.iter().map(|(_, message)| *message).eq(0..4000));
    assert!(harness.arrivals.is_sorted());
    assert_eq!(harness.connection.unacknowledged_bytes(), 0);
}

#[test]
fn a_lone_loss_takes_a_probe_timeout_and_a_round_trip_to_repair() {
    let asymmetric = "(delay: Constant(ms: 10), down: (delay: Constant(ms: 90)), outages: [(at_s: 0, for_s: 0.001)])";
    for (ron, one_way_ms) in [(OUTAGE, 50.0), (asymmetric, 10.0)] {
        let mut harness = Harness::new(ron);
        harness.connection = harness.connection.without_keep_alive();
        harness.send(Time::ZERO, Direction::Up, true, 40);
        assert_eq!(harness.connection.unacknowledged_bytes(), 40);
        harness.run_until(Time::MAX);
        // RFC 9002: after one sample of 100 ms, the timeout is 100 + 4 × 50 + 25 ms.
        assert_eq!(harness.arrivals, [(Time::from_ms(325.0 + 100.0 + one_way_ms), 0)]);
    }
}

#[test]
fn messages_of_one_instant_share_a_packet_and_its_loss() {
    let mut harness = Harness::new(LOSSY);
    for now in ticks(50.0).take(200) {
        let before = harness.arrivals.len();
        for _ in 0..3 {
            harness.send(now, Direction::Up, false, 100);
        }
        assert!([0, 3].contains(&(harness.arrivals.len() - before)));
    }
}

#[test]
fn a_crash_of_either_end_leaves_no_timer() {
    for crashed in [Direction::Up, Direction::Down] {
        let mut harness = Harness::new(OUTAGE);
        harness.send(Time::ZERO, Direction::Up, true, 40);
        harness.connection.stop_sending(crashed);
        harness.send(Time::from_ms(10.0), crashed, false, 40);
        assert_eq!(harness.connection.next_timeout(), None);
        assert_eq!(harness.arrivals, []);
    }
}

#[test]
fn a_repair_during_take_traffic_is_announced_by_the_next_timeout() {
    let mut harness = Harness::new(OUTAGE);
    harness.send(Time::ZERO, Direction::Up, true, 40);
    harness.connection.take_traffic(Time::from_secs(5.0));
    harness.run_until(Time::MAX);
    assert_eq!(harness.arrivals, [(Time::from_secs(5.0), 0)]);
}

#[test]
fn new_links_carry_the_repair() {
    let mut harness = Harness::new("Network(loss: 1)");
    harness.send(Time::ZERO, Direction::Down, true, 40);
    harness.run_until(Time::from_secs(10.0));
    assert_eq!(harness.arrivals, []);
    harness.connection.set_links(links("Network(delay: Constant(ms: 50))"));
    harness.run_until(Time::from_secs(11.0));
    assert_eq!(harness.arrivals.len(), 1);
}

#[test]
fn on_a_link_that_gets_faster_only_datagrams_overtake() {
    let ms = Time::from_ms;
    let mut harness = Harness::new("Network(delay: Constant(ms: 300))");
    harness.send(ms(0.0), Direction::Up, true, 100);
    harness.connection.set_links(links("Network(delay: Constant(ms: 10))"));
    harness.send(ms(5.0), Direction::Up, false, 100);
    harness.send(ms(5.0), Direction::Up, true, 100);
    harness.send(ms(400.0), Direction::Up, true, 100);
    assert_eq!(harness.arrivals, [(ms(300.0), 0), (ms(15.0), 1), (ms(300.0), 2), (ms(410.0), 3)]);
}

#[test]
fn a_full_queue_delays_reliable_messages_and_drops_datagrams() {
    // Each message takes 10 ms, so the queue is full after the first 21.
    let mut harness = Harness::new("Network(delay: Constant(ms: 30), bandwidth_kbps: 800, queue_ms: 200)");
    for _ in 0..100 {
        harness.send(Time::ZERO, Direction::Up, true, 940);
    }
    harness.send(Time::ZERO, Direction::Up, false, 940);
    let expected = (0..100).map(|message| (Time::from_ms(40.0 + 10.0 * message as f64), message));
    assert_eq!(harness.arrivals, Vec::from_iter(expected));
    let traffic = harness.connection.take_traffic(Time::ZERO);
    assert_eq!((traffic.packets, traffic.delayed, traffic.dropped), (100, 79, 1));

    // The queue empties at 1,000 ms, so it has room again from 800 ms.
    harness.send(Time::from_ms(799.0), Direction::Up, false, 940);
    harness.send(Time::from_ms(800.0), Direction::Up, false, 940);
    assert_eq!(harness.arrivals[100..], [(Time::from_ms(1040.0), 102)]);
}

#[test]
fn retransmissions_take_bandwidth_too() {
    // A packet of 10 ms takes 1 / (1 - p) tries on average, with a variance of p / (1 - p)².
    let mut harness = Harness::new("Network(delay: Constant(ms: 30), bandwidth_kbps: 800, up: (loss: 0.2))");
    for now in ticks(1.0).take(20_000) {
        harness.send(now, Direction::Up, true, 940);
    }
    harness.run_until(Time::MAX);
    assert_close(harness.arrivals[19_999].0.ms() / 10.0 / 20_000.0, 1.25, (0.2_f64 / 0.64 / 20_000.0).sqrt());
}

#[test]
fn every_preset_carries_a_reliable_stream() {
    for (name, ron) in presets() {
        let mut harness = Harness::new(ron);
        for now in ticks(50.0).take(2000) {
            harness.send(now, Direction::Down, true, 100);
        }
        harness.run_until(Time::MAX);
        assert_eq!(harness.arrivals.len(), 2000, "{name}");
    }
}
