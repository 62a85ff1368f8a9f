//! A player's copy in a cluster. Its module knows one authority, and this sends that to whichever keeper has the player.

use std::collections::VecDeque;
use std::mem;
use std::ops::Range;

use plugsync_cccm::wire::{Decoder, Malformed, Message};
use plugsync_cccm::{Answer, Call, CallId, Context, Delivery, Event, Host, Incoming, Movable, PeerEvent, Replica};
use plugsync_cccm::{Timer, VerdictHistory};
use plugsync_workspace_model::{CallError, Master, NodeId, Operation, Store, Time, Verdict, View};

use crate::layer::{Layer, through};
use crate::note::Note;

pub(crate) struct Tenant {
    module: Box<dyn Movable>,
    lease: Lease,
}

#[derive(Default)]
struct Lease {
    /// Its keeper, with the stay as the epoch. `None` before the first, and once that has died.
    home: Option<Master>,
    /// The operations that have not been settled.
    waiting: VecDeque<Operation>,
    /// How many have been submitted, and how many of those any keeper may have seen.
    submitted: u64,
    exposed: u64,
    /// Those of an earlier stay, until the new keeper has sent the states that show them.
    verdicts: Vec<(u64, Verdict)>,
    message: Message,
}

impl Tenant {
    pub(crate) fn new(module: Box<dyn Movable>) -> Self {
        Self { module, lease: Lease::default() }
    }

    fn inside<T>(&mut self, cx: &mut Context<'_>, handler: impl FnOnce(&mut dyn Movable, &mut Context<'_>) -> T) -> T {
        through(&mut self.lease, cx.seat(), cx, |cx| handler(&mut *self.module, cx))
    }

    /// Without a statement, nobody knows which operations the dead keeper ran. None that it may have is sent again.
    fn move_in(
        &mut self,
        home: Master,
        statement: Option<VerdictHistory>,
        cx: &mut Context<'_>,
    ) -> Result<(), Malformed> {
        let lease = &mut self.lease;
        let (decided, verdicts) = statement.unwrap_or((lease.exposed, Vec::new()));
        if decided > lease.submitted {
            return Err(Malformed("verdicts on more operations than there are"));
        }
        let verdict_on = |number: u64| verdicts.iter().rev().nth((decided - 1 - number) as usize).copied();
        let (done, undecided) = lease.waiting.iter().partition::<Vec<_>, _>(|it| it.id.number < decided);
        let numbers = done.into_iter().map(|operation| operation.id.number);
        lease.verdicts = numbers.map(|it| (it, verdict_on(it).unwrap_or(Err(CallError::Interrupted)))).collect();
        let undecided = Vec::from_iter(undecided.into_iter().cloned());
        (lease.home, lease.exposed) = (Some(home), lease.submitted);

        let (store, node) = (cx.store(), cx.seat().node);
        let rows = (0..store.view().len()).filter(|row| store.masters()[*row].node == node);
        let mastered = rows.map(|row| store.view().ids()[row]).collect();
        let arrived = lease.message.begin(&Note::Arrived { stay: home.epoch, next: decided, mastered });
        cx.send(home.node, Delivery::Reliable, arrived);
        self.inside(cx, |module, cx| module.move_house(decided, &undecided, cx));
        Ok(())
    }
}

impl Lease {
    fn is_home(&self, node: NodeId, stay: u32) -> bool {
        self.home == Some(Master { node, epoch: stay })
    }
}

impl Layer for Lease {
    fn send(&mut self, _: NodeId, delivery: Delivery, message: &Message, _: Time, node: &mut dyn Host) {
        if let Some(home) = self.home {
            node.send(home.node, delivery, self.message.begin(&Note::Module { stay: home.epoch }).enclose(message));
        }
    }

    fn settled(&mut self, number: u64) {
        self.waiting.pop_front_if(|first| first.id.number == number);
    }
}

impl Replica for Tenant {
    fn begin(&mut self, cx: &mut Context<'_>) {
        self.inside(cx, |module, cx| module.begin(cx));
    }

    fn call(&mut self, id: CallId, call: Call<'_>, cx: &mut Context<'_>) -> Answer {
        self.inside(cx, |module, cx| module.call(id, call, cx))
    }

    fn submit(&mut self, operation: Operation, cx: &mut Context<'_>) {
        let lease = &mut self.lease;
        lease.submitted = operation.id.number + 1;
        lease.exposed = if lease.home.is_some() { lease.submitted } else { lease.exposed };
        lease.waiting.push_back(operation.clone());
        self.inside(cx, |module, cx| module.submit(operation, cx));
    }

    fn show(&self, now: Time, store: &Store, rows: &[Range<usize>], view: &mut View) {
        self.module.show(now, store, rows, view);
    }

    fn show_all(&self, now: Time, store: &Store, view: &mut View) {
        self.module.show_all(now, store, view);
    }

    fn receive(&mut self, message: Incoming<'_>, cx: &mut Context<'_>) -> Result<(), Malformed> {
        let ((note, sent, decoder), from) = (open(message)?, message.from);
        match note {
            Note::Module { stay } if self.lease.is_home(from, stay) => {
                let message = Incoming { from: cx.seat().authority, sent, bytes: decoder.rest() };
                self.inside(cx, |module, cx| module.receive(message, cx))
            }
            Note::Admit { stay, statement } if self.lease.home.is_none_or(|home| stay > home.epoch) => {
                decoder.finish()?;
                self.move_in(Master { node: from, epoch: stay }, statement, cx)
            }
            Note::Welcomed { stay } if self.lease.is_home(from, stay) => {
                decoder.finish()?;
                let verdicts = mem::take(&mut self.lease.verdicts);
                self.inside(cx, |module, cx| module.shadows().settle_in(sent, verdicts, cx));
                Ok(())
            }
            Note::Module { .. } | Note::Admit { .. } | Note::Welcomed { .. } => Ok(()),
            _ => Err(Malformed("a message that is not for a player")),
        }
    }

    fn timer(&mut self, timer: Timer, cx: &mut Context<'_>) {
        self.inside(cx, |module, cx| module.timer(timer, cx));
    }

    fn peer(&mut self, event: PeerEvent, _: &mut Context<'_>) {
        self.lease.home.take_if(|home| event == PeerEvent::Left(home.node));
    }

    fn touches(&self, event: Event<'_>, store: &Store, rows: &mut Vec<Range<usize>>) {
        let Event::Message(message) = event else { return self.module.touches(event, store, rows) };
        if let Ok((Note::Module { stay }, sent, decoder)) = open(message)
            && self.lease.is_home(message.from, stay)
        {
            self.module.touches(Event::Message(Incoming { bytes: decoder.rest(), sent, ..message }), store, rows);
        }
    }
}

/// A message's note, when that was written, and what follows it.
fn open(message: Incoming<'_>) -> Result<(Note, Time, Decoder<'_>), Malformed> {
    let mut decoder = Decoder::new(message.bytes);
    match decoder.take()? {
        Note::Held(written) => Ok((decoder.take()?, written.min(message.sent), decoder)),
        note => Ok((note, message.sent, decoder)),
    }
}
