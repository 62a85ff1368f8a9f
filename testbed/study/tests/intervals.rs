//! Checks Student-t intervals against a textbook and against a known mean.
#![allow(clippy::unwrap_used)]

use plugsync_study::{IntervalFamily, SampleStats};
use plugsync_workspace_model::Seed;
use rand::RngExt;
use rand_distr::StandardNormal;

#[test]
fn the_interval_of_five_values_is_the_textbook_one() {
    // The variance is 2.5, and the table gives t = 2.776445 for four degrees of freedom.
    let estimate = [1.0, 2.0, 3.0, 4.0, 5.0].into_iter().collect::<SampleStats>().estimate().unwrap();
    assert_eq!((estimate.mean, estimate.count), (3.0, 5));
    assert!((estimate.margin.unwrap() - 2.776445 * (2.5f64 / 5.0).sqrt()).abs() < 1e-6);
}

#[test]
fn one_value_has_no_interval_and_none_has_no_mean() {
    assert_eq!(
        SampleStats::from_iter([4.0]).estimate().map(|estimate| (estimate.mean, estimate.margin)),
        Some((4.0, None))
    );
    assert_eq!(SampleStats::default().estimate(), None);
}

#[test]
fn intervals_cover_the_true_mean_95_times_in_100() {
    let mut random = Seed::new(1).random();
    let covers = |_: &u32| {
        let sampled: SampleStats = (0..4).map(|_| 7.0 + 3.0 * random.sample::<f64, _>(StandardNormal)).collect();
        sampled.estimate().unwrap().interval().is_some_and(|(low, high)| (low..high).contains(&7.0))
    };
    // The count is binomial, with a standard deviation of 22.
    let covered = (0..10_000).filter(covers).count();
    assert!(covered.abs_diff(9500) < 70, "{covered}");
}

#[test]
fn a_family_of_intervals_holds_together_95_times_in_100() {
    let (mut random, mut family) = (Seed::new(2).random(), IntervalFamily::of(30));
    let mut covers = |_| {
        let sampled: SampleStats = (0..5).map(|_| random.sample::<f64, _>(StandardNormal)).collect();
        family.estimate(sampled).unwrap().interval().is_some_and(|(low, high)| (low..high).contains(&0.0))
    };
    // Independent intervals all hold with a chance of (1 - 0.05/30)^30, which is 0.9512. The count's deviation is 15.
    let held = (0..5000).filter(|_| (0..30).all(&mut covers)).count();
    assert!(held.abs_diff(4756) < 50, "{held}");
}

/// With two degrees of freedom, the upper quantile at p is (1 - 2p) / √(2p(1 - p)).
#[test]
fn the_quantile_is_right_far_out_in_the_tail() {
    for size in [1, 100, 250_000, 100_000_000] {
        let (p, sampled) = (0.025 / size as f64, SampleStats::from_iter([-1.0, 0.0, 1.0]));
        let t = IntervalFamily::of(size).estimate(sampled).unwrap().margin.unwrap() * 3f64.sqrt();
        assert!((t * (2.0 * p * (1.0 - p)).sqrt() / (1.0 - 2.0 * p) - 1.0).abs() < 1e-5, "{t} among {size}");
    }
}
