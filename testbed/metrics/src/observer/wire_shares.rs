//! Divides what a player's link has carried among the connectors that use it.

use std::mem;

use plugsync_runtime::WireTraffic;
use plugsync_workspace_model::WorkspaceId;

use super::connector::ConnectorObserver;
use crate::Sight;

/// Gives each connector a share in proportion to its encoded bytes, or an equal share if no connector has sent
/// anything.
pub(super) fn apportion(connectors: &mut [ConnectorObserver<'_>], player: WorkspaceId, traffic: WireTraffic) {
    let replicas = connectors.iter().filter_map(|connector| connector.replicas.get(&player));
    let (users, all_bytes) = replicas.fold((0, 0), |(users, bytes), it| (users + 1, bytes + it.unreported_bytes));
    for ConnectorObserver { replicas, metric_set, .. } in connectors {
        let Some(replica) = replicas.get_mut(&player) else { continue };
        let own_bytes = mem::take(&mut replica.unreported_bytes);
        let share = if all_bytes == 0 { 1.0 / f64::from(users) } else { own_bytes as f64 / all_bytes as f64 };
        let WireTraffic { bytes, packets, dropped, delayed } = traffic;
        metric_set.record(
            &Sight::Wire { bytes: bytes as f64 * share, packets: packets as f64 * share },
            &mut replica.tallies,
        );
        metric_set
            .record(&Sight::Queued { packets: packets + dropped, overflowed: dropped + delayed }, &mut replica.tallies);
    }
}
