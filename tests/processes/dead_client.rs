//! A client that is killed holds nobody up for longer than the time-out.

use std::time::{Duration, Instant};

use crate::support::{Folder, Monitor, Process};

/// A server, a client to kill, and a client that stays, with its monitor. Each client sees both avatars.
fn game_of_two(folder: &Folder, flags: &str) -> ([Process; 3], Monitor) {
    let server = folder.start(&format!("serve avatars.ron {flags}"));
    let (victim, survivor) = (folder.join(&server, ""), folder.join(&server, "--monitor"));
    let monitor = survivor.monitor();
    monitor.wait_for_entities(2);
    ([server, victim, survivor], monitor)
}

#[test]
fn under_a_follower_the_others_play_on_and_it_is_dropped_after_ten_seconds() {
    let folder = Folder::new();
    let ([server, mut victim, _survivor], monitor) = game_of_two(&folder, "--cccm NonPredictive");
    victim.kill();

    let _newcomer = folder.join(&server, "");
    monitor.wait_for_movement_of("client[2]");
    assert!(!server.has_logged("dropped"), "the others had to wait for the time-out");

    assert!(server.line_with("dropped client[0]").ends_with("it did not answer within 10 s"));
    monitor.wait_for_entities(2);
}

#[test]
fn under_pessimistic_the_others_play_on_after_the_stated_time_out() {
    let folder = Folder::new();
    let ([server, mut victim, _survivor], monitor) = game_of_two(&folder, "--cccm Pessimistic --timeout-s 3");
    victim.kill();
    let killed = Instant::now();

    assert!(server.line_with("dropped client[0]").ends_with("it did not answer within 3 s"));
    monitor.wait_for_entities(1);
    monitor.wait_for_movement_of("client[1]");
    // The exact bound is tested in virtual time. This bound only tells the stated time-out from the default.
    assert!(killed.elapsed() < Duration::from_secs(9), "it took {:?}", killed.elapsed());
}
