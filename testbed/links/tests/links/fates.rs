//! Per-packet delay and loss, and the properties that every link has.

use plugsync_links::Direction;
use plugsync_workspace_model::Time;

use crate::harness::{Harness, links, reliable_arrivals};
use crate::support::*;

const ALL_IMPAIRMENTS: &str = "(delay: Normal(mean_ms: 100, sd_ms: 30), loss: 0.3, burst_ms: 80, duplicate: 0.2, \
                        correlation_ms: 300, outages: [(at_s: 1, for_s: 0.5, every_s: 4)])";

#[test]
fn delays_follow_their_distributions() {
    for pause_ms in [1.0, 1000.0] {
        for (delay, distribution) in stock_models() {
            assert_follows(delays_ms(&format!("(delay: {delay})"), every(pause_ms)), PACKETS as f64, &*distribution);
        }
        assert!(delays_ms("(delay: Constant(ms: 12.5))", every(pause_ms)).iter().all(|delay| *delay == 12.5));
    }
}

#[test]
fn the_tail_of_pareto_falls_by_a_power() {
    for pause_ms in [1.0, 1000.0] {
        let delays = delays_ms("(delay: Pareto(min_ms: 20, shape: 1.5))", every(pause_ms));
        let chance = libm::pow(25.0, -1.5);
        let past = mean(delays.iter().map(|delay| *delay > 25.0 * 20.0));
        assert_close(past, chance, error_of_share(chance, PACKETS as f64));
    }
}

#[test]
fn a_draw_below_zero_counts_as_zero() {
    let delays = delays_ms("(delay: Normal(mean_ms: 10, sd_ms: 10))", every(10.0));
    let zeros = delays.iter().filter(|delay| **delay == 0.0).count() as f64 / PACKETS as f64;
    assert!(delays.iter().all(|delay| *delay >= 0.0));
    assert!((zeros - 0.1587).abs() < 0.01, "{zeros}");
}

#[test]
fn packets_are_lost_at_the_stated_rate() {
    let arrived = |loss: f64| delays_ms(&format!("(delay: Constant(ms: 1), loss: {loss})"), every(10.0)).len();
    assert_eq!((arrived(0.0), arrived(1.0)), (PACKETS, 0));
    assert!(arrived(0.2).abs_diff(16_000) < 200);
}

#[test]
fn a_packet_fares_the_same_however_many_went_before_and_in_whatever_order() {
    for network in ["(delay: Normal(mean_ms: 100, sd_ms: 30), loss: 0.3)", ALL_IMPAIRMENTS] {
        let (mut busy, mut quiet) = (link(network), link(network));
        let all: Vec<_> = every(1.0).map(|sent| (sent, busy.datagram(sent, 100))).collect();
        assert!(all.into_iter().rev().step_by(50).all(|(sent, fate)| quiet.datagram(sent, 100) == fate));
    }
}

#[test]
fn a_long_silence_is_not_replayed() {
    // Between two of these packets lie some 10¹¹ bursts.
    let fates = fates_ms("(delay: Constant(ms: 1), loss: 0.5, burst_ms: 0.001, correlation_ms: 0.001)", every(2e8));
    assert_close(mean(fates.iter().map(Option::is_none)), 0.5, error_of_share(0.5, PACKETS as f64));
}

#[test]
fn a_ping_meets_the_same_bursts_outages_and_delay_as_a_datagram() {
    let mut link = link(ALL_IMPAIRMENTS);
    assert!(every(7.0).all(|sent| link.ping(sent) == link.datagram(sent, 100).next()));
}

#[test]
fn reliable_messages_all_arrive_and_in_order() {
    for network in ["(delay: Normal(mean_ms: 100, sd_ms: 50), loss: 0.3)", ALL_IMPAIRMENTS] {
        assert_eq!(reliable_arrivals(links(network), every(5.0), 100).len(), PACKETS);
    }
}

#[test]
fn nothing_reliable_crosses_a_dead_link() {
    let never_up = "(outages: [(at_s: 0, for_s: 1, every_s: 2), (at_s: 1, for_s: 1, every_s: 2)])";
    for network in ["(delay: Constant(ms: 1), loss: 1)", "(loss: 1, burst_ms: 100)", never_up] {
        let mut harness = Harness::new(network);
        harness.send(Time::ZERO, Direction::Down, true, 10);
        harness.run_until(Time::from_secs(1000.0));
        assert_eq!(harness.arrivals, []);
    }
}
