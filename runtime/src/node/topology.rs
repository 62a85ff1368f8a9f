//! A node's place in the game: its id, its plan and its peers.

use std::collections::BTreeSet;
use std::sync::Arc;

use plugsync_refinery::{Plan, RoleId};
use plugsync_workspace_model::architecture::ComponentId;
use plugsync_workspace_model::{NodeId, WorkspaceId};

use crate::Fault;
use crate::placement::{authority, has_several_masters};

pub(super) struct NodeTopology {
    id: NodeId,
    plan: Arc<Plan>,
    /// The nodes that have joined and not left.
    peers: BTreeSet<NodeId>,
}

impl NodeTopology {
    pub(super) fn new(id: NodeId, plan: Arc<Plan>) -> Self {
        Self { id, plan, peers: BTreeSet::new() }
    }

    #[inline]
    pub(super) fn id(&self) -> NodeId {
        self.id
    }

    #[inline]
    pub(super) fn plan(&self) -> &Arc<Plan> {
        &self.plan
    }

    /// Changes to a successor of the current plan, and returns the plan that it replaces.
    pub(super) fn replace_plan(&mut self, plan: Arc<Plan>) -> Result<Arc<Plan>, Fault> {
        self.plan.architecture().check_successor(plan.architecture()).map_err(|_| Fault::NotASuccessor)?;
        Ok(std::mem::replace(&mut self.plan, plan))
    }

    /// Returns whether the peer is new. A node is never its own peer.
    pub(super) fn add_peer(&mut self, peer: NodeId) -> bool {
        peer != self.id && self.peers.insert(peer)
    }

    /// Returns whether the node was a peer.
    pub(super) fn remove_peer(&mut self, peer: NodeId) -> bool {
        self.peers.remove(&peer)
    }

    #[inline]
    pub(super) fn has_peer(&self, node: NodeId) -> bool {
        self.peers.contains(&node)
    }

    pub(super) fn peers(&self) -> impl Iterator<Item = NodeId> {
        self.peers.iter().copied()
    }

    /// The workspace instances of this node and of its peers.
    pub(super) fn present_workspaces(&self) -> BTreeSet<WorkspaceId> {
        self.peers().chain([self.id]).map(|node| node.workspace()).collect()
    }

    /// The node that holds the authority's copy on a sync connector.
    pub(super) fn authority(&self, sync: usize) -> NodeId {
        authority(&self.plan, sync)
    }

    /// Whether a peer that has left was the last node that could serve this one on a connector.
    pub(super) fn was_last_server(&self, sync: usize, departed: NodeId) -> bool {
        let server = self.authority(sync);
        if !has_several_masters(&self.plan, sync) {
            return departed == server;
        }
        let terms = &self.plan.architecture().syncs[sync].terms;
        let is_server = |node: NodeId| RoleId::of(node) == RoleId::of(server);
        is_server(departed) && !plugsync_cluster::is_zone_server(terms, server, self.id) && !self.peers().any(is_server)
    }
}

/// Whether a store has other rules in the `new` plan than in the `old`.
pub(super) fn amends_rules(old: &Plan, new: &Plan, store: ComponentId) -> bool {
    new.architecture().schema(store).is_some_and(|schema| old.architecture().changes_rules(new.architecture(), schema))
}
