//! Takes operations from actors to their stores' modules, and verdicts back to their tickets.

use std::collections::BTreeMap;

use plugsync_cccm::wire::{Decoder, Malformed};
use plugsync_cccm::{Delivery, VerdictHistory};
use plugsync_refinery::{PartId, RoleId};
use plugsync_workspace_model::architecture::ComponentId;
use plugsync_workspace_model::{
    CallError, NodeId, OperationId, Outcome, Promise, Submission, Tick, Time, Verdict, limits,
};
use serde::{Deserialize, Serialize};

use super::docket::{Origin, Service};
use super::vault::Held;
use super::{Io, Node};
use crate::envelope::Lane;
use crate::{Caller, Observation};

/// An actor's operations that have no final verdict yet.
#[derive(Default)]
pub(super) struct Tickets {
    /// By serial.
    open: BTreeMap<u64, Open>,
    count: u64,
    /// What the next read of each one's store is the first to show. This is only kept for a probe.
    fresh: Vec<Fresh>,
}

struct Fresh {
    store: usize,
    started: Time,
    telling: Telling,
    is_first: bool,
}

struct Open {
    store: usize,
    /// The node that has the store's docket.
    at: NodeId,
    promise: Promise<Outcome>,
    started: Time,
    /// Whether it has been told anything, and whether it has been told of an effect.
    is_shown: bool,
    has_effect: bool,
}

/// What a docket tells an actor.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct Telling {
    /// `None` if it was refused before it had one.
    pub(super) number: Option<u64>,
    pub(super) verdict: Verdict,
    pub(super) is_final: bool,
}

impl Telling {
    fn refusal(why: CallError) -> Self {
        Self { number: None, verdict: Err(why), is_final: true }
    }
}

impl Node {
    /// Sends on what an actor has submitted.
    #[cold]
    pub(super) fn take_submissions(&mut self, index: usize, io: &mut Io<'_, '_>) {
        for Submission { store, seen, bytes, promise } in self.actors[index].task.take_submissions() {
            let (actor, component) = (self.actors[index].part.0, self.actors[index].component);
            let Some(callee) = self.callee(component, store) else { continue };
            let (at, tickets) =
                (self.plan.home(callee).node(self.id.workspace().instance), &mut self.actors[index].tickets);
            let origin = Origin { node: self.id, actor, serial: tickets.count };
            tickets.count += 1;
            tickets.open.insert(
                origin.serial,
                Open { store, at, promise, started: io.now, is_shown: false, has_effect: false },
            );
            if at == self.id {
                self.file(callee, origin, (seen, bytes), io);
            } else if !self.peers.contains(&at) {
                self.tell(origin, Telling::refusal(CallError::Unreachable), io);
            } else if tickets.open.len() > limits::WAITING_OPERATIONS {
                self.tell(origin, Telling::refusal(CallError::Backlog), io);
            } else {
                let lane = Lane::Submit { actor, store: store as u16 };
                io.send(at, Delivery::Reliable, lane, None, self.message.begin(&(origin.serial, seen, bytes)));
            }
        }
    }

    /// The store at a place in an actor's wiring.
    fn callee(&self, actor: ComponentId, store: usize) -> Option<ComponentId> {
        self.plan.architecture().actor(actor)?.calls.get(store).copied()
    }

    /// Takes an operation from an actor on another node of this workspace.
    pub(super) fn take_submission(
        &mut self,
        from: NodeId,
        (actor, store): (u32, u16),
        bytes: &[u8],
        io: &mut Io<'_, '_>,
    ) -> Result<(), Malformed> {
        let (serial, seen, bytes): (u64, Tick, &[u8]) = Decoder::new(bytes).take_last()?;
        let part = self.plan.parts().get(&PartId(actor)).filter(|part| part.role == RoleId::of(from));
        let callee = part.and_then(|part| self.callee(part.component, store.into()));
        let callee = callee.filter(|callee| self.copies.iter().any(|copy| copy.component == *callee && copy.has_rules));
        let is_sound = from.workspace() == self.id.workspace() && bytes.len() <= limits::OPERATION_BYTES;
        let callee = callee.filter(|_| is_sound).ok_or(Malformed("an operation that the plan does not give it"))?;
        self.file(callee, Origin { node: from, actor, serial }, (seen, bytes.into()), io);
        Ok(())
    }

    fn file(&mut self, store: ComponentId, origin: Origin, operation: (Tick, Vec<u8>), io: &mut Io<'_, '_>) {
        let Some(copy) = self.copies.iter_mut().find(|copy| copy.component == store) else { return };
        match copy.docket.add(self.id.workspace(), origin, operation) {
            Err(why) => self.tell(origin, Telling::refusal(why), io),
            Ok(operation) => {
                io.observe(copy.post.sync, Observation::Submitted(&operation));
                if copy.docket.service == Service::Open {
                    copy.handle(&mut self.shared, io, |replica, cx| replica.submit(operation, cx));
                    self.pass_verdicts_on(io);
                }
            }
        }
    }

    /// Tells actors what modules have said of their operations.
    pub(super) fn pass_verdicts_on(&mut self, io: &mut Io<'_, '_>) {
        while let Some((copy, number, verdict, is_final)) = self.shared.verdicts.pop_front() {
            let Some(origin) = self.copies[copy].docket.hear(number, verdict, is_final) else { continue };
            let telling = Telling { number: Some(number), verdict, is_final };
            match self.copies[copy].post.vault.as_mut().filter(|vault| is_final && vault.archive.is_awaited()) {
                Some(vault) => vault.hold(Held::Verdict(origin, telling)),
                None => self.announce(copy, origin, telling, io),
            }
        }
    }

    pub(super) fn announce(&mut self, copy: usize, origin: Origin, telling: Telling, io: &mut Io<'_, '_>) {
        if let Telling { number: Some(number), verdict, is_final: true } = telling {
            let id = OperationId { player: self.id.workspace(), number };
            io.observe(self.copies[copy].post.sync, Observation::Settled { id, verdict });
        }
        self.tell(origin, telling, io);
    }

    fn tell(&mut self, Origin { node, actor, serial }: Origin, telling: Telling, io: &mut Io<'_, '_>) {
        if node == self.id {
            self.update_ticket(actor, serial, telling, io);
        } else {
            io.send(node, Delivery::Reliable, Lane::Verdict { actor }, None, self.message.begin(&(serial, telling)));
        }
    }

    /// Takes a verdict from the node that has the docket.
    pub(super) fn take_verdict(
        &mut self,
        from: NodeId,
        actor: u32,
        bytes: &[u8],
        io: &mut Io<'_, '_>,
    ) -> Result<(), Malformed> {
        let (serial, telling) = Decoder::new(bytes).take_last()?;
        let running = self.actors.iter().find(|running| running.part.0 == actor);
        let open = running.and_then(|running| running.tickets.open.get(&serial)).filter(|open| open.at == from);
        open.ok_or(Malformed("a verdict on no operation"))?;
        self.update_ticket(actor, serial, telling, io);
        Ok(())
    }

    fn update_ticket(&mut self, actor: u32, serial: u64, telling: Telling, io: &Io<'_, '_>) {
        let Some(running) = self.actors.iter_mut().find(|running| running.part.0 == actor) else { return };
        let Tickets { open, fresh, .. } = &mut running.tickets;
        let Some(ticket) = open.get_mut(&serial) else { return };
        let (store, started, is_first) = (ticket.store, ticket.started, !ticket.is_shown);
        let is_news = is_first || (telling.verdict.is_ok() && !ticket.has_effect);
        let is_same = |it: &Fresh| it.store == store && it.telling.number == telling.number && telling.number.is_some();
        match fresh.iter().position(is_same) {
            Some(unread) => (fresh[unread].telling, ticket.has_effect) = (telling, telling.verdict.is_ok()),
            None if is_news && io.probe.is_some() && fresh.len() < limits::WAITING_OPERATIONS => {
                fresh.push(Fresh { store, started, telling, is_first });
                ticket.has_effect = telling.verdict.is_ok();
            }
            None => {}
        }
        ticket.is_shown = true;
        ticket.promise.foretell(telling.verdict);
        if let Some(ticket) = telling.is_final.then(|| open.remove(&serial)).flatten() {
            ticket.promise.settle(telling.verdict);
        }
    }

    /// Reports the operations that a read which is completing is the first to show.
    #[cold]
    pub(super) fn report_shown(&mut self, index: usize, store: usize, io: &mut Io<'_, '_>) {
        self.pass_verdicts_on(io);
        // The rules may have been replaced, and a loop that the game itself runs is not started again for that.
        let callee = self.callee(self.actors[index].component, store);
        if let Some(schema) = callee.and_then(|callee| self.plan.architecture().schema(callee)) {
            self.actors[index].task.view(store).amend(schema);
        }
        let running = &mut self.actors[index];
        let (caller, sync) = (Caller { actor: running.part, store }, running.lines[store].sync);
        for Fresh { started, telling, is_first, .. } in running.tickets.fresh.extract_if(.., |it| it.store == store) {
            let Telling { number, verdict, .. } = telling;
            io.observe(sync, Observation::Shown { caller, number, verdict, started, is_first });
        }
    }

    /// Settles the waiting operations that the last module decided, and puts the rest to the new one.
    pub(super) fn reopen_docket(&mut self, place: usize, (decided, verdicts): VerdictHistory, io: &mut Io<'_, '_>) {
        let numbered = (0..decided).rev().zip(verdicts.into_iter().rev()).collect::<Vec<_>>();
        self.shared.verdicts.extend(numbered.into_iter().rev().map(|(number, verdict)| (place, number, verdict, true)));
        self.pass_verdicts_on(io);
        let copy = &mut self.copies[place];
        copy.docket.service = Service::Open;
        for operation in Vec::from_iter(copy.docket.waiting().cloned()) {
            copy.handle(&mut self.shared, io, |replica, cx| replica.submit(operation, cx));
        }
        self.pass_verdicts_on(io);
    }

    /// Refuses every operation on a store whose authority is gone.
    pub(super) fn close_docket(&mut self, place: usize, io: &mut Io<'_, '_>) {
        let docket = &mut self.copies[place].docket;
        docket.service = Service::Closed;
        self.shared
            .verdicts
            .extend(docket.waiting().map(|it| (place, it.id.number, Err(CallError::Unreachable), true)));
        self.pass_verdicts_on(io);
    }

    /// Refuses the operations that went to a node which has left.
    pub(super) fn abandon_operations(&mut self, peer: NodeId) {
        for running in &mut self.actors {
            let stranded = running.tickets.open.extract_if(.., |_, open| open.at == peer);
            stranded.for_each(|(_, open)| open.promise.settle(Err(CallError::Unreachable)));
        }
    }
}
