//! Tells a peer the verdicts on its operations, along with the states that show them.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::mem;

use plugsync_workspace_model::{Effect, EntityId, NodeId, OperationId, Time, Verdict, Write, limits};

use super::Kind;
use super::feeds::Feeds;
use super::packer::Packer;
use crate::operations::Verdicts;
use crate::wire::{Decoder, Malformed};
use crate::{Context, Delivery, Timer};

/// How often verdicts are looked at while they wait to be shown, if no read comes to do it.
const GLANCE: Time = Time::from_ms(100.0);

/// The authority's side: what each peer is still to be told.
#[derive(Default)]
pub(super) struct Owed {
    peers: BTreeMap<NodeId, (Verdicts, BTreeSet<EntityId>)>,
}

impl Owed {
    pub(super) fn add(&mut self, peer: NodeId, id: OperationId, effect: &Effect) {
        let (verdicts, written) = self.peers.entry(peer).or_default();
        verdicts.push((id.number, effect.verdict));
        written.extend(effect.writes.iter().map(Write::entity));
    }

    /// Must follow the tick's spawns and despawns, which go reliably too.
    pub(super) fn send(&mut self, mut feeds: Option<&mut Feeds>, packer: &mut Packer, cx: &mut Context<'_>) {
        for (peer, (verdicts, written)) in mem::take(&mut self.peers) {
            if let Some(feeds) = &mut feeds {
                feeds.send_receipt(peer, (&verdicts, &written), cx);
                continue;
            }
            let rows = Vec::from_iter(written.iter().filter_map(|id| cx.store().row(*id)));
            let receipt = packer.encode(Kind::Receipt, &rows, cx).put(&verdicts);
            cx.send(peer, Delivery::Reliable, receipt);
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.peers.is_empty()
    }

    pub(super) fn forget(&mut self, peer: NodeId) {
        self.peers.remove(&peer);
    }
}

/// A peer's side: verdicts that wait until its follower, which may show the past, has got to them.
#[derive(Default)]
pub(super) struct Held {
    verdicts: VecDeque<HeldVerdict>,
    alarm: Option<Time>,
    pub(super) last_settled: Option<u64>,
    /// Where the player's own entities are predicted: the operations from this number on are not shown as decided yet.
    pub(super) first_unconfirmed: Option<u64>,
}

struct HeldVerdict {
    number: u64,
    verdict: Verdict,
    /// The moment from which on the operation's writes show.
    shown_from: Time,
    /// When it was sent. An entity that had gone by then may be one that the operation despawned.
    sent: Time,
}

impl Held {
    pub(super) fn read(&self, decoder: Decoder<'_>) -> Result<Verdicts, Malformed> {
        let verdicts: Verdicts = decoder.take_last()?;
        if self.verdicts.len() + verdicts.len() > limits::WAITING_OPERATIONS {
            return Err(Malformed("more verdicts than there are operations"));
        }
        Ok(verdicts)
    }

    pub(super) fn add(&mut self, verdicts: Verdicts, shown_from: Time, sent: Time) {
        let held = verdicts.into_iter().map(|(number, verdict)| HeldVerdict { number, verdict, shown_from, sent });
        self.verdicts.extend(held);
    }

    /// The number of the last operation whose verdict has come.
    pub(super) fn last_taken(&self) -> Option<u64> {
        self.verdicts.back().map(|held| held.number).or(self.last_settled)
    }

    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        self.verdicts.is_empty()
    }

    /// Settles those that `moment` shows, unless an entity that went before them is still on show.
    pub(super) fn release(&mut self, moment: Time, unshown_removal: Option<Time>, cx: &mut Context<'_>) {
        let is_shown = |held: &mut HeldVerdict| {
            held.shown_from <= moment
                && unshown_removal.is_none_or(|removed| removed > held.sent)
                && self.first_unconfirmed.is_none_or(|first| held.number < first)
        };
        while let Some(HeldVerdict { number, verdict, .. }) = self.verdicts.pop_front_if(is_shown) {
            self.last_settled = Some(number);
            cx.settle(number, verdict);
        }
        if !self.is_empty() && self.alarm.is_none_or(|alarm| alarm <= cx.now()) {
            self.alarm = Some(cx.now() + GLANCE);
            cx.set_timer(cx.now() + GLANCE, Timer(0));
        }
    }
}
