//! A client whose network fails for less than the time-out stays in the game, and catches up.

use std::thread::sleep;
use std::time::Duration;

use plugsync::live::Invite;

use crate::support::{Folder, Relay, experiment, wait_until};

const OUTAGE: Duration = Duration::from_secs(5);
/// Writes stop during the outage, so that no later write can make up for those that were lost.
const STOP: &str = r#"events: [At(s: 4, set: {"client.game.behaviour": External})]"#;

#[test]
fn a_cut_off_client_converges_under_a_follower() {
    comes_back_and_converges("NonPredictive");
}

#[test]
fn a_cut_off_client_converges_under_pessimistic() {
    comes_back_and_converges("Pessimistic");
}

fn comes_back_and_converges(module: &str) {
    let (folder, relay) = (Folder::new().with("stop.ron", experiment(STOP)), Relay::open());
    let server =
        folder.start(&format!("serve stop.ron --cccm {module} --monitor --public-address {}", relay.address()));
    relay.forward_to(server.listener());
    let far = folder.join(&server, "--monitor");
    let direct = Invite { address: server.listener().to_string(), ..server.invite().parse().unwrap() };
    let near = folder.start(&format!("join {direct} --monitor"));
    let monitors = [&server, &near, &far].map(|process| process.monitor());
    for monitor in &monitors {
        monitor.wait_for_entities(2);
    }

    relay.cut();
    sleep(OUTAGE);
    assert_eq!(monitors[2].state()["peers"][0]["received_bytes_per_s"], 0.0, "the relay is not the only way");
    relay.restore();

    for client in [&near, &far] {
        client.line_with("the game has changed");
    }
    wait_until("all three stores are the same", || {
        let [truth, near, far] = monitors.each_ref().map(|monitor| monitor.rows());
        truth.len() == 2 && truth == near && truth == far
    });
    assert!(!server.has_logged("dropped"));
}
