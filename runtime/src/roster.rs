use std::collections::BTreeSet;

use plugsync_refinery::{PartKind, Plan, RoleId};
use plugsync_workspace_model::NodeId;

/// The nodes that `node` must reach when it starts. A driver tells both sides that the other has joined.
pub fn contacts(plan: &Plan, node: NodeId) -> BTreeSet<NodeId> {
    let far_ends =
        plan.parts().values().filter(|part| part.role == RoleId::of(node)).filter_map(|part| match part.kind {
            PartKind::Cccm { sync, .. } => Some(plan.authority(sync)),
            PartKind::Transmitter { receiver } => Some(receiver),
            _ => None,
        });
    far_ends.map(|part| counterpart(node, plan.parts()[&part].role)).filter(|other| *other != node).collect()
}

/// The node of a role that `node` turns to: that of its own workspace instance, or else the authority's only one.
pub(crate) fn counterpart(node: NodeId, role: RoleId) -> NodeId {
    role.node(if role.shares_workspace_with(RoleId::of(node)) { node.workspace().instance } else { 0 })
}
