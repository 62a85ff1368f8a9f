//! The transmitters and receivers: calls between nodes, as a reliable request and its reply.

use std::collections::BTreeMap;
use std::sync::Arc;

use plugsync_cccm::wire::{Decoder, Malformed};
use plugsync_cccm::{Answer, Call, CallId, Delivery, Event};
use plugsync_refinery::{PartId, PartKind, Plan, RoleId};
use plugsync_workspace_model::{CallError, NodeId, View};

use super::actors::{Pending, Route};
use super::{Guarded, Io, Node};
use crate::envelope::Lane;
use crate::roster::counterpart;

/// The calls that other nodes may make here, each named by its transmitter.
pub(super) struct Receivers {
    lines: BTreeMap<u32, Receiver>,
    /// Whether each unanswered call is a read. A caller has one at most, so this is bounded by the peers.
    serving: BTreeMap<(NodeId, u32), bool>,
}

struct Receiver {
    caller: RoleId,
    copy: usize,
    shown: View,
}

impl Receivers {
    pub(super) fn new(plan: &Plan, node: NodeId, copies: &[Guarded]) -> Self {
        let transmitters = plan.parts().iter().filter(|(_, part)| matches!(part.kind, PartKind::Transmitter { .. }));
        let lines = transmitters.filter(|(_, part)| part.role != RoleId::of(node)).filter_map(|(id, part)| {
            let copy = copies.iter().position(|copy| copy.part == plan.store_behind(*id))?;
            let shown = View::new(Arc::clone(copies[copy].store.view().schema()));
            Some((id.0, Receiver { caller: part.role, copy, shown }))
        });
        Self { lines: lines.collect(), serving: BTreeMap::new() }
    }
}

impl Node {
    pub(super) fn transmit(
        &mut self,
        index: usize,
        call: Pending,
        to: NodeId,
        transmitter: PartId,
        io: &mut Io<'_, '_>,
    ) -> Answer {
        if !self.peers.contains(&to) {
            return Answer::Now(Err(CallError::Unreachable));
        }
        let actor = &self.actors[index];
        let message = self.message.begin(&());
        let lane = if call.is_read {
            Lane::Read { call: transmitter.0 }
        } else if let Err(refusal) = message.put_writes(&actor.task.writes(), actor.task.view(call.store).schema()) {
            return Answer::Now(Err(refusal));
        } else {
            Lane::Write { call: transmitter.0 }
        };
        io.send(to, Delivery::Reliable, lane, actor.lines[call.store].sync, message);
        Answer::Later
    }

    /// Puts a remote actor's call to the store. `writes` is `None` for a read.
    pub(super) fn serve(&mut self, id: CallId, writes: Option<&[u8]>, io: &mut Io<'_, '_>) -> Result<(), Malformed> {
        let is_ours = counterpart(id.node, RoleId::of(self.id())) == self.id();
        let receiver =
            self.receivers.lines.get(&id.caller).filter(|line| is_ours && line.caller == RoleId::of(id.node));
        let place = receiver.ok_or(Malformed("a call that the plan does not give it"))?.copy;
        let copy = &mut self.copies[place];
        let writes = writes.map(|bytes| {
            let mut decoder = Decoder::new(bytes);
            let writes = decoder.take_writes(copy.store.view().schema())?;
            decoder.finish().map(|()| writes)
        });
        let writes = writes.transpose()?;
        if self.receivers.serving.contains_key(&(id.node, id.caller)) {
            return Err(Malformed("a call before the answer to its last"));
        }
        self.receivers.serving.insert((id.node, id.caller), writes.is_none());

        let call = writes.as_ref().map_or(Call::Read, |writes| Call::Write { writer: id.node.workspace(), writes });
        let answer = copy.watch(Event::Call(call), &mut self.shared, io, |replica, cx| replica.call(id, call, cx));
        if let Answer::Now(outcome) = answer {
            self.shared.answers.push_back((place, id, outcome));
        }
        Ok(())
    }

    /// Sends the answer to a remote call, unless its caller has left.
    pub(super) fn reply(&mut self, id: CallId, outcome: Result<(), CallError>, io: &mut Io<'_, '_>) {
        let Some(is_read) = self.receivers.serving.remove(&(id.node, id.caller)) else { return };
        let Some(Receiver { copy, shown, .. }) = self.receivers.lines.get_mut(&id.caller) else { return };
        let (copy, message) = (&self.copies[*copy], self.message.begin(&()));
        if is_read && outcome.is_ok() {
            copy.show(io.now, shown);
            message.put_view(shown, &Vec::from_iter(0..shown.len()));
        }
        let lane = Lane::Reply { call: id.caller, outcome };
        io.send(id.node, Delivery::Reliable, lane, copy.sync, message);
    }

    pub(super) fn take_reply(
        &mut self,
        from: NodeId,
        call: u32,
        outcome: Result<(), CallError>,
        bytes: &[u8],
        io: &mut Io<'_, '_>,
    ) -> Result<(), Malformed> {
        let route = Route::Remote { node: from, transmitter: PartId(call) };
        let index = self.actors.iter().position(|actor| actor.waits_on() == Some(route));
        let index = index.ok_or(Malformed("a reply to no call"))?;
        let (actor, mut decoder) = (&self.actors[index], Decoder::new(bytes));
        if let Some(read) = actor.waiting.filter(|call| call.is_read && outcome.is_ok()) {
            decoder.take_view(&mut actor.task.view(read.store))?;
        }
        decoder.finish()?;
        self.wake(index, outcome, io);
        Ok(())
    }

    /// Fails the calls that wait for a node that has left, and forgets those that it made.
    pub(super) fn abandon_calls(&mut self, peer: NodeId, io: &mut Io<'_, '_>) {
        self.receivers.serving.extract_if((peer, 0)..=(peer, u32::MAX), |_, _| true).for_each(drop);
        for index in 0..self.actors.len() {
            if matches!(self.actors[index].waits_on(), Some(Route::Remote { node, .. }) if node == peer) {
                self.wake(index, Err(CallError::Unreachable), io);
            }
        }
    }
}
