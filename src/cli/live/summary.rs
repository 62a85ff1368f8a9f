//! What a live node can say of itself without knowing the truth.

use plugsync_live::Station;
use plugsync_runtime::PeerFigures;
use plugsync_workspace_model::Store;

/// The peers with the longest round trips are listed, and the rest counted.
const MOST_PEERS: usize = 10;

/// `None` for a node that never started.
pub(super) fn of(station: &Station) -> Option<String> {
    let (node, load) = (station.session().node()?, station.load());
    let (plan, ms) = (node.plan(), |seconds: f64| seconds * 1e3);
    let mut lines = vec![format!(
        "{} ran for {:.1} s: {} ticks, of {:.3} ms on average and {:.3} ms at most",
        plan.node_name(node.id()),
        station.uptime().as_secs_f64(),
        load.ticks,
        ms(load.total.as_secs_f64()) / load.ticks.max(1) as f64,
        ms(load.longest.as_secs_f64()),
    )];
    lines.extend(node.stores().map(|(id, store)| store_line(&plan.architecture().full_name(id), store)));
    let mut peers = station.session().peers();
    peers.sort_by_key(|peer| std::cmp::Reverse(peer.round_trip));
    lines.extend(peers.iter().take(MOST_PEERS).map(
        |PeerFigures { node, round_trip, loss, bytes: [sent, received], .. }| {
            let round_trip = round_trip.map_or("unknown".into(), |time| format!("{:.1} ms", time.ms()));
            let loss = loss.map_or("unknown".into(), |share| format!("{:.1}%", 100.0 * share));
            format!(
                "  peer {}: round trip {round_trip}, loss {loss}, {sent} bytes sent, {received} received",
                plan.node_name(*node)
            )
        },
    ));
    lines.extend((peers.len() > MOST_PEERS).then(|| format!("  and {} more peers", peers.len() - MOST_PEERS)));
    Some(lines.join("\n"))
}

pub(in crate::cli) fn store_line(name: &str, store: &Store) -> String {
    let (count, checksum) = (store.view().len(), store.checksum());
    format!("  store {name}: {count} {}, checksum {checksum:016x}", if count == 1 { "entity" } else { "entities" })
}
