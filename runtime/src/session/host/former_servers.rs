//! The servers that a cluster had under its last host. The game waits a moment for them, and gives each its zones again.

use plugsync_workspace_model::{NodeId, Time};

use super::links::LinkTable;
use crate::session::options::FormerCluster;

/// Servers look for a new host several times in this long. One that takes longer joins the running game.
const MAX_WAIT: Time = Time::from_secs(1.0);

pub(super) struct FormerServers {
    cluster: FormerCluster,
    deadline: Time,
}

impl FormerServers {
    pub(super) fn new(cluster: FormerCluster, now: Time) -> Self {
        Self { cluster, deadline: now + MAX_WAIT }
    }

    /// Whether the game should not start yet. The host would otherwise take all zones and players, only to hand them on.
    pub(super) fn are_awaited(&self, links: &LinkTable, now: Time) -> bool {
        now < self.deadline
            && self.cluster.others.iter().any(|(address, it)| it.is_alive && !links.is_ready_at(address))
    }

    /// The zones that a node had, each after the index of its connector.
    pub(super) fn zones_of(&self, node: NodeId, host: NodeId, links: &LinkTable) -> &[(usize, usize)] {
        let by_address = || self.cluster.others.get(links.address_of(node)?);
        if node == host { &self.cluster.host.zones } else { by_address().map_or(&[], |server| &server.zones) }
    }
}
