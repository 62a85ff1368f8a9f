use std::collections::{BTreeMap, BTreeSet};
use std::mem;

use plugsync_workspace_model::{CallError, NodeId, Operation, Schema, Time, WorkspaceId, Write, limits};

use super::{Order, Plea, TurnDecision};
use crate::operations::{Intent, Referee, Verdicts};
use crate::wire::{Decoder, Malformed, Message};
use crate::{Answer, Call, CallId, Context, Delivery, Incoming, PeerEvent, Replica, Timer};

/// A peer that has this many bytes of writes waiting for a round may send no more.
const MOST_WAITING_BYTES: usize = 4 << 20;
/// A joiner whose snapshot is longer starts suspended. A shorter one takes less than the round trip that this costs.
const SHORT_SNAPSHOT_BYTES: usize = 16 << 10;

/// The master's side. All the writes that arrive while the locks are gathered commit in one round.
#[derive(Default)]
pub(super) struct Coordinator {
    peers: BTreeMap<NodeId, Waiting>,
    /// The peers that have been told to lock, and have not yet said that they did, each with when it was told.
    unlocked: BTreeMap<NodeId, Time>,
    /// The joiners that no round waits for yet. Each answers one lock, which follows its snapshot.
    suspended: BTreeSet<NodeId>,
    is_in_round: bool,
    requests: Vec<Request>,
    /// For a type with rules, what waits in their place.
    referee: Option<Referee>,
    /// Room for the writes of the next request.
    spare: Vec<Write>,
    message: Message,
}

/// What one peer has in this round.
#[derive(Default)]
struct Waiting {
    requests: usize,
    bytes: usize,
}

enum Request {
    Local(CallId, WorkspaceId, Vec<Write>),
    /// The writes wait as bytes, which take far less room.
    Remote(NodeId, Vec<u8>),
    /// The workspace has left, and its entities go.
    Departure(WorkspaceId),
}

impl Coordinator {
    pub(super) fn of(schema: &Schema) -> Self {
        Self { referee: schema.rules().map(Referee::new), ..Self::default() }
    }

    fn request(&mut self, request: Request, cx: &mut Context<'_>) {
        self.requests.push(request);
        self.join_round(cx);
    }

    fn join_round(&mut self, cx: &mut Context<'_>) {
        if !mem::replace(&mut self.is_in_round, true) {
            self.message.begin(&Order::Lock);
            for peer in self.peers.keys().filter(|peer| !self.suspended.contains(peer)) {
                self.unlocked.insert(*peer, cx.now());
                cx.send(*peer, Delivery::Reliable, &self.message);
            }
        }
        self.commit_if_locked(cx);
    }

    fn commit_if_locked(&mut self, cx: &mut Context<'_>) {
        if !self.unlocked.is_empty() || !mem::take(&mut self.is_in_round) {
            return;
        }
        match &mut self.referee {
            Some(referee) => play_round(referee, self.peers.keys(), cx),
            None => self.commit_writes(cx),
        }
    }

    fn commit_writes(&mut self, cx: &mut Context<'_>) {
        self.message.begin(&Order::Commit(self.requests.len()));
        let mut despawned = BTreeSet::new();
        for request in self.requests.drain(..) {
            let (call, asker, writer, mut writes) = match request {
                Request::Local(call, writer, writes) => (Some(call), None, writer, writes),
                Request::Remote(peer, bytes) => {
                    let mut writes = mem::take(&mut self.spare);
                    let decoded = Decoder::new(&bytes).take_writes(cx.store().view().schema(), &mut writes);
                    debug_assert!(decoded.is_ok(), "they were checked as they arrived");
                    (None, Some(peer), peer.workspace(), writes)
                }
                Request::Departure(owner) => (None, None, owner, cx.inherit_from(owner)),
            };
            // The other copies check a round as one batch, in which no id may come back.
            let revives = writes.iter().any(|write| matches!(write, Write::Spawn(id) if despawned.contains(id)));
            let outcome = if revives { Err(CallError::AlreadySpawned) } else { cx.commit(writer, &writes) };
            self.message.put(&TurnDecision { asker, outcome });
            if outcome.is_ok() {
                let encoded = self.message.put_writes(&writes, cx.store().view().schema());
                debug_assert!(encoded.is_ok(), "the commit has checked the values");
                despawned.extend(writes.iter().filter(|write| matches!(write, Write::Despawn(_))).map(Write::entity));
            }
            if let Some(call) = call {
                cx.answer(call, outcome);
            }
            writes.clear();
            self.spare = writes;
        }
        self.peers.values_mut().for_each(|waiting| *waiting = Waiting::default());
        self.broadcast(cx);
    }

    fn broadcast(&self, cx: &mut Context<'_>) {
        self.peers.keys().for_each(|peer| cx.send(*peer, Delivery::Reliable, &self.message));
    }

    fn welcome(&mut self, peer: NodeId, cx: &mut Context<'_>) {
        self.peers.insert(peer, Waiting::default());
        let rows: Vec<_> = (0..cx.store().view().len()).collect();
        let snapshot = match self.referee {
            Some(_) => self.message.begin(&Order::Played).put_whole(cx.store().view()).put(&Verdicts::new()),
            None => self.message.begin(&Order::Snapshot).put_states(cx.store().states(), &rows, cx.now()),
        };
        if snapshot.bytes().len() <= SHORT_SNAPSHOT_BYTES {
            cx.send(peer, Delivery::Reliable, snapshot);
            return self.add_to_round(peer, cx);
        }
        cx.send(peer, Delivery::Reliable, Message::default().begin(&Order::Suspend));
        cx.send(peer, Delivery::Reliable, snapshot);
        cx.send(peer, Delivery::Reliable, self.message.begin(&Order::Lock));
        self.suspended.insert(peer);
    }

    /// Locks a copy that has just been unlocked, if a round is under way.
    fn add_to_round(&mut self, peer: NodeId, cx: &mut Context<'_>) {
        if self.is_in_round {
            self.unlocked.insert(peer, cx.now());
            cx.send(peer, Delivery::Reliable, self.message.begin(&Order::Lock));
        }
    }
}

fn play_round<'p>(referee: &mut Referee, peers: impl Iterator<Item = &'p NodeId>, cx: &mut Context<'_>) {
    let (mut written, mut verdicts) = (BTreeSet::new(), BTreeMap::<_, Verdicts>::new());
    while let Some(turn) = referee.next_due(cx) {
        let effect = cx.play(&turn).effect;
        written.extend(effect.writes.iter().map(Write::entity));
        turn.decides()
            .into_iter()
            .for_each(|id| verdicts.entry(id.player).or_default().push((id.number, effect.verdict)));
    }
    let mut patch = Message::default();
    patch.begin(&Order::Played).put_patch(cx.store(), written, Vec::new());
    for peer in peers {
        cx.send(*peer, Delivery::Reliable, patch.clone().put(&verdicts.remove(&peer.workspace()).unwrap_or_default()));
    }
}

impl Replica for Coordinator {
    fn begin(&mut self, cx: &mut Context<'_>) {
        self.referee.iter().for_each(|referee| referee.await_step(Timer(0), cx));
    }

    fn submit(&mut self, operation: Operation, cx: &mut Context<'_>) {
        if let Some(referee) = &mut self.referee {
            referee.take(operation, 0, cx);
            self.join_round(cx);
        }
    }

    fn timer(&mut self, _: Timer, cx: &mut Context<'_>) {
        self.join_round(cx);
        self.begin(cx);
    }

    fn call(&mut self, id: CallId, call: Call<'_>, cx: &mut Context<'_>) -> Answer {
        match call {
            _ if self.referee.is_some() => Answer::only_reads(call),
            Call::Read => Answer::Now(Ok(())),
            Call::Write { writer, writes } => {
                let mut kept = mem::take(&mut self.spare);
                kept.extend_from_slice(writes);
                self.request(Request::Local(id, writer, kept), cx);
                Answer::Later
            }
        }
    }

    fn receive(&mut self, message: Incoming<'_>, cx: &mut Context<'_>) -> Result<(), Malformed> {
        let mut decoder = Decoder::new(message.bytes);
        match decoder.take()? {
            Plea::Operation if self.referee.is_some() => {
                let operation = decoder.take_last::<Intent<'_>>()?.enrol(message.from, cx)?;
                self.submit(operation, cx);
            }
            Plea::Write if self.referee.is_none() => {
                let bytes = decoder.rest();
                let decoded = decoder.take_writes(cx.store().view().schema(), &mut self.spare);
                self.spare.clear();
                decoded?;
                decoder.finish()?;
                // Each of a peer's actors makes one call at a time.
                let has_room = |it: &&mut Waiting| it.requests < limits::PARTS && it.bytes < MOST_WAITING_BYTES;
                let waiting = self.peers.get_mut(&message.from).filter(has_room);
                let waiting = waiting.ok_or(Malformed("more writes at once than may wait for a lock"))?;
                (waiting.requests, waiting.bytes) = (waiting.requests + 1, waiting.bytes + bytes.len());
                self.request(Request::Remote(message.from, bytes.into()), cx);
            }
            Plea::Operation | Plea::Write => return Err(Malformed("a change that the store's type does not take")),
            Plea::Locked => {
                decoder.finish()?;
                if self.suspended.remove(&message.from) {
                    cx.send(message.from, Delivery::Reliable, self.message.begin(&Order::Resume));
                    self.add_to_round(message.from, cx);
                } else if self.unlocked.remove(&message.from).is_none() {
                    return Err(Malformed("a lock that was not asked for"));
                }
                self.commit_if_locked(cx);
            }
        }
        Ok(())
    }

    fn awaited(&self, _: Time) -> Vec<(NodeId, Time)> {
        self.unlocked.iter().map(|(peer, since)| (*peer, *since)).collect()
    }

    fn peer(&mut self, event: PeerEvent, cx: &mut Context<'_>) {
        match event {
            PeerEvent::Joined(peer) => self.welcome(peer, cx),
            PeerEvent::Left(peer) => {
                self.peers.remove(&peer);
                self.unlocked.remove(&peer);
                self.suspended.remove(&peer);
                match &mut self.referee {
                    Some(referee) => referee.take_departure(peer.workspace(), cx),
                    None => self.requests.push(Request::Departure(peer.workspace())),
                }
                self.join_round(cx);
            }
        }
    }
}
