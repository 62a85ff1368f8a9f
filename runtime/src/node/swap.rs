//! Replaces a connector's module while the game runs, so that no write is lost or done twice. Modules take no part.
//!
//! The authority changes first, and keeps its store. It then takes each other workspace through these steps, so that
//! the workspace enters the new module as a late joiner:
//!
//! 1. *Yield*, if the workspace may own entities. The workspace holds its actors' calls, and sends a hand-over
//!    *snapshot* of the entities that it is the master of. The authority commits whatever is new to it in the snapshot,
//!    through the new module.
//! 2. *Begin*. The workspace starts the new module with an empty copy, which the module fills.
//! 3. *Resume*, with the verdicts on the workspace's operations so far. The workspace gives its undecided operations
//!    and its held calls to the new module.
//!
//! These steps travel in order with the old module's answers. So a call that is still waiting when the first step
//! arrives has not taken effect, and never will.
//!
//! A change of rules follows the same steps. The authority changes to the new rules between two turns, and every copy
//! starts again from that state. So does a change of `deltas`, `quantize`, `visibility`, `budget` or `interest`: the
//! emptied copy keeps nothing that is now hidden, and the snapshot is exact, so no master is left with a rounded value.
//!
//! A player who returns to a stored world takes steps 2 and 3 on each connector on which players own entities. So the
//! player's actors read nothing before their entities are back, and *Resume* tells the actors which those are.

mod snapshot;

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::Arc;

use plugsync_cccm::wire::{Decoder, Malformed, Message};
use plugsync_cccm::{Answer, Call, CallId, Delivery, Incoming, OperationTable, VerdictHistory};
use plugsync_refinery::{Plan, RoleId};
use plugsync_workspace_model::architecture::Ownership;
use plugsync_workspace_model::{EntityId, NodeId, WorkspaceId, Write};

use super::copies::{StoreCopies, StoreCopy};
use super::events::EventQueues;
use super::io::NodeIo;
use super::topology::NodeTopology;
use crate::Observation;
use crate::envelope::{Lane, SwapStep};
use crate::placement::{depends_on, has_several_masters};

/// Stands for the caller in the write that commits a hand-over snapshot. No actor has this number.
pub(super) const SNAPSHOT_CALLER: u32 = u32::MAX;
/// A node that is more than this many swaps behind its authority cannot follow it.
const MAX_SWAPS_BEHIND: usize = 1000;

/// The progress of the swaps on each sync connector.
pub(super) struct HotSwaps {
    connectors: Vec<SwapProgress>,
    /// The workspaces that are back in a stored world: at the authority all that are present, and at a client its own.
    returning: BTreeSet<WorkspaceId>,
    /// A reusable buffer for encoding.
    message: Message,
}

#[derive(Default)]
struct SwapProgress {
    /// At a client: the plans whose module has not begun here yet, oldest first.
    queued_plans: VecDeque<Arc<Plan>>,
    /// At a client: the plan whose module has begun, until its calls resume.
    begun_plan: Option<Arc<Plan>>,
    /// At the authority: the workspaces that have not joined the new module yet.
    awaited: BTreeMap<WorkspaceId, SnapshotState>,
}

/// What the authority waits for before a workspace may join the new module.
enum SnapshotState {
    /// The workspace's snapshot has not arrived.
    Requested,
    /// The new module has not yet committed these writes, which bring the store in line with the snapshot.
    Committing(Vec<Write>),
}

/// Which step of which swap a message is.
#[derive(Clone, Copy)]
pub(super) struct SwapHeader {
    pub(super) sync: usize,
    pub(super) epoch: u32,
    pub(super) step: SwapStep,
}

/// What a node must do about a step that it has received.
pub(super) enum SwapAction {
    /// Nothing, because a later swap has overtaken this one.
    Ignore,
    /// Suspend the connector, and [send a snapshot](HotSwaps::send_snapshot).
    SendSnapshot,
    /// [Merge the snapshot](HotSwaps::merge_snapshot) that the message carries.
    MergeSnapshot,
    /// Suspend the connector, and start this plan's module with an empty copy.
    Begin(Arc<Plan>),
    /// Resume the connector under this plan. The history has the verdicts of the old module, and the list has the
    /// entities that this node spawned before its player returned.
    Resume(Arc<Plan>, VerdictHistory, Vec<EntityId>),
}

impl SwapHeader {
    fn lane(self) -> Lane {
        Lane::Swap { connector: self.sync as u16, epoch: self.epoch, step: self.step }
    }
}

impl HotSwaps {
    pub(super) fn new(plan: &Plan) -> Self {
        Self {
            connectors: plan.epochs().iter().map(|_| SwapProgress::default()).collect(),
            returning: BTreeSet::new(),
            message: Message::default(),
        }
    }

    /// Records that a workspace which is about to join has been in the stored world before.
    pub(super) fn expect_return(&mut self, workspace: WorkspaceId) {
        self.returning.insert(workspace);
    }

    /// The connectors on which a returning player's node must now get its entities back. One of `peer` and this node is
    /// the player's, and the other is the authority.
    pub(super) fn returns_with(&self, peer: NodeId, topology: &NodeTopology) -> Vec<usize> {
        let (plan, node) = (topology.plan(), topology.id());
        let is_return = |sync: &usize| {
            let authority = topology.authority(*sync);
            let player = if authority == node { peer } else { node };
            (authority == node || authority == peer)
                && self.returning.contains(&player.workspace())
                && plan.architecture().syncs[*sync].terms.ownership == Ownership::Spawner
                && !has_several_masters(plan, *sync)
                && depends_on(plan, RoleId::of(player), *sync)
        };
        (0..self.connectors.len()).filter(is_return).collect()
    }

    /// At the authority: sends a returning player's node one step on each of some connectors.
    pub(super) fn send_return_steps(
        &mut self,
        to: NodeId,
        connectors: &[usize],
        step: SwapStep,
        topology: &NodeTopology,
        copies: &StoreCopies,
        io: &mut NodeIo<'_, '_>,
    ) {
        for (sync, copy) in connectors.iter().filter_map(|sync| Some((*sync, copies.on_connector(*sync)?))) {
            let message = self.message.begin(&());
            if step == SwapStep::Resume {
                message.put(&Vec::from_iter(copy.store().owned_by(to.workspace()).filter(|id| id.spawner == to)));
            }
            let header = SwapHeader { sync, epoch: topology.plan().epochs()[sync], step };
            io.send(to, Delivery::Reliable, header.lane(), Some(sync), message);
        }
    }

    /// At the authority: whether a workspace has yet to join a connector's new module.
    #[inline]
    pub(super) fn awaits(&self, sync: usize, workspace: WorkspaceId) -> bool {
        self.connectors[sync].awaited.contains_key(&workspace)
    }

    /// At the authority: stops waiting for a workspace that has left.
    pub(super) fn forget(&mut self, workspace: WorkspaceId) {
        self.returning.remove(&workspace);
        for progress in &mut self.connectors {
            progress.awaited.remove(&workspace);
        }
    }

    /// At a client: keeps the node's new plan until the authority's steps for it arrive, if the node uses the connector.
    pub(super) fn queue_plan(&mut self, sync: usize, topology: &NodeTopology) {
        if depends_on(topology.plan(), RoleId::of(topology.id()), sync) {
            let queued = &mut self.connectors[sync].queued_plans;
            queued.drain(..queued.len().saturating_sub(MAX_SWAPS_BEHIND));
            queued.push_back(Arc::clone(topology.plan()));
        }
    }

    /// At the authority, with the connector suspended: starts the new module, and sends each client its first steps.
    pub(super) fn lead(
        &mut self,
        sync: usize,
        amends_rules: bool,
        topology: &NodeTopology,
        copy: &mut StoreCopy,
        events: &mut EventQueues,
        io: &mut NodeIo<'_, '_>,
    ) {
        let plan = topology.plan();
        let connector = &plan.architecture().syncs[sync];
        self.finish_old_work(sync, &topology.present_workspaces(), copy, events, io);
        if amends_rules {
            copy.set_schema(&connector.terms.schema);
            io.observe(Some(sync), Observation::Amended(copy.store()));
        }
        io.observe(Some(sync), Observation::SwapStarted(&connector.terms));
        copy.start_module(plan, true, events, io);

        let roles_with_store: BTreeSet<_> = connector.stores.iter().map(|store| plan.home(*store)).collect();
        for client in topology.peers().filter(|peer| roles_with_store.contains(&RoleId::of(*peer))) {
            if connector.terms.ownership == Ownership::Spawner {
                self.connectors[sync].awaited.insert(client.workspace(), SnapshotState::Requested);
                self.send_step(client, sync, SwapStep::Yield, plan, copy, io);
            } else {
                self.admit(sync, client.workspace(), topology, copy, events, io);
            }
        }
    }

    /// Does the work that the old module may have left queued: it commits the snapshots of the previous swap, and
    /// removes the players who are not `present`. Between two modules, nothing guards the store, so this is done directly.
    fn finish_old_work(
        &mut self,
        sync: usize,
        present: &BTreeSet<WorkspaceId>,
        copy: &mut StoreCopy,
        events: &mut EventQueues,
        io: &mut NodeIo<'_, '_>,
    ) {
        if copy.has_rules() {
            for departed in Vec::from_iter(copy.deduplication().players().filter(|player| !present.contains(player))) {
                copy.with_replica(events, io, |_, cx| {
                    if let Some(turn) = cx.departure(departed) {
                        cx.play(&turn);
                    }
                });
            }
            return;
        }
        let awaited = std::mem::take(&mut self.connectors[sync].awaited);
        copy.with_replica(events, io, |_, cx| {
            for (writer, state) in awaited {
                if let SnapshotState::Committing(writes) = state {
                    // The commit fails if the store is too full. Nothing is lost: this swap asks for a new snapshot.
                    let _ = cx.commit(writer, &writes);
                }
            }
        });
        copy.inherit_from_absent(present, events, io);
    }

    fn send_step(
        &mut self,
        to: NodeId,
        sync: usize,
        step: SwapStep,
        plan: &Plan,
        copy: &StoreCopy,
        io: &mut NodeIo<'_, '_>,
    ) {
        let message = self.message.begin(&());
        if step == SwapStep::Resume && copy.has_rules() {
            message.put(&copy.deduplication().history(to.workspace()));
        }
        let header = SwapHeader { sync, epoch: plan.epochs()[sync], step };
        io.send(to, Delivery::Reliable, header.lane(), Some(sync), message);
    }

    /// Joins each node of a workspace that uses the connector to the authority's new module.
    fn admit(
        &mut self,
        sync: usize,
        workspace: WorkspaceId,
        topology: &NodeTopology,
        copy: &mut StoreCopy,
        events: &mut EventQueues,
        io: &mut NodeIo<'_, '_>,
    ) {
        let plan = topology.plan();
        let takes_part = |node: &NodeId| topology.has_peer(*node) && depends_on(plan, RoleId::of(*node), sync);
        for node in plan.nodes_of(workspace).filter(takes_part) {
            self.send_step(node, sync, SwapStep::Begin, plan, copy, io);
            copy.on_rejoined(node, events, io);
            self.send_step(node, sync, SwapStep::Resume, plan, copy, io);
        }
    }

    /// Checks that a step comes from the right node at the right time, and returns what to do about it.
    pub(super) fn receive_step(
        &mut self,
        SwapHeader { sync, epoch, step }: SwapHeader,
        message: Incoming<'_>,
        topology: &NodeTopology,
        io: &mut NodeIo<'_, '_>,
    ) -> Result<SwapAction, Malformed> {
        const OUT_OF_TURN: Malformed = Malformed("a step of a swap out of turn");
        let SwapProgress { queued_plans, begun_plan, .. } = self.connectors.get_mut(sync).ok_or(OUT_OF_TURN)?;
        let authority = topology.authority(sync);
        if step == SwapStep::Snapshot && authority == topology.id() {
            let is_current = epoch == topology.plan().epochs()[sync];
            return Ok(if is_current { SwapAction::MergeSnapshot } else { SwapAction::Ignore });
        }
        let mut decoder = Decoder::new(message.bytes);
        let has_rules = topology.plan().architecture().syncs[sync].terms.ownership == Ownership::Rules;
        let history = if has_rules && step == SwapStep::Resume { decoder.take()? } else { VerdictHistory::default() };
        let is_returning = !has_rules && self.returning.contains(&topology.id().workspace());
        let has_entities = is_returning && step == SwapStep::Resume && !decoder.rest().is_empty();
        let entities: Vec<EntityId> = if has_entities { decoder.take()? } else { Vec::new() };
        if entities.iter().any(|id| id.spawner != topology.id()) {
            return Err(Malformed("the return of an entity that another node has spawned"));
        }
        decoder.finish()?;
        if message.from != authority {
            return Err(OUT_OF_TURN);
        }
        match (step, queued_plans.iter().position(|plan| plan.epochs()[sync] == epoch)) {
            (SwapStep::Yield, Some(_)) => Ok(SwapAction::SendSnapshot),
            (SwapStep::Begin, Some(index)) => {
                let plan = Arc::clone(&queued_plans[index]);
                queued_plans.drain(..=index);
                *begun_plan = Some(Arc::clone(&plan));
                io.observe(Some(sync), Observation::Swapped { epoch });
                Ok(SwapAction::Begin(plan))
            }
            (SwapStep::Resume, _) => Ok(SwapAction::Resume(begun_plan.take().ok_or(OUT_OF_TURN)?, history, entities)),
            _ => Err(OUT_OF_TURN),
        }
    }

    /// At a client: answers a `Yield` step with a snapshot of the entities that this node is the master of.
    pub(super) fn send_snapshot(
        &mut self,
        request: SwapHeader,
        topology: &NodeTopology,
        copies: &StoreCopies,
        io: &mut NodeIo<'_, '_>,
    ) {
        let Some(store) = copies.on_connector(request.sync).map(StoreCopy::store) else { return };
        let rows = Vec::from_iter((0..store.view().len()).filter(|row| store.masters()[*row].node == io.node));
        let lane = SwapHeader { step: SwapStep::Snapshot, ..request }.lane();
        let message = self.message.begin(&()).put_view(store.view(), &rows);
        io.send(topology.authority(request.sync), Delivery::Reliable, lane, Some(request.sync), message);
    }

    /// At the authority: becomes the master of a client's entities, and has the new module commit their snapshot.
    pub(super) fn merge_snapshot(
        &mut self,
        sync: usize,
        Incoming { from, bytes, .. }: Incoming<'_>,
        topology: &NodeTopology,
        copies: &mut StoreCopies,
        events: &mut EventQueues,
        io: &mut NodeIo<'_, '_>,
    ) -> Result<(), Malformed> {
        let writer = from.workspace();
        let is_requested = matches!(self.connectors[sync].awaited.get(&writer), Some(SnapshotState::Requested));
        let copy = copies.on_connector_mut(sync).filter(|_| is_requested);
        let copy = copy.ok_or(Malformed("an estate that was not asked for"))?;
        let mut decoder = Decoder::new(bytes);
        let mut snapshot = copy.empty_view();
        decoder.take_view(&mut snapshot)?;
        decoder.finish()?;
        let writes = snapshot::missing_writes(copy.store(), &snapshot, from)?;

        let id = CallId { node: from, caller: SNAPSHOT_CALLER };
        let answer = copy.with_replica(events, io, |replica, cx| {
            cx.hand_over(writer, cx.seat().node);
            if writes.is_empty() {
                Answer::Now(Ok(()))
            } else {
                replica.call(id, Call::Write { writer, writes: &writes }, cx)
            }
        });
        self.connectors[sync].awaited.insert(writer, SnapshotState::Committing(writes));
        if answer != Answer::Later {
            self.on_snapshot_committed(writer, topology, copy, events, io);
        }
        Ok(())
    }

    /// At the authority: lets a workspace join the new module, now that its snapshot is in the store.
    pub(super) fn on_snapshot_committed(
        &mut self,
        workspace: WorkspaceId,
        topology: &NodeTopology,
        copy: &mut StoreCopy,
        events: &mut EventQueues,
        io: &mut NodeIo<'_, '_>,
    ) {
        if let Some(sync) = copy.sync()
            && self.connectors[sync].awaited.remove(&workspace).is_some()
        {
            self.admit(sync, workspace, topology, copy, events, io);
        }
    }
}
