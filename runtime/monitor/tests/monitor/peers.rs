//! A peer with a bad connection is listed first, and is never called good.

use std::time::Duration;

use plugsync_monitor::{NodeSnapshot, PeerSnapshot};

use crate::support::{serve_snapshot, world};

#[tokio::test]
async fn each_problem_is_named_and_listed_before_the_good_peers() {
    let peer = |name: &str, round_trip_ms: u64, loss, sent_loss, silence_s: Option<u64>| PeerSnapshot {
        name: name.into(),
        round_trip: Some(Duration::from_millis(round_trip_ms)),
        loss,
        sent_loss,
        silence: silence_s.map(Duration::from_secs),
        past_silence: None,
        ..world::snapshot().peers.remove(0)
    };
    let well = |name, round_trip_ms| peer(name, round_trip_ms, Some(0.0), Some(0.0), None);
    let mut peers = vec![
        PeerSnapshot { past_silence: Some((Duration::from_secs(1), Duration::from_secs(50))), ..well("back", 1) },
        PeerSnapshot { jitter: Some(Duration::from_millis(220)), ..well("uneven", 210) },
        peer("near", 1, Some(0.0), Some(0.0), None),
        peer("further", 190, Some(0.01), Some(0.0), None),
        peer("new", 1, Some(0.0), None, None),
        peer("far", 600, Some(0.0), Some(0.0), None),
        peer("badly heard", 1, Some(0.2), Some(0.0), None),
        peer("hears badly", 1, Some(0.0), Some(0.4), None),
        peer("cut off", 1, Some(0.0), Some(0.0), Some(2)),
    ];
    PeerSnapshot::sort_worst_first(&mut peers);
    let state = serve_snapshot(NodeSnapshot { peers, ..world::snapshot() }).get("/api/v1/state").await.json();
    let listed = state["peers"].as_array().unwrap().iter();
    assert_eq!(
        Vec::from_iter(listed.map(|peer| ["name", "condition"].map(|field| peer[field].as_str().unwrap()))),
        [
            ["cut off", "silent"],
            ["hears badly", "lossy"],
            ["badly heard", "lossy"],
            ["far", "slow"],
            ["uneven", "jittery"],
            ["back", "interrupted"],
            ["new", "unmeasured"],
            ["further", "good"],
            ["near", "good"],
        ]
    );
}
