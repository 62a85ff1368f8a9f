//! The delay and the bytes of a route between peers follow from its hops and its branches.

use crate::support::{Cluster, Game, STRAIGHT, assert_near};

/// Returns the error and the server's bytes a second. The server's entity walks at 100 units a second, and six peers
/// watch. Each hop takes 40 ms, plus half an interval on average.
fn watch(routing: &str) -> (f64, f64) {
    let attributes = format!("placement: Peers, routing: {routing}");
    let game = Game { server: STRAIGHT, server_hz: 500.0, clients: 6, cccm: "NonPredictive", ..Game::default() };
    let game = Game { interval_ms: 10.0, attributes: &attributes, ..game };
    let measured = Cluster::of(1, game).measure("Constant(ms: 40)", "metrics: [ServerBytesPerS]");
    (measured.get("fidelity"), measured.get("server_bytes_per_s"))
}

#[test]
fn a_tree_trades_the_roots_bytes_for_delay() {
    let ((direct, to_all), hop) = (watch("Mesh"), 100.0 * 0.045);
    assert_near(direct, hop, 0.05);
    for (routing, children, hops) in [("Hub", 6, 6), ("Tree(fan_out: 2)", 2, 2 + 4 * 2), ("Tree(fan_out: 1)", 1, 21)] {
        let (error, bytes) = watch(routing);
        assert_near(error, hop * f64::from(hops) / 6.0, 0.06);
        assert_near(bytes, to_all * f64::from(children) / 6.0, 0.03);
    }
}
