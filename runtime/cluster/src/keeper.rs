//! A copy that holds the whole world, and is the master of some of it.
//!
//! What the keepers know only grows: for each field the latest write, for each *ward* (an entity or a player) the master
//! with the highest epoch, and the wards that are gone. So news can come by any way, in any order, and twice.
//!
//! Only a ward's master raises its epoch, which it does to name the next, and then writes it no more. Whoever learns that
//! it is named is the master. The one exception is the [inquest](inquest) after a death.

mod bulletin;
mod embargo;
mod errands;
mod fetching;
mod gazette;
mod graves;
mod hearing;
mod inquest;
mod lodging;
mod placing;
mod realm;

use std::collections::BTreeSet;
use std::mem;
use std::ops::Range;

use plugsync_cccm::wire::{Decoder, Malformed};
use plugsync_cccm::{
    Answer, Call, CallId, Context, Delivery, Event, Incoming, Movable, PeerEvent, Replica, Seat, Timer,
};
use plugsync_workspace_model::architecture::{Masters, Terms};
use plugsync_workspace_model::{EntityId, NodeId, Operation, States, Store, Time, View};
use serde::{Deserialize, Serialize};

use crate::chart::Atlas;
use crate::layer::through;
use crate::note::{Note, Report};
use realm::Realm;

/// No module that can be wrapped has this.
const BEAT: Timer = Timer(u32::MAX);
/// How often far fellows hear of movement, and the registrar of the load.
const CHECKPOINT: Time = Time::from_secs(1.0);

/// What has a master.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
enum Ward {
    Entity(EntityId),
    /// Its master runs its operations, and serves it.
    Player(NodeId),
}

pub(crate) struct Keeper {
    module: Box<dyn Movable>,
    /// The module's, in which this node is the authority.
    seat: Seat,
    realm: Realm,
    /// What the first keepers start from. A later one gets the world from its fellows.
    first_state: Option<Store>,
    interval: Time,
    next_checkpoint: Time,
    /// The module's timers that came due while the embargo was full.
    paused_timers: BTreeSet<Timer>,
    incoming: States,
}

impl Keeper {
    pub(crate) fn new(
        mut module: Box<dyn Movable>,
        terms: &Terms,
        (outer_seat, seat): (Seat, Seat),
        atlas: Atlas,
        first_state: Store,
    ) -> Self {
        Self {
            realm: Realm::new(terms, outer_seat, atlas, module.shadows().share_lifetimes()),
            module,
            seat,
            first_state: Some(first_state),
            interval: terms.interval,
            next_checkpoint: Time::MIN,
            paused_timers: BTreeSet::new(),
            incoming: States::new(terms.schema.clone()),
        }
    }

    /// Has the module handle something.
    fn inside<T>(&mut self, cx: &mut Context<'_>, handler: impl FnOnce(&mut dyn Movable, &mut Context<'_>) -> T) -> T {
        through(&mut self.realm, &self.seat, cx, |cx| handler(&mut *self.module, cx))
    }

    /// Does what an event has made possible or necessary.
    fn follow_up(&mut self, cx: &mut Context<'_>) {
        self.run_errands(cx);
        self.realm.serve_claims(cx);
        self.realm.tell_heir(cx);
        if !self.realm.embargo.is_full() {
            for timer in mem::take(&mut self.paused_timers) {
                cx.set_timer(cx.now(), timer);
            }
        }
    }

    fn beat(&mut self, cx: &mut Context<'_>) {
        let is_checkpoint = cx.now() >= self.next_checkpoint;
        if is_checkpoint {
            self.next_checkpoint = self.next_checkpoint.next_tick_after(cx.now(), CHECKPOINT);
            self.realm.forget_the_old(cx.now());
            let homes = self.realm.homes.iter().map(|(player, home)| (*player, home.node));
            self.realm.atlas.find_onlookers(homes, cx.store());
        }
        self.realm.weigh(cx.store());
        self.place(cx);
        self.notice_rests(cx);
        self.realm.publish(is_checkpoint, cx);
        self.realm.lifetimes.borrow_mut().forget_the_sent(cx.now());
        if is_checkpoint {
            self.realm.report(cx);
        }
        self.await_beat(cx);
    }

    fn await_beat(&self, cx: &mut Context<'_>) {
        // The module's own sending has this phase too, and goes first.
        let next = self.seat.seed.phase(self.interval).next_tick_after(cx.now(), self.interval);
        cx.set_timer(next.min(self.next_checkpoint), BEAT);
    }

    fn hear(&mut self, message: Incoming<'_>, cx: &mut Context<'_>) -> Result<(), Malformed> {
        let (mut decoder, from) = (Decoder::new(message.bytes), message.from);
        if from == NodeId::REGISTRY {
            return self.take_chart(decoder.take_last()?, cx);
        }
        let note = decoder.take()?;
        if !self.realm.may_keep(from) {
            return self.hear_tenant(note, Incoming { bytes: decoder.rest(), ..message }, cx);
        } else if !self.realm.gazette.knows(from) {
            // It has been struck off, and what the survivors knew of it then is all that counts.
            return Ok(());
        }
        match note {
            Note::Glimpse => self.take_glimpse(decoder, message, cx),
            Note::Bulletin => self.take_bulletin(decoder, message, cx),
            Note::Confirm(serial) => decoder.finish().map(|()| self.realm.confirm(from, serial, cx)),
            Note::Fetch(claims) => decoder.finish().map(|()| self.realm.errands.add_claims(claims)),
            _ => Err(Malformed("a message that is not for a fellow")),
        }
    }
}

impl Realm {
    fn report(&mut self, cx: &mut Context<'_>) {
        let loads = self.loads.iter_mut().map(std::mem::take).enumerate().filter(|(_, load)| *load > 0).collect();
        if self.masters == Masters::Servers && self.is_informed {
            let is_idle = self.tenants.is_empty() && self.errands.is_empty() && self.gazette.is_confirmed();
            let report = Report { version: self.atlas.chart.version, loads, is_idle };
            cx.send(NodeId::REGISTRY, Delivery::Reliable, self.message.begin(&report));
        }
    }
}

impl Replica for Keeper {
    fn begin(&mut self, cx: &mut Context<'_>) {
        let (now, store) = (cx.now(), cx.store_mut());
        store.share(self.seat.node);
        store.set_tick(store.view().schema().rules().map_or(0, |rules| rules.tick_at(now)));
        self.inside(cx, |module, cx| module.begin(cx));
        self.next_checkpoint = self.seat.seed.phase(self.interval).next_tick_after(now, CHECKPOINT);
        self.await_beat(cx);
    }

    fn call(&mut self, id: CallId, call: Call<'_>, cx: &mut Context<'_>) -> Answer {
        let answer = match call {
            Call::Write { writer, writes } => self.write(id, writer, writes, cx),
            _ => self.inside(cx, |module, cx| module.call(id, call, cx)),
        };
        self.follow_up(cx);
        answer
    }

    fn submit(&mut self, operation: Operation, cx: &mut Context<'_>) {
        self.inside(cx, |module, cx| module.submit(operation, cx));
        self.follow_up(cx);
    }

    fn show(&self, now: Time, store: &Store, rows: &[Range<usize>], view: &mut View) {
        self.module.show(now, store, rows, view);
    }

    fn show_all(&self, now: Time, store: &Store, view: &mut View) {
        self.module.show_all(now, store, view);
    }

    fn receive(&mut self, message: Incoming<'_>, cx: &mut Context<'_>) -> Result<(), Malformed> {
        let heard = self.hear(message, cx);
        self.follow_up(cx);
        heard
    }

    fn timer(&mut self, timer: Timer, cx: &mut Context<'_>) {
        if timer == BEAT {
            self.beat(cx);
        } else if self.realm.embargo.is_full() {
            self.paused_timers.insert(timer);
        } else {
            self.inside(cx, |module, cx| module.timer(timer, cx));
        }
        self.follow_up(cx);
    }

    fn peer(&mut self, event: PeerEvent, cx: &mut Context<'_>) {
        match event {
            PeerEvent::Joined(node) => self.meet(node, cx),
            PeerEvent::Left(node) => self.part_with(node, cx),
            _ => {}
        }
        self.follow_up(cx);
    }

    fn touches(&self, event: Event<'_>, store: &Store, rows: &mut Vec<Range<usize>>) {
        let Event::Message(message) = event else { return };
        let mut decoder = Decoder::new(message.bytes);
        match decoder.take() {
            _ if message.from == NodeId::REGISTRY => {}
            Ok(Note::Module { .. }) => {
                self.module.touches(Event::Message(Incoming { bytes: decoder.rest(), ..message }), store, rows);
            }
            // A malformed message is refused whole, so whatever was listed for it does no harm.
            Ok(Note::Glimpse | Note::Bulletin) => {
                let _ = decoder
                    .take_ids(|first, len| store.locate(len, |step| first.later(step), |run| rows.push(run.rows())));
            }
            _ => {}
        }
    }
}
