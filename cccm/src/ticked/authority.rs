//! The authority's side. Its own actors submit as players do, and read the confirmed world.

use std::collections::BTreeMap;

use plugsync_workspace_model::{NodeId, Operation, Rulebook, Tick, Time, Turn};

use super::divergence::{self, RecentWorlds};
use super::pacer::TickPacer;
use super::protocol::{CORRECT_TIMER, ConfirmedTick, MAX_CATCH_UP_TICKS, TickItem, TickSettings, play_tick};
use crate::operations::{
    MAX_TICKS_AT_ONCE, OperationRequest, RedundantChannel, TurnScheduler, TurnSlot, set_tick_timer,
};
use crate::wire::{Decoder, Malformed, Message};
use crate::{Answer, Call, CallId, Context, Delivery, Incoming, PeerEvent, Replica, Timer};

pub(super) struct TickAuthority {
    pacer: TickPacer,
    scheduler: TurnScheduler,
    peers: BTreeMap<NodeId, TickPeer>,
    recent: RecentWorlds,
    message: Message,
}

#[derive(Default)]
struct TickPeer {
    channel: RedundantChannel,
    /// The first tick in which the peer may still act. The authority waits for the peer only while this is known and
    /// recent.
    sealed: Option<Tick>,
    /// Whether the peer has reported that its copy differs. It is answered once.
    has_diverged: bool,
}

impl TickAuthority {
    pub(super) fn new(settings: TickSettings, rules: &Rulebook) -> Self {
        Self {
            pacer: TickPacer::new(settings, rules, false),
            scheduler: TurnScheduler::new(rules),
            peers: BTreeMap::new(),
            recent: RecentWorlds::new(rules),
            message: Message::default(),
        }
    }

    fn place(&mut self, operation: Operation, wanted_tick: Tick, cx: &mut Context<'_>) {
        let slot = self.scheduler.place(operation, wanted_tick, cx.store().view().tick(), cx);
        self.announce(slot);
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
        if goal > confirmed && !self.peers.is_empty() {
            self.recent.push(cx.store().view());
        }
        // Under lockstep, the authority's readers wait for the slowest player as everyone's do.
        self.pacer.set_advancing(goal > confirmed || goal == due || self.pacer.settings.max_ticks > 0, cx);

        let header = ConfirmedTick::of(cx.store());
        for (node, peer) in &mut self.peers {
            peer.channel.send(*node, Delivery::Datagram, self.message.begin(&header), cx);
        }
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
        self.peers.insert(node, TickPeer { channel, ..TickPeer::default() });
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
        set_tick_timer(&self.pacer.rules, CORRECT_TIMER, cx);
    }

    fn call(&mut self, id: CallId, call: Call<'_>, _: &mut Context<'_>) -> Answer {
        self.pacer.call(id, call)
    }

    fn submit(&mut self, operation: Operation, cx: &mut Context<'_>) {
        self.place(operation, self.pacer.stamp(cx.now()), cx);
    }

    fn receive(&mut self, message: Incoming<'_>, cx: &mut Context<'_>) -> Result<(), Malformed> {
        let peer = self.peers.get_mut(&message.from).ok_or(Malformed("operations before it had joined"))?;
        let mut decoder = Decoder::new(message.bytes);
        let sealed: Tick = decoder.take()?;
        if sealed == divergence::MARKER {
            let tick = decoder.take_last()?;
            if !std::mem::replace(&mut peer.has_diverged, true) {
                cx.send(message.from, Delivery::Reliable, self.recent.answer(tick, &mut self.message));
            }
            return Ok(());
        }
        let Some(packet) = peer.channel.read(decoder)? else { return Ok(()) };
        let requests = packet.values::<OperationRequest<'_>>()?;
        peer.channel.accept(&packet);
        // A player who could act in a tick that it has sealed could first see what the other players do in that tick.
        let earliest = peer.sealed.unwrap_or_default();
        peer.sealed = Some(sealed.max(earliest));
        for request in requests {
            let operation = request.enrol(message.from, cx)?;
            self.place(operation, request.tick.max(earliest), cx);
        }
        Ok(())
    }

    fn timer(&mut self, timer: Timer, cx: &mut Context<'_>) {
        self.confirm(cx);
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
                }
            }
        }
    }
}
