use std::cmp::Ordering;
use std::sync::Arc;

use plugsync_links::{Direction, Instance, Link, LocalClock, Network};
use plugsync_refinery::Plan;
use plugsync_runtime::contacts;
use plugsync_workspace_model::architecture::Deployment;
use plugsync_workspace_model::{NodeId, Seed, Time, WorkspaceId};

/// Who connects to whom in a trial, and over which links. Both drivers take their links and clocks from here.
#[derive(Debug)]
pub struct Topology {
    plan: Arc<Plan>,
    network: Network,
    seed: Seed,
    host: NodeId,
}

impl Topology {
    /// The topology of the trial with that seed.
    pub fn new(plan: Arc<Plan>, network: Network, seed: Seed) -> Self {
        Self { host: Self::host_of(&plan), plan, network, seed }
    }

    /// The node that hosts a plan by default: the first connector's authority.
    pub fn host_of(plan: &Plan) -> NodeId {
        let authority = plan.architecture().syncs.first().map(|sync| plan.home(sync.authority).node(0));
        authority.unwrap_or(NodeId::from((0, 0, 0)))
    }

    /// Makes another node the host.
    pub(crate) fn hosted_by(self, host: NodeId) -> Self {
        Self { host, ..self }
    }

    pub(crate) fn set_network(&mut self, network: Network) {
        self.network = network;
    }

    /// The node that all others connect to, and whose clock is the shared one.
    pub fn host(&self) -> NodeId {
        self.host
    }

    /// A new link from one node to another.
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
        let index = self.plan.gateways().filter(|_| !self.is_server(node))?;
        let count = self.plan.architecture().workspaces[usize::from(index)].count;
        let gateways = || (0..count).map(|instance| NodeId::new(WorkspaceId { index, instance }, 0));
        let least = gateways().map(|gateway| self.distance(node, gateway)).min()?;
        let nearest = Vec::from_iter(gateways().filter(|gateway| self.distance(node, *gateway) == least));
        // Players take the sites in turn too, so this counts only those at one site.
        let turn = node.workspace().instance as usize / self.deployment(node).sites.len().max(1);
        Some(nearest[turn % nearest.len()])
    }

    /// The node that a client connects to: its gateway, or else the host.
    pub fn server_of(&self, client: NodeId) -> NodeId {
        self.gateway(client).unwrap_or(self.host)
    }

    /// Whether a node joins with the servers' secret.
    pub fn is_server(&self, node: NodeId) -> bool {
        node.workspace() == self.host.workspace() || self.plan.is_server(node.workspace().index)
    }

    /// The links of a connection, indexed by [`Direction`].
    pub(crate) fn links(&self, client: NodeId, server: NodeId) -> [Link; 2] {
        let mut links = [self.link(client, server), self.link(server, client)];
        links.rotate_left(Direction::Up as usize);
        links
    }

    pub(crate) fn deployment(&self, node: NodeId) -> &Deployment {
        &self.plan.architecture().workspaces[usize::from(node.workspace().index)].deployment
    }

    fn distance(&self, from: NodeId, to: NodeId) -> Time {
        let [from, to] = [from, to].map(|node| self.deployment(node).site(node.workspace().instance));
        from.zip(to).map_or(Time::ZERO, |(from, to)| self.network.distance(from, to))
    }

    /// Whether a link is within the data centre: between the servers of a cluster, or between a server and a relay.
    fn is_backbone(&self, one: NodeId, other: NodeId) -> bool {
        let are_servers = self.is_server(one) && self.is_server(other);
        let [one, other] = [one, other].map(NodeId::workspace);
        // A gateway, or a host that holds no authority, only relays.
        let has_relay = !self.plan.has_authority(one.index) || !self.plan.has_authority(other.index);
        are_servers && one != other && (has_relay || one.index == other.index)
    }

    /// A node's own clock, unless it has the shared one.
    pub fn clock(&self, node: NodeId) -> Option<LocalClock> {
        let clocks = self.network.clocks(&[self.instance(node)]).filter(|_| node != self.host)?;
        Some(clocks.draw(self.seed.named("clocks").named(&format!("{node:?}"))))
    }

    /// Decides which way is up on a link. The host is the most central, then come the other servers, and then the
    /// players. Among equals, a node that depends on the other is the more remote.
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
