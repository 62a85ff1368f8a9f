use plugsync_workspace_model::{Seed, Time};
use proptest::prelude::*;

proptest! {
    #![proptest_config(crate::seeded(256))]

    #[test]
    fn the_next_tick_is_the_one_that_counting_finds(first in 0..100i64, period in 1..50i64, now in 0..1000i64) {
        let counted = (0..).map(|tick| first + tick * period).find(|at| *at > now).unwrap();
        let [first, period, now] = [first, period, now].map(Time::from_nanos);
        prop_assert_eq!(first.next_tick_after(now, period).nanos(), counted);
    }
}

#[test]
fn phases_cover_the_period_evenly() {
    let mut tenths = [0; 10];
    for replication in 0..10_000 {
        tenths[Seed::new(1).numbered(replication).phase(Time::from_ms(10.0)).ms() as usize] += 1;
    }
    // Each count is binomial, with a standard deviation of 30.
    assert!(tenths.iter().all(|count| (880..1120).contains(count)), "{tenths:?}");
}
