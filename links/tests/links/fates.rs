//! Each model is held to its own distribution function, taken from `statrs`.
#![allow(clippy::unwrap_used)]

use plugsync_links::Link;
use plugsync_workspace_model::document::{Source, Tree};
use plugsync_workspace_model::{Seed, Time};
use statrs::distribution::{ContinuousCDF, LogNormal, Normal, Uniform};

const PACKETS: usize = 20_000;

fn link(network: &str) -> Link {
    Link::new(Tree::parse(&Source::inline("test", network)).unwrap().decode().into_result().unwrap(), Seed::new(7))
}

fn every(ms: f64) -> impl Iterator<Item = Time> {
    (0..PACKETS).map(move |packet| Time::from_ms(packet as f64 * ms))
}

fn delays_ms(network: &str) -> Vec<f64> {
    let mut link = link(network);
    every(10.0).filter_map(|sent| Some((link.datagram(sent)? - sent).ms())).collect()
}

/// Kolmogorov and Smirnov's test, at the 0.1% level.
fn assert_follows(delay: &str, distribution: &dyn ContinuousCDF<f64, f64>) {
    let mut delays = delays_ms(&format!("(delay: {delay})"));
    delays.sort_by(f64::total_cmp);
    let gaps =
        delays.iter().zip(0..).map(|(delay, rank)| (distribution.cdf(*delay) - f64::from(rank) / PACKETS as f64).abs());
    let widest = gaps.fold(0.0, f64::max);
    assert!(widest < 1.95 / (PACKETS as f64).sqrt(), "{delay} is off by {widest}");
}

#[test]
fn delays_follow_their_distributions() {
    assert_follows("Normal(mean_ms: 100, sd_ms: 10)", &Normal::new(100.0, 10.0).unwrap());
    assert_follows("Uniform(min_ms: 20, max_ms: 80)", &Uniform::new(20.0, 80.0).unwrap());
    assert_follows("LogNormal(median_ms: 40, sigma: 0.5)", &LogNormal::new(libm::log(40.0), 0.5).unwrap());
    assert!(delays_ms("(delay: Constant(ms: 12.5))").iter().all(|delay| *delay == 12.5));
}

#[test]
fn a_draw_below_zero_counts_as_zero() {
    let delays = delays_ms("(delay: Normal(mean_ms: 10, sd_ms: 10))");
    let zeros = delays.iter().filter(|delay| **delay == 0.0).count() as f64 / PACKETS as f64;
    assert!(delays.iter().all(|delay| *delay >= 0.0));
    assert!((zeros - 0.1587).abs() < 0.01, "{zeros}");
}

#[test]
fn packets_are_lost_at_the_stated_rate() {
    let arrived = |loss: f64| delays_ms(&format!("(delay: Constant(ms: 1), loss: {loss})")).len();
    assert_eq!((arrived(0.0), arrived(1.0)), (PACKETS, 0));
    assert!(arrived(0.2).abs_diff(16_000) < 200);
}

#[test]
fn a_packet_fares_the_same_however_many_went_before() {
    let network = "(delay: Normal(mean_ms: 100, sd_ms: 30), loss: 0.3)";
    let (mut busy, mut quiet) = (link(network), link(network));
    let all: Vec<_> = every(1.0).map(|sent| busy.datagram(sent)).collect();
    assert!(every(1.0).zip(all).step_by(50).all(|(sent, fate)| quiet.datagram(sent) == fate));
}

#[test]
fn reliable_messages_all_arrive_and_in_order() {
    let mut link = link("(delay: Normal(mean_ms: 100, sd_ms: 50), loss: 0.3)");
    assert!(every(5.0).map(|sent| link.reliable(sent, 100).unwrap()).is_sorted());
}

#[test]
fn each_loss_costs_a_round_trip_and_an_acknowledgement_delay() {
    // With a loss of p, a packet is lost p / (1 - p) times on average: here a quarter, at 225 ms each.
    let mut link = link("(delay: Constant(ms: 100), loss: 0.2)");
    let total: f64 = every(10_000.0).map(|sent| (link.reliable(sent, 100).unwrap() - sent).ms()).sum();
    assert!((total / PACKETS as f64 - (100.0 + 225.0 / 4.0)).abs() < 3.0);
}

#[test]
fn nothing_reliable_crosses_a_dead_link() {
    assert_eq!(link("(delay: Constant(ms: 1), loss: 1)").reliable(Time::ZERO, 10), None);
}
