//! Moves the masters of every entity that a write or a turn needs to the server that runs it, so that it commits
//! atomically.

use std::collections::{BTreeMap, BTreeSet};

use plugsync_cccm::{Answer, Call, CallId, Context, Delivery, ProbeReporter, TurnDecision};
use plugsync_workspace_model::{EntityId, Footprint, Master, NodeId, Store, Time, Turn, WorkspaceId, Write};

use super::hand_over::HandOverCount;
use super::state::ServerState;
use super::transactions::{Transaction, TransactionQueue};
use super::{MasteredItem, ZoneServer};
use crate::messages::{ClusterMessage, EntityClaim};

/// Whether nothing needs to be fetched for an entity: its master is here, or it does not exist.
fn is_local(id: EntityId, store: &Store, node: NodeId) -> bool {
    master_of(id, store).is_none_or(|master| master.node == node)
}

fn master_of(id: EntityId, store: &Store) -> Option<Master> {
    store.row(id).map(|row| store.masters()[row])
}

/// What a server does with a claim.
enum ClaimAction {
    /// The claim is already met, or its entity or its claimant is gone.
    Drop,
    /// The claim is examined again after the next event.
    Keep,
    Forward(Master),
    Grant,
}

impl ZoneServer {
    pub(super) fn write(&mut self, id: CallId, writer: WorkspaceId, writes: &[Write], cx: &mut Context<'_>) -> Answer {
        if let Err(refusal) = self.state.seat.permit(writer, writes) {
            return Answer::Now(Err(refusal));
        }
        let wanted = writes.iter().map(Write::entity).collect();
        if self.state.reserve(writer, wanted, || Transaction::Writes(id, writes.into()), cx.store(), cx.now()) {
            self.with_module(cx, |module, cx| module.call(id, Call::Write { writer, writes }, cx))
        } else {
            Answer::Later
        }
    }

    pub(super) fn run_ready_transactions(&mut self, cx: &mut Context<'_>) {
        if self.state.transactions.is_empty() || !self.state.has_world {
            return;
        }
        let ready = self.state.transactions.take_ready(|id| is_local(id, cx.store(), self.seat.node));
        for (workspace, TransactionQueue { since, transactions, .. }) in ready {
            let length = transactions.len();
            for transaction in transactions {
                match transaction {
                    Transaction::Turn(turn) => self.with_module(cx, |module, cx| module.play(&turn, cx)),
                    Transaction::Writes(id, writes) => {
                        if let Answer::Now(outcome) = self.write(id, workspace, &writes, cx) {
                            cx.answer(id, outcome);
                        }
                    }
                }
            }
            self.state.transactions.backdate(workspace, since, length);
        }
    }
}

impl ServerState {
    /// Whether a workspace's transaction can run now. If it cannot, it is queued until the entities that it needs are
    /// here.
    fn reserve(
        &mut self,
        workspace: WorkspaceId,
        wanted: BTreeSet<EntityId>,
        transaction: impl FnOnce() -> Transaction,
        store: &Store,
        now: Time,
    ) -> bool {
        for id in &wanted {
            self.transactions.pin(*id, now);
        }
        let is_ready = self.can_run_for(workspace) && wanted.iter().all(|id| is_local(*id, store, self.seat.node));
        if !is_ready {
            self.transactions.defer(workspace, transaction(), wanted, now);
        }
        is_ready
    }

    fn can_run_for(&self, workspace: WorkspaceId) -> bool {
        self.has_world && !self.transactions.is_waiting(workspace)
    }

    /// Decides whether a turn can run here now. An operation needs its footprint, and whatever else it writes, which is
    /// known only once it has been evaluated.
    pub(super) fn evaluate_or_defer(
        &mut self,
        turn: &Turn,
        store: &Store,
        now: Time,
        reporter: &mut dyn ProbeReporter,
    ) -> TurnDecision {
        let (player, footprint) = match turn {
            Turn::Step(_) => return self.decide_step(turn, store, reporter),
            Turn::Leave(player) | Turn::Pause(player) => (*player, None),
            Turn::Refusal(id, _) => (id.player, None),
            Turn::Act(it) => {
                (it.id.player, store.view().schema().rules().and_then(|rules| rules.touches(&it.bytes).ok()?))
            }
        };
        let mut wanted = BTreeSet::from_iter(footprint.iter().flat_map(Footprint::reads).copied());
        let may_run = self.can_run_for(player) && wanted.iter().all(|id| is_local(*id, store, self.seat.node));
        let effect = may_run.then(|| {
            reporter.evaluated(turn, false);
            store.evaluate(turn, None)
        });
        wanted.extend(effect.iter().flat_map(|effect| &effect.writes).map(Write::entity));
        let is_ready = self.reserve(player, wanted, || Transaction::Turn(turn.clone()), store, now);
        effect.filter(|_| is_ready).map_or(TurnDecision::Wait, TurnDecision::Adopt)
    }

    /// Every server runs each step. It keeps only the writes to its own entities, and the spawns in its own zones.
    fn decide_step(&self, turn: &Turn, store: &Store, reporter: &mut dyn ProbeReporter) -> TurnDecision {
        reporter.evaluated(turn, false);
        let mut effect = store.evaluate(turn, None);
        let server = self.seat.node;
        Write::retain(&mut effect.writes, store.view().schema(), |id, spawned_at| match spawned_at {
            Some(point) => self.has_world && self.locator.spawner_at(point, id) == Some(server),
            None => is_local(id, store, server),
        });
        TurnDecision::Adopt(effect)
    }

    fn claim_action(&self, EntityClaim { since, by, entity, epoch }: EntityClaim, store: &Store) -> ClaimAction {
        let node = self.seat.node;
        let is_removed = by != node && !self.dirty.knows(by);
        if is_removed || self.tombstones.has(MasteredItem::Entity(entity)) || self.is_ownerless(entity) {
            return ClaimAction::Drop;
        }
        // The claim's sender knew of a spawn or a hand-over that is still on its way here.
        let Some(master) = master_of(entity, store).filter(|master| master.epoch >= epoch) else {
            return ClaimAction::Keep;
        };
        if master.node == by || !self.is_zone_server(master.node) {
            ClaimAction::Drop
        } else if self.dirty.knows(master.node) {
            ClaimAction::Forward(master)
        } else if master.node == node
            && self.transactions.wanted_since(entity).is_none_or(|ours| (since, by) < (ours, node))
        {
            ClaimAction::Grant
        } else {
            // An older transaction here needs the entity, or its master has died and the next has not been named yet.
            ClaimAction::Keep
        }
    }

    /// Grants each claim that no older transaction here conflicts with, and forwards claims on entities that are
    /// mastered elsewhere.
    pub(super) fn serve_claims(&mut self, cx: &mut Context<'_>) {
        self.transactions.make_claims(self.seat.node, |id| master_of(id, cx.store()));
        let mut kept = Vec::new();
        let mut granted = BTreeMap::<_, HandOverCount>::new();
        let mut forwarded = BTreeMap::<_, Vec<_>>::new();
        for claim in self.transactions.take_claims() {
            match self.claim_action(claim, cx.store()) {
                ClaimAction::Drop => {}
                ClaimAction::Keep => kept.push(claim),
                ClaimAction::Forward(Master { node, epoch }) => {
                    forwarded.entry(node).or_default().push(EntityClaim { epoch, ..claim });
                }
                ClaimAction::Grant => {
                    let handed_over = self.hand_over_entity(claim.entity, claim.by, cx.store_mut());
                    granted.entry(claim.by).or_default().entities += handed_over;
                }
            }
        }
        self.transactions.add_claims(kept);
        let has_granted = !granted.is_empty();
        for (to, count) in granted {
            self.send_hand_over(to, count, cx);
        }
        for (to, claims) in forwarded {
            cx.send(to, Delivery::Reliable, self.message.begin(&ClusterMessage::Fetch(claims)));
        }
        // A younger transaction here may have to claim back an entity that has just been granted.
        if has_granted && !self.transactions.is_empty() {
            self.serve_claims(cx);
        }
    }
}
