//! The side of every copy but the authority's.

use std::collections::BTreeMap;
use std::ops::Range;

use plugsync_workspace_model::{NodeId, Operation, OperationId, Rulebook, Store, Tick, Time, Turn, View, limits};

use super::forecast::Script;
use super::stage::Stage;
use super::{ADVANCE, CORRECT, Confirmed, Item, Ticked, play_tick};
use crate::operations::{Channel, Intent, MOST_TICKS_AT_ONCE, Schedule, Slot, await_tick};
use crate::wire::{Decoder, Malformed, Message, Patch};
use crate::{Answer, Breakdown, Call, CallId, Context, Delivery, Incoming, Replica, Timer};

/// How many of its newest operations a player tells its fellows at once.
const MOST_GOSSIP: usize = 16;
/// Past this many rumours or checksums, further ones are ignored.
const MOST_KEPT: usize = 4 * limits::WAITING_OPERATIONS;
/// A copy with more turns to play than this will never catch up.
const MOST_PLACED: usize = 1 << 20;

pub(super) struct Player {
    stage: Stage,
    channel: Channel,
    has_snapshot: bool,
    placed: Schedule,
    rumoured: Schedule,
    confirmed: Tick,
    checksums: BTreeMap<Tick, u64>,
    /// The other players that it tells directly, each with the last seal heard from it.
    fellows: BTreeMap<NodeId, Tick>,
    message: Message,
}

/// An item, and the worlds that follow it.
type News = (Item, Vec<Patch>);

impl Player {
    pub(super) fn new(ticked: Ticked, rules: &Rulebook) -> Self {
        let (channel, has_snapshot, placed, rumoured, confirmed, checksums, fellows, message) = Default::default();
        let stage = Stage::new(ticked, rules, true);
        Self { stage, channel, has_snapshot, placed, rumoured, confirmed, checksums, fellows, message }
    }

    fn read(item: &[u8], store: &Store) -> Result<News, Malformed> {
        let mut decoder = Decoder::new(item);
        let item = decoder.take()?;
        let worlds = if let Item::Snapshot(past) = item { past.saturating_add(1) } else { 0 };
        let worlds = (0..worlds).map(|_| decoder.take_patch(store)).collect::<Result<Vec<_>, _>>()?;
        if matches!(item, Item::Turn(_, Turn::Step(_))) || worlds.iter().any(|it| it.view.tick() > Tick::MAX / 2) {
            return Err(Malformed("a tick out of turn"));
        }
        decoder.finish().map(|()| (item, worlds))
    }

    fn learn(&mut self, (item, mut worlds): News, cx: &mut Context<'_>) {
        match item {
            Item::Snapshot(_) => {
                let now = cx.now();
                worlds.pop().into_iter().for_each(|present| present.apply(cx.store_mut(), now));
                worlds.into_iter().for_each(|past| cx.store_mut().remember(past.view));
                (self.has_snapshot, self.stage.forecast) = (true, None);
                self.stage.start_forecast(Script { placed: &self.placed, rumoured: &self.rumoured }, cx);
                self.stage.set_going(true, cx);
            }
            Item::Turn(slot, turn) => self.place(slot, turn),
            Item::Fellow(node, true) => drop(self.fellows.insert(node, 0)),
            Item::Fellow(node, false) => drop(self.fellows.remove(&node)),
        }
    }

    fn place(&mut self, (tick, id): Slot, turn: Turn) {
        let rumour = self.rumoured.extract_if(.., |(_, rumoured), _| *rumoured == id).last();
        match rumour {
            Some((slot, rumoured)) if slot.0 == tick && rumoured == turn => {}
            Some((slot, _)) => self.stage.doubt(slot.0.min(tick)),
            None => self.stage.doubt(tick),
        }
        self.placed.insert((tick, id), turn);
    }

    /// Brings the store up to a tick, as far as that is confirmed.
    fn follow(&mut self, tick: Tick, cx: &mut Context<'_>) {
        for before in cx.store().view().tick()..tick.min(self.confirmed) {
            play_tick(&mut self.placed, cx);
            if self.checksums.remove(&(before + 1)).is_some_and(|checksum| checksum != cx.store().checksum()) {
                cx.break_down(Breakdown::Diverged(before + 1));
            }
        }
    }

    fn correct(&mut self, cx: &mut Context<'_>) {
        self.follow(self.stage.shown(cx), cx);
        let (own, confirmed) = (cx.seat().node.workspace(), cx.store().view().tick());
        self.rumoured.retain(|(tick, id), _| *tick >= confirmed || id.player == own);
        let script = Script { placed: &self.placed, rumoured: &self.rumoured };
        self.stage.forecast.iter_mut().for_each(|forecast| forecast.correct(script, cx));
    }

    fn advance(&mut self, cx: &mut Context<'_>) {
        let known = self.fellows.values().copied().min().unwrap_or_default().max(self.confirmed);
        let (shown, bound) = (self.stage.shown(cx), cx.store().view().tick() + MOST_TICKS_AT_ONCE);
        let goal = self.stage.pace(known.saturating_add(self.stage.ticked.max_ticks).min(bound), cx);
        let script = Script { placed: &self.placed, rumoured: &self.rumoured };
        match &mut self.stage.forecast {
            Some(forecast) => forecast.advance_to(goal, script, cx),
            None => self.follow(goal, cx),
        }
        self.stage.set_going(goal > shown || shown >= self.stage.rules.tick_at(cx.now()), cx);
    }

    fn send(&mut self, cx: &mut Context<'_>) {
        let (sealed, own) = (self.stage.stamp(cx.now()), cx.seat().node.workspace());
        self.channel.send(cx.seat().authority, Delivery::Datagram, self.message.begin(&sealed), cx);
        if !self.fellows.is_empty() {
            let newest = self.rumoured.iter().rev().filter_map(|((tick, id), turn)| match turn {
                Turn::Act(operation) if id.player == own => Some((*tick, id.number, operation.seen, &operation.bytes)),
                _ => None,
            });
            self.message.begin(&(sealed, Vec::from_iter(newest.take(MOST_GOSSIP))));
            self.fellows.keys().for_each(|fellow| cx.send_aside(*fellow, &self.message));
        }
    }
}

impl Replica for Player {
    fn begin(&mut self, cx: &mut Context<'_>) {
        [CORRECT, ADVANCE].into_iter().for_each(|timer| await_tick(&self.stage.rules, timer, cx));
    }

    fn call(&mut self, id: CallId, call: Call<'_>, _: &mut Context<'_>) -> Answer {
        self.stage.call(id, call)
    }

    fn submit(&mut self, operation: Operation, cx: &mut Context<'_>) {
        let (tick, id) = (self.stage.stamp(cx.now()), operation.id);
        self.channel.push(self.message.begin(&Intent::of(&operation, tick)));
        let turn = Turn::Act(operation);
        self.stage.anticipate(tick, &turn, cx);
        self.rumoured.insert((tick, id), turn);
    }

    fn show(&self, _: Time, _: &Store, _: &[Range<usize>], view: &mut View) {
        self.stage.show(view);
    }

    fn receive(&mut self, message: Incoming<'_>, cx: &mut Context<'_>) -> Result<(), Malformed> {
        let mut decoder = Decoder::new(message.bytes);
        let Confirmed { tick, checksum } = decoder.take()?;
        let Some(arrival) = self.channel.read(decoder)? else { return Ok(()) };
        let news = arrival.items.iter().map(|item| Self::read(item, cx.store())).collect::<Result<Vec<_>, _>>()?;
        if self.placed.len().max(self.fellows.len()) + news.len() > MOST_PLACED {
            return Err(Malformed("more turns than a copy can catch up with"));
        }
        self.channel.take(&arrival);
        news.into_iter().for_each(|news| self.learn(news, cx));
        self.confirmed = self.confirmed.max(tick);
        if tick > cx.store().view().tick() && self.checksums.len() < MOST_KEPT {
            self.checksums.insert(tick, checksum);
        }
        Ok(())
    }

    fn overhear(&mut self, message: Incoming<'_>, cx: &mut Context<'_>) {
        let decoded = Decoder::new(message.bytes).take_last::<(Tick, Vec<(Tick, u64, Tick, &[u8])>)>();
        let Some(((sealed, gossip), last_seal)) = decoded.ok().zip(self.fellows.get_mut(&message.from)) else { return };
        *last_seal = sealed.max(*last_seal);
        let credible = cx.store().view().tick()..self.stage.stamp(cx.now()) + MOST_TICKS_AT_ONCE;
        for (tick, number, seen, bytes) in gossip.into_iter().take(MOST_GOSSIP) {
            let slot = (tick, OperationId { player: message.from.workspace(), number });
            let is_known = self.placed.contains_key(&slot) || self.rumoured.contains_key(&slot);
            if credible.contains(&tick) && !is_known && self.rumoured.len() < MOST_KEPT {
                self.rumoured.insert(slot, Turn::Act(Operation { id: slot.1, seen, bytes: bytes.into() }));
                self.stage.doubt(tick);
            }
        }
    }

    fn timer(&mut self, timer: Timer, cx: &mut Context<'_>) {
        match timer {
            _ if !self.has_snapshot => {}
            CORRECT => self.correct(cx),
            _ => {
                self.advance(cx);
                self.send(cx);
            }
        }
        await_tick(&self.stage.rules, timer, cx);
    }
}
