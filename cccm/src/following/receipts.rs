//! Receipts: the verdicts on a peer's operations, together with the states that show their effects.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::mem;

use plugsync_workspace_model::{Effect, EntityId, NodeId, OperationId, Time, Verdict, Write, limits};

use crate::host::NumberedVerdicts;
use crate::replication::Publisher;
use crate::wire::{Decoder, Malformed};
use crate::{Context, Timer};

/// How often held verdicts are checked, if no read triggers the check.
const RECHECK_PERIOD: Time = Time::from_ms(100.0);

/// The authority's side: the receipts that each peer has not been sent yet.
#[derive(Default)]
pub(super) struct PendingReceipts {
    peers: BTreeMap<NodeId, (NumberedVerdicts, BTreeSet<EntityId>)>,
}

impl PendingReceipts {
    pub(super) fn add(&mut self, peer: NodeId, id: OperationId, effect: &Effect) {
        let (verdicts, written) = self.peers.entry(peer).or_default();
        verdicts.push((id.number, effect.verdict));
        written.extend(effect.writes.iter().map(Write::entity));
    }

    /// Must be called after the tick's spawns and despawns are sent, which share the reliable stream with receipts.
    pub(super) fn send(&mut self, publisher: &mut Publisher, cx: &mut Context<'_>) {
        for (peer, (verdicts, written)) in mem::take(&mut self.peers) {
            publisher.send_receipt(peer, (&verdicts, &written), cx);
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.peers.is_empty()
    }

    pub(super) fn forget(&mut self, peer: NodeId) {
        self.peers.remove(&peer);
    }
}

/// A peer's side: verdicts that are held until the follower, which may show the past, shows their effects.
#[derive(Default)]
pub(super) struct HeldVerdicts {
    verdicts: VecDeque<HeldVerdict>,
    timer_at: Option<Time>,
    pub(super) last_settled: Option<u64>,
    /// Under client prediction: the operations from this number on are still shown as predicted, not as decided.
    pub(super) first_unconfirmed: Option<u64>,
}

struct HeldVerdict {
    number: u64,
    verdict: Verdict,
    /// The shown time from which the operation's writes are visible.
    shown_from: Time,
    /// When the verdict was sent. An entity that had been removed by then may be one that the operation despawned.
    sent: Time,
}

impl HeldVerdicts {
    pub(super) fn read(&self, decoder: Decoder<'_>) -> Result<NumberedVerdicts, Malformed> {
        let verdicts: NumberedVerdicts = decoder.take_last()?;
        if self.verdicts.len() + verdicts.len() > limits::WAITING_OPERATIONS {
            return Err(Malformed("more verdicts than there are operations"));
        }
        Ok(verdicts)
    }

    pub(super) fn add(&mut self, verdicts: NumberedVerdicts, shown_from: Time, sent: Time) {
        let held = verdicts.into_iter().map(|(number, verdict)| HeldVerdict { number, verdict, shown_from, sent });
        self.verdicts.extend(held);
    }

    /// The number of the last operation whose verdict has arrived.
    pub(super) fn last_received(&self) -> Option<u64> {
        self.verdicts.back().map(|held| held.number).or(self.last_settled)
    }

    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        self.verdicts.is_empty()
    }

    /// Settles the verdicts whose effects are visible at `moment`. A verdict also waits while an entity that was
    /// removed before it was sent is still shown.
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
        if !self.is_empty() && self.timer_at.is_none_or(|timer_at| timer_at <= cx.now()) {
            self.timer_at = Some(cx.now() + RECHECK_PERIOD);
            cx.set_timer(cx.now() + RECHECK_PERIOD, Timer(0));
        }
    }
}
