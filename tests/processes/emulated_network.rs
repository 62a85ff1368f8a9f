//! `--network` adds its delay in both directions. A busy machine can only add more, so the tests check a lower bound.

use crate::support::{Folder, wait_until};

const SLOW: &str = "--network 'Network(delay: Constant(ms: 100))'";

#[test]
fn serve_takes_a_network() {
    assert_slow(SLOW, "");
}

#[test]
fn join_takes_a_network() {
    assert_slow("", SLOW);
}

fn assert_slow(server_flags: &str, client_flags: &str) {
    let folder = Folder::new();
    let server = folder.start(&format!("serve avatars.ron --monitor {server_flags}"));
    let client = folder.join(&server, &format!("--monitor {client_flags}"));
    for monitor in [server.monitor(), client.monitor()] {
        let round_trip_s = || monitor.state()["peers"][0]["round_trip_s"].as_f64();
        wait_until("the round trip is measured", || round_trip_s().is_some());
        assert!(round_trip_s() >= Some(0.2), "{:?}", round_trip_s());
    }
}
