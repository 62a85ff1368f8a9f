//! In a divided world: which peers hold which of this server's entities, and which shadows this server holds for whom.
//!
//! Each link keeps its own account. An entity that a server has sent a peer stays there until that server *withdraws* it,
//! and a shadow is evicted once every sender has. So every shadow has a sender that will update it or withdraw it.

use std::collections::{BTreeMap, BTreeSet};
use std::mem;

use plugsync_workspace_model::{EntityId, Master, NodeId, Time};

use super::peers_by_key::PeersByKey;
use super::recent::RecentFacts;

/// After a hand-over or a failover, nothing is withdrawn for this long. The new master's states arrive meanwhile, so no
/// entity leaves a player's screen.
pub(super) const OVERLAP: Time = Time::from_secs(1.0);

#[derive(Default)]
pub(super) struct ShadowTable {
    /// The peers that have been sent an entity from here.
    pub(super) holders: PeersByKey<EntityId>,
    /// The peers that have sent an entity here.
    pub(super) senders: PeersByKey<EntityId>,
    /// The entities that have been handed over, and that this server still answers for.
    handed_over: BTreeMap<EntityId, HandOverState>,
    /// To whom this server has handed each entity. Without it, a late message that names this server would make it the
    /// master of an evicted entity a second time.
    pub(super) successors: RecentFacts<EntityId, Master>,
    /// The entities that may no longer be needed here, or at a holder.
    pub(super) to_review: BTreeSet<EntityId>,
}

#[derive(Clone, Copy)]
enum HandOverState {
    /// The next master has yet to send the entity back, which shows that it has arrived.
    InTransit(Master),
    ArrivedAt(Time),
}

impl ShadowTable {
    /// Keeps an entity until its `next` master has it.
    pub(super) fn await_arrival(&mut self, id: EntityId, next: Master) {
        self.handed_over.insert(id, HandOverState::InTransit(next));
    }

    /// Keeps an entity for the [`OVERLAP`].
    pub(super) fn begin_overlap(&mut self, id: EntityId, now: Time) {
        self.handed_over.insert(id, HandOverState::ArrivedAt(now));
    }

    pub(super) fn is_handed_over(&self, id: EntityId) -> bool {
        self.handed_over.contains_key(&id)
    }

    /// Records that a peer has sent an entity, whose master it knows at `epoch`.
    pub(super) fn on_received(&mut self, id: EntityId, from: NodeId, epoch: u32, now: Time) {
        self.senders.add(id, from);
        if let Some(HandOverState::InTransit(next)) = self.handed_over.get(&id)
            && next.node == from
            && next.epoch <= epoch
        {
            self.begin_overlap(id, now);
        }
    }

    /// Forgets an entity that is gone, and returns the peers that may still have it.
    pub(super) fn forget(&mut self, id: EntityId) -> Vec<NodeId> {
        self.handed_over.remove(&id);
        [self.holders.remove_if(id, |_| true), self.senders.remove_if(id, |_| true)].concat()
    }

    /// Forgets the peers that have died.
    pub(super) fn retain_peers(&mut self, is_peer: impl Fn(NodeId) -> bool) {
        self.holders.retain_peers(&is_peer);
        self.senders.retain_peers(&is_peer);
        self.handed_over.retain(|_, state| !matches!(state, HandOverState::InTransit(next) if !is_peer(next.node)));
    }

    /// Takes the entities that are due for a review.
    pub(super) fn take_due(&mut self, now: Time) -> BTreeSet<EntityId> {
        self.successors.expire(now);
        let is_over = |_: &_, state: &mut _| matches!(*state, HandOverState::ArrivedAt(at) if now - at >= OVERLAP);
        self.to_review.extend(self.handed_over.extract_if(.., is_over).map(|(id, _)| id));
        mem::take(&mut self.to_review)
    }
}
