//! Moves the masters of every entity that a write or a turn needs to the server that runs it, so that it commits
//! atomically.

use std::collections::{BTreeMap, BTreeSet};
use std::mem;

use plugsync_cccm::{Answer, Call, CallId, Context, Delivery, ProbeReporter, ReplicaEvent, TurnDecision};
use plugsync_workspace_model::{Effect, Footprint, Master, Outcome, ReadSet, Store, Time, Turn, WorkspaceId, Write};

use super::hand_over::HandOverCount;
use super::state::ServerState;
use super::step_split::Step;
use super::transactions::{Needs, Transaction, TransactionQueue};
use super::{MasteredItem, SCAN_LOCK, ZoneServer};
use crate::messages::{ClusterMessage, EntityClaim};

/// A step is reported with all that it could read, so the session log gets only a sample.
const STEP_REPORT_PERIOD: Time = Time::from_secs(5.0);

/// What a server does with a claim.
enum ClaimAction {
    /// The claim is already met, its claimant is gone, or it has come to the wrong server.
    Drop,
    /// The entity has been despawned, which the claimant may not know.
    AnswerGone,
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
        let entities = BTreeSet::from_iter(writes.iter().map(Write::entity));
        // What the writes spawn belongs to the writer, all of whose entities are here.
        let needs = Needs { topics: self.state.topics_of_missing(entities.iter().copied(), cx.store()), entities };
        if self.state.reserve(writer, needs, || Transaction::Writes(id, writes.into()), cx.store(), cx.now()) {
            self.with_module(cx, |module, cx| module.call(id, Call::Write { writer, writes }, cx))
        } else {
            Answer::Later
        }
    }

    pub(super) fn run_ready_transactions(&mut self, cx: &mut Context<'_>) {
        if self.state.transactions.is_empty() || !self.state.has_world {
            return;
        }
        let ready = self.state.transactions.ready(|needs| self.state.has_all(needs, cx.store()));
        for (workspace, TransactionQueue { since, transactions, .. }) in self.state.transactions.take(ready) {
            let length = transactions.len();
            for transaction in transactions {
                match transaction {
                    Transaction::Turn(turn) => self.with_module(cx, |module, cx| module.play(&turn, cx)),
                    Transaction::Admission(player) => self.admit_new_player(player, cx),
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
    pub(super) fn reserve(
        &mut self,
        workspace: WorkspaceId,
        needs: Needs,
        transaction: impl FnOnce() -> Transaction,
        store: &Store,
        now: Time,
    ) -> bool {
        for id in &needs.entities {
            self.transactions.pin(*id, now);
        }
        self.look_up(&needs.topics, now);
        let is_ready = self.can_run_for(workspace) && self.has_all(&needs, store);
        if !is_ready {
            self.transactions.defer(workspace, transaction(), needs, now);
        }
        is_ready
    }

    fn has_all(&self, needs: &Needs, store: &Store) -> bool {
        needs.topics.iter().all(|topic| self.holds(*topic)) && needs.entities.iter().all(|id| self.is_local(*id, store))
    }

    fn can_run_for(&self, workspace: WorkspaceId) -> bool {
        self.has_world && !self.transactions.is_waiting(workspace)
    }

    /// Decides whether a turn can run here now. It needs its footprint or, without one, all that it reads and writes,
    /// which is known only once it has been evaluated.
    pub(super) fn evaluate_or_defer(
        &mut self,
        turn: &Turn,
        store: &Store,
        now: Time,
        reporter: &mut dyn ProbeReporter,
    ) -> TurnDecision {
        let (player, footprint) = match turn {
            Turn::Step(_) => return self.decide_step(turn, store, now, reporter),
            Turn::Leave(player) | Turn::Pause(player) => (*player, None),
            Turn::Refusal(id, _) => (id.player, None),
            Turn::Act(it) => {
                (it.id.player, store.view().schema().rules().and_then(|rules| rules.touches(&it.bytes).ok()?))
            }
        };
        let entities = BTreeSet::from_iter(footprint.iter().flat_map(Footprint::reads).copied());
        let mut needs = Needs { topics: self.topics_of_missing(entities.iter().copied(), store), entities };
        let effect = (self.can_run_for(player) && self.has_all(&needs, store)).then(|| {
            reporter.evaluated(turn, false);
            let (effect, read) = store.evaluate_recording_reads(turn);
            if footprint.is_none() {
                needs.topics = self.topics_of_run(&read, store, now);
            }
            // A run that may have missed an entity says nothing of what the turn will need. A turn that writes nothing
            // can break no invariant, however old the states are that it has read.
            if needs.topics.iter().all(|topic| self.holds(*topic)) && !effect.writes.is_empty() {
                needs.entities.extend(effect.writes.iter().map(Write::entity));
                if footprint.is_none() {
                    needs
                        .entities
                        .extend(read.entities.iter().copied().chain(read.has_scanned_all.then_some(SCAN_LOCK)));
                }
            }
            (effect, read)
        });
        let is_ready = self.reserve(player, needs, || Transaction::Turn(turn.clone()), store, now);
        let Some((effect, read)) = effect.filter(|_| is_ready) else { return TurnDecision::Wait };
        reporter.report(ReplicaEvent::Committing { turn, effect: &effect, read: &read, store });
        TurnDecision::Adopt(effect)
    }

    /// Every server runs each step, and commits [its own part](super::step_split). A spawn that no changed entity has
    /// caused belongs to the server of its zone.
    fn decide_step(&mut self, turn: &Turn, store: &Store, now: Time, reporter: &mut dyn ProbeReporter) -> TurnDecision {
        let server = self.seat.node;
        // A drained host would commit nothing of a step.
        let is_drained =
            !self.locator.shard_map.serving.contains(&server) && store.masters().iter().all(|it| it.node != server);
        // A step must not move the avatar of a player who left with the last run.
        if is_drained || self.awaits_stored_world() || self.departures.has_own() {
            self.transactions.want_for_step(BTreeSet::new(), Vec::new(), server, now);
            return TurnDecision::Adopt(Effect { verdict: Ok(Outcome::Done), writes: Vec::new() });
        }
        reporter.evaluated(turn, false);
        let is_far = self.far_rows(store);
        let mut effect = store.evaluate_without(turn, &is_far);
        if now >= self.next_reported_step {
            self.next_reported_step = now + STEP_REPORT_PERIOD;
            let near = store.view().ids().iter().zip(&is_far).filter(|(_, is_far)| !**is_far);
            let read = ReadSet { entities: near.map(|(id, _)| *id).collect(), ..ReadSet::default() };
            reporter.report(ReplicaEvent::Committing { turn, effect: &effect, read: &read, store });
        }
        let split = Step { turn, store, server, is_motion: &self.is_motion, is_far: &is_far }.split(&effect.writes);
        Write::retain(&mut effect.writes, store.view().schema(), |id, spawned_at| match spawned_at {
            Some(point) => {
                // A step that finds a new zone empty could spawn what is already there.
                let is_in_own_zone = || {
                    self.locator.spawner_at(point, id) == Some(server)
                        && !self.barrier.is_arriving(self.locator.zone_at(point))
                };
                self.has_world && split.is_own_spawn.get(&id).copied().unwrap_or_else(is_in_own_zone)
            }
            None => self.is_local(id, store) && !split.waiting.contains(&id),
        });
        let partners = Vec::from_iter(split.partners.iter().filter_map(|id| Some((*id, self.master_of(*id, store)?))));
        self.transactions.want_for_step(split.waiting, partners, server, now);
        TurnDecision::Adopt(effect)
    }

    fn claim_action(&self, EntityClaim { since, by, entity, epoch, .. }: EntityClaim, store: &Store) -> ClaimAction {
        let node = self.seat.node;
        let is_removed = by != node && !self.dirty.knows(by);
        if is_removed || self.is_ownerless(entity) {
            return ClaimAction::Drop;
        } else if self.tombstones.has(MasteredItem::Entity(entity)) {
            return ClaimAction::AnswerGone;
        }
        let held = self.master_of(entity, store);
        // The claim's sender knew of a spawn or a hand-over that is still on its way here.
        let Some(master) = held.or(self.shadows.successors.get(entity)).filter(|master| master.epoch >= epoch) else {
            return ClaimAction::Keep;
        };
        let has_lost_track = held.is_none() && !self.dirty.knows(master.node);
        if master.node == by || !self.is_zone_server(master.node) || has_lost_track {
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
        let mut transactions = mem::take(&mut self.transactions);
        transactions.make_claims(self.seat.node, |id| self.master_of(id, cx.store()));
        self.transactions = transactions;
        let mut kept = Vec::new();
        let mut granted = BTreeMap::<_, HandOverCount>::new();
        let mut forwarded = BTreeMap::<_, Vec<_>>::new();
        for claim in self.transactions.take_claims() {
            match self.claim_action(claim, cx.store()) {
                ClaimAction::Drop => {}
                ClaimAction::AnswerGone => self.dirty.add_entity(claim.by, claim.entity),
                ClaimAction::Keep if claim.is_for_step => {}
                ClaimAction::Keep => kept.push(claim),
                ClaimAction::Forward(Master { node, epoch }) => {
                    forwarded.entry(node).or_default().push(EntityClaim { epoch, ..claim });
                }
                ClaimAction::Grant => {
                    let handed_over = self.hand_over_entity(claim.entity, claim.by, cx);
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
