use std::cmp::Ordering;
use std::sync::Arc;

use plugsync_links::{Direction, Instance, Link, LocalClock, Network};
use plugsync_refinery::Plan;
use plugsync_runtime::contacts;
use plugsync_workspace_model::{NodeId, Seed};

/// A network laid over the nodes of a plan. Every driver takes its links and clocks from here, so all meet the same.
#[derive(Debug)]
pub struct Layout {
    plan: Arc<Plan>,
    network: Network,
    seed: Seed,
    host: NodeId,
}

impl Layout {
    /// The layout of the trial with that seed.
    pub fn new(plan: Arc<Plan>, network: Network, seed: Seed) -> Self {
        let authority = plan.architecture().syncs.first().map(|sync| plan.home(sync.authority).node(0));
        Self { host: authority.unwrap_or(NodeId::from((0, 0, 0))), plan, network, seed }
    }

    pub(crate) fn set_network(&mut self, network: Network) {
        self.network = network;
    }

    /// The node whose clock is the shared one: that of the first connector's authority.
    pub fn host(&self) -> NodeId {
        self.host
    }

    /// The way from one node to another, with nothing on it yet.
    pub fn link(&self, from: NodeId, to: NodeId) -> Link {
        let (direction, ends) = match self.compare_remoteness(from, to) {
            Ordering::Greater => (Direction::Up, [to, from]),
            _ => (Direction::Down, [from, to]),
        };
        let conditions = self.network.conditions(direction, &ends.map(|node| self.instance(node)));
        Link::new(conditions, self.seed.named("links").named(&format!("{from:?}>{to:?}")))
    }

    /// A node's own clock, unless it has the shared one.
    pub fn clock(&self, node: NodeId) -> Option<LocalClock> {
        let clocks = self.network.clocks(&[self.instance(node)]).filter(|_| node != self.host)?;
        Some(clocks.draw(self.seed.named("clocks").named(&format!("{node:?}"))))
    }

    /// The host is nearest to the authority, then come the other servers, and then the players. Among equals, a node
    /// that depends on the other is the further.
    fn compare_remoteness(&self, one: NodeId, other: NodeId) -> Ordering {
        let rank = |node: NodeId| (node != self.host, !self.plan.has_authority(node.workspace().index));
        let depends = |node, on| contacts(&self.plan, node).contains(&on);
        rank(one).cmp(&rank(other)).then_with(|| (depends(one, other), one).cmp(&(depends(other, one), other)))
    }

    fn instance(&self, node: NodeId) -> Instance<'_> {
        let id = node.workspace();
        Instance { workspace: &self.plan.architecture().workspaces[usize::from(id.index)].name, number: id.instance }
    }
}
