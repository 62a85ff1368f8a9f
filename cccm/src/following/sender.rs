//! Decides what to send at each interval, and to whom.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::mem;
use std::rc::Rc;

use plugsync_workspace_model::architecture::{Ownership, Terms};
use plugsync_workspace_model::{DVec3, Effect, EntityId, NodeId, OperationId, Store, Time, Write, limits};

use super::feeds::{Feeds, Happening};
use super::gate::{Gate, last_written};
use super::intake::Ack;
use super::lifetimes::{Lifetimes, copy_row};
use super::packer::Packer;
use super::receipts::Owed;
use super::{Kind, Removal, source};
use crate::{Context, Delivery, Seat, Timer};

/// An entity that is unchanged for this long is taken to have stopped. Any longer, and a lost last update would show.
pub const REST: Time = Time::from_ms(200.0);

pub(super) struct Sender {
    interval: Time,
    /// The last tick, or before that the first. All others are whole intervals later.
    beat: Time,
    /// The timer that counts. One for a later time may have been overtaken by it.
    alarm: Option<Time>,
    peers: BTreeSet<NodeId>,
    /// For each row, the last tick at which it had changed. `None` until it has been announced.
    last_sent: Vec<Option<Time>>,
    /// The store's revision at the last tick.
    revision_sent: u64,
    gone: Vec<Gone>,
    lifetimes: Rc<RefCell<Lifetimes>>,
    /// Whether other masters are sent those too.
    shares_lifetimes: bool,
    /// Whether the peers' follower shows the past, and so needs every entity's first and last states.
    shows_past: bool,
    /// Entities of other masters that have come to rest, each with the time of its last write.
    rested: BTreeMap<EntityId, Time>,
    /// Whether a peer has been welcomed since the last tick, and so has an earlier state of what is new.
    has_welcomed: bool,
    gate: Option<Gate>,
    due: Due,
    packer: Packer,
    feeds: Option<Box<Feeds>>,
    /// How changing entities travel.
    updates: Delivery,
    /// Whether the peer that a change came from may have a use for it, as when that moves it into sight of others.
    serves_sources: bool,
    owed: Owed,
}

/// An entity that has gone since the last tick.
#[derive(Clone, Copy)]
pub(super) struct Gone {
    pub(super) id: EntityId,
    /// The peer that knows already.
    pub(super) source: Option<NodeId>,
    at: Time,
    /// The last tick at which it had changed. `None` if it has not been announced.
    last_sent: Option<Time>,
}

impl Gone {
    pub(super) fn removal(&self, now: Time) -> Removal {
        Removal { id: self.id, age: Some(now - self.at) }
    }
}

/// The changed rows, sorted by what a tick does with them.
#[derive(Default)]
struct Due {
    new: Vec<usize>,
    changing: Vec<usize>,
    resting: Vec<usize>,
    /// Those that need no later word from here.
    done: Vec<usize>,
}

impl Due {
    fn clear(&mut self) {
        for rows in [&mut self.new, &mut self.changing, &mut self.resting, &mut self.done] {
            rows.clear();
        }
    }

    fn changed_rows(&self) -> Vec<usize> {
        [&self.new[..], &self.changing, &self.resting].concat()
    }
}

impl Sender {
    pub(super) fn new(terms: &Terms, seat: &Seat, gate: Option<Gate>, shows_past: bool) -> Self {
        let updates = if gate.is_some() { Delivery::Reliable } else { Delivery::Datagram };
        let feeds = Feeds::new(terms, seat, updates).map(Box::new);
        Self {
            interval: terms.interval,
            beat: seat.seed.phase(terms.interval),
            alarm: None,
            peers: BTreeSet::new(),
            last_sent: Vec::new(),
            revision_sent: 0,
            gone: Vec::new(),
            lifetimes: Rc::new(RefCell::new(Lifetimes::new(terms))),
            shares_lifetimes: false,
            shows_past,
            rested: BTreeMap::new(),
            has_welcomed: false,
            gate,
            due: Due::default(),
            packer: Packer::new(terms),
            serves_sources: feeds.as_ref().is_some_and(|feeds| feeds.has_interest()),
            feeds,
            updates,
            owed: Owed::default(),
        }
    }

    pub(super) fn push(&mut self) {
        self.last_sent.push(None);
    }

    pub(super) fn swap_remove(&mut self, row: usize, id: EntityId, source: Option<NodeId>, at: Time) {
        let last_sent = self.last_sent.swap_remove(row);
        self.gate.iter_mut().for_each(|gate| gate.forget(id));
        if self.has_peer_but(source) {
            self.gone.push(Gone { id, source, at, last_sent });
        }
    }

    pub(super) fn share_lifetimes(&mut self) -> Rc<RefCell<Lifetimes>> {
        self.shares_lifetimes = true;
        Rc::clone(&self.lifetimes)
    }

    fn passes_on_from(&self, source: Option<NodeId>) -> bool {
        self.shares_lifetimes || self.has_peer_but(source)
    }

    pub(super) fn note_first_state(&mut self, row: usize, cx: &Context<'_>) {
        if self.shows_past && self.passes_on_from(source(row, cx)) {
            self.lifetimes.borrow_mut().first.note(cx.store(), row, cx.now(), cx.now());
        }
    }

    pub(super) fn note_last_state(&mut self, row: usize, despawned: Time, cx: &Context<'_>) {
        if self.passes_on_from(source(row, cx)) {
            self.lifetimes.borrow_mut().last.note(cx.store(), row, despawned, cx.now());
        }
    }

    /// Notes the first and last states of writes that have just been committed here.
    pub(super) fn note_lifetimes(&mut self, writes: &[Write], despawned: Option<&Store>, cx: &Context<'_>) {
        for write in writes {
            if let Write::Spawn(id) = write
                && let Some(row) = cx.store().row(*id)
            {
                self.note_first_state(row, cx);
            }
        }
        if let Some(despawned) = despawned.filter(|_| self.passes_on_from(None)) {
            for row in 0..despawned.view().len() {
                self.lifetimes.borrow_mut().last.note(despawned, row, cx.now(), cx.now());
            }
        }
    }

    /// Notes that every peer has a row's entity already.
    pub(super) fn count_as_sent(&mut self, row: usize, now: Time) {
        self.last_sent[row] = Some(now);
    }

    pub(super) fn feeds(&self) -> Option<&Feeds> {
        self.feeds.as_deref()
    }

    /// Learns of all the rows of a store that it takes over.
    pub(super) fn follow_all(&mut self, store: &Store) {
        self.feeds.iter_mut().for_each(|feeds| feeds.follow(store, &Vec::from_iter(0..store.view().len())));
    }

    pub(super) fn hear(&mut self, from: NodeId, ack: Ack) {
        self.feeds.iter_mut().for_each(|feeds| feeds.hear(from, ack));
    }

    pub(super) fn welcome(&mut self, peer: NodeId, cx: &mut Context<'_>) {
        // What a peer is to be the master of again must reach it as it was, with nothing rounded or hidden.
        let is_returning = |row: &usize| source(*row, cx) == Some(peer);
        let rows = match &self.feeds {
            Some(_) => {
                cx.store().owned_by(peer.workspace()).filter_map(|id| cx.store().row(id)).filter(is_returning).collect()
            }
            None => Vec::from_iter(0..cx.store().view().len()),
        };
        self.introduce(peer, &rows, cx);
    }

    /// The same for a peer that has its own entities already.
    pub(super) fn take_in(&mut self, peer: NodeId, cx: &mut Context<'_>) {
        let rows = match &mut self.feeds {
            Some(feeds) => {
                feeds.follow(cx.store(), cx.store().changed());
                Vec::new()
            }
            None => Vec::from_iter((0..cx.store().view().len()).filter(|row| source(*row, cx) != Some(peer))),
        };
        self.introduce(peer, &rows, cx);
    }

    fn introduce(&mut self, peer: NodeId, rows: &[usize], cx: &mut Context<'_>) {
        self.packer.introduce(peer, rows, cx);
        self.feeds.iter_mut().for_each(|feeds| feeds.welcome(peer, cx));
        if self.gate.is_some() && cx.seat().ownership == Ownership::Spawner {
            self.packer.announce_newcomer(&self.peers, cx);
        }
        self.peers.insert(peer);
        self.has_welcomed = true;
        self.allow_for_newcomer();
    }

    pub(super) fn allow_for_newcomer(&mut self) {
        self.gate.iter_mut().for_each(Gate::open);
    }

    pub(super) fn pass_rest_on(&mut self, row: usize, cx: &Context<'_>) {
        if self.has_peer_but(source(row, cx)) {
            self.rested.insert(cx.store().view().ids()[row], last_written(cx.store(), row));
        }
    }

    pub(super) fn leave(&mut self, peer: NodeId) {
        self.peers.remove(&peer);
        self.owed.forget(peer);
        self.feeds.iter_mut().for_each(|feeds| feeds.leave(peer));
    }

    /// Has the next tick tell an operation's player its verdict, if that is a peer.
    pub(super) fn owe(&mut self, id: OperationId, effect: &Effect) {
        let peer = self.peers.range(NodeId::new(id.player, 0)..).next().filter(|peer| peer.workspace() == id.player);
        peer.into_iter().for_each(|peer| self.owed.add(*peer, id, effect));
    }

    /// Makes sure of a next tick, if anyone but `source` could need what has just changed.
    #[inline]
    pub(super) fn wake(&mut self, source: Option<NodeId>, cx: &mut Context<'_>) {
        let is_imminent = self.alarm.is_some_and(|alarm| alarm - cx.now() <= self.interval);
        if !is_imminent && self.has_peer_but(source) {
            self.tick_after(cx.now(), cx);
        }
    }

    #[inline]
    fn has_peer_but(&self, source: Option<NodeId>) -> bool {
        self.peers.len() > 1 || self.peers.first().is_some_and(|only| Some(*only) != source || self.serves_sources)
    }

    #[inline]
    fn tick_after(&mut self, time: Time, cx: &mut Context<'_>) {
        let tick = self.beat.next_tick_after(time, self.interval);
        if self.alarm.is_none_or(|alarm| tick < alarm) {
            self.alarm = Some(tick);
            cx.set_timer(tick, Timer(0));
        }
    }

    pub(super) fn tick(&mut self, cx: &mut Context<'_>) {
        let Some(now) = self.alarm.take_if(|alarm| *alarm <= cx.now()) else { return };
        self.beat = now;
        let is_idle = self.revision_sent == cx.store().revision();
        let restored = self.restore_the_gone(cx);
        self.sort_changes(cx);
        if self.shows_past && !self.due.new.is_empty() {
            self.send_first_states(cx);
        }
        self.update_interest(cx.store());
        if let Some(gate) = &mut self.gate {
            gate.sift(&self.due.new, &mut self.due.changing, &self.due.resting, cx);
        }
        self.send_due(cx);
        self.due.done.iter().for_each(|row| cx.store_mut().settle(*row));
        if !restored.is_empty() {
            self.remove_again(restored, cx);
        }
        self.lifetimes.borrow_mut().forget_the_sent(cx.now());
        if !self.owed.is_empty() {
            self.owed.send(self.feeds.as_deref_mut(), &mut self.packer, cx);
        }
        for id in self.feeds.iter_mut().flat_map(|feeds| feeds.take_announced()) {
            self.gate.iter_mut().for_each(|gate| gate.open_for(id));
        }

        // While nothing is written, sleep until an entity comes to rest, rather than look at them all at every interval.
        let mut waiting_since = cx.store().changed().iter().filter_map(|row| self.last_sent[*row]);
        let next = match is_idle {
            _ if self.feeds.as_ref().is_some_and(|feeds| feeds.has_backlog()) => Some(now),
            true => waiting_since.min().map(|sent| sent + REST),
            false => waiting_since.next().map(|_| now),
        };
        next.into_iter().for_each(|time| self.tick_after(time, cx));
    }

    /// Puts those of the entities that have gone back into the store whose last states the peers need, and returns them.
    ///
    /// They are then selected, hidden and coded like any other. They take the last rows, and only until the tick ends.
    #[inline]
    fn restore_the_gone(&mut self, cx: &mut Context<'_>) -> Vec<Gone> {
        let mut restored = Vec::new();
        let last = &self.lifetimes.borrow().last.store;
        self.gone.retain(|gone| {
            let is_needed = self.shows_past || gone.last_sent.is_none();
            let has_room = cx.store().row(gone.id).is_none() && cx.store().view().len() < limits::ENTITIES;
            let Some(row) = last.row(gone.id).filter(|_| is_needed && has_room) else { return true };
            let row = copy_row(last, row, cx.store_mut());
            self.last_sent.push(gone.last_sent);
            // The last state of one that was announced goes reliably, like that of an entity which has stopped.
            if gone.last_sent.is_some() {
                self.rested.insert(gone.id, last_written(cx.store(), row));
            }
            restored.push(*gone);
            false
        });
        restored
    }

    fn remove_again(&mut self, restored: Vec<Gone>, cx: &mut Context<'_>) {
        for gone in restored.iter().rev() {
            cx.store_mut().remove(gone.id);
            self.last_sent.pop();
            if let Some(gate) = &mut self.gate {
                gate.forget(gone.id);
            }
        }
        self.gone = restored;
        self.due.clear();
        self.update_interest(cx.store());
        self.send_due(cx);
    }

    /// Announces the new entities as they were when they came, if they have changed since. The usual spawn follows.
    ///
    /// The store holds those states meanwhile, so that a player is sent only what was in its interest.
    fn send_first_states(&mut self, cx: &mut Context<'_>) {
        let mut rows = Vec::new();
        for &row in &self.due.new {
            let first = &self.lifetimes.borrow().first.store;
            // A feed leaves out a second spawn that its peer cannot tell from the first. To decide that here would
            // reveal a write to a hidden field.
            let is_needed = |first_row: &usize| {
                self.feeds.is_some() || last_written(first, *first_row) < last_written(cx.store(), row)
            };
            rows.extend(first.row(cx.store().view().ids()[row]).filter(is_needed).map(|first_row| (row, first_row)));
        }
        if rows.is_empty() {
            return;
        }
        self.swap_with_first_states(&rows, cx);
        self.update_interest(cx.store());
        let new = rows.iter().map(|(row, _)| *row).collect();
        let due = mem::replace(&mut self.due, Due { new, ..Due::default() });
        self.send_due(cx);
        self.due = due;
        // A relay may pass the second spawn on by datagram, so it must be told when the entity rests.
        let announced_twice = BTreeSet::from_iter(rows.iter().map(|(row, _)| *row));
        self.due.done.retain(|row| source(*row, cx).is_some() || !announced_twice.contains(row));
        self.swap_with_first_states(&rows, cx);
    }

    fn swap_with_first_states(&self, rows: &[(usize, usize)], cx: &mut Context<'_>) {
        let first = &mut self.lifetimes.borrow_mut().first.store;
        for &(row, first_row) in rows {
            cx.store_mut().swap_state(row, first, first_row);
        }
    }

    #[inline]
    fn update_interest(&mut self, store: &Store) {
        if let Some(feeds) = self.feeds.as_mut().filter(|feeds| feeds.has_interest()) {
            feeds.follow(store, &self.due.changed_rows());
        }
    }

    /// Sends the despawns, and then the rows that are due.
    #[inline]
    fn send_due(&mut self, cx: &mut Context<'_>) {
        let Self { packer, peers, due, gone, .. } = self;
        let lists = [(Kind::Spawn, &due.new), (Kind::Update, &due.changing), (Kind::Rest, &due.resting)];
        if let Some(feeds) = &mut self.feeds {
            let mut happenings: Vec<Happening> = Vec::new();
            for (kind, rows) in lists {
                happenings.extend(rows.iter().map(|row| (cx.store().view().ids()[*row], kind, source(*row, cx))));
            }
            happenings.sort_by_key(|(id, ..)| *id);
            // A new entity may be listed as resting too.
            happenings.dedup_by(|later, first| later.0 == first.0 && first.1 == Kind::Spawn);
            gone.sort_by_key(|gone| gone.id);
            feeds.spread(gone, &happenings, cx);
            return gone.clear();
        }
        packer.despawn(gone, peers, cx);
        gone.clear();
        for (kind, rows) in lists {
            packer.spread(kind, if kind == Kind::Update { self.updates } else { Delivery::Reliable }, rows, peers, cx);
        }
    }

    fn sort_changes(&mut self, cx: &Context<'_>) {
        let (store, now) = (cx.store(), cx.now());
        self.due.clear();
        let Due { new, changing, resting, done } = &mut self.due;
        for &row in store.changed() {
            let (list, is_done) = match self.last_sent[row] {
                None => (&mut *new, !self.has_welcomed && store.view().entity(row).velocity() == DVec3::ZERO),
                Some(_) if store.revision_of(row) > self.revision_sent => (&mut *changing, false),
                Some(sent) if now - sent >= REST => (&mut *resting, true),
                Some(_) => continue,
            };
            list.push(row);
            if is_done || source(row, cx).is_some() {
                done.push(row);
            }
            self.last_sent[row] = Some(now);
        }
        if !self.rested.is_empty() {
            let rested = mem::take(&mut self.rested).into_iter().filter_map(|(id, at)| Some((store.row(id)?, at)));
            let still =
                BTreeSet::from_iter(rested.filter(|(row, at)| last_written(store, *row) == *at).map(|(row, _)| row));
            changing.retain(|row| !still.contains(row));
            resting.retain(|row| !still.contains(row));
            resting.extend(still);
        }
        self.has_welcomed = false;
        self.revision_sent = store.revision();
    }
}
