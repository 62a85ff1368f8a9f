use std::collections::BTreeSet;

use plugsync_links::{Direction, Link, Network};
use plugsync_workspace_model::{Assets, Seed, Time};

use crate::harness::{MAX_RECOVERY_MS, reliable_arrivals};
use crate::support::*;

fn traced(ron: &str, file: String) -> Network {
    let mut network = network(ron);
    assert_eq!(network.load(&mut Assets::new(move |_| Ok(file.clone().into()))), []);
    network
}

fn fates(network: &Network, seed: u64, times: impl Iterator<Item = Time>) -> Vec<Option<f64>> {
    let mut link = Link::new(network.conditions(Direction::Up, &[]), Seed::new(seed));
    times.map(|sent| Some((link.datagram(sent, 100).next()? - sent).ms().round())).collect()
}

/// Round trips of 0, 2, … 18 ms.
fn ramp(ron: &str) -> Network {
    traced(ron, (0..10).map(|step| format!("{}\n", 2 * step)).collect())
}

#[test]
fn half_of_each_round_trip_lasts_for_its_turn_however_much_is_sent() {
    for ron in [
        r#"(delay: Trace(file: "ping.txt", sample_ms: 100))"#,
        r#"(up: (delay: Trace(file: "ping.txt", sample_ms: 100)), correlation_ms: 500)"#,
    ] {
        let (seldom, often) =
            (fates(&ramp(ron), 1, ticks(100.0).take(25)), fates(&ramp(ron), 1, ticks(10.0).take(250)));
        let start = seldom[0].unwrap();
        assert_eq!(seldom, Vec::from_iter((0..25).map(|step| Some((start + f64::from(step)) % 10.0))));
        assert_eq!(seldom, Vec::from_iter(often.into_iter().step_by(10)));
    }
}

#[test]
fn each_seed_starts_at_its_own_place() {
    let network = ramp(r#"(delay: Trace(file: "ping.txt"))"#);
    let starts = BTreeSet::from_iter((0..100).map(|seed| fates(&network, seed, ticks(1.0).take(1))[0].unwrap() as u8));
    assert_eq!(starts, BTreeSet::from_iter(0..10));
}

#[test]
fn a_round_trip_loss_is_shared_between_the_directions_and_adds_to_the_networks() {
    // 36% lost is 64% that passed twice, or 80% each time.
    let file = "40\n".repeat(7) + &"timeout\n40\n".repeat(9);
    for (more, expected) in [("))", 0.2), ("), loss: 0.5)", 0.6), (", one_way: true))", 0.36)] {
        let fates = fates(&traced(&format!(r#"(delay: Trace(file: "ping.txt"{more}"#), file.clone()), 1, every(7.0));
        assert_close(
            mean(fates.iter().map(|fate| u8::from(fate.is_none()))),
            expected,
            error_of_share(expected, PACKETS as f64),
        );
    }
}

#[test]
fn an_outage_is_one_stretch_in_both_directions_and_holds_up_reliable_messages() {
    let network = traced(r#"(delay: Trace(file: "ping.txt"))"#, "40\n".repeat(90) + &"timeout\n".repeat(10));
    let link = |direction, seed| Link::new(network.conditions(direction, &[]), Seed::new(seed)).paired(Seed::new(3));
    let [up, down] = [link(Direction::Up, 1), link(Direction::Down, 2)].map(|mut link| {
        Vec::from_iter(ticks(100.0).take(2000).filter(|sent| link.datagram(*sent, 100).next().is_none()))
    });
    assert_eq!((up.len(), &up), (200, &down));
    let start = up.windows(2).find(|pair| (pair[1] - pair[0]).secs() > 1.0).unwrap()[1];
    let links = [link(Direction::Up, 1), link(Direction::Down, 2)];
    let waited_ms = (reliable_arrivals(links, [start], 100)[0] - start).ms();
    // The outage has 9.9 to 10 s to go. A keep-alive, its acknowledgement and the retransmission then take 20 ms each.
    assert!((9960.0..=10_060.0 + MAX_RECOVERY_MS).contains(&waited_ms) && network.has_bursts(), "{waited_ms}");
}
