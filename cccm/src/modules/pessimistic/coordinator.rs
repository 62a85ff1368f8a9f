use std::collections::{BTreeMap, BTreeSet};
use std::mem;

use plugsync_workspace_model::architecture::Terms;
use plugsync_workspace_model::{CallError, NodeId, Operation, Time, WorkspaceId, Write, limits};

use super::messages::{CoordinatorMessage, ParticipantMessage};
use crate::host::NumberedVerdicts;
use crate::operations::{OperationRequest, TurnScheduler};
use crate::replication::EyesTimer;
use crate::wire::{Decoder, Malformed, Message};
use crate::{Answer, Call, CallId, Context, Delivery, Incoming, MirrorSender, PeerEvent, Replica, Seat, Timer};

/// A peer that has this many bytes of writes waiting for a round may send no more.
const MAX_WAITING_BYTES: usize = 4 << 20;
/// A joining copy whose snapshot is longer than this starts suspended. A shorter snapshot arrives in less time than the
/// round trip that suspension costs.
const SHORT_SNAPSHOT_BYTES: usize = 16 << 10;

/// The master's side. All writes that arrive while the locks are being acquired commit in one round.
pub(super) struct Coordinator {
    peers: BTreeMap<NodeId, RoundPeer>,
    mirrors: MirrorSender,
    eyes_timer: Option<EyesTimer>,
    /// The peers that have been told to lock and have not confirmed yet, each with when it was told.
    awaiting_lock: BTreeMap<NodeId, Time>,
    /// The joining copies that no round waits for yet. Each confirms one lock, sent after its snapshot, to show that it
    /// has caught up.
    suspended: BTreeSet<NodeId>,
    is_in_round: bool,
    requests: Vec<WriteRequest>,
    /// For a type with rules, holds the waiting turns in place of `requests`.
    scheduler: Option<TurnScheduler>,
    /// A reusable buffer for the writes of the next request.
    spare: Vec<Write>,
    message: Message,
}

/// One peer's part in the current round.
#[derive(Default)]
struct RoundPeer {
    /// How many writes it has queued, and their bytes.
    requests: usize,
    bytes: usize,
    outcomes: Vec<Result<(), CallError>>,
    verdicts: NumberedVerdicts,
}

impl RoundPeer {
    fn end_round(&mut self) {
        self.requests = 0;
        self.bytes = 0;
        self.outcomes.clear();
        self.verdicts.clear();
    }
}

enum WriteRequest {
    Local(CallId, WorkspaceId, Vec<Write>),
    /// The writes wait in encoded form, which takes far less memory.
    Remote(NodeId, Vec<u8>),
    /// The workspace has left, so its entities are despawned.
    Departure(WorkspaceId),
}

impl Coordinator {
    pub(super) fn new(terms: &Terms, seat: &Seat) -> Self {
        Self {
            peers: BTreeMap::new(),
            mirrors: MirrorSender::new(terms, seat),
            eyes_timer: EyesTimer::of(terms),
            awaiting_lock: BTreeMap::new(),
            suspended: BTreeSet::new(),
            is_in_round: false,
            requests: Vec::new(),
            scheduler: terms.schema.rules().map(TurnScheduler::new),
            spare: Vec::new(),
            message: Message::default(),
        }
    }

    fn request(&mut self, request: WriteRequest, cx: &mut Context<'_>) {
        self.requests.push(request);
        self.join_round(cx);
    }

    fn join_round(&mut self, cx: &mut Context<'_>) {
        if !mem::replace(&mut self.is_in_round, true) {
            self.message.begin(&CoordinatorMessage::Lock);
            for peer in self.peers.keys().filter(|peer| !self.suspended.contains(peer)) {
                self.awaiting_lock.insert(*peer, cx.now());
                cx.send(*peer, Delivery::Reliable, &self.message);
            }
        }
        self.commit_if_locked(cx);
    }

    fn commit_if_locked(&mut self, cx: &mut Context<'_>) {
        if !self.awaiting_lock.is_empty() || !mem::take(&mut self.is_in_round) {
            return;
        }
        match &mut self.scheduler {
            Some(scheduler) => play_turns(scheduler, &mut self.peers, cx),
            None => self.commit_writes(cx),
        }
        self.publish(cx);
        for (node, peer) in &mut self.peers {
            self.message.begin(&CoordinatorMessage::Commit);
            match self.scheduler {
                Some(_) => self.message.put(&peer.verdicts),
                None => self.message.put(&peer.outcomes),
            };
            peer.end_round();
            self.mirrors.put_update(*node, &mut self.message, cx.store(), cx.now());
            cx.send(*node, Delivery::Reliable, &self.message);
        }
    }

    fn publish(&mut self, cx: &mut Context<'_>) {
        self.mirrors.publish(cx.store(), cx.now());
        while let Some(&row) = cx.store().changed().last() {
            cx.store_mut().settle(row);
        }
        if let Some(work) = self.mirrors.take_search_work() {
            cx.searched(work);
        }
    }

    fn commit_writes(&mut self, cx: &mut Context<'_>) {
        let mut despawned = BTreeSet::new();
        for request in self.requests.drain(..) {
            let (call, requester, writer, mut writes) = match request {
                WriteRequest::Local(call, writer, writes) => (Some(call), None, writer, writes),
                WriteRequest::Remote(peer, bytes) => {
                    let mut writes = mem::take(&mut self.spare);
                    let decoded = Decoder::new(&bytes).take_writes(cx.store().view().schema(), &mut writes);
                    debug_assert!(decoded.is_ok(), "they were checked as they arrived");
                    (None, Some(peer), peer.workspace(), writes)
                }
                WriteRequest::Departure(owner) => (None, None, owner, cx.inherit_from(owner)),
            };
            // The other copies see only the end of a round, so they could not tell that an id has been spawned again.
            let revives = writes.iter().any(|write| matches!(write, Write::Spawn(id) if despawned.contains(id)));
            let outcome = if revives { Err(CallError::AlreadySpawned) } else { cx.commit(writer, &writes) };
            if outcome.is_ok() {
                despawned.extend(writes.iter().filter(|write| matches!(write, Write::Despawn(_))).map(Write::entity));
            }
            if let Some(call) = call {
                cx.answer(call, outcome);
            }
            if let Some(peer) = requester.and_then(|node| self.peers.get_mut(&node)) {
                peer.outcomes.push(outcome);
            }
            writes.clear();
            self.spare = writes;
        }
    }

    fn add_peer(&mut self, peer: NodeId, cx: &mut Context<'_>) {
        self.peers.insert(peer, RoundPeer::default());
        self.mirrors.add_peer(peer, cx.store(), cx.now());
        let mut snapshot = Message::default();
        self.mirrors.put_update(peer, snapshot.begin(&()), cx.store(), cx.now());
        if snapshot.bytes().len() <= SHORT_SNAPSHOT_BYTES {
            let commit = self.message.begin(&(CoordinatorMessage::Commit, NumberedVerdicts::new())).enclose(&snapshot);
            cx.send(peer, Delivery::Reliable, commit);
            return self.add_to_round(peer, cx);
        }
        cx.send(peer, Delivery::Reliable, self.message.begin(&CoordinatorMessage::Suspend).enclose(&snapshot));
        cx.send(peer, Delivery::Reliable, self.message.begin(&CoordinatorMessage::Lock));
        self.suspended.insert(peer);
    }

    /// Locks a copy that has just been unlocked, if a round is under way.
    fn add_to_round(&mut self, peer: NodeId, cx: &mut Context<'_>) {
        if self.is_in_round {
            self.awaiting_lock.insert(peer, cx.now());
            cx.send(peer, Delivery::Reliable, self.message.begin(&CoordinatorMessage::Lock));
        }
    }
}

fn play_turns(scheduler: &mut TurnScheduler, peers: &mut BTreeMap<NodeId, RoundPeer>, cx: &mut Context<'_>) {
    while let Some(turn) = scheduler.next_due(cx) {
        let verdict = cx.play(&turn).effect.verdict;
        if let Some(id) = turn.decides()
            && let Some((_, peer)) = peers.range_mut(id.player.nodes()).next()
        {
            peer.verdicts.push((id.number, verdict));
        }
    }
}

impl Replica for Coordinator {
    fn begin(&mut self, cx: &mut Context<'_>) {
        if let Some(scheduler) = &self.scheduler {
            scheduler.set_step_timer(Timer(0), cx);
        }
        if let Some(eyes_timer) = self.eyes_timer {
            eyes_timer.set(cx);
        }
    }

    fn submit(&mut self, operation: Operation, cx: &mut Context<'_>) {
        if let Some(scheduler) = &mut self.scheduler {
            scheduler.schedule_operation(operation, 0, cx);
            self.join_round(cx);
        }
    }

    fn timer(&mut self, timer: Timer, cx: &mut Context<'_>) {
        self.join_round(cx);
        if let Some(eyes_timer) = self.eyes_timer.filter(|_| timer == EyesTimer::ID) {
            eyes_timer.set(cx);
        } else if let Some(scheduler) = &self.scheduler {
            scheduler.set_step_timer(timer, cx);
        }
    }

    fn call(&mut self, id: CallId, call: Call<'_>, cx: &mut Context<'_>) -> Answer {
        match call {
            _ if self.scheduler.is_some() => Answer::only_reads(call),
            Call::Read => Answer::Now(Ok(())),
            Call::Write { writer, writes } => {
                let mut kept = mem::take(&mut self.spare);
                kept.extend_from_slice(writes);
                self.request(WriteRequest::Local(id, writer, kept), cx);
                Answer::Later
            }
        }
    }

    fn receive(&mut self, message: Incoming<'_>, cx: &mut Context<'_>) -> Result<(), Malformed> {
        let mut decoder = Decoder::new(message.bytes);
        match decoder.take()? {
            ParticipantMessage::Operation if self.scheduler.is_some() => {
                let operation = decoder.take_last::<OperationRequest<'_>>()?.enrol(message.from, cx)?;
                self.submit(operation, cx);
            }
            ParticipantMessage::Write if self.scheduler.is_none() => {
                let bytes = decoder.rest();
                let decoded = decoder.take_writes(cx.store().view().schema(), &mut self.spare);
                self.spare.clear();
                decoded?;
                decoder.finish()?;
                // Each of a peer's actors makes one call at a time.
                let has_room = |it: &&mut RoundPeer| it.requests < limits::PARTS && it.bytes < MAX_WAITING_BYTES;
                let waiting = self.peers.get_mut(&message.from).filter(has_room);
                let waiting = waiting.ok_or(Malformed("more writes at once than may wait for a lock"))?;
                waiting.requests += 1;
                waiting.bytes += bytes.len();
                self.request(WriteRequest::Remote(message.from, bytes.into()), cx);
            }
            ParticipantMessage::Operation | ParticipantMessage::Write => {
                return Err(Malformed("a change that the store's type does not take"));
            }
            ParticipantMessage::Locked => {
                decoder.finish()?;
                if self.suspended.remove(&message.from) {
                    cx.send(message.from, Delivery::Reliable, self.message.begin(&CoordinatorMessage::Resume));
                    self.add_to_round(message.from, cx);
                } else if self.awaiting_lock.remove(&message.from).is_none() {
                    return Err(Malformed("a lock that was not asked for"));
                }
                self.commit_if_locked(cx);
            }
        }
        Ok(())
    }

    fn awaited(&self, _: Time, found: &mut dyn FnMut(NodeId, Time)) {
        for (peer, since) in &self.awaiting_lock {
            found(*peer, *since);
        }
    }

    fn peer(&mut self, event: PeerEvent, cx: &mut Context<'_>) {
        match event {
            PeerEvent::Joined(peer) => self.add_peer(peer, cx),
            PeerEvent::Left(peer) => {
                self.peers.remove(&peer);
                self.mirrors.remove_peer(peer);
                self.awaiting_lock.remove(&peer);
                self.suspended.remove(&peer);
                match &mut self.scheduler {
                    Some(scheduler) => scheduler.schedule_departure(peer.workspace(), cx),
                    None => self.requests.push(WriteRequest::Departure(peer.workspace())),
                }
                self.join_round(cx);
            }
        }
    }
}
