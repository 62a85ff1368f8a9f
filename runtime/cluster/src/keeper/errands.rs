//! The writes and turns that wait for entities, and the other keepers' wishes for those that are here.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::mem;

use plugsync_cccm::CallId;
use plugsync_workspace_model::{EntityId, Master, NodeId, Time, Turn, WorkspaceId, Write, limits};

use crate::note::Claim;

/// An entity stays where it was last needed for this long, so that a writer need not fetch it for every frame.
const DWELL: Time = Time::from_secs(2.0);

#[derive(Default)]
pub(super) struct Errands {
    queues: BTreeMap<WorkspaceId, Queue>,
    /// The entities that have been asked for, each with the age of that claim.
    asked: BTreeMap<EntityId, Time>,
    claims: BTreeSet<Claim>,
    last_needed: BTreeMap<EntityId, Time>,
}

/// One workspace's work, in order.
pub(super) struct Queue {
    pub(super) since: Time,
    /// All that the first needs, wherever it is.
    wanted: BTreeSet<EntityId>,
    pub(super) works: VecDeque<Work>,
}

pub(super) enum Work {
    Turn(Turn),
    Writes(CallId, Vec<Write>),
}

impl Errands {
    pub(super) fn is_empty(&self) -> bool {
        self.queues.is_empty()
    }

    pub(super) fn is_waiting(&self, workspace: WorkspaceId) -> bool {
        self.queues.contains_key(&workspace)
    }

    pub(super) fn defer(&mut self, workspace: WorkspaceId, work: Work, wanted: BTreeSet<EntityId>, now: Time) {
        self.queues
            .entry(workspace)
            .or_insert(Queue { since: now, wanted, works: VecDeque::new() })
            .works
            .push_back(work);
    }

    /// Takes out the queues whose first work has all that it wanted.
    pub(super) fn take_ready(&mut self, is_at_hand: impl Fn(EntityId) -> bool) -> Vec<(WorkspaceId, Queue)> {
        self.queues.extract_if(.., |_, queue| queue.wanted.iter().all(|id| is_at_hand(*id))).collect()
    }

    /// Lets a queue keep its age, if it is as long as before it was tried.
    pub(super) fn backdate(&mut self, workspace: WorkspaceId, since: Time, length: usize) {
        self.queues
            .get_mut(&workspace)
            .filter(|it| it.works.len() == length)
            .into_iter()
            .for_each(|it| it.since = since);
    }

    pub(super) fn cancel(&mut self, workspace: WorkspaceId) {
        self.queues.remove(&workspace);
    }

    /// Since when the oldest work that wants an entity has waited.
    pub(super) fn wanted_since(&self, id: EntityId) -> Option<Time> {
        self.queues.values().filter(|queue| queue.wanted.contains(&id)).map(|queue| queue.since).min()
    }

    /// Makes a claim for each entity that is wanted and is mastered elsewhere, unless one as old is on its way.
    ///
    /// A claim is made only once, so no keeper may drop it until its entity has gone to the claimant, or is despawned.
    pub(super) fn make_claims(&mut self, by: NodeId, master_of: impl Fn(EntityId) -> Option<Master>) {
        for Queue { since, wanted, .. } in self.queues.values() {
            for &entity in wanted {
                let Some(master) = master_of(entity).filter(|master| master.node != by) else { continue };
                if self.asked.get(&entity).is_none_or(|asked| since < asked) {
                    self.asked.insert(entity, *since);
                    self.claims.insert(Claim { since: *since, by, entity, epoch: master.epoch });
                }
            }
        }
    }

    pub(super) fn add_claims(&mut self, claims: Vec<Claim>) {
        let room = limits::ENTITIES.saturating_sub(self.claims.len());
        self.claims.extend(claims.into_iter().take(room));
    }

    /// The oldest first.
    pub(super) fn take_claims(&mut self) -> BTreeSet<Claim> {
        mem::take(&mut self.claims)
    }

    pub(super) fn receive(&mut self, id: EntityId) {
        self.asked.remove(&id);
    }

    /// Has every claim made again, since some may have gone to a keeper that is dead.
    pub(super) fn doubt_claims(&mut self) {
        self.asked.clear();
    }

    pub(super) fn need(&mut self, id: EntityId, now: Time) {
        self.last_needed.insert(id, now);
    }

    pub(super) fn release(&mut self, id: EntityId) {
        self.last_needed.remove(&id);
    }

    pub(super) fn pins(&self, id: EntityId) -> bool {
        self.last_needed.contains_key(&id) || self.wanted_since(id).is_some()
    }

    /// Returns the entities that may now go where they belong.
    pub(super) fn release_the_unused(&mut self, now: Time) -> Vec<EntityId> {
        if self.queues.is_empty() {
            self.asked.clear();
        }
        self.last_needed.extract_if(.., |_, needed| now - *needed >= DWELL).map(|(id, _)| id).collect()
    }
}
