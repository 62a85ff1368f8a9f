//! A player's copy in a cluster. Its module knows only one authority, and this wrapper routes the module's messages to
//! whichever server is the player's home.

use std::collections::VecDeque;
use std::mem;
use std::ops::Range;

use plugsync_cccm::wire::{Decoder, Malformed, Message};
use plugsync_cccm::{Answer, Call, CallId, Context, Delivery, Event, Incoming, Messenger, Movable, PeerEvent, Replica};
use plugsync_cccm::{Timer, VerdictHistory};
use plugsync_workspace_model::architecture::{Ownership, Terms, Visibility};
use plugsync_workspace_model::{CallError, Master, NodeId, Operation, Store, Time, Verdict, View, WorkspaceId, Write};

use crate::layer::{ModuleLayer, with_layer};
use crate::messages::ClusterMessage;

pub(crate) struct ZoneClient {
    module: Box<dyn Movable>,
    module_epoch: u32,
    connection: HomeConnection,
    /// Whether a player who has returned to a stored world has its own entities back.
    has_own_entities: bool,
    /// Each field's quantization step and visibility, with which the copy's entities were sent.
    steps: Vec<Option<f64>>,
    visibility: Vec<Visibility>,
    /// Whether a swap has emptied the copy, and no server has filled it again.
    is_emptied: bool,
    held_calls: Vec<HeldCall>,
}

/// A call that waits for the player's own entities, or for an emptied copy to be filled.
struct HeldCall {
    id: CallId,
    /// `None` for a read.
    write: Option<(WorkspaceId, Vec<Write>)>,
}

#[derive(Default)]
struct HomeConnection {
    /// The client's server, and the epoch of its time there. `None` before the first admission, once that server
    /// has died, and during a swap.
    home: Option<Master>,
    /// The operations that have not been settled.
    waiting: VecDeque<Operation>,
    /// How many operations have been submitted, and how many of those any server may have seen.
    submitted: u64,
    maybe_seen: u64,
    /// Verdicts from an earlier home, held until the new home has sent the states that show their effects.
    verdicts: Vec<(u64, Verdict)>,
    message: Message,
}

impl ZoneClient {
    pub(crate) fn new(module: Box<dyn Movable>, module_epoch: u32, terms: &Terms) -> Self {
        Self {
            module,
            module_epoch,
            connection: HomeConnection::default(),
            has_own_entities: false,
            steps: terms.sending.steps.clone(),
            visibility: terms.sending.visibility.clone(),
            is_emptied: false,
            held_calls: Vec::new(),
        }
    }

    fn awaits_own_entities(&self, cx: &mut Context<'_>) -> bool {
        !self.has_own_entities && cx.seat().ownership == Ownership::Spawner && first_number(cx) > 0
    }

    fn on_own_entities(&mut self, home: Master, cx: &mut Context<'_>) {
        self.has_own_entities = true;
        let arrived = self.connection.message.begin(&ClusterMessage::OwnEntitiesArrived { home_epoch: home.epoch });
        cx.send(home.node, Delivery::Reliable, arrived);
        cx.host().events().adopt_own_entities();
        self.retry_held_calls(cx);
    }

    fn retry_held_calls(&mut self, cx: &mut Context<'_>) {
        for HeldCall { id, write } in mem::take(&mut self.held_calls) {
            let call = write.as_ref().map_or(Call::Read, |(writer, writes)| Call::Write { writer: *writer, writes });
            if let Answer::Now(outcome) = self.call(id, call, cx) {
                cx.answer(id, outcome);
            }
        }
    }

    /// Drops what was sent under other attributes. A merge would keep a field that is now hidden, or is no longer rounded.
    fn empty_copy(&mut self, cx: &mut Context<'_>) {
        let (node, now, store) = (cx.seat().node, cx.now(), cx.store_mut());
        for row in (0..store.view().len()).rev() {
            if store.masters()[row].node == node {
                // The servers' copy may be rounded too, and gives way only to a later write.
                store.restamp(row, now);
            } else {
                store.remove(store.view().ids()[row]);
            }
        }
        self.is_emptied = true;
    }

    fn with_module<T>(
        &mut self,
        cx: &mut Context<'_>,
        handler: impl FnOnce(&mut dyn Movable, &mut Context<'_>) -> T,
    ) -> T {
        with_layer(&mut self.connection, cx.seat(), cx, |cx| handler(&mut *self.module, cx))
    }

    /// Switches to a new home server. Without a verdict history, nobody knows which operations the dead server ran, so
    /// no operation that it may have seen is sent again.
    fn switch_home(
        &mut self,
        home: Master,
        history: Option<VerdictHistory>,
        cx: &mut Context<'_>,
    ) -> Result<(), Malformed> {
        let (awaits_own, first) = (self.awaits_own_entities(cx), first_number(cx));
        let connection = &mut self.connection;
        (connection.submitted, connection.maybe_seen) =
            (connection.submitted.max(first), connection.maybe_seen.max(first));
        let (decided, verdicts) = history.unwrap_or((connection.maybe_seen, Vec::new()));
        if decided > connection.submitted {
            return Err(Malformed("verdicts on more operations than there are"));
        }
        let verdict_on = |number: u64| verdicts.iter().rev().nth((decided - 1 - number) as usize).copied();
        let (done, undecided) = connection.waiting.iter().partition::<Vec<_>, _>(|it| it.id.number < decided);
        let numbers = done.into_iter().map(|operation| operation.id.number);
        connection.verdicts = numbers.map(|it| (it, verdict_on(it).unwrap_or(Err(CallError::Interrupted)))).collect();
        let undecided = Vec::from_iter(undecided.into_iter().cloned());
        connection.home = Some(home);
        connection.maybe_seen = connection.submitted;

        let store = cx.store();
        let node = cx.seat().node;
        let rows = (0..store.view().len()).filter(|row| store.masters()[*row].node == node);
        let mastered = rows.map(|row| store.view().ids()[row]).collect();
        let arrived = connection.message.begin(&ClusterMessage::Arrived {
            home_epoch: home.epoch,
            next: decided,
            mastered,
            awaits_own,
        });
        cx.send(home.node, Delivery::Reliable, arrived);
        self.with_module(cx, |module, cx| module.switch_server(decided, &undecided, cx));
        Ok(())
    }
}

/// The number of this client's first operation.
fn first_number(cx: &mut Context<'_>) -> u64 {
    let player = cx.seat().node.workspace();
    cx.host().operations().first_number(player)
}

impl HomeConnection {
    fn is_home(&self, node: NodeId, home_epoch: u32) -> bool {
        self.home == Some(Master { node, epoch: home_epoch })
    }
}

impl ModuleLayer for HomeConnection {
    fn send(&mut self, _: NodeId, delivery: Delivery, message: &Message, node: &mut dyn Messenger) {
        if let Some(home) = self.home {
            node.send(
                home.node,
                delivery,
                self.message.begin(&ClusterMessage::Module { home_epoch: home.epoch }).enclose(message),
            );
        }
    }

    fn destination(&self, authority: NodeId) -> NodeId {
        self.home.map_or(authority, |home| home.node)
    }

    fn on_settled(&mut self, number: u64) {
        self.waiting.pop_front_if(|first| first.id.number == number);
    }
}

impl Replica for ZoneClient {
    fn begin(&mut self, cx: &mut Context<'_>) {
        self.with_module(cx, |module, cx| module.begin(cx));
    }

    fn call(&mut self, id: CallId, call: Call<'_>, cx: &mut Context<'_>) -> Answer {
        if self.is_emptied || self.awaits_own_entities(cx) {
            let write = if let Call::Write { writer, writes } = call { Some((writer, writes.into())) } else { None };
            self.held_calls.push(HeldCall { id, write });
            return Answer::Later;
        }
        self.with_module(cx, |module, cx| module.call(id, call, cx))
    }

    fn submit(&mut self, operation: Operation, cx: &mut Context<'_>) {
        let connection = &mut self.connection;
        connection.submitted = operation.id.number + 1;
        connection.maybe_seen = if connection.home.is_some() { connection.submitted } else { connection.maybe_seen };
        connection.waiting.push_back(operation.clone());
        self.with_module(cx, |module, cx| module.submit(operation, cx));
    }

    fn show(&self, now: Time, store: &Store, rows: &[Range<usize>], view: &mut View) {
        self.module.show(now, store, rows, view);
    }

    fn show_all(&self, now: Time, store: &Store, view: &mut View) {
        self.module.show_all(now, store, view);
    }

    fn predicted(&self) -> Option<&Store> {
        self.module.predicted()
    }

    fn receive(&mut self, message: Incoming<'_>, cx: &mut Context<'_>) -> Result<(), Malformed> {
        let Incoming { from, sent, bytes } = message;
        let mut decoder = Decoder::new(bytes);
        match decoder.take()? {
            ClusterMessage::Module { home_epoch } if self.connection.is_home(from, home_epoch) => {
                let message = Incoming { from: cx.seat().authority, sent, bytes: decoder.rest() };
                self.with_module(cx, |module, cx| module.receive(message, cx))
            }
            ClusterMessage::Admit { home_epoch, module_epoch, visit, history }
                if (visit, module_epoch) == (first_number(cx), self.module_epoch)
                    && self.connection.home.is_none_or(|home| home_epoch > home.epoch) =>
            {
                decoder.finish()?;
                self.switch_home(Master { node: from, epoch: home_epoch }, history, cx)
            }
            ClusterMessage::SnapshotComplete { home_epoch } if self.connection.is_home(from, home_epoch) => {
                decoder.finish()?;
                let verdicts = mem::take(&mut self.connection.verdicts);
                self.with_module(cx, |module, cx| module.shadows().finish_switch(sent, verdicts, cx));
                self.is_emptied = false;
                self.retry_held_calls(cx);
                Ok(())
            }
            ClusterMessage::OwnEntitiesSent { home_epoch } if self.connection.is_home(from, home_epoch) => {
                decoder.finish().map(|()| self.on_own_entities(Master { node: from, epoch: home_epoch }, cx))
            }
            ClusterMessage::Module { .. }
            | ClusterMessage::Admit { .. }
            | ClusterMessage::SnapshotComplete { .. }
            | ClusterMessage::OwnEntitiesSent { .. } => Ok(()),
            _ => Err(Malformed("a message that is not for a player")),
        }
    }

    fn timer(&mut self, timer: Timer, cx: &mut Context<'_>) {
        self.with_module(cx, |module, cx| module.timer(timer, cx));
    }

    /// The operations wait for the home server's next admission.
    fn replace_module(&mut self, module: Box<dyn Movable>, epoch: u32, terms: &Terms, cx: &mut Context<'_>) {
        (self.module, self.module_epoch, self.connection.home) = (module, epoch, None);
        if (&self.steps, &self.visibility) != (&terms.sending.steps, &terms.sending.visibility) {
            (self.steps, self.visibility) = (terms.sending.steps.clone(), terms.sending.visibility.clone());
            self.empty_copy(cx);
        }
        self.with_module(cx, |module, cx| {
            module.take_over(cx);
            module.begin(cx);
        });
    }

    fn peer(&mut self, event: PeerEvent, _: &mut Context<'_>) {
        self.connection.home.take_if(|home| event == PeerEvent::Left(home.node));
    }

    fn touches(&self, event: Event<'_>, store: &Store, rows: &mut Vec<Range<usize>>) {
        let Event::Message(message) = event else { return self.module.touches(event, store, rows) };
        let mut decoder = Decoder::new(message.bytes);
        if let Ok(ClusterMessage::Module { home_epoch }) = decoder.take()
            && self.connection.is_home(message.from, home_epoch)
        {
            self.module.touches(Event::Message(Incoming { bytes: decoder.rest(), ..message }), store, rows);
        }
    }
}
