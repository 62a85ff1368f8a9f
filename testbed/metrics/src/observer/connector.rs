//! What the probe keeps for one sync connector.

use std::collections::BTreeMap;

use plugsync_refinery::Plan;
use plugsync_runtime::first_state;
use plugsync_workspace_model::architecture::Masters;
use plugsync_workspace_model::{NodeId, OperationId, Time, WorkspaceId};

use super::horizon::Horizon;
use super::ledger::{Ledger, Meters};
use super::umpire::Umpire;
use super::{PATIENCE, Setup, Stays};
use crate::truth::Truth;
use crate::{Sight, Topic};

pub(super) struct Connector<'a> {
    /// The entities as their masters have them or, under rules, as the authority's turns leave them.
    pub(super) truth: Truth,
    pub(super) meters: Meters<'a>,
    /// The authority's workspace.
    pub(super) servers: u16,
    pub(super) masters: Masters,
    /// The work of all its instances.
    pub(super) server: Ledger,
    pub(super) replicas: BTreeMap<WorkspaceId, Replica>,
    pub(super) umpire: Option<Umpire>,
    pub(super) horizon: Option<Horizon>,
}

/// An instance of any other workspace on the connector.
pub(super) struct Replica {
    /// Its traffic and its work.
    pub(super) ledger: Ledger,
    /// The encoded bytes to and from it since the driver last reported what its link has carried.
    pub(super) unreported_bytes: u64,
}

impl<'a> Connector<'a> {
    pub(super) fn new(plan: &Plan, place: usize, stays: &Stays, setup: &'a Setup) -> Self {
        let sync = &plan.architecture().syncs[place];
        let (meters, first) = (Meters::new(&setup.metrics, &sync.terms.schema), first_state(plan, place));
        let followers = Vec::from_iter(sync.stores.iter().filter(|id| **id != sync.authority).map(|id| id.workspace));
        let replicas = stays.keys().copied().filter(|id| followers.contains(&id.index.into()));
        Self {
            servers: sync.authority.workspace as u16,
            masters: sync.terms.masters,
            server: meters.ledger(),
            replicas: replicas.map(|id| (id, Replica { ledger: meters.ledger(), unreported_bytes: 0 })).collect(),
            umpire: Umpire::of(first.view(), sync.terms.instances.clone()),
            horizon: sync.terms.sending.interest.as_deref().map(Horizon::new),
            truth: Truth::new(first, &sync.terms.sending, setup.warp_threshold, meters.asks_for(Topic::Lag)),
            meters,
        }
    }

    /// Counts a sight for a workspace's node, if the workspace is on this connector.
    pub(super) fn show_at(&mut self, workspace: WorkspaceId, sight: &Sight<'_>) {
        if workspace.index == self.servers {
            self.meters.show(sight, &mut self.server);
        } else if let Some(replica) = self.replicas.get_mut(&workspace) {
            self.meters.show(sight, &mut replica.ledger);
        }
    }

    #[inline]
    pub(super) fn count_message(&mut self, ends: [NodeId; 2], bytes: usize, states: usize) {
        for end in ends {
            match self.replicas.get_mut(&end.workspace()) {
                Some(replica) => {
                    replica.unreported_bytes += bytes as u64;
                    self.meters.show(&Sight::Traffic { bytes, states }, &mut replica.ledger);
                }
                None => self.meters.show(&Sight::ServerTraffic(bytes), &mut self.server),
            }
        }
    }

    /// Notes an operation's final verdict, and returns how long that took.
    pub(super) fn settle(&mut self, id: OperationId, now: Time) -> Option<Time> {
        let wait = now - self.umpire.as_mut()?.submitted.remove(&id)?;
        self.show_at(id.player, &Sight::Answer { is_in_time: wait <= PATIENCE });
        Some(wait)
    }
}
