//! Who is in a game, and so who must be able to reach whom. The testbed has one, and so has a live game's host.

use std::collections::BTreeSet;
use std::sync::Arc;

use plugsync_cccm::Delivery;
use plugsync_cccm::wire::Malformed;
use plugsync_cluster::{Standing, ZoneAllocator, is_keeper};
use plugsync_refinery::{Plan, RoleId};
use plugsync_workspace_model::{NodeId, Problem, Time, WorkspaceId};

use crate::envelope::{Envelope, Lane};
use crate::roster::{authority, is_spread};
use crate::{Outbox, contacts};

/// The judge of who is alive, for the connectors that have several masters. Nodes know it as [`NodeId::REGISTRY`].
///
/// After any change, a driver must [`publish`](Self::publish) before it delivers another message.
#[derive(Debug)]
pub struct Registry {
    plan: Arc<Plan>,
    desks: Vec<Desk>,
}

/// One such connector.
#[derive(Debug)]
struct Desk {
    sync: usize,
    registrar: ZoneAllocator,
    tenants: BTreeSet<NodeId>,
}

impl Registry {
    /// One that knows of no node yet.
    pub fn new(plan: Arc<Plan>) -> Self {
        let syncs = plan.architecture().syncs.iter().enumerate().filter(|(sync, _)| is_spread(&plan, *sync));
        let desks = syncs.map(|(sync, it)| Desk {
            sync,
            registrar: ZoneAllocator::new(&it.placement),
            tenants: BTreeSet::new(),
        });
        Self { desks: desks.collect(), plan }
    }

    /// Adds a node, and returns the pairs that must each be told that the other has joined. The first depends on the second.
    pub fn enter(&mut self, node: NodeId) -> BTreeSet<(NodeId, NodeId)> {
        let (plan, mut pairs) = (&self.plan, BTreeSet::new());
        pairs.extend(contacts(plan, node).into_iter().map(|contact| (node, contact)));
        for Desk { sync, registrar, tenants } in &mut self.desks {
            let connector = &plan.architecture().syncs[*sync];
            if connector.stores.iter().all(|store| plan.home(*store) != RoleId::of(node)) {
                continue;
            }
            pairs.extend(registrar.keepers().iter().map(|keeper| (node, *keeper)));
            if is_keeper(&connector.terms, authority(plan, *sync), node) {
                pairs.extend(tenants.iter().map(|tenant| (*tenant, node)));
                registrar.enter(node);
            } else {
                tenants.insert(node);
            }
        }
        pairs
    }

    /// Strikes a node off, once its peers have been told that it has left.
    pub fn leave(&mut self, node: NodeId) {
        for Desk { registrar, tenants, .. } in &mut self.desks {
            registrar.leave(node);
            tenants.remove(&node);
        }
    }

    /// Whether the game can go on without a workspace instance.
    pub(crate) fn can_spare(&self, workspace: WorkspaceId) -> bool {
        let has_other = |desk: &Desk| desk.registrar.keepers().iter().any(|keeper| keeper.workspace() != workspace);
        !self.plan.is_irreplaceable(workspace.index) && self.desks.iter().all(has_other)
    }

    /// Has a server of a cluster give up all that it has. It is then among the [drained](Self::drained).
    pub fn drain(&mut self, server: WorkspaceId) -> Result<(), Problem> {
        let (name, kept) = (self.plan.workspace_name(server), Vec::from_iter(self.kept_by(server)));
        if !self.plan.is_cluster(server.index) || kept.is_empty() {
            let message = format!("`{name}` is no running server of a cluster");
            return Err(Problem::new(message, "name one of a connector with `placement: Cluster`"));
        } else if kept.iter().any(|(desk, node)| !self.desks[*desk].registrar.can_drain(*node)) {
            return Err(Problem::new(
                format!("`{name}` is the last server that is not being drained"),
                "add another first",
            ));
        }
        kept.into_iter().for_each(|(desk, node)| self.desks[desk].registrar.drain(node));
        Ok(())
    }

    /// The servers that have nothing left, and may be stopped.
    pub fn drained(&self) -> BTreeSet<WorkspaceId> {
        let idle = self
            .desks
            .iter()
            .flat_map(|it| it.registrar.keepers().iter().filter(|node| it.registrar.is_drained(**node)));
        let is_done =
            |server: &_| self.kept_by(*server).all(|(desk, node)| self.desks[desk].registrar.is_drained(node));
        idle.map(|node| node.workspace()).filter(is_done).collect()
    }

    /// Each desk at which a workspace instance has a keeper, and that keeper.
    fn kept_by(&self, workspace: WorkspaceId) -> impl Iterator<Item = (usize, NodeId)> {
        let keeper = move |desk: &Desk| desk.registrar.keepers().iter().copied().find(|it| it.workspace() == workspace);
        self.desks.iter().enumerate().filter_map(move |(place, desk)| Some((place, keeper(desk)?)))
    }

    /// How each master stands, with the place of its connector.
    pub fn standings(&self) -> Vec<(usize, Standing)> {
        self.desks.iter().flat_map(|desk| desk.registrar.standings().into_iter().map(|it| (desk.sync, it))).collect()
    }

    /// Takes a message that a node has sent it.
    pub fn hear(&mut self, from: NodeId, bytes: &[u8]) -> Result<(), Malformed> {
        let (Envelope { lane, .. }, content) = Envelope::open(bytes)?;
        let is_meant = |desk: &&mut Desk| {
            matches!(lane, Lane::Sync { connector, .. } if usize::from(connector) == desk.sync)
                && desk.registrar.keepers().contains(&from)
        };
        let desk = self.desks.iter_mut().find(is_meant).ok_or(Malformed("a report that only a server may send"))?;
        desk.registrar.hear(from, content)
    }

    /// Puts its news into an outbox. Every node must get it before anything that another sends after getting it.
    pub fn publish(&mut self, now: Time, outbox: &mut Outbox) {
        for Desk { sync, registrar, .. } in &mut self.desks {
            let Some(chart) = registrar.publish() else { continue };
            let lane = Lane::Sync { connector: *sync as u16, epoch: self.plan.epochs()[*sync] };
            for keeper in registrar.keepers() {
                outbox.push(*keeper, Delivery::Reliable, Envelope { lane, sent: now }, None, &chart);
            }
        }
    }
}
