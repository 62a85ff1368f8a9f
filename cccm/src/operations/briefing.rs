//! Gives a peer that predicts a state to start from.
//!
//! Followed states will not do: they come in pieces, and do not say which of the peer's operations they hold.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use plugsync_workspace_model::{Effect, EntityId, NodeId, Store, Time, Turn, View, WorkspaceId, Write};

use super::Note;
use crate::wire::{Decoder, Malformed, Message, Patch};
use crate::{Context, Delivery, Following, Incoming, RotatingQueue};

/// An entity that a peer's operation has written is in its briefs for this long, by when it has been followed too.
const RECENT: Time = Time::from_secs(1.0);

/// The peer's own entities, and those that it has lately written, at one tick.
pub(crate) struct Brief {
    /// The peer's operations up to this number are in it. `None` if there has been none under this module.
    pub(crate) last_decided: Option<u64>,
    /// How long nearly all of the peer's messages take to reach the authority, once that is known.
    pub(crate) transit: Option<Time>,
    pub(crate) patch: Patch,
}

impl Brief {
    pub(super) fn read(mut decoder: Decoder<'_>, store: &Store) -> Result<Self, Malformed> {
        let ((last_decided, transit), patch) = (decoder.take()?, decoder.take_patch(store)?);
        decoder.finish().map(|()| Self { last_decided, transit, patch })
    }
}

pub(super) struct Briefing {
    interval: Time,
    peers: BTreeMap<WorkspaceId, Briefed>,
    datagrams: RotatingQueue,
}

struct Briefed {
    node: NodeId,
    last_decided: Option<u64>,
    /// The smoothed time that its messages take, and their mean deviation from it, in seconds.
    transit: Option<(f64, f64)>,
    written: BTreeMap<EntityId, Time>,
}

impl Briefing {
    pub(super) fn new(interval: Time) -> Self {
        Self { interval, peers: BTreeMap::new(), datagrams: RotatingQueue::default() }
    }

    /// Briefs go halfway between the followed states. Right behind them, they would be what a full queue always drops.
    pub(super) fn next_after(&self, cx: &Context<'_>) -> Time {
        let first = cx.seat().seed.phase(self.interval) + Time::from_nanos(self.interval.nanos() / 2);
        first.next_tick_after(cx.now(), self.interval)
    }

    pub(super) fn note(&mut self, turn: &Turn, effect: &Effect, following: &Following, now: Time) {
        if let Some((id, peer)) = turn.decides().and_then(|id| Some((id, self.peers.get_mut(&id.player)?))) {
            peer.last_decided = Some(id.number);
            let written = effect.writes.iter().map(Write::entity).filter(|it| following.discloses(id.player, *it));
            peer.written.extend(written.map(|entity| (entity, now)));
        }
    }

    pub(super) fn hear(&mut self, message: Incoming<'_>, now: Time) {
        let Some(peer) = self.peers.get_mut(&message.from.workspace()) else { return };
        let took = (now - message.sent).secs();
        let (mean, deviation) = peer.transit.unwrap_or((took, took.abs() / 8.0));
        peer.transit = Some((mean + (took - mean) / 16.0, deviation + ((took - mean).abs() - deviation) / 16.0));
    }

    pub(super) fn meet(&mut self, node: NodeId, following: &Following, message: &mut Message, cx: &mut Context<'_>) {
        let mut peer = Briefed { node, last_decided: None, transit: None, written: BTreeMap::new() };
        peer.write_brief(following, message, cx);
        cx.send(node, Delivery::Reliable, message);
        self.peers.insert(node.workspace(), peer);
    }

    pub(super) fn forget(&mut self, node: NodeId) {
        self.peers.remove(&node.workspace());
    }

    pub(super) fn brief_all(&mut self, following: &Following, message: &mut Message, cx: &mut Context<'_>) {
        for peer in self.peers.values_mut() {
            peer.write_brief(following, message, cx);
            self.datagrams.push([peer.node], message);
        }
        self.datagrams.flush(cx);
    }
}

impl Briefed {
    fn write_brief(&mut self, following: &Following, message: &mut Message, cx: &Context<'_>) {
        self.written.retain(|_, written| cx.now() - *written < RECENT);
        let (store, player) = (cx.store(), self.node.workspace());
        let (mut rows, mut gone) = (Vec::new(), Vec::new());
        for id in BTreeSet::from_iter(store.owned_by(player).chain(self.written.keys().copied())) {
            match store.row(id) {
                Some(row) => rows.extend(following.discloses(player, id).then_some(row..row + 1)),
                None => gone.push(id),
            }
        }
        let mut view = View::new(Arc::clone(store.view().schema()));
        view.copy_from(store.view(), &rows);
        following.censor(player, &mut view);
        let transit = self.transit.map(|(mean, deviation)| Time::from_secs(mean + 3.0 * deviation));
        Following::begin_foreign(message).put(&(Note::Brief, self.last_decided, transit));
        message.put_excerpt(&view, &gone);
    }
}
