use std::collections::{BTreeMap, BTreeSet};
use std::mem;

use plugsync_workspace_model::{Effect, EntityId, NodeId, Operation, Rulebook, Store, Time, Turn, Verdict};

use crate::host::NumberedVerdicts;
use crate::operations::OperationRequest;
use crate::wire::{Decoder, Malformed, Message};
use crate::{Answer, Call, CallId, Context, Delivery, Incoming, PeerEvent, Replica, Timer};

/// The authority's side. At each interval, it sends each player what has changed within sight.
pub(super) struct TrustingAuthority {
    rules: Rulebook,
    interval: Time,
    sight: Option<f64>,
    players: BTreeMap<NodeId, ClientKnowledge>,
    message: Message,
}

#[derive(Default)]
struct ClientKnowledge {
    /// The entities in the player's copy, as of `revision` of the store.
    known: BTreeSet<EntityId>,
    revision: u64,
    verdicts: NumberedVerdicts,
}

impl TrustingAuthority {
    pub(super) fn new(rules: &Rulebook, interval: Time, sight: Option<f64>) -> Self {
        Self { rules: rules.clone(), interval, sight, players: BTreeMap::new(), message: Message::default() }
    }

    fn send_changes(&mut self, player: NodeId, cx: &mut Context<'_>) {
        let (Some(client), store) = (self.players.get_mut(&player), cx.store()) else { return };
        let visible = visible_to(player, store, self.sight);
        let ids = store.view().ids();
        let is_changed =
            |row: &&usize| store.revision_of(**row) > client.revision || !client.known.contains(&ids[**row]);
        let changed = Vec::from_iter(visible.iter().filter(is_changed).map(|row| ids[*row]));
        let known = mem::replace(&mut client.known, visible.iter().map(|row| ids[*row]).collect());
        let gone = Vec::from_iter(known.difference(&client.known).copied());
        client.revision = store.revision();
        if changed.len() + gone.len() + client.verdicts.len() > 0 {
            self.message.begin(&()).put_patch(store, changed, gone).put(&mem::take(&mut client.verdicts));
            cx.send(player, Delivery::Reliable, &self.message);
        }
    }

    /// Trusts the effect that a player claims, as long as its writes are valid at all.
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
    let position = |row: usize| store.view().entity(row).position();
    let eyes = Vec::from_iter(store.owned_by(player.workspace()).filter_map(|id| store.row(id)).map(position));
    let is_visible =
        |row: &usize| sight.is_none_or(|sight| eyes.iter().any(|eye| eye.distance(position(*row)) <= sight));
    (0..store.view().len()).filter(is_visible).collect()
}

impl Replica for TrustingAuthority {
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
        let intent = decoder.take::<OperationRequest<'_>>()?;
        let effect = decoder.take_effect(cx.store().view().schema())?;
        let operation = decoder.finish().and_then(|()| intent.enrol(message.from, cx))?;
        let number = operation.id.number;
        let verdict = self.adopt(cx.admit(operation, self.rules.tick_at(cx.now())), effect, cx);
        if let Some(client) = self.players.get_mut(&message.from) {
            client.verdicts.push((number, verdict));
        }
        Ok(())
    }

    fn timer(&mut self, _: Timer, cx: &mut Context<'_>) {
        for player in Vec::from_iter(self.players.keys().copied()) {
            self.send_changes(player, cx);
        }
        self.begin(cx);
    }

    fn peer(&mut self, event: PeerEvent, cx: &mut Context<'_>) {
        match event {
            PeerEvent::Joined(player) => {
                self.players.insert(player, ClientKnowledge::default());
                self.send_changes(player, cx);
            }
            PeerEvent::Left(player) => {
                self.players.remove(&player);
                if let Some(turn) = &cx.departure(player.workspace()) {
                    cx.play(turn);
                }
            }
        }
    }
}
