//! Replaces a connector's module while the game runs, so that no write is lost or done twice. Modules take no part.
//!
//! The authority changes first, and keeps its store. Each other workspace then joins the new module as a latecomer:
//!
//! 1. If it may own entities, it is told to *yield*. It holds its actors' calls, and sends its *estate*: the entities
//!    that it is the master of. The authority writes what it had not heard yet, through the new module.
//! 2. It is told to *begin*, with an empty copy, which the new module fills.
//! 3. It is told to *resume*, and which of its operations were decided. It puts the rest, and the held calls, to the
//!    new module.
//!
//! These steps travel in order with the old module's answers. So a call that still waits when the first of them arrives
//! has not taken effect, and never will.
//!
//! New rules take the same way. The authority changes to them between two turns, and every copy starts again from there.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::Arc;

use plugsync_cccm::wire::{Decoder, Malformed};
use plugsync_cccm::{Answer, Call, CallId, Delivery, PeerEvent, VerdictHistory};
use plugsync_refinery::{Plan, RoleId};
use plugsync_workspace_model::architecture::Ownership;
use plugsync_workspace_model::{NodeId, View, WorkspaceId, Write};

use super::actors::Route;
use super::{Io, Node, estate};
use crate::Observation;
use crate::envelope::{Lane, Step};
use crate::roster::{authority, depends_on, empty_copy};

/// The caller of the writes that an estate leads to. No actor has this number.
pub(super) const EXECUTOR: u32 = u32::MAX;
/// A node that is further behind its authority than this many swaps cannot follow it.
const MOST_SWAPS_BEHIND: usize = 1000;

/// How far one connector's swaps have got.
#[derive(Default)]
pub(super) struct Swaps {
    /// Elsewhere than at the authority: the plans whose module has not begun here yet, oldest first.
    coming: VecDeque<Arc<Plan>>,
    /// The plan whose module has begun, until its calls resume.
    begun: Option<Arc<Plan>>,
    /// At the authority: the workspaces that have not joined the new module yet.
    awaited: BTreeMap<WorkspaceId, Awaited>,
}

enum Awaited {
    Estate,
    Commit(Vec<Write>),
}

impl Swaps {
    pub(super) fn awaits(&self, workspace: WorkspaceId) -> bool {
        self.awaited.contains_key(&workspace)
    }

    pub(super) fn forget(&mut self, workspace: WorkspaceId) {
        self.awaited.remove(&workspace);
    }
}

impl Node {
    /// Acts on a connector's new epoch in the node's plan, which perhaps `amends` its rules.
    pub(super) fn start_swap(&mut self, sync: usize, amends: bool, io: &mut Io<'_, '_>) {
        if authority(&self.plan, sync) == self.id {
            self.lead_swap(sync, amends, io);
        } else if depends_on(&self.plan, RoleId::of(self.id), sync) {
            let coming = &mut self.swaps[sync].coming;
            coming.drain(..coming.len().saturating_sub(MOST_SWAPS_BEHIND));
            coming.push_back(Arc::clone(&self.plan));
        }
    }

    fn lead_swap(&mut self, sync: usize, amends: bool, io: &mut Io<'_, '_>) {
        let (Some(copy), plan) = (self.copy_on(sync), Arc::clone(&self.plan)) else { return };
        self.suspend(sync, io);
        self.clear_up(sync, copy, io);
        if amends {
            self.copies[copy].store.amend(&plan.architecture().syncs[sync].terms.schema);
            io.observe(Some(sync), Observation::Amended(&self.copies[copy].store));
        }
        self.copies[copy].install(&plan, true, &mut self.shared, io);

        let connector = &plan.architecture().syncs[sync];
        let holders: BTreeSet<_> = connector.stores.iter().map(|store| plan.home(*store)).collect();
        let holders = self.peers.iter().filter(|peer| holders.contains(&RoleId::of(**peer)));
        for holder in Vec::from_iter(holders.copied()) {
            if connector.terms.ownership != Ownership::Spawner {
                self.admit(sync, holder.workspace(), io);
            } else {
                self.swaps[sync].awaited.insert(holder.workspace(), Awaited::Estate);
                self.send_step(holder, sync, Step::Yield, io);
            }
        }
        self.resume(sync, &plan, Default::default(), io);
    }

    /// Does what the old module may have left waiting, straight in the store, which nothing guards between two modules.
    fn clear_up(&mut self, sync: usize, copy: usize, io: &mut Io<'_, '_>) {
        let copy = &mut self.copies[copy];
        let present = BTreeSet::from_iter(self.peers.iter().chain([&self.id]).map(|node| node.workspace()));
        if copy.has_rules {
            for departed in Vec::from_iter(copy.post.books.players().filter(|player| !present.contains(player))) {
                copy.handle(&mut self.shared, io, |_, cx| cx.departure(departed).map(|turn| cx.play(&turn)));
            }
            return;
        }
        let owners = BTreeSet::from_iter(copy.store.view().ids().iter().map(|id| id.owner()));
        let awaited = std::mem::take(&mut self.swaps[sync].awaited);
        copy.handle(&mut self.shared, io, |_, cx| {
            for (writer, awaited) in awaited {
                if let Awaited::Commit(writes) = awaited {
                    // If the store is too full for an estate, its owner sends it again for this swap.
                    let _ = cx.commit(writer, &writes);
                }
            }
            for departed in owners.difference(&present) {
                let despawns = cx.inherit_from(*departed);
                let removed = cx.commit(*departed, &despawns);
                debug_assert!(removed.is_ok());
            }
        });
    }

    fn send_step(&mut self, to: NodeId, sync: usize, step: Step, io: &mut Io<'_, '_>) {
        let lane = Lane::Swap { connector: sync as u16, epoch: self.plan.epochs()[sync], step };
        let ruled = self.copy_on(sync).map(|copy| &self.copies[copy]).filter(|copy| copy.has_rules);
        self.message.begin(&());
        if let Some(copy) = ruled.filter(|_| step == Step::Resume) {
            self.message.put(&copy.post.books.statement(to.workspace()));
        }
        io.send(to, Delivery::Reliable, lane, Some(sync), &self.message);
    }

    fn admit(&mut self, sync: usize, workspace: WorkspaceId, io: &mut Io<'_, '_>) {
        let Some(copy) = self.copy_on(sync) else { return };
        let takes_part = |node: &NodeId| self.peers.contains(node) && depends_on(&self.plan, RoleId::of(*node), sync);
        for node in Vec::from_iter(self.plan.nodes_of(workspace).filter(takes_part)) {
            self.send_step(node, sync, Step::Begin, io);
            self.copies[copy].tell(PeerEvent::Joined(node), &mut self.shared, io);
            self.send_step(node, sync, Step::Resume, io);
        }
    }

    /// Handles a step of a swap.
    pub(super) fn follow_swap(
        &mut self,
        from: NodeId,
        (sync, epoch, step): (usize, u32, Step),
        bytes: &[u8],
        io: &mut Io<'_, '_>,
    ) -> Result<(), Malformed> {
        const OUT_OF_TURN: Malformed = Malformed("a step of a swap out of turn");
        let leader = (sync < self.swaps.len()).then(|| authority(&self.plan, sync)).ok_or(OUT_OF_TURN)?;
        if step == Step::Estate && leader == self.id {
            let is_current = epoch == self.plan.epochs()[sync];
            return if is_current { self.take_estate(sync, from, bytes, io) } else { Ok(()) };
        }
        let mut decoder = Decoder::new(bytes);
        let has_rules = self.plan.architecture().syncs[sync].terms.ownership == Ownership::Rules;
        let statement = if has_rules && step == Step::Resume { decoder.take()? } else { Default::default() };
        decoder.finish()?;
        let Swaps { coming, begun, .. } = &mut self.swaps[sync];
        match (step, coming.iter().position(|plan| plan.epochs()[sync] == epoch)) {
            _ if from != leader => return Err(OUT_OF_TURN),
            (Step::Yield, Some(_)) => self.yield_estate(sync, epoch, io),
            (Step::Begin, Some(place)) => {
                *begun = coming.drain(..=place).next_back();
                io.observe(Some(sync), Observation::Swapped { epoch });
                self.begin_afresh(sync, io);
            }
            (Step::Resume, _) => {
                let plan = begun.take().ok_or(OUT_OF_TURN)?;
                self.resume(sync, &plan, statement, io);
            }
            _ => return Err(OUT_OF_TURN),
        }
        Ok(())
    }

    fn yield_estate(&mut self, sync: usize, epoch: u32, io: &mut Io<'_, '_>) {
        self.suspend(sync, io);
        let Some(store) = self.copy_on(sync).map(|copy| &self.copies[copy].store) else { return };
        let rows = Vec::from_iter((0..store.view().len()).filter(|row| store.masters()[*row].node == self.id));
        let lane = Lane::Swap { connector: sync as u16, epoch, step: Step::Estate };
        let message = self.message.begin(&()).put_view(store.view(), &rows);
        io.send(authority(&self.plan, sync), Delivery::Reliable, lane, Some(sync), message);
    }

    fn take_estate(&mut self, sync: usize, from: NodeId, bytes: &[u8], io: &mut Io<'_, '_>) -> Result<(), Malformed> {
        let writer = from.workspace();
        let is_due = matches!(self.swaps[sync].awaited.get(&writer), Some(Awaited::Estate));
        let place = self.copy_on(sync).filter(|_| is_due).ok_or(Malformed("an estate that was not asked for"))?;
        let (copy, mut decoder) = (&mut self.copies[place], Decoder::new(bytes));
        let mut held = View::new(Arc::clone(copy.store.view().schema()));
        decoder.take_view(&mut held)?;
        decoder.finish()?;
        let writes = estate::unheard_writes(&copy.store, &held, from)?;

        let id = CallId { node: from, caller: EXECUTOR };
        let answer = copy.handle(&mut self.shared, io, |replica, cx| {
            cx.hand_over(writer, cx.seat().node);
            if writes.is_empty() {
                Answer::Now(Ok(()))
            } else {
                replica.call(id, Call::Write { writer, writes: &writes }, cx)
            }
        });
        self.swaps[sync].awaited.insert(writer, Awaited::Commit(writes));
        if answer != Answer::Later {
            self.settle_estate(place, writer, io);
        }
        Ok(())
    }

    /// Lets a workspace join the new module, now that its estate is in the store.
    pub(super) fn settle_estate(&mut self, copy: usize, workspace: WorkspaceId, io: &mut Io<'_, '_>) {
        if let Some(sync) = self.copies[copy].post.sync.filter(|sync| self.swaps[*sync].awaits(workspace)) {
            self.swaps[sync].forget(workspace);
            self.admit(sync, workspace, io);
        }
    }

    fn begin_afresh(&mut self, sync: usize, io: &mut Io<'_, '_>) {
        self.suspend(sync, io);
        let Some((copy, plan)) = self.copy_on(sync).zip(self.swaps[sync].begun.as_ref()) else { return };
        self.copies[copy].store = empty_copy(plan, sync);
        self.copies[copy].install(plan, false, &mut self.shared, io);
        self.copies[copy].tell(PeerEvent::Joined(authority(plan, sync)), &mut self.shared, io);
    }

    /// Retires the connector's module here, and holds the calls that were put to it or are still to come.
    pub(super) fn suspend(&mut self, sync: usize, io: &mut Io<'_, '_>) {
        self.actors.iter_mut().for_each(|actor| actor.divert(sync, Route::Held));
        if let Some(copy) = self.copy_on(sync) {
            self.copies[copy].retire(&mut self.shared);
            self.close_lines(copy, io);
        }
    }

    /// Routes the connector's calls as `plan` has it, and puts those that were held.
    fn resume(&mut self, sync: usize, plan: &Plan, statement: VerdictHistory, io: &mut Io<'_, '_>) {
        self.actors.iter_mut().for_each(|actor| actor.route(plan, Some(sync), self.id, &mut self.copies));
        if let Some(copy) = self.copy_on(sync) {
            self.receivers.open_lines(plan, self.id, &self.copies[copy]);
            self.reopen_docket(copy, statement, io);
        }
        self.put_held_calls(io);
    }

    pub(super) fn copy_on(&self, sync: usize) -> Option<usize> {
        self.copies.iter().position(|copy| copy.post.sync == Some(sync))
    }
}
