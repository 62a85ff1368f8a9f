use std::collections::BTreeSet;

use plugsync_refinery::{PartKind, Plan, RoleId};
use plugsync_workspace_model::NodeId;

/// The pairs of a plan's first nodes that exchange messages, each pair once. A driver introduces them to each other.
pub fn contacts(plan: &Plan) -> Vec<(NodeId, NodeId)> {
    let far_end = |kind: &PartKind| match kind {
        PartKind::Cccm { sync, .. } => Some(plan.authority(*sync)),
        PartKind::Transmitter { receiver } => Some(*receiver),
        _ => None,
    };
    let roles = plan.parts().values().filter_map(|part| Some((part.role, plan.parts()[&far_end(&part.kind)?].role)));
    let mut pairs = BTreeSet::new();
    for (near, far) in roles.filter(|(near, far)| near != far).collect::<BTreeSet<_>>() {
        for node in (0..plan.roles()[&near].count).map(|instance| near.node(instance)) {
            let other = counterpart(node, far);
            pairs.insert((node.min(other), node.max(other)));
        }
    }
    pairs.into_iter().collect()
}

/// The node of a role that `node` turns to: that of its own workspace instance, or else the authority's only one.
pub(crate) fn counterpart(node: NodeId, role: RoleId) -> NodeId {
    role.node(if role.shares_workspace_with(RoleId::of(node)) { node.workspace().instance } else { 0 })
}
