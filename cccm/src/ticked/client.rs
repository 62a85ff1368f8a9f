//! The side of every copy but the authority's.

use std::collections::BTreeMap;
use std::ops::Range;

use plugsync_workspace_model::{NodeId, Operation, OperationId, Rulebook, Store, Tick, Time, Turn, View, limits};

use super::divergence::{self, Divergence};
use super::pacer::TickPacer;
use super::prediction::KnownTurns;
use super::protocol::{ADVANCE_TIMER, CORRECT_TIMER, TickItem, TickSettings, play_tick};
use crate::operations::{
    MAX_TICKS_AT_ONCE, OperationRequest, RedundantChannel, TurnSchedule, TurnSlot, set_tick_timer,
};
use crate::wire::{Decoder, Malformed, Message, Patch};
use crate::{Answer, Call, CallId, Context, Delivery, Incoming, Replica, Timer};

/// How many of its newest operations a player sends directly to its peers in one message.
const MAX_DIRECT_OPERATIONS: usize = 16;
/// Past this many tentative turns or checksums, further ones are ignored.
const MAX_KEPT: usize = 4 * limits::WAITING_OPERATIONS;
/// A copy with more turns to play than this will never catch up.
const MAX_PLACED: usize = 1 << 20;

pub(super) struct TickClient {
    pacer: TickPacer,
    channel: RedundantChannel,
    has_snapshot: bool,
    placed: TurnSchedule,
    tentative: TurnSchedule,
    confirmed: Tick,
    checksums: BTreeMap<Tick, u64>,
    divergence: Option<Divergence>,
    /// The other players that this one sends to directly, each with the last seal received from it.
    direct_peers: BTreeMap<NodeId, Tick>,
    message: Message,
}

/// An item, and the worlds that follow it if it is a snapshot.
type DecodedItem = (TickItem, Vec<Patch>);

impl TickClient {
    pub(super) fn new(settings: TickSettings, rules: &Rulebook) -> Self {
        let pacer = TickPacer::new(settings, rules, true);
        Self {
            pacer,
            channel: RedundantChannel::default(),
            has_snapshot: false,
            placed: TurnSchedule::new(),
            tentative: TurnSchedule::new(),
            confirmed: 0,
            checksums: BTreeMap::new(),
            divergence: None,
            direct_peers: BTreeMap::new(),
            message: Message::default(),
        }
    }

    fn read(item: &[u8], store: &Store) -> Result<DecodedItem, Malformed> {
        let mut decoder = Decoder::new(item);
        let item = decoder.take()?;
        let worlds = if let TickItem::Snapshot(past) = item { past.saturating_add(1) } else { 0 };
        let worlds = (0..worlds).map(|_| decoder.take_patch(store)).collect::<Result<Vec<_>, _>>()?;
        if matches!(item, TickItem::Turn(_, Turn::Step(_))) || worlds.iter().any(|it| it.view.tick() > Tick::MAX / 2) {
            return Err(Malformed("a tick out of turn"));
        }
        decoder.finish().map(|()| (item, worlds))
    }

    fn apply_item(&mut self, (item, mut worlds): DecodedItem, cx: &mut Context<'_>) {
        match item {
            TickItem::Snapshot(_) => {
                let now = cx.now();
                if let Some(present) = worlds.pop() {
                    present.apply(cx.store_mut(), now);
                }
                for past in worlds {
                    cx.store_mut().remember(past.view);
                }
                self.has_snapshot = true;
                self.pacer.prediction = None;
                self.pacer.start_prediction(KnownTurns { placed: &self.placed, tentative: &self.tentative }, cx);
                self.pacer.set_advancing(true, cx);
            }
            TickItem::Turn(slot, turn) => self.place(slot, turn),
            TickItem::DirectPeer(node, true) => {
                self.direct_peers.insert(node, 0);
            }
            TickItem::DirectPeer(node, false) => {
                self.direct_peers.remove(&node);
            }
        }
    }

    fn place(&mut self, (tick, id): TurnSlot, turn: Turn) {
        let predicted = self.tentative.extract_if(.., |(_, tentative), _| *tentative == id).last();
        match predicted {
            Some((slot, tentative)) if slot.0 == tick && tentative == turn => {}
            Some((slot, _)) => self.pacer.invalidate_from(slot.0.min(tick)),
            None => self.pacer.invalidate_from(tick),
        }
        self.placed.insert((tick, id), turn);
    }

    /// Advances the store to `tick`, or as far towards it as is confirmed.
    fn play_confirmed(&mut self, tick: Tick, cx: &mut Context<'_>) {
        for before in cx.store().view().tick()..tick.min(self.confirmed) {
            play_tick(&mut self.placed, cx);
            if self.checksums.remove(&(before + 1)).is_some_and(|checksum| checksum != cx.store().checksum()) {
                self.divergence = Some(Divergence::report(&mut self.message, cx));
                return;
            }
        }
    }

    fn correct(&mut self, cx: &mut Context<'_>) {
        self.play_confirmed(self.pacer.shown(cx), cx);
        let own = cx.seat().node.workspace();
        let confirmed = cx.store().view().tick();
        self.tentative.retain(|(tick, id), _| *tick >= confirmed || id.player == own);
        let known_turns = KnownTurns { placed: &self.placed, tentative: &self.tentative };
        if let Some(prediction) = &mut self.pacer.prediction {
            prediction.correct(known_turns, cx);
        }
    }

    fn advance(&mut self, cx: &mut Context<'_>) {
        let known = self.direct_peers.values().copied().min().unwrap_or_default().max(self.confirmed);
        let shown = self.pacer.shown(cx);
        let bound = cx.store().view().tick() + MAX_TICKS_AT_ONCE;
        let goal = self.pacer.pace(known.saturating_add(self.pacer.settings.max_ticks).min(bound), cx);
        let known_turns = KnownTurns { placed: &self.placed, tentative: &self.tentative };
        match &mut self.pacer.prediction {
            Some(prediction) => prediction.advance_to(goal, known_turns, cx),
            None => self.play_confirmed(goal, cx),
        }
        self.pacer.set_advancing(goal > shown || shown >= self.pacer.rules.tick_at(cx.now()), cx);
    }

    fn send(&mut self, cx: &mut Context<'_>) {
        let sealed = self.pacer.stamp(cx.now());
        let own = cx.seat().node.workspace();
        self.channel.send(cx.seat().authority, Delivery::Datagram, self.message.begin(&sealed), cx);
        if !self.direct_peers.is_empty() {
            let newest = self.tentative.iter().rev().filter_map(|((tick, id), turn)| match turn {
                Turn::Act(operation) if id.player == own => Some((*tick, id.number, operation.seen, &operation.bytes)),
                _ => None,
            });
            self.message.begin(&(sealed, Vec::from_iter(newest.take(MAX_DIRECT_OPERATIONS))));
            for direct_peer in self.direct_peers.keys() {
                cx.send_aside(*direct_peer, &self.message);
            }
        }
    }
}

impl Replica for TickClient {
    fn begin(&mut self, cx: &mut Context<'_>) {
        for timer in [CORRECT_TIMER, ADVANCE_TIMER] {
            set_tick_timer(&self.pacer.rules, timer, cx);
        }
    }

    fn call(&mut self, id: CallId, call: Call<'_>, _: &mut Context<'_>) -> Answer {
        self.pacer.call(id, call)
    }

    fn submit(&mut self, operation: Operation, cx: &mut Context<'_>) {
        let tick = self.pacer.stamp(cx.now());
        let id = operation.id;
        self.channel.push(self.message.begin(&OperationRequest::of(&operation, tick)));
        let turn = Turn::Act(operation);
        self.pacer.predict_own(tick, &turn, cx);
        self.tentative.insert((tick, id), turn);
    }

    fn show(&self, _: Time, _: &Store, _: &[Range<usize>], view: &mut View) {
        self.pacer.show(view);
    }

    fn predicted(&self) -> Option<&Store> {
        self.pacer.prediction.as_ref().map(|prediction| &prediction.world)
    }

    fn receive(&mut self, message: Incoming<'_>, cx: &mut Context<'_>) -> Result<(), Malformed> {
        let mut decoder = Decoder::new(message.bytes);
        let tick: Tick = decoder.take()?;
        if tick == divergence::MARKER {
            return self.divergence.as_ref().ok_or(Malformed("a world that was not asked for"))?.on_answer(decoder, cx);
        }
        let checksum: u64 = decoder.take()?;
        let Some(packet) = self.channel.read(decoder)? else { return Ok(()) };
        let items = packet.items.iter().map(|item| Self::read(item, cx.store())).collect::<Result<Vec<_>, _>>()?;
        if self.placed.len().max(self.direct_peers.len()) + items.len() > MAX_PLACED {
            return Err(Malformed("more turns than a copy can catch up with"));
        }
        self.channel.accept(&packet);
        for items in items {
            self.apply_item(items, cx);
        }
        self.confirmed = self.confirmed.max(tick);
        if tick > cx.store().view().tick() && self.checksums.len() < MAX_KEPT {
            self.checksums.insert(tick, checksum);
        }
        Ok(())
    }

    fn overhear(&mut self, message: Incoming<'_>, cx: &mut Context<'_>) {
        let decoded = Decoder::new(message.bytes).take_last::<(Tick, Vec<(Tick, u64, Tick, &[u8])>)>();
        let Some(((sealed, operations), last_seal)) = decoded.ok().zip(self.direct_peers.get_mut(&message.from)) else {
            return;
        };
        *last_seal = sealed.max(*last_seal);
        let plausible = cx.store().view().tick()..self.pacer.stamp(cx.now()) + MAX_TICKS_AT_ONCE;
        for (tick, number, seen, bytes) in operations.into_iter().take(MAX_DIRECT_OPERATIONS) {
            let slot = (tick, OperationId { player: message.from.workspace(), number });
            let is_known = self.placed.contains_key(&slot) || self.tentative.contains_key(&slot);
            if plausible.contains(&tick) && !is_known && self.tentative.len() < MAX_KEPT {
                self.tentative.insert(slot, Turn::Act(Operation { id: slot.1, seen, bytes: bytes.into() }));
                self.pacer.invalidate_from(tick);
            }
        }
    }

    fn timer(&mut self, timer: Timer, cx: &mut Context<'_>) {
        match timer {
            _ if !self.has_snapshot => {}
            _ if let Some(divergence) = &self.divergence => divergence.on_timer(cx),
            CORRECT_TIMER => self.correct(cx),
            _ => {
                self.advance(cx);
                self.send(cx);
            }
        }
        set_tick_timer(&self.pacer.rules, timer, cx);
    }
}
