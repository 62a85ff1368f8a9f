//! The plan's transmitters and receivers: calls between nodes, each a reliable request and its reply.
//!
//! A call that arrives during a swap is turned away. Its caller retries it, along whatever route it has by then.

use std::collections::BTreeMap;
use std::slice;
use std::sync::Arc;

use plugsync_cccm::wire::{Decoder, Malformed, Message};
use plugsync_cccm::{
    Answer, Call, CallId, Cccm, Delivery, Event, Incoming, MirrorReceiver, MirrorSender, ReplicaEvent, Seat,
};
use plugsync_refinery::{PartId, PartKind, Plan, RoleId};
use plugsync_workspace_model::architecture::SendingAttribute;
use plugsync_workspace_model::{CallError, NodeId, Seed, Store, View, Write};
use serde::{Deserialize, Serialize};

use super::actors::{Actors, CallRoute, PendingCall, RunningActor};
use super::copies::{StoreCopies, StoreCopy};
use super::events::{CallAnswer, CallOutcome, EventQueues};
use super::io::NodeIo;
use super::topology::NodeTopology;
use crate::envelope::Lane;
use crate::placement::counterpart;
use crate::{Caller, Observation};

/// Sends local actors' calls to other nodes, and serves the calls of actors on other nodes.
pub(super) struct RemoteCalls {
    /// The calls that other nodes may make here, by the actor's part and the store's index in the actor's wiring.
    receivers: BTreeMap<(u32, u16), CallReceiver>,
    /// The calls that have not been answered, by the actor's node and part. An actor has at most one.
    unanswered: BTreeMap<(NodeId, u32), UnansweredCall>,
    /// What local actors' reads of centralized stores have brought so far, by the actor's part and the store's index.
    mirrors: BTreeMap<(u32, usize), (MirrorReceiver, Store)>,
    /// A reusable buffer for encoding.
    message: Message,
}

/// Serves one actor's calls to one store, for every node that runs the actor.
struct CallReceiver {
    /// The index of the local copy that the calls go to.
    copy: usize,
    /// A reusable buffer for the result of a read.
    view: View,
    /// The numbers 0, 1, 2 and so on, since the encoder takes a list of rows.
    all_rows: Vec<usize>,
    /// For a centralized store, which other workspaces read through the replication pipeline.
    mirrors: Option<Box<MirrorSender>>,
}

/// What follows in the reply to a read.
#[derive(Serialize, Deserialize)]
enum ReadResult {
    /// Everything that the store's module shows.
    View,
    /// What has changed in the store since the caller's last read.
    MirrorUpdate,
}

struct UnansweredCall {
    /// The store's index in the actor's wiring.
    store: u16,
    is_read: bool,
}

/// A call that has arrived from another node.
#[derive(Clone, Copy)]
pub(super) struct RemoteRequest<'a> {
    pub(super) call: CallId,
    /// The store's index in the actor's wiring.
    pub(super) store: u16,
    /// The encoded writes, or `None` for a read.
    pub(super) writes: Option<&'a [u8]>,
}

impl RemoteCalls {
    /// Accepts the calls that `plan` sends from other nodes to any of the copies on `node`.
    pub(super) fn new(plan: &Plan, node: NodeId, copies: &StoreCopies) -> Self {
        let mut calls = Self {
            receivers: BTreeMap::new(),
            unanswered: BTreeMap::new(),
            mirrors: BTreeMap::new(),
            message: Message::default(),
        };
        for copy in copies.iter() {
            calls.open(plan, node, copy);
        }
        calls
    }

    /// Accepts the calls that `plan` sends from other nodes to one copy on `node`.
    pub(super) fn open(&mut self, plan: &Plan, node: NodeId, copy: &StoreCopy) {
        let connector = copy.sync().map(|sync| &plan.architecture().syncs[sync]);
        let takes_attributes = |module: &dyn Cccm, terms| module.obstacle_to(SendingAttribute::Deltas, terms).is_none();
        let mirrored = connector.filter(|it| !it.cccm.replicates() && takes_attributes(&*it.cccm, &it.terms));
        for (id, part) in plan.parts().iter().filter(|(_, part)| part.role != RoleId::of(node)) {
            let PartKind::Actor { calls } = &part.kind else { continue };
            for (_, store) in calls.iter().zip(0..).filter(|(call, _)| plan.store_behind(**call) == copy.part()) {
                let mirrors = mirrored.filter(|_| !part.role.shares_workspace_with(RoleId::of(node))).map(|it| {
                    let seat = Seat { node, authority: node, ownership: it.terms.ownership, seed: Seed::new(0) };
                    Box::new(MirrorSender::new(&it.terms, &seat))
                });
                let receiver =
                    CallReceiver { copy: copy.index(), view: copy.empty_view(), all_rows: Vec::new(), mirrors };
                self.receivers.insert((id.0, store), receiver);
            }
        }
    }

    /// Accepts no more calls to a copy, and asks for a retry of each call that is waiting for it.
    pub(super) fn close(&mut self, copy: usize, io: &mut NodeIo<'_, '_>) {
        let Self { receivers, unanswered, .. } = self;
        receivers.retain(|_, receiver| receiver.copy != copy);
        let stranded = unanswered.extract_if(.., |(_, actor), call| !receivers.contains_key(&(*actor, call.store)));
        for ((node, caller), _) in Vec::from_iter(stranded) {
            self.send_retry(CallId { node, caller }, io);
        }
    }

    /// Forgets the reads and the unanswered calls of a peer that has left.
    pub(super) fn forget(&mut self, peer: NodeId) {
        for mirrors in self.receivers.values_mut().filter_map(|receiver| receiver.mirrors.as_mut()) {
            mirrors.remove_peer(peer);
        }
        while let Some((&key, _)) = self.unanswered.range((peer, 0)..=(peer, u32::MAX)).next() {
            self.unanswered.remove(&key);
        }
    }

    /// Sends a local actor's call to another node. Only a call that cannot be sent is answered at once.
    pub(super) fn send_call(
        &mut self,
        caller: &RunningActor,
        call: PendingCall,
        to: NodeId,
        topology: &NodeTopology,
        io: &mut NodeIo<'_, '_>,
    ) -> Answer {
        if !topology.has_peer(to) {
            return Answer::Now(Err(CallError::Unreachable));
        }
        let (actor, store, task) = (caller.part().0, call.store as u16, caller.task());
        let message = self.message.begin(&());
        let lane = if call.is_read {
            Lane::Read { actor, store }
        } else if let Err(refusal) = message.put_writes(&task.writes(), task.view(call.store).schema()) {
            return Answer::Now(Err(refusal));
        } else {
            Lane::Write { actor, store }
        };
        io.send(to, Delivery::Reliable, lane, caller.sync(call.store), message);
        Answer::Later
    }

    /// Checks that a request is allowed. Returns the index of the copy that serves it, or `None` if no copy does now.
    #[inline]
    pub(super) fn target_of(
        &self,
        request: RemoteRequest<'_>,
        topology: &NodeTopology,
    ) -> Result<Option<usize>, Malformed> {
        let RemoteRequest { call: CallId { node: from, caller: actor }, store, .. } = request;
        let part = topology.plan().parts().get(&PartId(actor)).filter(|part| part.role == RoleId::of(from));
        let is_wired =
            part.is_some_and(|part| matches!(&part.kind, PartKind::Actor { calls } if calls.len() > store.into()));
        if !is_wired || counterpart(from, RoleId::of(topology.id())) != topology.id() {
            return Err(Malformed("a call that the plan does not give it"));
        }
        if self.unanswered.contains_key(&(from, actor)) {
            return Err(Malformed("a call before the answer to its last"));
        }
        Ok(self.receivers.get(&(actor, store)).map(|receiver| receiver.copy))
    }

    /// Makes a remote actor's call to its [target](Self::target_of). The answer is queued, now or later.
    pub(super) fn serve(
        &mut self,
        RemoteRequest { call: id, store, writes }: RemoteRequest<'_>,
        copy: &mut StoreCopy,
        events: &mut EventQueues,
        io: &mut NodeIo<'_, '_>,
    ) -> Result<(), Malformed> {
        let writes = writes.map(|bytes| decode_writes(bytes, copy)).transpose()?;
        self.unanswered.insert((id.node, id.caller), UnansweredCall { store, is_read: writes.is_none() });

        let call = writes.as_ref().map_or(Call::Read, |writes| Call::Write { writer: id.node.workspace(), writes });
        let answer =
            copy.with_replica_observed(Event::Call(call), events, io, |replica, cx| replica.call(id, call, cx));
        if let Answer::Now(outcome) = answer {
            events.push_answer(CallAnswer { copy: copy.index(), call: id, outcome });
        }
        Ok(())
    }

    /// Sends the answer to a remote call, unless its caller has left.
    pub(super) fn send_reply(
        &mut self,
        id: CallId,
        outcome: CallOutcome,
        copies: &StoreCopies,
        io: &mut NodeIo<'_, '_>,
    ) {
        let Some(UnansweredCall { store, is_read }) = self.unanswered.remove(&(id.node, id.caller)) else { return };
        let Some(CallReceiver { copy, view, all_rows, mirrors }) = self.receivers.get_mut(&(id.caller, store)) else {
            return;
        };
        let copy = &copies[*copy];
        let message = self.message.begin(&());
        let has_result = is_read && outcome.is_ok();
        if let Some(mirrors) = mirrors.as_mut().filter(|_| has_result) {
            match mirrors.has_peer(id.node) {
                true => mirrors.publish(copy.store(), io.now),
                false => mirrors.add_peer(id.node, copy.store(), io.now),
            }
            mirrors.put_update(id.node, message.put(&ReadResult::MirrorUpdate), copy.store(), io.now);
            if let Some(work) = mirrors.take_search_work() {
                io.observe(copy.sync(), Observation::ReplicaEvent(ReplicaEvent::Searched(work)));
            }
        } else if has_result {
            message.put(&ReadResult::View);
            copy.show(io.now, view);
            if id.node.workspace() == io.node.workspace() {
                let caller = Caller { actor: PartId(id.caller), store: store.into() };
                io.observe(copy.sync(), Observation::Served { caller, source: copy.source() });
            }
            // Extrapolating a huge velocity can overflow to infinity. The caller would reject such a reply as malformed
            // and blame this node, so it gets the stored values instead.
            if !view.positions().iter().all(|position| position.is_finite()) {
                view.copy_from(copy.store().view(), slice::from_ref(&(0..copy.store().view().len())));
            }
            all_rows.extend(all_rows.len()..view.len());
            message.put_view(view, &all_rows[..view.len()]);
            if copy.has_rules() {
                message.put(&view.tick());
            }
        }
        let lane = Lane::Reply { actor: id.caller, outcome: Some(outcome) };
        io.send(id.node, Delivery::Reliable, lane, copy.sync(), message);
    }

    /// Turns a call away, so that its caller retries it.
    pub(super) fn send_retry(&mut self, id: CallId, io: &mut NodeIo<'_, '_>) {
        let lane = Lane::Reply { actor: id.caller, outcome: None };
        io.send(id.node, Delivery::Reliable, lane, None, self.message.begin(&()));
    }

    /// Returns the index of the actor that waits for a reply. The result of a successful read is decoded into its view.
    pub(super) fn decode_reply(
        &mut self,
        caller: u32,
        outcome: Option<CallOutcome>,
        Incoming { from, sent, bytes }: Incoming<'_>,
        actors: &mut Actors,
    ) -> Result<usize, Malformed> {
        let index = actors.find_waiting(caller, CallRoute::Remote(from)).ok_or(Malformed("a reply to no call"))?;
        let actor = &mut actors[index];
        let mut decoder = Decoder::new(bytes);
        let Some(read) = actor.waiting_call().filter(|call| call.is_read && outcome == Some(Ok(()))) else {
            return decoder.finish().map(|()| index);
        };
        actor.set_last_reply(sent);
        let view = &mut *actor.task().view(read.store);
        match decoder.take()? {
            ReadResult::View => {
                decoder.take_view(view)?;
                if view.schema().rules().is_some() {
                    view.set_tick(decoder.take()?);
                }
                decoder.finish()?;
            }
            ReadResult::MirrorUpdate => {
                let empty = || (MirrorReceiver::default(), Store::new(Arc::clone(view.schema())));
                let (mirror, store) = self.mirrors.entry((caller, read.store)).or_insert_with(empty);
                mirror.apply(decoder, (from, sent), store)?;
                view.copy_all(store.view());
            }
        }
        Ok(index)
    }
}

fn decode_writes(bytes: &[u8], copy: &StoreCopy) -> Result<Vec<Write>, Malformed> {
    let mut decoder = Decoder::new(bytes);
    let mut writes = Vec::new();
    decoder.take_writes(copy.store().view().schema(), &mut writes)?;
    decoder.finish()?;
    Ok(writes)
}
