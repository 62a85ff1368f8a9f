//! The figures of a live node's connections, for the monitor and for the summary.

use std::time::Duration;

use plugsync_monitor::PeerSnapshot;
use plugsync_refinery::Plan;
use plugsync_runtime::Session;
use plugsync_workspace_model::Time;

/// The node's connections, worst first.
pub(super) fn peer_snapshots(session: &Session, plan: &Plan) -> Vec<PeerSnapshot> {
    let duration = |time: Time| Duration::try_from_secs_f64(time.secs()).ok();
    let mut peers = Vec::from_iter(session.peers().into_iter().map(|figures| PeerSnapshot {
        name: plan.node_name(figures.node),
        round_trip: figures.round_trip.and_then(duration),
        jitter: figures.jitter.and_then(duration),
        loss: figures.loss,
        sent_loss: figures.sent_loss,
        silence: figures.silence.and_then(duration),
        past_silence: figures.past_silence.and_then(|(length, ago)| duration(length).zip(duration(ago))),
        sent_bytes: figures.bytes[0],
        received_bytes: figures.bytes[1],
        sent_bytes_per_s: figures.bytes_per_s[0],
        received_bytes_per_s: figures.bytes_per_s[1],
    }));
    PeerSnapshot::sort_worst_first(&mut peers);
    peers
}
