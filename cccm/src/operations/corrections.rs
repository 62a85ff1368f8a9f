//! Corrections: the authoritative states from which a predicting peer replays its operations.
//!
//! Followed states cannot serve for this: they arrive in pieces, and do not say which of the peer's operations they
//! include.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use plugsync_workspace_model::{Effect, EntityId, NodeId, Store, Time, Turn, View, WorkspaceId, Write};

use super::messages::OperationMessage;
use crate::wire::{Decoder, Malformed, Message, Patch};
use crate::{Context, Delivery, Following, Incoming, RotatingQueue};

/// An entity that a peer's operation has written stays in that peer's corrections for this long. By then the peer's
/// follower has the write too.
const WRITES_KEPT: Time = Time::from_secs(1.0);

/// The entities that the peer predicts, and those that it has recently written, at one tick.
pub(crate) struct Correction {
    /// The correction includes the peer's operations up to this number. `None` if there has been none under this
    /// module.
    pub(crate) last_decided: Option<u64>,
    /// A time within which nearly all of the peer's messages reach the authority, once that is known.
    pub(crate) transit: Option<Time>,
    pub(crate) patch: Patch,
}

impl Correction {
    pub(super) fn read(mut decoder: Decoder<'_>, store: &Store) -> Result<Self, Malformed> {
        let (last_decided, transit) = decoder.take()?;
        let patch = decoder.take_patch(store)?;
        decoder.finish().map(|()| Self { last_decided, transit, patch })
    }
}

pub(super) struct CorrectionSender {
    interval: Time,
    peers: BTreeMap<WorkspaceId, PredictingPeer>,
    datagrams: RotatingQueue,
}

struct PredictingPeer {
    node: NodeId,
    last_decided: Option<u64>,
    /// The smoothed transit time of the peer's messages, and their mean deviation from it, in seconds.
    transit: Option<(f64, f64)>,
    written: BTreeMap<EntityId, Time>,
}

impl CorrectionSender {
    pub(super) fn new(interval: Time) -> Self {
        Self { interval, peers: BTreeMap::new(), datagrams: RotatingQueue::default() }
    }

    /// Corrections are sent halfway between the followed states. Sent right behind those states, they would always be
    /// what a full queue drops.
    pub(super) fn next_after(&self, cx: &Context<'_>) -> Time {
        let first = cx.seat().seed.phase(self.interval) + Time::from_nanos(self.interval.nanos() / 2);
        first.next_tick_after(cx.now(), self.interval)
    }

    pub(super) fn record_turn(&mut self, turn: &Turn, effect: &Effect, following: &Following, now: Time) {
        if let Some((id, peer)) = turn.decides().and_then(|id| Some((id, self.peers.get_mut(&id.player)?))) {
            peer.last_decided = Some(id.number);
            let written = effect.writes.iter().map(Write::entity).filter(|it| following.may_disclose(id.player, *it));
            peer.written.extend(written.map(|entity| (entity, now)));
        }
    }

    pub(super) fn measure_transit(&mut self, message: Incoming<'_>, now: Time) {
        let Some(peer) = self.peers.get_mut(&message.from.workspace()) else { return };
        let transit_s = (now - message.sent).secs();
        let (mean, deviation) = peer.transit.unwrap_or((transit_s, transit_s.abs() / 8.0));
        peer.transit =
            Some((mean + (transit_s - mean) / 16.0, deviation + ((transit_s - mean).abs() - deviation) / 16.0));
    }

    pub(super) fn add_peer(
        &mut self,
        node: NodeId,
        following: &Following,
        message: &mut Message,
        cx: &mut Context<'_>,
    ) {
        let mut peer = PredictingPeer { node, last_decided: None, transit: None, written: BTreeMap::new() };
        peer.write_correction(following, message, cx);
        cx.send(node, Delivery::Reliable, message);
        self.peers.insert(node.workspace(), peer);
    }

    pub(super) fn remove_peer(&mut self, node: NodeId) {
        self.peers.remove(&node.workspace());
    }

    pub(super) fn send_all(&mut self, following: &Following, message: &mut Message, cx: &mut Context<'_>) {
        for peer in self.peers.values_mut() {
            peer.write_correction(following, message, cx);
            self.datagrams.push([peer.node], message);
        }
        self.datagrams.flush(cx);
    }
}

impl PredictingPeer {
    fn write_correction(&mut self, following: &Following, message: &mut Message, cx: &Context<'_>) {
        self.written.retain(|_, written| cx.now() - *written < WRITES_KEPT);
        let store = cx.store();
        let player = self.node.workspace();
        let mut rows = Vec::new();
        let mut gone = Vec::new();
        let shared =
            store.view().schema().rules().map_or_else(Vec::new, |rules| rules.corrected_for(player, store.view()));
        for id in BTreeSet::from_iter(store.owned_by(player).chain(shared).chain(self.written.keys().copied())) {
            match store.row(id) {
                Some(row) => rows.extend(following.may_disclose(player, id).then_some(row..row + 1)),
                None => gone.push(id),
            }
        }
        let mut view = View::new(Arc::clone(store.view().schema()));
        view.copy_from(store.view(), &rows);
        following.hide_fields(player, &mut view);
        let transit = self.transit.map(|(mean, deviation)| Time::from_secs(mean + 3.0 * deviation));
        Following::begin_embedder_message(message).put(&(OperationMessage::Correction, self.last_decided, transit));
        message.put_view_patch(&view, &gone);
    }
}
