//! The authority's side. Its own actors are players like the others.

use std::collections::BTreeMap;
use std::ops::Range;

use plugsync_workspace_model::{NodeId, Operation, Rulebook, Store, Tick, Time, Turn, View};

use super::pacer::TickPacer;
use super::prediction::KnownTurns;
use super::protocol::{
    ADVANCE_TIMER, CORRECT_TIMER, ConfirmedTick, MAX_CATCH_UP_TICKS, TickItem, TickSettings, play_tick,
};
use crate::operations::{
    MAX_TICKS_AT_ONCE, OperationRequest, RedundantChannel, TurnScheduler, TurnSlot, set_tick_timer,
};
use crate::wire::{Decoder, Malformed, Message};
use crate::{Answer, Call, CallId, Context, Delivery, Incoming, PeerEvent, Replica, Timer};

pub(super) struct TickAuthority {
    pacer: TickPacer,
    scheduler: TurnScheduler,
    peers: BTreeMap<NodeId, TickPeer>,
    has_confirmed: bool,
    message: Message,
}

#[derive(Default)]
struct TickPeer {
    channel: RedundantChannel,
    /// The first tick in which the peer may still act. The authority waits for the peer only while this is known and
    /// recent.
    sealed: Option<Tick>,
}

impl TickAuthority {
    pub(super) fn new(settings: TickSettings, rules: &Rulebook) -> Self {
        Self {
            pacer: TickPacer::new(settings, rules, false),
            scheduler: TurnScheduler::new(rules),
            peers: BTreeMap::new(),
            has_confirmed: false,
            message: Message::default(),
        }
    }

    fn place(&mut self, operation: Operation, wanted_tick: Tick, cx: &mut Context<'_>) -> TurnSlot {
        let slot = self.scheduler.place(operation, wanted_tick, cx.store().view().tick(), cx);
        self.announce(slot);
        slot
    }

    fn announce(&mut self, slot: TurnSlot) {
        let Some(turn) = self.scheduler.schedule.get(&slot) else { return };
        self.message.begin(&TickItem::Turn(slot, turn.clone()));
        let concerned = self.peers.iter_mut().filter(|(node, _)| turn.concerns(node.workspace()));
        for (_, peer) in concerned {
            peer.channel.push(&self.message);
        }
    }

    fn broadcast(&mut self, item: &TickItem) {
        self.message.begin(item);
        for peer in self.peers.values_mut() {
            peer.channel.push(&self.message);
        }
    }

    fn confirm(&mut self, cx: &mut Context<'_>) {
        let rules = &self.pacer.rules;
        let confirmed = cx.store().view().tick();
        let due = rules.tick_at(cx.now());
        let overdue = rules.tick_at(cx.now() - self.pacer.settings.timeout);
        let seals = self.peers.values().filter_map(|peer| peer.sealed).filter(|sealed| *sealed >= overdue);
        let goal = seals.fold(due, Tick::min).min(confirmed + MAX_CATCH_UP_TICKS);
        for _ in confirmed..goal {
            play_tick(&mut self.scheduler.schedule, cx);
        }
        self.has_confirmed = goal > confirmed || goal == due;

        let header = ConfirmedTick::of(cx.store());
        for (node, peer) in &mut self.peers {
            peer.channel.send(*node, Delivery::Datagram, self.message.begin(&header), cx);
        }
    }

    fn advance(&mut self, cx: &mut Context<'_>) {
        let shown = self.pacer.shown(cx);
        let due = self.pacer.rules.tick_at(cx.now());
        let goal = self.pacer.pace(cx.store().view().tick() + self.pacer.settings.max_ticks, cx);
        let known_turns = KnownTurns::of(&self.scheduler.schedule);
        let is_advancing = self.pacer.prediction.as_mut().map_or(self.has_confirmed, |prediction| {
            prediction.advance_to(goal, known_turns, cx);
            goal > shown || shown >= due || self.has_confirmed
        });
        self.pacer.set_advancing(is_advancing, cx);
    }

    fn add_peer(&mut self, node: NodeId, cx: &mut Context<'_>) {
        let mut channel = RedundantChannel::default();
        let store = cx.store();
        self.message.begin(&TickItem::Snapshot(store.past().len()));
        for world in store.past().chain([store.view()]) {
            self.message.put_snapshot(world);
        }
        channel.push(&self.message);
        for (slot, turn) in &self.scheduler.schedule {
            channel.push(self.message.begin(&TickItem::Turn(*slot, turn.clone())));
        }
        if self.pacer.settings.is_peer_to_peer {
            for direct_peer in self.peers.keys() {
                channel.push(self.message.begin(&TickItem::DirectPeer(*direct_peer, true)));
            }
            self.broadcast(&TickItem::DirectPeer(node, true));
        }
        channel.send(node, Delivery::Reliable, self.message.begin(&ConfirmedTick::of(cx.store())), cx);
        self.peers.insert(node, TickPeer { channel, sealed: None });
    }
}

impl Replica for TickAuthority {
    fn take_over(&mut self, cx: &mut Context<'_>) {
        // Under other modules, a world without steps stays at an old tick. Catch up in one step.
        let due = self.pacer.rules.tick_at(cx.now());
        if cx.store().view().tick() + MAX_TICKS_AT_ONCE < due {
            cx.play(&Turn::Step(due));
        }
    }

    fn begin(&mut self, cx: &mut Context<'_>) {
        for timer in [CORRECT_TIMER, ADVANCE_TIMER] {
            set_tick_timer(&self.pacer.rules, timer, cx);
        }
    }

    fn call(&mut self, id: CallId, call: Call<'_>, cx: &mut Context<'_>) -> Answer {
        self.pacer.start_prediction(KnownTurns::of(&self.scheduler.schedule), cx);
        self.pacer.call(id, call)
    }

    fn submit(&mut self, operation: Operation, cx: &mut Context<'_>) {
        let slot = self.place(operation, self.pacer.stamp(cx.now()), cx);
        if let Some(turn) = self.scheduler.schedule.get(&slot) {
            self.pacer.predict_own(slot.0, turn, cx);
        }
    }

    fn show(&self, _: Time, _: &Store, _: &[Range<usize>], view: &mut View) {
        self.pacer.show(view);
    }

    fn receive(&mut self, message: Incoming<'_>, cx: &mut Context<'_>) -> Result<(), Malformed> {
        let peer = self.peers.get_mut(&message.from).ok_or(Malformed("operations before it had joined"))?;
        let mut decoder = Decoder::new(message.bytes);
        let sealed: Tick = decoder.take()?;
        let Some(packet) = peer.channel.read(decoder)? else { return Ok(()) };
        let requests = packet.values::<OperationRequest<'_>>()?;
        peer.channel.accept(&packet);
        // A player who could act in a tick that it has sealed could first see what the other players do in that tick.
        let earliest = peer.sealed.unwrap_or_default();
        peer.sealed = Some(sealed.max(earliest));
        for request in requests {
            let operation = request.enrol(message.from, cx)?;
            let (tick, _) = self.place(operation, request.tick.max(earliest), cx);
            self.pacer.invalidate_from(tick);
        }
        Ok(())
    }

    fn timer(&mut self, timer: Timer, cx: &mut Context<'_>) {
        if timer == CORRECT_TIMER {
            self.confirm(cx);
            let known_turns = KnownTurns::of(&self.scheduler.schedule);
            if let Some(prediction) = &mut self.pacer.prediction {
                prediction.correct(known_turns, cx);
            }
        } else {
            self.advance(cx);
        }
        set_tick_timer(&self.pacer.rules, timer, cx);
    }

    fn awaited(&self, now: Time, found: &mut dyn FnMut(NodeId, Time)) {
        let rules = &self.pacer.rules;
        let waited_for = rules.tick_at(now - self.pacer.settings.timeout)..rules.tick_at(now);
        for (node, peer) in &self.peers {
            if let Some(sealed) = peer.sealed.filter(|sealed| waited_for.contains(sealed)) {
                found(*node, rules.time_of(sealed + 1));
            }
        }
    }

    fn peer(&mut self, event: PeerEvent, cx: &mut Context<'_>) {
        match event {
            PeerEvent::Joined(node) => self.add_peer(node, cx),
            PeerEvent::Left(node) => {
                if self.peers.remove(&node).is_some() && self.pacer.settings.is_peer_to_peer {
                    self.broadcast(&TickItem::DirectPeer(node, false));
                }
                if let Some(slot) = self.scheduler.place_departure(node.workspace(), cx.store().view().tick(), cx) {
                    self.announce(slot);
                    self.pacer.invalidate_from(slot.0);
                }
            }
        }
    }
}
