//! The delay and the bytes of a route between peers follow from its hops and its branches.

use crate::support::{Cluster, Game, STRAIGHT, assert_near};

/// Returns the error and the server's bytes a second. The server's entity walks at 100 units a second, and six peers
/// watch. A link takes 40 ms, and each node that forwards adds half an interval on average.
fn watch(routing: &str) -> (f64, f64) {
    let attributes = format!("placement: Peers, routing: {routing}");
    let game = Game { server: STRAIGHT, server_hz: 500.0, clients: 6, cccm: "NonPredictive", ..Game::default() };
    let game = Game { interval_ms: 10.0, attributes: &attributes, ..game };
    let measured = Cluster::of(1, game).measure("Constant(ms: 40)", "metrics: [ServerBytesPerS]");
    (measured.get("fidelity"), measured.get("server_bytes_per_s"))
}

#[test]
fn each_level_of_a_tree_costs_two_links_through_the_host() {
    let ((direct, to_all), from_host, between_peers) = (watch("Mesh"), 100.0 * 0.045, 100.0 * 0.085);
    assert_near(direct, from_host, 0.05);
    // `hops` is the sum over the six peers of the hops between peers on the way to each.
    for (routing, children, hops) in [("Hub", 6, 0), ("Tree(fan_out: 2)", 2, 4), ("Tree(fan_out: 1)", 1, 15)] {
        let (error, bytes) = watch(routing);
        assert_near(error, from_host + between_peers * f64::from(hops) / 6.0, 0.06);
        // The host sends to its children, and both receives and sends what every other peer gets.
        // The messages between two peers are a few bytes longer than the host's own.
        assert_near(bytes, to_all * f64::from(children + 2 * (6 - children)) / 6.0, 0.05);
    }
}
