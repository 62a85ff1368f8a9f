//! Decides what to send at each interval, and to whom.

mod first_and_last;

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::mem;
use std::rc::Rc;

use plugsync_workspace_model::architecture::{Ownership, Terms};
use plugsync_workspace_model::{DVec3, Effect, EntityId, NodeId, OperationId, Store, Time};

use super::feeds::{Feeds, TransportEvent};
use super::gate::{Gate, last_written};
use super::intake::Ack;
use super::lifetimes::Lifetimes;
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
            let mut happenings: Vec<TransportEvent> = Vec::new();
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
        // A peer that gets two states of a new entity must be told when it rests: a follower estimates a velocity from
        // them, and a relay may pass the second on by datagram.
        let is_announced_once = !self.has_welcomed && !self.shows_past;
        self.due.clear();
        let Due { new, changing, resting, done } = &mut self.due;
        for &row in store.changed() {
            let (list, is_done) = match self.last_sent[row] {
                None => (&mut *new, is_announced_once && store.view().entity(row).velocity() == DVec3::ZERO),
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
