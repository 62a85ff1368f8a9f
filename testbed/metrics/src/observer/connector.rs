//! The observer's state for one sync connector.

use std::collections::BTreeMap;

use plugsync_refinery::Plan;
use plugsync_runtime::first_state;
use plugsync_workspace_model::architecture::Masters;
use plugsync_workspace_model::{NodeId, OperationId, Time, WorkspaceId};

use super::reactions::ReactionTracker;
use super::rules_tracker::RulesTracker;
use super::tallies::{MetricSet, TallySet};
use super::true_interest::TrueInterest;

use crate::truth::Truth;
use crate::{ANSWER_TIMEOUT, Setup, Sight, Stays, Topic};

pub(super) struct ConnectorObserver<'a> {
    pub(super) name: String,
    /// The entities as their masters have them or, under rules, as the authority's turns leave them.
    pub(super) truth: Truth,
    pub(super) metric_set: MetricSet<'a>,
    /// The index of the authority's workspace.
    pub(super) servers: u16,
    pub(super) masters: Masters,
    /// The tallies of all instances of the authority's workspace.
    pub(super) server: TallySet,
    pub(super) replicas: BTreeMap<WorkspaceId, ReplicaTallies>,
    pub(super) rules_tracker: Option<RulesTracker>,
    pub(super) true_interest: Option<TrueInterest>,
    /// `None` unless a metric needs reactions.
    pub(super) reactions: Option<ReactionTracker>,
}

/// An instance of a workspace on the connector, other than the authority's.
pub(super) struct ReplicaTallies {
    /// The tallies of the replica's traffic and work.
    pub(super) tallies: TallySet,
    /// The encoded bytes to and from the replica since the driver last reported its link's traffic.
    pub(super) unreported_bytes: u64,
    pub(super) was_disconnected: bool,
}

impl<'a> ConnectorObserver<'a> {
    pub(super) fn new(plan: &Plan, index: usize, stays: &Stays, setup: &'a Setup) -> Self {
        let sync = &plan.architecture().syncs[index];
        let (metric_set, first) = (MetricSet::new(&setup.metrics, &sync.terms.schema), first_state(plan, index));
        let followers = Vec::from_iter(sync.stores.iter().filter(|id| **id != sync.authority).map(|id| id.workspace));
        let replicas = stays.keys().copied().filter(|id| followers.contains(&id.index.into()));
        Self {
            name: sync.terms.name.clone(),
            servers: sync.authority.workspace as u16,
            masters: sync.terms.masters,
            server: metric_set.new_tallies(),
            reactions: metric_set.asks_for(Topic::Reaction).then(ReactionTracker::default),
            replicas: replicas
                .map(|id| {
                    (
                        id,
                        ReplicaTallies {
                            tallies: metric_set.new_tallies(),
                            unreported_bytes: 0,
                            was_disconnected: false,
                        },
                    )
                })
                .collect(),
            rules_tracker: RulesTracker::of(first.view(), sync.terms.instances.clone()),
            true_interest: sync
                .terms
                .sending
                .interest
                .as_deref()
                .map(|it| TrueInterest::new(it, plan.architecture().eyes_of(index))),
            truth: Truth::new(first, &sync.terms.sending, setup.warp_threshold, metric_set.asks_for(Topic::Lag)),
            metric_set,
        }
    }

    /// Records a sight for a workspace's node, if the workspace is on this connector.
    pub(super) fn record_at(&mut self, workspace: WorkspaceId, sight: &Sight<'_>) {
        if workspace.index == self.servers {
            self.metric_set.record(sight, &mut self.server);
        } else if let Some(replica) = self.replicas.get_mut(&workspace) {
            self.metric_set.record(sight, &mut replica.tallies);
        }
    }

    #[inline]
    pub(super) fn count_message(&mut self, ends: [NodeId; 2], bytes: usize, states: usize) {
        for end in ends {
            match self.replicas.get_mut(&end.workspace()) {
                Some(replica) => {
                    replica.unreported_bytes += bytes as u64;
                    self.metric_set.record(&Sight::Traffic { bytes, states }, &mut replica.tallies);
                }
                None => self.metric_set.record(&Sight::ServerTraffic(bytes), &mut self.server),
            }
        }
    }

    /// Counts a message that the host has received and then sent on.
    pub(super) fn count_relayed(&mut self, bytes: usize) {
        for _ in 0..2 {
            self.metric_set.record(&Sight::ServerTraffic(bytes), &mut self.server);
        }
    }

    /// Notes an operation's final verdict, and returns the time since the operation was submitted.
    pub(super) fn settle(&mut self, id: OperationId, now: Time) -> Option<Time> {
        let wait = now - self.rules_tracker.as_mut()?.submitted.remove(&id)?;
        self.record_at(id.player, &Sight::Answer { is_in_time: wait <= ANSWER_TIMEOUT });
        Some(wait)
    }
}
