//! A latency file describes one link. Its outages are distinguished from its losses, and other hosts are kept out.

use plugsync_recordings::LatencyOptions;

use crate::support::{latency, latency_error, latency_with};

fn probes(count: u32, is_lost: impl Fn(u32) -> bool) -> impl Iterator<Item = u32> {
    (0..count).filter(move |probe| !is_lost(*probe))
}

#[test]
fn a_long_run_of_losses_is_an_outage_and_no_part_of_the_loss_rate() {
    let is_lost = |probe| (100..130).contains(&probe) || (400..420).contains(&probe) || probe % 50 == 35;
    let table = String::from_iter(probes(600, is_lost).map(|probe| format!("{probe},{probe},30\n")));
    let list = String::from_iter((0..600).map(|probe| if is_lost(probe) { "timeout\n" } else { "30\n" }));
    for file in [format!("t,seq,owd\n{table}"), format!("owd\n{list}")] {
        let latency = latency(file);
        assert_eq!((latency.one_way_loss(), latency.duration_s), (12.0 / 550.0, 600.0));
        assert_eq!(latency.outages, [100.0..130.0, 400.0..420.0]);
    }
}

#[test]
fn on_a_link_that_loses_half_a_run_of_seven_is_chance() {
    let is_lost = |probe| probe % 2 == 1 || (101..108).contains(&probe);
    let latency = latency(format!(
        "seq,rtt\n0,9\n1,9\n{}",
        String::from_iter(probes(600, is_lost).map(|it| format!("{},30\n", it + 2)))
    ));
    assert_eq!(latency.outages, []);
}

#[test]
fn a_tables_sequence_numbers_may_wrap() {
    for (modulus, first) in [(256, 0), (65_536, 65_000)] {
        let rows = probes(1000, |probe| probe % 100 == 50).map(|probe| format!("{},30\n", (first + probe) % modulus));
        let latency = latency(format!("seq,rtt\n{}", String::from_iter(rows)));
        assert_eq!((latency.samples(), latency.lost), (1000, 10), "{modulus}");
    }
}

#[test]
fn several_hosts_are_refused_until_one_is_chosen() {
    let (near, far) = (("192.0.2.1", 2), ("198.51.100.7", 80));
    let in_turn =
        |line: fn(u32, (&str, u32)) -> String| String::from_iter((0..4).flat_map(|it| [line(it, near), line(it, far)]));
    let run = |(host, ms): (&str, u32)| {
        let reply = |probe| format!("64 bytes from {host}: icmp_seq={probe} ttl=57 time={ms} ms\n");
        format!("PING {host}\n{}", String::from_iter((1..=4).map(reply)))
    };
    for file in [
        format!("t,Target,rtt\n{}", in_turn(|probe, (host, ms)| format!("{probe},{host},{ms}\n"))),
        format!("t,Ziel,rtt\n{}", in_turn(|probe, (host, ms)| format!("{probe},{host},{ms}\n"))),
        in_turn(|probe, (host, ms)| format!("{host} : [{probe}], 64 bytes, {ms} ms (1 avg, 0% loss)\n")),
        run(near) + &run(far),
    ] {
        assert!(latency_error(&file).contains(r#"`host: "198.51.100.7"`"#), "{file}");
        let read = |host: &str| {
            let latency = latency_with(&file, &LatencyOptions { host: Some(host.into()), ..LatencyOptions::default() });
            (latency.samples(), latency.lost, latency.mean_round_trip_ms())
        };
        assert_eq!([read(near.0), read(far.0), read("*")], [(4, 0, 2.0), (4, 0, 80.0), (8, 0, 41.0)], "{file}");
    }
    assert_eq!(latency(run(far) + &run(("198.51.100.8", 82))).samples(), 8);
}

#[test]
fn later_answers_to_a_broadcast_are_no_other_links() {
    let reply = |(probe, host, ms)| format!("64 bytes from 192.0.2.{host}: icmp_seq={probe} ttl=64 time={ms} ms\n");
    let latency = latency([(0, 1, 2), (0, 7, 60), (1, 1, 2), (1, 7, 70)].map(reply).concat());
    assert_eq!((latency.samples(), latency.mean_round_trip_ms()), (2, 2.0));
}

#[test]
fn a_column_that_only_describes_the_link_is_no_host() {
    let slow = |probe: u32| probe * probe % 7 < 2;
    for name in ["quality", "server_fps", "player_count"] {
        let row =
            |probe| format!("{probe},{},{}\n", if slow(probe) { 150 } else { 30 }, if slow(probe) { 20 } else { 60 });
        assert_eq!(latency(format!("t,rtt,{name}\n{}", String::from_iter((0..50).map(row)))).samples(), 50, "{name}");
    }
}

#[test]
fn a_host_that_never_answers_and_one_with_a_number_are_hosts() {
    for (name, other) in [("host", "timeout"), ("connectionId", "150")] {
        let rows = (0..9).map(|second| format!("{second},1,20\n{second},2,{other}\n"));
        assert!(
            latency_error(format!("t,{name},rtt\n{}", String::from_iter(rows))).contains("mixes 2 hosts"),
            "{name}"
        );
    }
}

#[test]
fn a_second_run_is_no_wrap() {
    let run = String::from_iter((1..=250).map(|probe| format!("{probe},30\n")));
    let latency = latency(format!("seq,rtt\n{run}{run}"));
    assert_eq!((latency.samples(), latency.lost), (500, 0));
}
