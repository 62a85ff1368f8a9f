use std::collections::{BTreeMap, BTreeSet};
use std::mem;

use plugsync_workspace_model::{Effect, EntityId, NodeId, Operation, Rulebook, Store, Time, Turn, Verdict};

use crate::operations::{Intent, Verdicts};
use crate::wire::{Decoder, Malformed, Message};
use crate::{Answer, Call, CallId, Context, Delivery, Incoming, PeerEvent, Replica, Timer};

/// The authority's side. At each interval, it sends each player what has changed within sight.
pub(super) struct Relay {
    rules: Rulebook,
    interval: Time,
    sight: Option<f64>,
    players: BTreeMap<NodeId, Told>,
    message: Message,
}

#[derive(Default)]
struct Told {
    /// The entities in its copy, as of this revision of the store.
    known: BTreeSet<EntityId>,
    revision: u64,
    owed: Verdicts,
}

impl Relay {
    pub(super) fn new(rules: &Rulebook, interval: Time, sight: Option<f64>) -> Self {
        Self { rules: rules.clone(), interval, sight, players: BTreeMap::new(), message: Message::default() }
    }

    fn tell(&mut self, player: NodeId, cx: &mut Context<'_>) {
        let (Some(told), store) = (self.players.get_mut(&player), cx.store()) else { return };
        let (visible, ids) = (visible_to(player, store, self.sight), store.view().ids());
        let is_news = |row: &&usize| store.revision_of(**row) > told.revision || !told.known.contains(&ids[**row]);
        let news = Vec::from_iter(visible.iter().filter(is_news).map(|row| ids[*row]));
        let known = mem::replace(&mut told.known, visible.iter().map(|row| ids[*row]).collect());
        let gone = Vec::from_iter(known.difference(&told.known).copied());
        told.revision = store.revision();
        if news.len() + gone.len() + told.owed.len() > 0 {
            self.message.begin(&()).put_patch(store, news, gone).put(&mem::take(&mut told.owed));
            cx.send(player, Delivery::Reliable, &self.message);
        }
    }

    /// Takes a claimed effect on trust, as long as it can be written at all.
    fn adopt(&self, turn: Turn, effect: Effect, cx: &mut Context<'_>) -> Verdict {
        let Turn::Act(operation) = &turn else { return cx.play(&turn).effect.verdict };
        let footprint = self.rules.touches(&operation.bytes);
        match footprint.and_then(|footprint| cx.store().vet(operation, footprint.as_ref(), &effect.writes)) {
            Ok(()) => cx.adopt(&turn, effect).effect.verdict,
            Err(why) => cx.play(&Turn::Refusal(operation.id, why)).effect.verdict,
        }
    }
}

fn visible_to(player: NodeId, store: &Store, sight: Option<f64>) -> Vec<usize> {
    let place = |row: usize| store.view().entity(row).position();
    let eyes = Vec::from_iter(store.owned_by(player.workspace()).filter_map(|id| store.row(id)).map(place));
    let is_visible = |row: &usize| sight.is_none_or(|sight| eyes.iter().any(|eye| eye.distance(place(*row)) <= sight));
    (0..store.view().len()).filter(is_visible).collect()
}

impl Replica for Relay {
    fn begin(&mut self, cx: &mut Context<'_>) {
        cx.set_timer(cx.seat().seed.phase(self.interval).next_tick_after(cx.now(), self.interval), Timer(0));
    }

    fn call(&mut self, _: CallId, call: Call<'_>, _: &mut Context<'_>) -> Answer {
        Answer::only_reads(call)
    }

    fn submit(&mut self, operation: Operation, cx: &mut Context<'_>) {
        let turn = cx.admit(operation, self.rules.tick_at(cx.now()));
        cx.play(&turn);
    }

    fn receive(&mut self, message: Incoming<'_>, cx: &mut Context<'_>) -> Result<(), Malformed> {
        let mut decoder = Decoder::new(message.bytes);
        let (intent, effect) = (decoder.take::<Intent<'_>>()?, decoder.take_effect(cx.store().view().schema())?);
        let operation = decoder.finish().and_then(|()| intent.enrol(message.from, cx))?;
        let number = operation.id.number;
        let verdict = self.adopt(cx.admit(operation, self.rules.tick_at(cx.now())), effect, cx);
        self.players.get_mut(&message.from).into_iter().for_each(|told| told.owed.push((number, verdict)));
        Ok(())
    }

    fn timer(&mut self, _: Timer, cx: &mut Context<'_>) {
        Vec::from_iter(self.players.keys().copied()).into_iter().for_each(|player| self.tell(player, cx));
        self.begin(cx);
    }

    fn peer(&mut self, event: PeerEvent, cx: &mut Context<'_>) {
        match event {
            PeerEvent::Joined(player) => {
                self.players.insert(player, Told::default());
                self.tell(player, cx);
            }
            PeerEvent::Left(player) => {
                self.players.remove(&player);
                cx.departure(player.workspace()).iter().for_each(|turn| drop(cx.play(turn)));
            }
        }
    }
}
