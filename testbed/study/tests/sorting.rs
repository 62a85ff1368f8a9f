//! Checks the shared sorts against the standard library's.

#[path = "../src/sorting.rs"]
mod sorting;

use std::collections::BTreeMap;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(2006), failure_persistence: None, ..Config::default() })]

    /// Few keys make ties common, and the second field shows whether tied items keep their order.
    #[test]
    fn sorts_and_groups_are_stable(items in vec((0..6u8, any::<u16>()), 0..60)) {
        let mut expected = items.clone();
        expected.sort_by_key(|item| item.0);

        let mut by_key = items.clone();
        sorting::sort_by_key(&mut by_key, |item| item.0);
        prop_assert_eq!(&by_key, &expected);

        let mut by_comparison = items.clone();
        sorting::sort_by(&mut by_comparison, |a, b| a.0.cmp(&b.0));
        prop_assert_eq!(&by_comparison, &expected);

        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for item in &items {
            groups.entry(item.0).or_default().push(*item);
        }
        prop_assert_eq!(sorting::group_by_key(items, |item| item.0), Vec::from_iter(groups.into_values()));
    }
}
