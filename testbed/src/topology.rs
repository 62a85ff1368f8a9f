use std::cmp::Ordering;
use std::sync::Arc;

use plugsync_links::{Direction, Instance, Link, LocalClock, Network};
use plugsync_refinery::Plan;
use plugsync_runtime::contacts;
use plugsync_workspace_model::architecture::Deployment;
use plugsync_workspace_model::{NodeId, Seed, Time, WorkspaceId};

/// A network laid over the nodes of a plan. Every driver takes its links and clocks from here, so all meet the same.
#[derive(Debug)]
pub struct Topology {
    plan: Arc<Plan>,
    network: Network,
    seed: Seed,
    host: NodeId,
}

impl Topology {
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
        let conditions = match self.is_backbone(from, to) {
            true => self.network.backbone(direction, &ends.map(|node| self.instance(node))),
            false => self.network.conditions(direction, &ends.map(|node| self.instance(node))),
        };
        let seed = |from: NodeId, to: NodeId| self.seed.named("links").named(&format!("{from:?}>{to:?}"));
        Link::new(conditions, seed(from, to))
            .paired(seed(from.min(to), from.max(to)))
            .stretched(self.distance(from, to))
    }

    /// The gateway of a player's node: one of the nearest, which the players take in turn.
    pub fn gateway(&self, node: NodeId) -> Option<NodeId> {
        let index = self.plan.gateways().filter(|_| !self.plan.is_server(node.workspace().index))?;
        let count = self.plan.architecture().workspaces[usize::from(index)].count;
        let gateways = || (0..count).map(|instance| NodeId::new(WorkspaceId { index, instance }, 0));
        let least = gateways().map(|gateway| self.distance(node, gateway)).min()?;
        let nearest = Vec::from_iter(gateways().filter(|gateway| self.distance(node, *gateway) == least));
        // Players take the sites in turn too, so this counts only those at one site.
        let turn = node.workspace().instance as usize / self.deployment(node).sites.len().max(1);
        Some(nearest[turn % nearest.len()])
    }

    /// The gateway that messages between two nodes go through.
    pub(crate) fn gateway_between(&self, one: NodeId, other: NodeId) -> Option<NodeId> {
        let is_server = |node: NodeId| self.plan.has_authority(node.workspace().index);
        [(one, other), (other, one)].into_iter().find_map(|(near, far)| self.gateway(near).filter(|_| is_server(far)))
    }

    pub(crate) fn deployment(&self, node: NodeId) -> &Deployment {
        &self.plan.architecture().workspaces[usize::from(node.workspace().index)].deployment
    }

    fn distance(&self, from: NodeId, to: NodeId) -> Time {
        let [from, to] = [from, to].map(|node| self.deployment(node).site(node.workspace().instance));
        from.zip(to).map_or(Time::ZERO, |(from, to)| self.network.distance(from, to))
    }

    fn is_backbone(&self, one: NodeId, other: NodeId) -> bool {
        let [one, other] = [one, other].map(NodeId::workspace);
        let has_gateway = self.plan.gateways().is_some_and(|index| index == one.index || index == other.index);
        let are_servers = self.plan.is_server(one.index) && self.plan.is_server(other.index);
        are_servers && one != other && (has_gateway || one.index == other.index)
    }

    /// A node's own clock, unless it has the shared one.
    pub fn clock(&self, node: NodeId) -> Option<LocalClock> {
        let clocks = self.network.clocks(&[self.instance(node)]).filter(|_| node != self.host)?;
        Some(clocks.draw(self.seed.named("clocks").named(&format!("{node:?}"))))
    }

    /// The host is nearest to the authority, then come the other servers, and then the players. Among equals, a node
    /// that depends on the other is the further.
    fn compare_remoteness(&self, one: NodeId, other: NodeId) -> Ordering {
        let rank = |node: NodeId| (node != self.host, !self.plan.is_server(node.workspace().index));
        let depends = |node, on| contacts(&self.plan, node).contains(&on);
        rank(one).cmp(&rank(other)).then_with(|| (depends(one, other), one).cmp(&(depends(other, one), other)))
    }

    fn instance(&self, node: NodeId) -> Instance<'_> {
        let id = node.workspace();
        Instance { workspace: &self.plan.architecture().workspaces[usize::from(id.index)].name, number: id.instance }
    }
}
