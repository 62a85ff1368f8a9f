use plugsync_links::Direction::{Down, Up};
use plugsync_links::{Clocks, Instance, Link};
use plugsync_workspace_model::{Seed, Time};

use crate::support::*;

const LAYERED: &str = r#"(
    delay: Constant(ms: 1), up: (delay: Constant(ms: 2)), clocks: (offset_ms: 500),
    only: {
        "client[2]": (up: (delay: Constant(ms: 5))),
        "client[3]": (loss: 1, down: (loss: 0), clocks: (drift_ppm: 100)),
        "client": (delay: Constant(ms: 3), down: (delay: Constant(ms: 4))),
    },
)"#;

#[test]
fn the_narrowest_layer_that_states_a_field_counts() {
    let delays_ms = |workspace, number| {
        let conditions = |way| network(LAYERED).conditions(way, &[Instance { workspace, number }]);
        [Up, Down].map(|way| Link::new(conditions(way), Seed::new(1)).datagram(Time::ZERO, 1).next().map(Time::ms))
    };
    assert_eq!(delays_ms("viewer", 2), [Some(2.0), Some(1.0)]);
    assert_eq!(delays_ms("client", 0), [Some(3.0), Some(4.0)]);
    assert_eq!(delays_ms("client", 2), [Some(5.0), Some(4.0)]);
    assert_eq!(delays_ms("client", 3), [None, Some(4.0)]);
}

#[test]
fn clocks_are_overlaid_field_by_field() {
    let layered = network(LAYERED).clocks(&[Instance { workspace: "client", number: 3 }]);
    let spelt_out = network("(clocks: (offset_ms: 500, drift_ppm: 100))").clocks(&[]);
    let reading = |clocks: Option<Clocks>| clocks.unwrap().draw(Seed::new(1)).reading(Time::from_secs(9.0));
    assert_eq!(reading(layered), reading(spelt_out));
}
