//! Checks the Pareto front against its definition.

#[path = "../src/output/plots/pareto.rs"]
mod pareto;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

/// Draws from few values, so that ties are common. Both 0.0 and -0.0 are among them.
fn cost() -> impl Strategy<Value = f64> {
    prop::sample::select(vec![-2.5, -1.0, -0.0, 0.0, 1.0, 2.0, 3.0, 1e300])
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(2006), failure_persistence: None, ..Config::default() })]

    #[test]
    fn the_front_has_just_the_points_that_no_other_beats(costs in vec([cost(), cost()], 0..20)) {
        let beats = |a: &[f64; 2], b: &[f64; 2]| a[0] <= b[0] && a[1] <= b[1] && a != b;
        let unbeaten = (0..costs.len()).filter(|place| !costs.iter().any(|other| beats(other, &costs[*place])));
        let mut front = pareto::front(&costs);
        prop_assert!(front.is_sorted_by(|a, b| costs[*a][0] <= costs[*b][0]));
        front.sort_unstable();
        prop_assert_eq!(front, Vec::from_iter(unbeaten));
    }
}
