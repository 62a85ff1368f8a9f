//! Which nodes are in a game, and so which must be able to reach each other. The host has the game's only registry.

use std::collections::BTreeSet;
use std::sync::Arc;

use plugsync_cccm::Delivery;
use plugsync_cccm::wire::{Decoder, Malformed};
use plugsync_cluster::{Saving, Standing, ZoneAllocator, is_zone_server};
use plugsync_refinery::{Plan, RoleId};
use plugsync_workspace_model::{NodeId, Problem, Time, WorkspaceId};

use crate::envelope::{Envelope, Lane};
use crate::placement::{authority, cluster_saving, has_several_masters, message_epoch};
use crate::{OperationRun, Outbox, contacts};

/// Decides which servers are alive, for the connectors that have several masters. Nodes address it as [`NodeId::REGISTRY`].
///
/// After any change, a driver must [`publish`](Self::publish) before it delivers another message.
#[derive(Debug)]
pub struct Registry {
    plan: Arc<Plan>,
    connectors: Vec<SharedConnector>,
}

/// A connector that has several masters.
#[derive(Debug)]
struct SharedConnector {
    sync: usize,
    allocator: ZoneAllocator,
    clients: BTreeSet<NodeId>,
}

impl Registry {
    /// A registry with no nodes.
    pub fn new(plan: Arc<Plan>) -> Self {
        let syncs = plan.architecture().syncs.iter().enumerate().filter(|(sync, _)| has_several_masters(&plan, *sync));
        let connectors = syncs.map(|(sync, it)| SharedConnector {
            sync,
            allocator: ZoneAllocator::new(&it.placement, plan.is_divided(sync)),
            clients: BTreeSet::new(),
        });
        Self { connectors: connectors.collect(), plan }
    }

    /// Whether any connector has several masters. If none has, there is never anything to publish.
    #[inline]
    pub(crate) fn has_connectors(&self) -> bool {
        !self.connectors.is_empty()
    }

    /// Adds a node, and returns the pairs of nodes that become peers. In each pair, the first depends on the second.
    pub fn enter(&mut self, node: NodeId) -> BTreeSet<(NodeId, NodeId)> {
        let (plan, mut pairs) = (&self.plan, BTreeSet::new());
        pairs.extend(contacts(plan, node).into_iter().map(|contact| (node, contact)));
        for SharedConnector { sync, allocator, clients } in &mut self.connectors {
            let connector = &plan.architecture().syncs[*sync];
            if connector.stores.iter().all(|store| plan.home(*store) != RoleId::of(node)) {
                continue;
            }
            pairs.extend(allocator.servers().iter().map(|server| (node, *server)));
            if is_zone_server(&connector.terms, authority(plan, *sync), node) {
                pairs.extend(clients.iter().map(|client| (*client, node)));
                allocator.enter(node);
            } else {
                clients.insert(node);
            }
        }
        pairs
    }

    /// Tells the allocators which `zones` a server that is about to enter has had, each after the index of its connector.
    pub(crate) fn give_back(&mut self, server: NodeId, zones: &[(usize, usize)]) {
        for SharedConnector { sync, allocator, .. } in &mut self.connectors {
            allocator.give_back(server, zones.iter().filter(|(of, _)| of == sync).map(|(_, zone)| *zone));
        }
    }

    /// Removes a node, once its peers have been told that it has left.
    pub fn leave(&mut self, node: NodeId) {
        for SharedConnector { allocator, clients, .. } in &mut self.connectors {
            allocator.leave(node);
            clients.remove(&node);
        }
    }

    /// Whether the game can go on without a workspace instance.
    pub(crate) fn can_spare(&self, workspace: WorkspaceId) -> bool {
        let has_other =
            |shared: &SharedConnector| shared.allocator.servers().iter().any(|server| server.workspace() != workspace);
        let has_disk = |shared: &SharedConnector| {
            cluster_saving(&self.plan, shared.sync) != Saving::Never
                && authority(&self.plan, shared.sync).workspace() == workspace
        };
        !self.plan.is_irreplaceable(workspace.index)
            && !self.connectors.iter().any(has_disk)
            && self.connectors.iter().all(has_other)
    }

    /// Has a server of a cluster hand over all its entities and players. It is then among the [drained](Self::drained).
    pub fn drain(&mut self, server: WorkspaceId) -> Result<(), Problem> {
        let (name, servers) = (self.plan.workspace_name(server), Vec::from_iter(self.zone_servers_of(server)));
        if !self.plan.is_cluster(server.index) || servers.is_empty() {
            let message = format!("`{name}` is no running server of a cluster");
            return Err(Problem::new(message, "name one of a connector with `placement: Cluster`"));
        } else if servers.iter().any(|(shared, node)| !self.connectors[*shared].allocator.can_drain(*node)) {
            return Err(Problem::new(
                format!("`{name}` is the last server that is not being drained"),
                "add another first",
            ));
        }
        for (shared, node) in servers {
            self.connectors[shared].allocator.drain(node);
        }
        Ok(())
    }

    /// The servers that have nothing left, and may be stopped.
    pub fn drained(&self) -> BTreeSet<WorkspaceId> {
        let idle = self
            .connectors
            .iter()
            .flat_map(|it| it.allocator.servers().iter().filter(|node| it.allocator.is_drained(**node)));
        let is_done = |server: &_| {
            self.zone_servers_of(*server).all(|(shared, node)| self.connectors[shared].allocator.is_drained(node))
        };
        idle.map(|node| node.workspace()).filter(is_done).collect()
    }

    /// Each connector on which a workspace instance has a zone server, by its index in `connectors`, and that server.
    fn zone_servers_of(&self, workspace: WorkspaceId) -> impl Iterator<Item = (usize, NodeId)> {
        let server = move |shared: &SharedConnector| {
            shared.allocator.servers().iter().copied().find(|it| it.workspace() == workspace)
        };
        self.connectors.iter().enumerate().filter_map(move |(place, shared)| Some((place, server(shared)?)))
    }

    /// The zones and load of each master, with the index of its connector.
    pub fn standings(&self) -> Vec<(usize, Standing)> {
        self.connectors
            .iter()
            .flat_map(|shared| shared.allocator.standings().into_iter().map(|it| (shared.sync, it)))
            .collect()
    }

    /// Handles a message that a node has sent to the registry. If it reports a turn, returns that with its
    /// connector.
    pub fn hear(&mut self, from: NodeId, bytes: &[u8]) -> Result<Option<(usize, OperationRun)>, Malformed> {
        let (Envelope { lane, .. }, content) = Envelope::open(bytes)?;
        let is_meant = |shared: &&mut SharedConnector| {
            matches!(lane, Lane::Sync { connector, .. } | Lane::Decided { connector } if usize::from(connector) == shared.sync)
                && shared.allocator.servers().contains(&from)
        };
        let shared =
            self.connectors.iter_mut().find(is_meant).ok_or(Malformed("a report that only a server may send"))?;
        if let Lane::Decided { .. } = lane {
            let schema = &self.plan.architecture().syncs[shared.sync].terms.schema;
            return Ok(Some((shared.sync, OperationRun::take(Decoder::new(content), schema)?)));
        }
        shared.allocator.on_report(from, content).map(|()| None)
    }

    /// Puts the new shard maps into an outbox. Each server must get a map before any message that another server sends
    /// after getting that map.
    pub fn publish(&mut self, now: Time, outbox: &mut Outbox) {
        for SharedConnector { sync, allocator, .. } in &mut self.connectors {
            let Some(shard_map) = allocator.publish() else { continue };
            let lane = Lane::Sync { connector: *sync as u16, epoch: message_epoch(&self.plan, *sync) };
            for server in allocator.servers() {
                outbox.push(*server, Delivery::Reliable, Envelope { lane, sent: now }, None, &shard_map);
            }
        }
    }
}
