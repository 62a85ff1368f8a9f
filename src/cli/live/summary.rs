//! The summary that a live node prints when it stops. It has no error metrics, since a live node does not know the true
//! state.

use plugsync_live::LiveNode;
use plugsync_monitor::PeerSnapshot;
use plugsync_workspace_model::Store;

use super::peers::peer_snapshots;

/// This many peers with the worst connections are listed, and the rest are counted.
const MAX_PEERS: usize = 10;

/// The summary, or `None` for a node that never started.
pub(super) fn of(live_node: &LiveNode) -> Option<String> {
    let (node, load) = (live_node.session().node()?, live_node.load());
    let (plan, ms) = (node.plan(), |seconds: f64| seconds * 1e3);
    let mut lines = vec![format!(
        "{} ran for {:.1} s: {} ticks, of {:.3} ms on average and {:.3} ms at most",
        plan.node_name(node.id()),
        live_node.uptime().as_secs_f64(),
        load.ticks,
        ms(load.total.as_secs_f64()) / load.ticks.max(1) as f64,
        ms(load.longest.as_secs_f64()),
    )];
    lines.extend(node.stores().map(|(id, store)| store_line(&plan.architecture().full_name(id), store)));
    let peers = peer_snapshots(live_node.session(), plan);
    lines.extend(peers.iter().take(MAX_PEERS).map(peer_line));
    lines.extend((peers.len() > MAX_PEERS).then(|| format!("  and {} more peers", peers.len() - MAX_PEERS)));
    Some(lines.join("\n"))
}

fn peer_line(peer: &PeerSnapshot) -> String {
    let PeerSnapshot { name, sent_bytes, received_bytes, .. } = peer;
    let round_trip = peer.round_trip.map_or("unknown".into(), |time| format!("{:.1} ms", time.as_secs_f64() * 1e3));
    let [loss, sent_loss] =
        [peer.loss, peer.sent_loss].map(|loss| loss.map_or("unknown".into(), |share| format!("{:.1}%", 100.0 * share)));
    let silence = peer.silence.map_or(String::new(), |time| format!(", silent for {:.1} s", time.as_secs_f64()));
    format!(
        "  peer {name}: round trip {round_trip}, loss {loss} from it and {sent_loss} to it{silence}, \
         {sent_bytes} bytes sent, {received_bytes} received"
    )
}

pub(in crate::cli) fn store_line(name: &str, store: &Store) -> String {
    let (count, checksum) = (store.view().len(), store.checksum());
    format!("  store {name}: {count} {}, checksum {checksum:016x}", if count == 1 { "entity" } else { "entities" })
}
