//! An entity at the edge does not come and go with every step.

use plugsync_workspace_model::DVec3;

use crate::support::{MatchedWorld, entity};

/// For each pair of positions on the x axis, whether an eye at the first is sent an entity at the second.
fn sent(interest: &str, places: &[[f64; 2]]) -> Vec<bool> {
    let mut world = MatchedWorld::new(interest, "");
    let [eye, other] = [entity(0, 0), entity(1, 0)];
    let step = |[ours, theirs]: &[f64; 2]| {
        for (id, x) in [(eye, ours), (other, theirs)] {
            if world.store.row(id).is_none_or(|row| world.store.view().entity(row).position().x != *x) {
                world.put(id, DVec3::X * *x);
            }
        }
        world.seen_by(eye).contains(&other)
    };
    places.iter().map(step).collect()
}

#[test]
fn it_comes_at_the_radius_and_goes_a_tenth_further_on() {
    let places = [101.0, 100.0, 105.0, 99.0, 109.0, 109.5, 101.0].map(|x| [0.0, x]);
    assert_eq!(sent("radius: 100", &places), [false, true, true, true, true, false, false]);
    assert_eq!(sent("radius: 100, hysteresis: 0", &places), [false, true, false, true, false, false, false]);
}

#[test]
fn the_moves_of_both_count() {
    assert_eq!(
        sent("radius: 100", &[[0.0, 100.0], [-6.0, 100.0], [-6.0, 103.0], [-6.0, 105.0]]),
        [true, true, true, false]
    );
}

#[test]
fn one_that_lingers_outside_the_tiles_is_still_followed() {
    let places = [199.0, 201.0, 205.0, 5000.0].map(|x| [50.0, x]);
    assert_eq!(sent("radius: 100, strategy: SquareTiles", &places), [true, true, true, false]);
}
