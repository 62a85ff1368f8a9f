use plugsync_links::LocalClock;
use plugsync_workspace_model::{Seed, Time};
use statrs::distribution::Uniform;

use crate::support::*;

fn clocks(bounds: &str) -> impl Iterator<Item = LocalClock> {
    let clocks = network(&format!("(clocks: {bounds})")).clocks(&[]).unwrap();
    (0..PACKETS as u64).map(move |node| clocks.draw(Seed::new(node)))
}

#[test]
fn offset_and_drift_are_uniform_within_their_bounds() {
    let clocks = || clocks("(offset_ms: 500, drift_ppm: 100)");
    let offsets_ms = clocks().map(|clock| clock.reading(Time::ZERO).ms());
    assert_follows(offsets_ms.collect(), PACKETS as f64, &Uniform::new(-500.0, 500.0).unwrap());
    let gains_s = clocks().map(|clock| (clock.reading(Time::from_secs(1e6)) - clock.reading(Time::ZERO)).secs() - 1e6);
    assert_follows(gains_s.collect(), PACKETS as f64, &Uniform::new(-100.0, 100.0).unwrap());
}

#[test]
fn a_timer_is_never_early_and_hardly_late() {
    for (clock, reading) in clocks("(offset_ms: 86400000, drift_ppm: 10000)").zip(every(49_999.999_7)) {
        let late = clock.reading(clock.reaches(reading)) - reading;
        assert!((0..=3).contains(&late.nanos()), "{late:?}");
    }
}
