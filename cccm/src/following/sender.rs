//! Decides what to send at each interval, and to whom.

use std::collections::BTreeSet;
use std::mem;

use plugsync_workspace_model::{EntityId, NodeId, Time};

use super::{Kind, source};
use crate::wire::Message;
use crate::{Context, Delivery, Timer};

/// An entity that is unchanged for this long is taken to have stopped. Any longer, and a lost last update would show.
const REST: Time = Time::from_ms(200.0);

pub(super) struct Sender {
    interval: Time,
    /// The last tick, or before that the first. All others are whole intervals later.
    beat: Time,
    /// The timer that counts. One for a later time may have been overtaken by it.
    alarm: Option<Time>,
    peers: BTreeSet<NodeId>,
    /// For each row, when it was last sent. `None` until it has been announced.
    last_sent: Vec<Option<Time>>,
    /// The store's revision at the last tick.
    revision_sent: u64,
    /// Entities that have gone, each with its source.
    gone: Vec<(EntityId, Option<NodeId>)>,
    due: Due,
    packer: Packer,
}

/// The changed rows, sorted by what a tick does with them.
#[derive(Default)]
struct Due {
    new: Vec<usize>,
    changing: Vec<usize>,
    resting: Vec<usize>,
}

impl Sender {
    pub(super) fn new(interval: Time, phase: Time) -> Self {
        Self {
            interval,
            beat: phase,
            alarm: None,
            peers: BTreeSet::new(),
            last_sent: Vec::new(),
            revision_sent: 0,
            gone: Vec::new(),
            due: Due::default(),
            packer: Packer { message: Message::default(), batch: 1, selection: Vec::new() },
        }
    }

    pub(super) fn push(&mut self) {
        self.last_sent.push(None);
    }

    pub(super) fn swap_remove(&mut self, row: usize, id: EntityId, source: Option<NodeId>) {
        self.last_sent.swap_remove(row);
        if self.has_peer_but(source) {
            self.gone.push((id, source));
        }
    }

    /// Notes that every peer has a row's entity already.
    pub(super) fn count_as_sent(&mut self, row: usize, now: Time) {
        self.last_sent[row] = Some(now);
    }

    pub(super) fn welcome(&mut self, peer: NodeId, cx: &mut Context<'_>) {
        let every_row = Vec::from_iter(0..cx.store().view().len());
        // In pieces, a large store would look to a transport like a backlog that the peer is not reading.
        if !every_row.is_empty() {
            let whole = self.packer.encode(Kind::Spawn, &every_row, cx);
            cx.send(peer, Delivery::Reliable, whole);
        }
        self.peers.insert(peer);
    }

    pub(super) fn leave(&mut self, peer: NodeId) {
        self.peers.remove(&peer);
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
        self.peers.len() > 1 || self.peers.first().is_some_and(|only| Some(*only) != source)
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
        self.sort_changes(cx);
        let Self { packer, peers, due, .. } = self;
        packer.despawn(&self.gone, peers, cx);
        packer.spread(Kind::Spawn, Delivery::Reliable, &due.new, peers, cx);
        packer.spread(Kind::Update, Delivery::Datagram, &due.changing, peers, cx);
        packer.spread(Kind::Update, Delivery::Reliable, &due.resting, peers, cx);
        due.new.iter().chain(&due.resting).for_each(|row| cx.store_mut().settle(*row));
        self.gone.clear();

        // While nothing is written, sleep until an entity comes to rest, rather than look at them all at every interval.
        let mut waiting_since = cx.store().changed().iter().filter_map(|row| self.last_sent[*row]);
        let next =
            if is_idle { waiting_since.min().map(|sent| sent + REST) } else { waiting_since.next().map(|_| now) };
        next.into_iter().for_each(|time| self.tick_after(time, cx));
    }

    fn sort_changes(&mut self, cx: &Context<'_>) {
        let (store, now) = (cx.store(), cx.now());
        let Due { new, changing, resting } = &mut self.due;
        [&mut *new, changing, resting].into_iter().for_each(Vec::clear);
        for &row in store.changed() {
            let list = match self.last_sent[row] {
                None => &mut *new,
                Some(_) if store.revision_of(row) > self.revision_sent => &mut *changing,
                Some(sent) if now - sent >= REST => &mut *resting,
                Some(_) => continue,
            };
            list.push(row);
            self.last_sent[row] = Some(now);
        }
        self.revision_sent = store.revision();
    }
}

/// Cuts entities into messages that fit a datagram.
struct Packer {
    message: Message,
    /// How many entities the last message suggests will fit.
    batch: usize,
    selection: Vec<usize>,
}

impl Packer {
    /// Sends rows to all peers but each row's source. Peers that get the same rows share one encoding.
    fn spread(&mut self, kind: Kind, how: Delivery, rows: &[usize], peers: &BTreeSet<NodeId>, cx: &mut Context<'_>) {
        if rows.is_empty() {
            return;
        }
        let mut sources: Vec<_> = rows.iter().filter_map(|row| source(*row, cx)).collect();
        sources.sort_unstable();
        sources.dedup();
        let mut selection = mem::take(&mut self.selection);
        for peer in sources.iter().filter(|source| peers.contains(source)) {
            selection.clear();
            selection.extend(rows.iter().filter(|row| source(**row, cx) != Some(*peer)));
            self.pack(kind, how, &selection, &[*peer].into_iter(), cx);
        }
        self.selection = selection;
        let others = peers.iter().copied().filter(|peer| sources.binary_search(peer).is_err());
        self.pack(kind, how, rows, &others, cx);
    }

    fn pack(
        &mut self,
        kind: Kind,
        how: Delivery,
        mut rows: &[usize],
        to: &(impl Iterator<Item = NodeId> + Clone),
        cx: &mut Context<'_>,
    ) {
        while !rows.is_empty() && to.clone().next().is_some() {
            let (batch, rest) = rows.split_at(self.batch.min(rows.len()));
            let length = self.encode(kind, batch, cx).bytes().len();
            let would_fit = (batch.len() * Message::DATAGRAM / length).max(1);
            // A short last batch is mostly header, and says little about a full one.
            self.batch = if length > Message::DATAGRAM { would_fit } else { would_fit.max(self.batch) };
            if length <= Message::DATAGRAM || batch.len() == 1 {
                to.clone().for_each(|peer| cx.send(peer, how, &self.message));
                rows = rest;
            }
        }
    }

    fn encode(&mut self, kind: Kind, rows: &[usize], cx: &Context<'_>) -> &Message {
        self.message.begin(&kind).put_states(cx.store().states(), rows, cx.now());
        if kind == Kind::Spawn {
            rows.iter().fold(&mut self.message, |message, row| message.put(&cx.store().masters()[*row]));
        }
        &self.message
    }

    fn despawn(&mut self, gone: &[(EntityId, Option<NodeId>)], peers: &BTreeSet<NodeId>, cx: &mut Context<'_>) {
        for run in gone.chunk_by(|a, b| a.1 == b.1) {
            self.message.begin(&Kind::Despawn).put(&run.iter().map(|(id, _)| *id).collect::<Vec<_>>());
            for peer in peers.iter().filter(|peer| Some(**peer) != run[0].1) {
                cx.send(*peer, Delivery::Reliable, &self.message);
            }
        }
    }
}
