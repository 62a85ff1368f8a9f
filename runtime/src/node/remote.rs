//! The transmitters and receivers: calls between nodes, as a reliable request and its reply.
//!
//! A call that meets a swap is sent back, and its caller puts it again by whatever route it has by then.

use std::collections::BTreeMap;
use std::slice;
use std::sync::Arc;

use plugsync_cccm::wire::{Decoder, Malformed};
use plugsync_cccm::{Answer, Call, CallId, Delivery, Event, Incoming};
use plugsync_refinery::{PartId, PartKind, Plan, RoleId};
use plugsync_workspace_model::{CallError, NodeId, Time, View};

use super::actors::{Pending, Route};
use super::{Alarm, Guarded, Io, Node};
use crate::envelope::Lane;
use crate::roster::counterpart;
use crate::{Caller, Observation};

/// How long a caller waits before it puts a call again that was sent back.
const PAUSE: Time = Time::from_ms(10.0);

/// An actor's part, and a store's place in its wiring.
type LineId = (u32, u16);

/// The calls that other nodes may make here.
#[derive(Default)]
pub(super) struct Receivers {
    lines: BTreeMap<LineId, Receiver>,
    /// For each unanswered call, its store's place and whether it is a read. An actor has one at most.
    serving: BTreeMap<(NodeId, u32), (u16, bool)>,
}

struct Receiver {
    copy: usize,
    shown: View,
    /// 0, 1, 2 and so on.
    rows: Vec<usize>,
}

impl Receivers {
    /// Takes the calls that `plan` sends to a copy from other nodes.
    pub(super) fn open_lines(&mut self, plan: &Plan, node: NodeId, copy: &Guarded) {
        for (id, part) in plan.parts().iter().filter(|(_, part)| part.role != RoleId::of(node)) {
            let PartKind::Actor { calls } = &part.kind else { continue };
            for (_, store) in calls.iter().zip(0..).filter(|(call, _)| plan.store_behind(**call) == copy.part) {
                let shown = View::new(Arc::clone(copy.store.view().schema()));
                self.lines.insert((id.0, store), Receiver { copy: copy.post.place, shown, rows: Vec::new() });
            }
        }
    }
}

impl Node {
    pub(super) fn transmit(&mut self, index: usize, call: Pending, to: NodeId, io: &mut Io<'_, '_>) -> Answer {
        if !self.peers.contains(&to) {
            return Answer::Now(Err(CallError::Unreachable));
        }
        let (running, message) = (&self.actors[index], self.message.begin(&()));
        let (actor, store) = (running.part.0, call.store as u16);
        let lane = if call.is_read {
            Lane::Read { actor, store }
        } else if let Err(refusal) = message.put_writes(&running.task.writes(), running.task.view(call.store).schema())
        {
            return Answer::Now(Err(refusal));
        } else {
            Lane::Write { actor, store }
        };
        io.send(to, Delivery::Reliable, lane, running.lines[call.store].sync, message);
        Answer::Later
    }

    /// Puts a remote actor's call to the store. `writes` is `None` for a read.
    pub(super) fn serve(
        &mut self,
        from: NodeId,
        (actor, store): LineId,
        writes: Option<&[u8]>,
        io: &mut Io<'_, '_>,
    ) -> Result<(), Malformed> {
        let id = CallId { node: from, caller: actor };
        let part = self.plan.parts().get(&PartId(actor)).filter(|part| part.role == RoleId::of(from));
        let is_wired =
            part.is_some_and(|part| matches!(&part.kind, PartKind::Actor { calls } if calls.len() > store.into()));
        if !is_wired || counterpart(from, RoleId::of(self.id)) != self.id {
            return Err(Malformed("a call that the plan does not give it"));
        }
        if self.receivers.serving.contains_key(&(from, actor)) {
            return Err(Malformed("a call before the answer to its last"));
        }
        let is_open =
            |copy: &usize| self.copies[*copy].post.sync.is_none_or(|sync| !self.swaps[sync].awaits(from.workspace()));
        let Some(place) = self.receivers.lines.get(&(actor, store)).map(|line| line.copy).filter(is_open) else {
            self.send_back(id, io);
            return Ok(());
        };
        let copy = &mut self.copies[place];
        let writes = writes.map(|bytes| {
            let (mut decoder, mut writes) = (Decoder::new(bytes), Vec::new());
            decoder.take_writes(copy.store.view().schema(), &mut writes)?;
            decoder.finish().map(|()| writes)
        });
        let writes = writes.transpose()?;
        self.receivers.serving.insert((from, actor), (store, writes.is_none()));

        let call = writes.as_ref().map_or(Call::Read, |writes| Call::Write { writer: from.workspace(), writes });
        let answer = copy.watch(Event::Call(call), &mut self.shared, io, |replica, cx| replica.call(id, call, cx));
        if let Answer::Now(outcome) = answer {
            self.shared.answers.push_back((place, id, outcome));
        }
        Ok(())
    }

    /// Sends the answer to a remote call, unless its caller has left.
    pub(super) fn reply(&mut self, id: CallId, outcome: Result<(), CallError>, io: &mut Io<'_, '_>) {
        let Some((store, is_read)) = self.receivers.serving.remove(&(id.node, id.caller)) else { return };
        let Some(Receiver { copy, shown, rows }) = self.receivers.lines.get_mut(&(id.caller, store)) else { return };
        let (copy, message) = (&self.copies[*copy], self.message.begin(&()));
        if is_read && outcome.is_ok() {
            copy.show(io.now, shown);
            if id.node.workspace() == self.id.workspace() {
                let caller = Caller { actor: PartId(id.caller), store: store.into() };
                io.observe(copy.post.sync, Observation::Served { caller, source: copy.source() });
            }
            // A huge velocity can be extrapolated past the largest number, which the caller would take for our fault.
            if !shown.positions().iter().all(|position| position.is_finite()) {
                shown.copy_from(copy.store.view(), slice::from_ref(&(0..copy.store.view().len())));
            }
            rows.extend(rows.len()..shown.len());
            message.put_view(shown, &rows[..shown.len()]);
            if copy.has_rules {
                message.put(&shown.tick());
            }
        }
        io.send(
            id.node,
            Delivery::Reliable,
            Lane::Reply { actor: id.caller, outcome: Some(outcome) },
            copy.post.sync,
            message,
        );
    }

    fn send_back(&mut self, id: CallId, io: &mut Io<'_, '_>) {
        let lane = Lane::Reply { actor: id.caller, outcome: None };
        io.send(id.node, Delivery::Reliable, lane, None, self.message.begin(&()));
    }

    /// Takes no more calls for a copy, and sends back those that wait for it.
    pub(super) fn close_lines(&mut self, copy: usize, io: &mut Io<'_, '_>) {
        let Receivers { lines, serving } = &mut self.receivers;
        lines.retain(|_, line| line.copy != copy);
        let stranded = serving.extract_if(.., |(_, actor), (store, _)| !lines.contains_key(&(*actor, *store)));
        for ((node, caller), _) in Vec::from_iter(stranded) {
            self.send_back(CallId { node, caller }, io);
        }
    }

    pub(super) fn take_reply(
        &mut self,
        actor: u32,
        outcome: Option<Result<(), CallError>>,
        Incoming { from, sent, bytes }: Incoming<'_>,
        io: &mut Io<'_, '_>,
    ) -> Result<(), Malformed> {
        let index = self.waiter(actor, Route::Remote(from)).ok_or(Malformed("a reply to no call"))?;
        let (actor, mut decoder) = (&mut self.actors[index], Decoder::new(bytes));
        if let Some((read, _)) = actor.waiting.filter(|(call, _)| call.is_read && outcome == Some(Ok(()))) {
            actor.last_reply = sent;
            let view = &mut *actor.task.view(read.store);
            decoder.take_view(view)?;
            if view.schema().rules().is_some() {
                view.set_tick(decoder.take()?);
            }
        }
        decoder.finish()?;
        if let Some(outcome) = outcome {
            self.wake(index, outcome, io);
        } else {
            actor.hold();
            self.shared.set_alarm(io.now + PAUSE, Alarm::Retry);
        }
        Ok(())
    }

    /// Fails the calls that wait for a node that has left, and forgets those that it made.
    pub(super) fn abandon_calls(&mut self, peer: NodeId, io: &mut Io<'_, '_>) {
        self.receivers.serving.extract_if((peer, 0)..=(peer, u32::MAX), |_, _| true).for_each(drop);
        for index in 0..self.actors.len() {
            if self.actors[index].waits_on() == Some(Route::Remote(peer)) {
                self.wake(index, Err(CallError::Unreachable), io);
            }
        }
    }
}
