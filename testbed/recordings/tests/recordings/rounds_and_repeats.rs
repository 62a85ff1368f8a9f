//! A clock that restarts makes rounds, and a log that is written faster than its game updates has stale samples.

use crate::support::{latency, positions, read, times};

fn round(id: &str, y: u32, seconds: impl Iterator<Item = u32>) -> Vec<String> {
    seconds.map(|second| format!("{second},{id},{second},{y}\n")).collect()
}

#[test]
fn each_round_follows_the_one_before_with_all_its_entities() {
    let both = |a: Vec<String>, b: Vec<String>| String::from_iter(a.into_iter().zip(b).flat_map(|(a, b)| [a, b]));
    let first = both(round("stays", 0, 0..10), round("leaves", 9, 0..10));
    let second = both(round("joins", 9, 0..10), round("stays", 1, 0..10));
    let movement = read(format!("t,id,x,y\n{first}{second}{second}"));
    let span = |track: usize| (times(&movement.tracks[track])[0], times(&movement.tracks[track]).len());
    assert_eq!(([0, 1, 2].map(span), movement.duration_s()), ([(0.0, 30), (0.0, 10), (10.0, 20)], 29.0));
    assert!(movement.restarts_between(9.0, 10.0) && !movement.restarts_between(10.0, 19.0));
    assert_eq!(movement.warnings.len(), 1);
}

#[test]
fn parts_in_the_wrong_order_and_late_rows_are_no_rounds() {
    for seconds in [Vec::from_iter((20..40).chain(0..20)), (0..20).chain(26..32).chain(20..26).chain(32..40).collect()]
    {
        let movement = read(format!("t,id,x,y\n{}", round("a", 0, seconds.into_iter()).concat()));
        assert_eq!((movement.duration_s(), movement.round_starts_s), (39.0, vec![]));
    }
}

#[test]
fn runs_of_a_latency_log_follow_each_other_too() {
    let run = |ms: u32| String::from_iter((0..10).map(|second| format!("{second},{ms}\n")));
    let latency = latency(format!("t,rtt\n{}{}", run(20), run(60)));
    assert_eq!((latency.duration_s, latency.one_way_ms_at(9.5), latency.one_way_ms_at(10.5)), (20.0, 10.0, 30.0));
}

#[test]
fn brief_repeats_are_dropped_only_from_a_log_that_is_full_of_them() {
    let log = |x: fn(u32) -> u32| {
        let mut movement =
            read(format!("t_ms,x,y\n{}", String::from_iter((0..90).map(|row| format!("{},{},0\n", row * 20, x(row))))));
        movement.drop_stale_samples();
        Vec::from_iter(positions(&movement.tracks[0]).into_iter().map(|[x, ..]| x as u32))
    };
    // The position changes at every third row, and then stays the same for 0.6 s.
    let expected = Vec::from_iter((0..20).chain([20; 30]));
    assert_eq!(log(|row| (row / 3).min(20)), expected);
    // After a stop of 0.6 s, the first move takes as long as the others do.
    assert_eq!(log(|row| (row / 3).max(9)), Vec::from_iter([9; 28].into_iter().chain(10..29).chain([29; 3])));
    assert_eq!(log(|row| if row == 40 { 39 } else { row }).len(), 90);
}

#[test]
fn in_a_file_that_is_sorted_by_entity_the_next_entity_is_no_new_round() {
    let rows = |labels: &[&str]| String::from_iter(labels.iter().flat_map(|label| round(label, 0, 0..600)));
    for (header, labels, entities, rounds) in [
        ("t,bot,x,y", &["a", "b", "c"][..], 3, 1),
        ("t,team,player,x,y", &["home,7", "away,7"], 2, 1),
        ("t,id,x,y", &["a", "a", "b", "b", "c", "c"], 3, 2),
        ("t,map,x,y", &["dust", "mirage"], 1, 2),
    ] {
        let movement = read(format!("{header}\n{}", rows(labels)));
        assert_eq!((movement.tracks.len(), movement.duration_s()), (entities, f64::from(600 * rounds - 1)), "{header}");
    }
}

#[test]
fn positions_that_all_last_half_a_second_are_stale_too() {
    let rows = (0..300).map(|row| format!("{},{},0\n", row * 50, row / 10));
    let mut movement = read(format!("t_ms,x,y\n{}", String::from_iter(rows)));
    movement.drop_stale_samples();
    assert_eq!(movement.samples(), 29 + 10);
}
