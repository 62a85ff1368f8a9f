//! The replication protocol that all followers share.
//!
//! An owner writes to its own copy, which is the entity's master. At each interval, a copy sends each change to every
//! peer except the one that the change came from, so the authority relays between the other copies.
//!
//! - An entity's spawn and its removal are sent reliably. A datagram about an unknown entity can then be ignored, and a
//!   late datagram cannot bring an entity back.
//! - A changing entity is sent by datagram, because the next update repairs a loss.
//! - An entity that spawns and despawns within one interval is still sent. If the follower shows the past, every
//!   entity's first and last states are sent too.
//! - A peer that joins gets every entity, and becomes the master of those that it owns.
//! - An entity that has stopped changing is *at rest*. Its state is sent once more, reliably, because no later update
//!   would repair a loss. That message also tells a follower that the entity has stopped. Only the entity's master can
//!   know this, so the authority waits to be told.
//!
//! This module decides what is due at each interval. The [replication pipeline](crate::replication) sends it.

mod multi_master;
mod receipts;
mod sender;
mod threshold_filter;
mod timeline;
mod turns;

use std::collections::BTreeSet;
use std::ops::Range;

use plugsync_workspace_model::architecture::{Ownership, Terms};
use plugsync_workspace_model::loops::{every, widened};
use plugsync_workspace_model::{CallError, EntityId, Master, News, NodeId, Rulebook, Run, Store, Time, View};
use plugsync_workspace_model::{DVec3, WorkspaceId, Write, limits};

use crate::lifetimes::last_states;
use crate::replication::{MessageKind, REST_AFTER, Removal, StateReceiver, take_masters};
use crate::wire::{Decoder, Malformed};
use crate::{Answer, Call, CallId, Context, Event, Incoming, Movable, PeerEvent, Replica, Seat, Timer, Tracks};
use threshold_filter::ThresholdFilter;
pub use threshold_filter::last_written;

use receipts::HeldVerdicts;
use sender::StateSender;
use timeline::DisplayTimeline;

const NOT_THE_SOURCE: Malformed = Malformed("news of an entity that it does not speak for");

/// The replica for a [`Follower`](crate::Follower). It uses `Timer(0)`.
pub struct Following {
    timeline: DisplayTimeline,
    sender: StateSender,
    receiver: Box<StateReceiver>,
    runs: Vec<Run>,
    news: Vec<News>,
    /// When the newest states were sent, and when they arrived.
    newest: (Time, Time),
    /// The type's rules. `None` if the type has none, or at the authority, where they run.
    rules: Option<Rulebook>,
    held: HeldVerdicts,
    /// While a player switches servers: the entities that its old server sent, and its new server has not sent yet.
    unconfirmed: BTreeSet<EntityId>,
}

impl Following {
    /// A replica that shows other masters' entities through `tracks`.
    pub fn new(terms: &Terms, seat: &Seat, tracks: Tracks) -> Self {
        let filter = tracks.filter.map(|(threshold, model)| ThresholdFilter::new(threshold, model, &terms.schema));
        Self {
            sender: StateSender::new(terms, seat, filter, tracks.tracks.shows_past()),
            timeline: DisplayTimeline::new(tracks.tracks, terms.interval),
            receiver: Box::new(StateReceiver::new(terms, seat)),
            runs: Vec::new(),
            news: Vec::new(),
            newest: (Time::MIN, Time::MIN),
            rules: terms.schema.rules().filter(|_| !seat.is_authority()).cloned(),
            held: HeldVerdicts::default(),
            unconfirmed: BTreeSet::new(),
        }
    }

    fn write(&mut self, writer: WorkspaceId, writes: &[Write], cx: &mut Context<'_>) -> Result<(), CallError> {
        let changes_rows = |write: &Write| matches!(write, Write::Spawn(_) | Write::Despawn(_));
        if !writes.iter().any(changes_rows) {
            return cx.commit(writer, writes);
        }
        // The tracks must mirror every added or removed row, so the batch is checked whole and then applied in pieces.
        cx.check(writer, writes)?;
        let despawned = last_states(cx.store(), writes, cx.now());
        for piece in writes.split_inclusive(changes_rows) {
            match piece.last() {
                Some(Write::Spawn(_)) => self.add_row(),
                Some(Write::Despawn(id)) => self.drop_row(*id, cx.now(), cx),
                _ => {}
            }
            cx.commit(writer, piece)?;
        }
        self.sender.record_lifetimes(writes, despawned.as_ref(), cx);
        Ok(())
    }

    fn add_row(&mut self) {
        self.timeline.push();
        self.sender.push();
    }

    /// Called once a new row has received its first state from a peer.
    fn introduce(&mut self, row: usize, cx: &Context<'_>) {
        self.timeline.introduce(cx.store(), row, cx.now());
        self.sender.record_first_state(row, cx);
    }

    /// Drops what is kept about an entity that existed until `at`. The caller must then remove it from the store.
    fn drop_row(&mut self, id: EntityId, at: Time, cx: &Context<'_>) {
        if let Some(row) = cx.store().row(id) {
            self.timeline.remove(cx.store(), row, at, cx.now());
            self.sender.swap_remove(row, id, source(row, cx), at);
            self.receiver.forget(id);
        }
    }

    /// Removes an entity that its master, on another node, has despawned.
    fn apply_despawn(&mut self, id: EntityId, at: Time, cx: &mut Context<'_>) {
        let Some(row) = cx.store().row(id) else { return };
        self.timeline.stop(cx.store(), row, cx.now());
        self.sender.record_last_state(row, at, cx);
        self.drop_row(id, at, cx);
        cx.store_mut().remove(id);
    }

    fn apply_removals(
        &mut self,
        removals: &[Removal],
        message: Incoming<'_>,
        cx: &mut Context<'_>,
    ) -> Result<(), Malformed> {
        let mut rows = removals.iter().filter_map(|removal| cx.store().row(removal.id));
        if rows.any(|row| source(row, cx) != Some(message.from)) {
            return Err(NOT_THE_SOURCE);
        }
        for &Removal { id, age } in removals {
            if let Some(age) = age {
                self.apply_despawn(id, message.sent - age, cx);
            } else {
                self.drop_row(id, message.sent, cx);
                cx.store_mut().remove(id);
            }
        }
        Ok(())
    }

    #[inline]
    fn show_tick(&self, now: Time, view: &mut View) {
        if let Some(rules) = &self.rules {
            view.set_tick(rules.tick_at(self.moment(now)));
        }
    }

    /// Adds the incoming entities to the store, if `from` may announce them all.
    fn admit(&mut self, masters: &[Master], from: NodeId, cx: &mut Context<'_>) -> Result<(), Malformed> {
        let seat = cx.seat();
        for (id, master) in self.receiver.states.view.ids().iter().zip(masters) {
            // A player who switches servers announces its entities again, including those that were returned to it.
            let is_known_master = || cx.store().row(*id).is_some_and(|row| cx.store().masters()[row] == *master);
            let speaks_for_owner =
                from == seat.authority || (id.owner() == from.workspace() && (master.epoch == 0 || is_known_master()));
            let is_rightful = match seat.towards(master.node) {
                Some(source) => source == from && id.owner() != seat.node.workspace(),
                None => id.owner() == seat.node.workspace() && master.epoch > 0,
            };
            let is_allowed = match seat.ownership {
                Ownership::Rules => from == seat.authority && master.node != seat.node,
                _ => speaks_for_owner && is_rightful && seat.admits(id.owner()),
            };
            if !is_allowed {
                return Err(NOT_THE_SOURCE);
            }
        }
        let new_entities = self.receiver.states.view.ids().iter().filter(|id| cx.store().row(**id).is_none()).count();
        if cx.store().view().len() + new_entities > limits::ENTITIES {
            return Err(Malformed("more entities than a store may hold"));
        }
        for (index, master) in masters.iter().enumerate() {
            let rows = cx.store().view().len();
            // The sender stays the master of a returning entity until its state has been merged.
            // Under rules, a player knows of no master but its own server.
            let is_senders = master.node == seat.node || seat.ownership == Ownership::Rules;
            let id = self.receiver.states.view.ids()[index];
            let master = if is_senders { Master::first(from) } else { *master };
            if cx.store_mut().insert(id, master) == rows {
                self.add_row();
            } else {
                self.unconfirmed.remove(&id);
            }
        }
        Ok(())
    }

    /// Becomes the master again of the incoming entities that this workspace owns.
    fn reclaim_own(&mut self, masters: &[Master], cx: &mut Context<'_>) {
        let node = cx.seat().node;
        for (index, master) in masters.iter().enumerate().filter(|(_, master)| master.node == node) {
            let Some(row) = cx.store().row(self.receiver.states.view.ids()[index]) else { continue };
            cx.store_mut().hand_over(row, *master);
            // The authority relays the state that it had at the hand-over, but only the master can say when the entity
            // is at rest.
            self.sender.mark_sent(row, cx.now());
            self.sender.schedule_tick(None, cx);
            self.timeline.clear(row, self.receiver.states.view.ids()[index]);
        }
    }

    fn merge_incoming(&mut self, message: Incoming<'_>, cx: &mut Context<'_>) -> Result<(), Malformed> {
        let ids = self.receiver.states.view.ids();
        self.runs.clear();
        match cx.store().run_of(ids.iter().copied()) {
            Some(run) => self.runs.push(run),
            None => cx.store().locate(ids.len(), |index| ids[index], |run| self.runs.push(run)),
        }
        if !self.runs.iter().all(|run| come_from(message.from, run.rows(), cx)) {
            return Err(NOT_THE_SOURCE);
        }
        let now = cx.now();
        self.timeline.on_message(message.sent, now);
        self.newest = self.newest.max((message.sent, now));
        for run in &self.runs {
            self.timeline.merge(cx.store_mut(), &self.receiver.states, *run, &mut self.news, now);
        }
        Ok(())
    }

    /// Tells the follower, and later the peers, that the merged entities last written by `stopped_by` are at rest.
    ///
    /// An entity is skipped if the store has a later state of it, because it has started to change again.
    fn rest_incoming(&mut self, stopped_by: Time, cx: &Context<'_>) {
        let has_stopped = |&(source, row): &(usize, usize)| {
            let newest = last_written(cx.store(), row);
            newest <= stopped_by && self.receiver.states.written.iter().any(|times| times[source] == newest)
        };
        for (_, row) in self.runs.iter().flat_map(|run| run.sources().zip(run.rows())).filter(has_stopped) {
            self.timeline.rest(cx.store(), row, cx.now());
            self.sender.relay_rest(row, cx);
        }
    }
}

/// The peer that updates of a row's entity come from, or `None` if its master is here.
#[inline]
fn source(row: usize, cx: &Context<'_>) -> Option<NodeId> {
    cx.seat().towards(cx.store().masters()[row].node)
}

/// Whether `peer` is the source of all the rows.
#[inline]
fn come_from(peer: NodeId, rows: Range<usize>, cx: &Context<'_>) -> bool {
    let seat = *cx.seat();
    let masters = &cx.store().masters()[rows];
    widened!(masters.len(), every(masters.iter().map(|master| seat.towards(master.node) == Some(peer))))
}

impl Replica for Following {
    fn take_over(&mut self, cx: &mut Context<'_>) {
        for row in 0..cx.store().view().len() {
            self.add_row();
            self.sender.mark_sent(row, cx.now());
        }
        self.sender.update_all_interest(cx.store());
    }

    fn call(&mut self, _: CallId, call: Call<'_>, cx: &mut Context<'_>) -> Answer {
        Answer::Now(match call {
            Call::Read => {
                self.timeline.on_read(cx.store(), cx.now());
                if !self.held.is_empty() {
                    self.release(cx);
                }
                Ok(())
            }
            Call::Write { writer, writes } => {
                self.write(writer, writes, cx).map(|()| self.sender.schedule_tick(None, cx))
            }
        })
    }

    fn show(&self, now: Time, _: &Store, rows: &[Range<usize>], view: &mut View) {
        self.timeline.show(now, rows, view);
        self.show_tick(now, view);
    }

    fn show_all(&self, now: Time, store: &Store, view: &mut View) {
        self.timeline.show_all(store, now, view);
        self.show_tick(now, view);
    }

    fn show_positions(&self, now: Time, store: &Store, rows: &[Range<usize>], positions: &mut Vec<DVec3>) -> bool {
        self.timeline.show_positions(now, store, rows, positions)
    }

    fn receive(&mut self, message: Incoming<'_>, cx: &mut Context<'_>) -> Result<(), Malformed> {
        let mut decoder = Decoder::new(message.bytes);
        let kind: MessageKind = decoder.take()?;
        if kind.has_states() {
            self.receiver.read(&mut decoder, message.sent, cx.store())?;
        }
        match kind {
            MessageKind::Update | MessageKind::Rest => {
                decoder.finish()?;
                self.merge_incoming(message, cx)?;
                if kind == MessageKind::Rest {
                    self.rest_incoming(Time::MAX, cx);
                }
            }
            MessageKind::Spawn => {
                let masters = take_masters(&mut decoder, self.receiver.states.view.ids())?;
                decoder.finish()?;
                let first_new_row = cx.store().view().len();
                self.admit(&masters, message.from, cx)?;
                self.merge_incoming(message, cx)?;
                for row in first_new_row..cx.store().view().len() {
                    self.introduce(row, cx);
                }
                self.rest_incoming(message.sent - REST_AFTER, cx);
                self.reclaim_own(&masters, cx);
            }
            MessageKind::PeerJoined | MessageKind::SendEveryChange => {
                decoder.finish()?;
                if message.from != cx.seat().authority {
                    return Err(Malformed("news that only the authority has"));
                }
                match kind {
                    MessageKind::PeerJoined => self.sender.on_peer_joined(),
                    _ => self.sender.drop_threshold(),
                }
            }
            MessageKind::Receipt => self.apply_receipt(decoder, message, cx)?,
            MessageKind::Ack => return self.sender.publisher.on_ack(message.from, decoder),
            MessageKind::Embedder => return Err(Malformed("a message that is not for a follower")),
            MessageKind::Despawn => self.apply_removals(&decoder.take_last::<Vec<_>>()?, message, cx)?,
        }
        if kind.has_states() {
            self.receiver.accept(kind, message.from, cx);
        }
        self.sender.schedule_tick(Some(message.from), cx);
        Ok(())
    }

    fn timer(&mut self, _: Timer, cx: &mut Context<'_>) {
        self.sender.tick(cx);
        self.receiver.on_timer(cx);
        if !self.held.is_empty() {
            self.release(cx);
        }
    }

    fn peer(&mut self, event: PeerEvent, cx: &mut Context<'_>) {
        let peers_write = cx.seat().ownership != Ownership::Rules;
        match event {
            PeerEvent::Joined(peer) => {
                if peer == cx.seat().authority {
                    self.timeline.joined = cx.now();
                }
                if peers_write && peer != cx.seat().authority {
                    cx.hand_over(peer.workspace(), peer);
                }
                self.sender.add_peer(peer, cx);
            }
            PeerEvent::Left(peer) => {
                self.sender.remove_peer(peer);
                self.receiver.remove_peer(peer);
                let despawns = if peers_write { cx.inherit_from(peer.workspace()) } else { Vec::new() };
                let removed = self.write(peer.workspace(), &despawns, cx);
                debug_assert!(removed.is_ok());
            }
        }
        self.sender.schedule_tick(None, cx);
    }

    fn into_movable(self: Box<Self>) -> Option<Box<dyn Movable>> {
        Some(self)
    }

    fn touches(&self, event: Event<'_>, store: &Store, rows: &mut Vec<Range<usize>>) {
        let Event::Message(message) = event else { return };
        self.receiver.peek_ids(message, |first, len| match store.run_of((0..len).map(|step| first.later(step))) {
            Some(run) => rows.push(run.rows()),
            None => store.locate(len, |step| first.later(step), |run| rows.push(run.rows())),
        });
    }
}
