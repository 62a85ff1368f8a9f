//! At a server of a cluster, holds players to the limit on what they own. The host does not hold all their entities.

use std::collections::BTreeSet;

use plugsync_workspace_model::{NodeId, WorkspaceId};

use crate::Node;
use crate::session::rate_limiter::OwnershipLimit;

/// The players among `peers` who own too much in a node's stores, each with the reason to drop them.
pub(super) fn offenders(limit: OwnershipLimit, node: &Node, peers: &BTreeSet<NodeId>) -> Vec<(NodeId, String)> {
    let mut owners = Vec::new();
    for (_, store) in node.stores() {
        owners.extend(store.rows_by_id().map(|row| store.view().ids()[row].owner()));
        owners.dedup();
    }
    let node_of = |owner: WorkspaceId| peers.range(owner.nodes()).next();
    let players = owners.into_iter().filter(|owner| !node.plan().is_server(owner.index)).filter_map(node_of);
    players.filter_map(|player| Some((*player, limit.check(node, player.workspace()).err()?))).collect()
}
