//! Brings the masters of all that a write or a turn needs to the keeper that runs it, so that it commits in one piece.

use std::collections::{BTreeMap, BTreeSet};

use plugsync_cccm::{Answer, Call, CallId, Context, Delivery, Host, TurnDecision};
use plugsync_workspace_model::{EntityId, Footprint, Master, NodeId, Store, Time, Turn, WorkspaceId, Write};

use super::errands::{Queue, Work};
use super::placing::Consignment;
use super::realm::Realm;
use super::{Keeper, Ward};
use crate::note::{Claim, Note};

/// Whether nothing needs to be fetched for an entity: its master is here, or it does not exist.
fn is_at_hand(id: EntityId, store: &Store, node: NodeId) -> bool {
    master_of(id, store).is_none_or(|master| master.node == node)
}

fn master_of(id: EntityId, store: &Store) -> Option<Master> {
    store.row(id).map(|row| store.masters()[row])
}

/// What a keeper does with a claim.
enum Handling {
    /// The claim is met, or its entity or its claimant is gone.
    Drop,
    /// It is looked at again after the next event.
    Keep,
    Forward(Master),
    Grant,
}

impl Keeper {
    pub(super) fn write(&mut self, id: CallId, writer: WorkspaceId, writes: &[Write], cx: &mut Context<'_>) -> Answer {
        if let Err(refusal) = self.realm.seat.permit(writer, writes) {
            return Answer::Now(Err(refusal));
        }
        let wanted = writes.iter().map(Write::entity).collect();
        if self.realm.reserve(writer, wanted, || Work::Writes(id, writes.into()), cx.store(), cx.now()) {
            self.inside(cx, |module, cx| module.call(id, Call::Write { writer, writes }, cx))
        } else {
            Answer::Later
        }
    }

    pub(super) fn run_errands(&mut self, cx: &mut Context<'_>) {
        if self.realm.errands.is_empty() || !self.realm.is_informed {
            return;
        }
        let ready = self.realm.errands.take_ready(|id| is_at_hand(id, cx.store(), self.seat.node));
        for (workspace, Queue { since, works, .. }) in ready {
            let length = works.len();
            for work in works {
                match work {
                    Work::Turn(turn) => self.inside(cx, |module, cx| module.play(&turn, cx)),
                    Work::Writes(id, writes) => {
                        if let Answer::Now(outcome) = self.write(id, workspace, &writes, cx) {
                            cx.answer(id, outcome);
                        }
                    }
                }
            }
            self.realm.errands.backdate(workspace, since, length);
        }
    }
}

impl Realm {
    /// Whether a workspace's work can be done now. If not, it is put off until the entities that it wants are here.
    fn reserve(
        &mut self,
        workspace: WorkspaceId,
        wanted: BTreeSet<EntityId>,
        work: impl FnOnce() -> Work,
        store: &Store,
        now: Time,
    ) -> bool {
        wanted.iter().for_each(|id| self.errands.need(*id, now));
        let is_ready = self.is_open_to(workspace) && wanted.iter().all(|id| is_at_hand(*id, store, self.seat.node));
        if !is_ready {
            self.errands.defer(workspace, work(), wanted, now);
        }
        is_ready
    }

    fn is_open_to(&self, workspace: WorkspaceId) -> bool {
        self.is_informed && !self.errands.is_waiting(workspace)
    }

    /// An operation needs its footprint. What else it writes is known only once it has been run.
    pub(super) fn judge(&mut self, turn: &Turn, store: &Store, now: Time, node: &mut dyn Host) -> TurnDecision {
        let (player, footprint) = match turn {
            Turn::Step(_) => return self.judge_step(turn, store, node),
            Turn::Leave(player) | Turn::Pause(player) => (*player, None),
            Turn::Refusal(id, _) => (id.player, None),
            Turn::Act(it) => {
                (it.id.player, store.view().schema().rules().and_then(|rules| rules.touches(&it.bytes).ok()?))
            }
        };
        let mut wanted = BTreeSet::from_iter(footprint.iter().flat_map(Footprint::reads).copied());
        let may_run = self.is_open_to(player) && wanted.iter().all(|id| is_at_hand(*id, store, self.seat.node));
        let effect = may_run.then(|| {
            node.evaluated(turn, false);
            store.evaluate(turn, None)
        });
        wanted.extend(effect.iter().flat_map(|effect| &effect.writes).map(Write::entity));
        let is_ready = self.reserve(player, wanted, || Work::Turn(turn.clone()), store, now);
        effect.filter(|_| is_ready).map_or(TurnDecision::Wait, TurnDecision::Adopt)
    }

    /// Every keeper runs each step. It keeps the writes to its own entities, and the spawns in its own zones.
    fn judge_step(&self, turn: &Turn, store: &Store, node: &mut dyn Host) -> TurnDecision {
        node.evaluated(turn, false);
        let (mut effect, keeper) = (store.evaluate(turn, None), self.seat.node);
        Write::retain(&mut effect.writes, store.view().schema(), |id, spawned_at| match spawned_at {
            Some(point) => self.is_informed && self.atlas.founder_at(point, id) == Some(keeper),
            None => is_at_hand(id, store, keeper),
        });
        TurnDecision::Adopt(effect)
    }

    fn handling_of(&self, Claim { since, by, entity, epoch }: Claim, store: &Store) -> Handling {
        let node = self.seat.node;
        let is_struck_off = by != node && !self.gazette.knows(by);
        if is_struck_off || self.graves.has(Ward::Entity(entity)) || self.is_ownerless(entity) {
            return Handling::Drop;
        }
        // The claim's sender knew of a spawn or a hand-over that is still on its way here.
        let Some(master) = master_of(entity, store).filter(|master| master.epoch >= epoch) else {
            return Handling::Keep;
        };
        if master.node == by || !self.may_keep(master.node) {
            Handling::Drop
        } else if self.gazette.knows(master.node) {
            Handling::Forward(master)
        } else if master.node == node && self.errands.wanted_since(entity).is_none_or(|ours| (since, by) < (ours, node))
        {
            Handling::Grant
        } else {
            // Older work here needs the entity, or its master has died and the next has not been named yet.
            Handling::Keep
        }
    }

    /// Grants each claim that no older work here stands against, and sends the others on towards their entities.
    pub(super) fn serve_claims(&mut self, cx: &mut Context<'_>) {
        self.errands.make_claims(self.seat.node, |id| master_of(id, cx.store()));
        let (mut kept, mut granted, mut sent_on) =
            (Vec::new(), BTreeMap::<_, Consignment>::new(), BTreeMap::<_, Vec<_>>::new());
        for claim in self.errands.take_claims() {
            match self.handling_of(claim, cx.store()) {
                Handling::Drop => {}
                Handling::Keep => kept.push(claim),
                Handling::Forward(Master { node, epoch }) => {
                    sent_on.entry(node).or_default().push(Claim { epoch, ..claim });
                }
                Handling::Grant => {
                    let handed_over = self.sign_over(claim.entity, claim.by, cx.store_mut());
                    granted.entry(claim.by).or_default().entities += handed_over;
                }
            }
        }
        self.errands.add_claims(kept);
        let has_granted = !granted.is_empty();
        granted.into_iter().for_each(|(to, consignment)| self.ship(to, consignment, cx));
        for (to, claims) in sent_on {
            cx.send(to, Delivery::Reliable, self.message.begin(&Note::Fetch(claims)));
        }
        // Younger work here may want back what has just gone.
        if has_granted && !self.errands.is_empty() {
            self.serve_claims(cx);
        }
    }
}
