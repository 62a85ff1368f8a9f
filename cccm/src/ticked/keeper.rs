//! The authority's side. Its own actors are players like the others.

use std::collections::BTreeMap;
use std::ops::Range;

use plugsync_workspace_model::{NodeId, Operation, Rulebook, Store, Tick, Time, Turn, View};

use super::forecast::Script;
use super::stage::Stage;
use super::{ADVANCE, CORRECT, Confirmed, FASTEST, Item, Ticked, play_tick};
use crate::operations::{Channel, Intent, MOST_TICKS_AT_ONCE, Referee, Slot, await_tick};
use crate::wire::{Decoder, Malformed, Message};
use crate::{Answer, Call, CallId, Context, Delivery, Incoming, PeerEvent, Replica, Timer};

pub(super) struct Keeper {
    stage: Stage,
    referee: Referee,
    peers: BTreeMap<NodeId, Peer>,
    has_confirmed: bool,
    message: Message,
}

#[derive(Default)]
struct Peer {
    channel: Channel,
    /// The first tick that it may still act in. The authority waits for it only while this is known and recent.
    sealed: Option<Tick>,
}

impl Keeper {
    pub(super) fn new(ticked: Ticked, rules: &Rulebook) -> Self {
        let (peers, has_confirmed, message) = Default::default();
        Self { stage: Stage::new(ticked, rules, false), referee: Referee::new(rules), peers, has_confirmed, message }
    }

    fn place(&mut self, operation: Operation, wish: Tick, cx: &mut Context<'_>) -> Slot {
        let slot = self.referee.place(operation, wish, cx.store().view().tick(), cx);
        self.announce(slot);
        slot
    }

    fn announce(&mut self, slot: Slot) {
        let Some(turn) = self.referee.schedule.get(&slot) else { return };
        self.message.begin(&Item::Turn(slot, turn.clone()));
        let concerned = self.peers.iter_mut().filter(|(node, _)| turn.concerns(node.workspace()));
        concerned.for_each(|(_, peer)| peer.channel.push(&self.message));
    }

    fn tell_all(&mut self, item: &Item) {
        self.message.begin(item);
        self.peers.values_mut().for_each(|peer| peer.channel.push(&self.message));
    }

    fn confirm(&mut self, cx: &mut Context<'_>) {
        let (rules, confirmed) = (&self.stage.rules, cx.store().view().tick());
        let (due, overdue) = (rules.tick_at(cx.now()), rules.tick_at(cx.now() - self.stage.ticked.timeout));
        let seals = self.peers.values().filter_map(|peer| peer.sealed).filter(|sealed| *sealed >= overdue);
        let goal = seals.fold(due, Tick::min).min(confirmed + FASTEST);
        (confirmed..goal).for_each(|_| play_tick(&mut self.referee.schedule, cx));
        self.has_confirmed = goal > confirmed || goal == due;

        let header = Confirmed::of(cx.store());
        for (node, peer) in &mut self.peers {
            peer.channel.send(*node, Delivery::Datagram, self.message.begin(&header), cx);
        }
    }

    fn advance(&mut self, cx: &mut Context<'_>) {
        let (shown, due) = (self.stage.shown(cx), self.stage.rules.tick_at(cx.now()));
        let goal = self.stage.pace(cx.store().view().tick() + self.stage.ticked.max_ticks, cx);
        let script = Script::of(&self.referee.schedule);
        let is_going = self.stage.forecast.as_mut().map_or(self.has_confirmed, |forecast| {
            forecast.advance_to(goal, script, cx);
            goal > shown || shown >= due || self.has_confirmed
        });
        self.stage.set_going(is_going, cx);
    }

    fn welcome(&mut self, node: NodeId, cx: &mut Context<'_>) {
        let (mut channel, store) = (Channel::default(), cx.store());
        self.message.begin(&Item::Snapshot(store.past().len()));
        store.past().chain([store.view()]).for_each(|world| _ = self.message.put_whole(world));
        channel.push(&self.message);
        for (slot, turn) in &self.referee.schedule {
            channel.push(self.message.begin(&Item::Turn(*slot, turn.clone())));
        }
        if self.stage.ticked.is_direct {
            self.peers.keys().for_each(|fellow| channel.push(self.message.begin(&Item::Fellow(*fellow, true))));
            self.tell_all(&Item::Fellow(node, true));
        }
        channel.send(node, Delivery::Reliable, self.message.begin(&Confirmed::of(cx.store())), cx);
        self.peers.insert(node, Peer { channel, sealed: None });
    }
}

impl Replica for Keeper {
    fn take_over(&mut self, cx: &mut Context<'_>) {
        // Under other modules, a world that does not step stays at an old tick.
        let due = self.stage.rules.tick_at(cx.now());
        if cx.store().view().tick() + MOST_TICKS_AT_ONCE < due {
            cx.play(&Turn::Step(due));
        }
    }

    fn begin(&mut self, cx: &mut Context<'_>) {
        [CORRECT, ADVANCE].into_iter().for_each(|timer| await_tick(&self.stage.rules, timer, cx));
    }

    fn call(&mut self, id: CallId, call: Call<'_>, cx: &mut Context<'_>) -> Answer {
        self.stage.start_forecast(Script::of(&self.referee.schedule), cx);
        self.stage.call(id, call)
    }

    fn submit(&mut self, operation: Operation, cx: &mut Context<'_>) {
        let slot = self.place(operation, self.stage.stamp(cx.now()), cx);
        self.referee.schedule.get(&slot).into_iter().for_each(|turn| self.stage.anticipate(slot.0, turn, cx));
    }

    fn show(&self, _: Time, _: &Store, _: &[Range<usize>], view: &mut View) {
        self.stage.show(view);
    }

    fn receive(&mut self, message: Incoming<'_>, cx: &mut Context<'_>) -> Result<(), Malformed> {
        let peer = self.peers.get_mut(&message.from).ok_or(Malformed("operations before it had joined"))?;
        let mut decoder = Decoder::new(message.bytes);
        let sealed: Tick = decoder.take()?;
        let Some(arrival) = peer.channel.read(decoder)? else { return Ok(()) };
        let intents = arrival.values::<Intent<'_>>()?;
        peer.channel.take(&arrival);
        // A player who could act in a tick that it has sealed could first see what the others do in it.
        let earliest = peer.sealed.unwrap_or_default();
        peer.sealed = Some(sealed.max(earliest));
        for intent in intents {
            let operation = intent.enrol(message.from, cx)?;
            let (tick, _) = self.place(operation, intent.tick.max(earliest), cx);
            self.stage.doubt(tick);
        }
        Ok(())
    }

    fn timer(&mut self, timer: Timer, cx: &mut Context<'_>) {
        if timer == CORRECT {
            self.confirm(cx);
            let script = Script::of(&self.referee.schedule);
            self.stage.forecast.iter_mut().for_each(|forecast| forecast.correct(script, cx));
        } else {
            self.advance(cx);
        }
        await_tick(&self.stage.rules, timer, cx);
    }

    fn awaited(&self, now: Time) -> Vec<(NodeId, Time)> {
        let rules = &self.stage.rules;
        let waited_for = rules.tick_at(now - self.stage.ticked.timeout)..rules.tick_at(now);
        let seals = self.peers.iter().filter_map(|(node, peer)| Some((*node, peer.sealed?)));
        seals
            .filter(|(_, sealed)| waited_for.contains(sealed))
            .map(|(node, sealed)| (node, rules.time_of(sealed + 1)))
            .collect()
    }

    fn peer(&mut self, event: PeerEvent, cx: &mut Context<'_>) {
        match event {
            PeerEvent::Joined(node) => self.welcome(node, cx),
            PeerEvent::Left(node) => {
                if self.peers.remove(&node).is_some() && self.stage.ticked.is_direct {
                    self.tell_all(&Item::Fellow(node, false));
                }
                if let Some(slot) = self.referee.place_departure(node.workspace(), cx.store().view().tick(), cx) {
                    self.announce(slot);
                    self.stage.doubt(slot.0);
                }
            }
        }
    }
}
