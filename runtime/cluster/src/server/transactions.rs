//! The writes and turns that are waiting for entities to move here, and other servers' claims on entities.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::mem;

use plugsync_cccm::CallId;
use plugsync_workspace_model::{EntityId, Master, NodeId, Time, Turn, WorkspaceId, Write, limits};

use crate::messages::{EntityClaim, Topic};

/// An entity stays where it was last needed for this long, so that a writer need not fetch it for every frame.
const PIN_DURATION: Time = Time::from_secs(2.0);

#[derive(Default)]
pub(super) struct PendingTransactions {
    queues: BTreeMap<WorkspaceId, TransactionQueue>,
    /// The entities that the last step needed here, with the time since when some step has waited.
    step: Option<(Time, BTreeSet<EntityId>)>,
    /// The entities that have been claimed, each with the `since` of that claim.
    asked: BTreeMap<EntityId, Time>,
    claims: BTreeSet<EntityClaim>,
    last_needed: BTreeMap<EntityId, Time>,
}

/// One workspace's pending transactions, in order.
pub(super) struct TransactionQueue {
    pub(super) since: Time,
    /// What the first transaction needs.
    needs: Needs,
    pub(super) transactions: VecDeque<Transaction>,
}

/// What must be at a server before it can run a transaction.
pub(super) struct Needs {
    /// The entities whose master it must be.
    pub(super) entities: BTreeSet<EntityId>,
    /// The topics whose entities it must hold.
    pub(super) topics: BTreeSet<Topic>,
}

pub(super) enum Transaction {
    Turn(Turn),
    Writes(CallId, Vec<Write>),
    /// The admission of a player who is given its entities back.
    Admission(NodeId),
}

impl PendingTransactions {
    pub(super) fn is_empty(&self) -> bool {
        self.queues.is_empty() && self.step.is_none()
    }

    pub(super) fn is_waiting(&self, workspace: WorkspaceId) -> bool {
        self.queues.contains_key(&workspace)
    }

    pub(super) fn defer(&mut self, workspace: WorkspaceId, transaction: Transaction, needs: Needs, now: Time) {
        self.queues
            .entry(workspace)
            .or_insert(TransactionQueue { since: now, needs, transactions: VecDeque::new() })
            .transactions
            .push_back(transaction);
    }

    /// Replaces the entities that steps wait for, and claims the `partners` from their masters.
    pub(super) fn want_for_step(
        &mut self,
        mut wanted: BTreeSet<EntityId>,
        partners: Vec<(EntityId, Master)>,
        by: NodeId,
        now: Time,
    ) {
        let since = self.step.as_ref().map_or(now, |(since, _)| *since);
        for (entity, Master { epoch, .. }) in partners {
            wanted.insert(entity);
            self.claims.insert(EntityClaim { since, by, entity, epoch, is_for_step: true });
        }
        self.last_needed.extend(wanted.iter().map(|id| (*id, now)));
        self.step = (!wanted.is_empty()).then_some((since, wanted));
    }

    /// The workspaces whose first transaction has all that it needs.
    pub(super) fn ready(&self, is_met: impl Fn(&Needs) -> bool) -> Vec<WorkspaceId> {
        self.queues.iter().filter(|(_, queue)| is_met(&queue.needs)).map(|(workspace, _)| *workspace).collect()
    }

    /// The topics that transactions are waiting with.
    pub(super) fn topics(&self) -> impl Iterator<Item = Topic> {
        self.queues.values().flat_map(|queue| &queue.needs.topics).copied()
    }

    /// Removes and returns the queues of some workspaces.
    pub(super) fn take(&mut self, workspaces: Vec<WorkspaceId>) -> Vec<(WorkspaceId, TransactionQueue)> {
        workspaces.iter().filter_map(|workspace| self.queues.remove_entry(workspace)).collect()
    }

    /// Restores a queue's `since` after a retry, if the retry made no progress and the queue is as long as before.
    pub(super) fn backdate(&mut self, workspace: WorkspaceId, since: Time, length: usize) {
        if let Some(it) = self.queues.get_mut(&workspace).filter(|it| it.transactions.len() == length) {
            it.since = since;
        }
    }

    pub(super) fn cancel(&mut self, workspace: WorkspaceId) {
        self.queues.remove(&workspace);
    }

    /// When the oldest transaction that needs an entity began to wait.
    pub(super) fn wanted_since(&self, id: EntityId) -> Option<Time> {
        let of_queues = self.queues.values().map(|queue| (queue.since, &queue.needs.entities));
        let of_step = self.step.iter().map(|(since, wanted)| (*since, wanted));
        of_queues.chain(of_step).filter(|(_, wanted)| wanted.contains(&id)).map(|(since, _)| since).min()
    }

    /// Claims each entity that is needed and is mastered elsewhere, unless a claim at least as old is already on its
    /// way.
    ///
    /// A claim is made only once between two [resets](Self::reset_claims), so a server that knows the entity's master may
    /// not drop it until the entity has moved to the claimant.
    pub(super) fn make_claims(&mut self, by: NodeId, master_of: impl Fn(EntityId) -> Option<Master>) {
        for TransactionQueue { since, needs, .. } in self.queues.values() {
            for &entity in &needs.entities {
                let Some(master) = master_of(entity).filter(|master| master.node != by) else { continue };
                if self.asked.get(&entity).is_none_or(|asked| since < asked) {
                    self.asked.insert(entity, *since);
                    self.claims.insert(EntityClaim {
                        since: *since,
                        by,
                        entity,
                        epoch: master.epoch,
                        is_for_step: false,
                    });
                }
            }
        }
    }

    pub(super) fn add_claims(&mut self, claims: Vec<EntityClaim>) {
        let room = limits::ENTITIES.saturating_sub(self.claims.len());
        self.claims.extend(claims.into_iter().take(room));
    }

    /// Removes and returns all claims, the oldest first.
    pub(super) fn take_claims(&mut self) -> BTreeSet<EntityClaim> {
        mem::take(&mut self.claims)
    }

    pub(super) fn on_arrived(&mut self, id: EntityId) {
        self.asked.remove(&id);
    }

    /// Has every claim made again, because some may have been sent to a server that is now dead.
    pub(super) fn reset_claims(&mut self) {
        self.asked.clear();
    }

    pub(super) fn pin(&mut self, id: EntityId, now: Time) {
        self.last_needed.insert(id, now);
    }

    pub(super) fn unpin(&mut self, id: EntityId) {
        self.last_needed.remove(&id);
    }

    pub(super) fn is_pinned(&self, id: EntityId) -> bool {
        self.last_needed.contains_key(&id) || self.wanted_since(id).is_some()
    }

    /// Unpins the entities that have not been needed for a while, and returns them. They may now move to where they
    /// belong.
    pub(super) fn unpin_unused(&mut self, now: Time) -> Vec<EntityId> {
        if self.queues.is_empty() {
            self.asked.clear();
        }
        self.last_needed.extract_if(.., |_, needed| now - *needed >= PIN_DURATION).map(|(id, _)| id).collect()
    }
}
