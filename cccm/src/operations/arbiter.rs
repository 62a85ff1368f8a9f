use std::collections::BTreeMap;
use std::ops::Range;

use plugsync_workspace_model::architecture::Terms;
use plugsync_workspace_model::{NodeId, Operation, Rulebook, Store, Time, Turn, View};

use super::briefing::Briefing;
use super::{Channel, Intent, Note, Referee};
use crate::wire::{Malformed, Message};
use crate::{Answer, Call, CallId, Context, Delivery, Following, Incoming, Movable, PeerEvent, Replica, Timer};

const STEP: Timer = Timer(1);
const BRIEF: Timer = Timer(2);

/// The authority of a store that the other copies follow. It runs each operation when it arrives, or at its tick.
pub(crate) struct Arbiter {
    following: Following,
    referee: Referee,
    channels: BTreeMap<NodeId, Channel>,
    briefing: Option<Briefing>,
    message: Message,
}

impl Arbiter {
    pub(crate) fn new(rules: &Rulebook, following: Following) -> Self {
        let (channels, briefing, message) = Default::default();
        Self { following, referee: Referee::new(rules), channels, briefing, message }
    }

    /// The same, but it also gives each peer what that needs to predict.
    pub(crate) fn briefing(self, terms: &Terms) -> Self {
        Self { briefing: Some(Briefing::new(terms.interval)), ..self }
    }

    fn play_what_is_due(&mut self, cx: &mut Context<'_>) {
        while let Some(turn) = self.referee.next_due(cx) {
            self.play(&turn, cx);
        }
    }

    fn meet(&mut self, peer: NodeId, cx: &mut Context<'_>) {
        self.briefing.iter_mut().for_each(|briefing| briefing.meet(peer, &self.following, &mut self.message, cx));
        self.channels.insert(peer, Channel::default());
    }

    fn forget(&mut self, peer: NodeId) {
        self.briefing.iter_mut().for_each(|briefing| briefing.forget(peer));
        self.channels.remove(&peer);
    }

    fn await_briefs(&self, cx: &mut Context<'_>) {
        if let Some(briefing) = &self.briefing {
            cx.set_timer(briefing.next_after(cx), BRIEF);
        }
    }
}

impl Replica for Arbiter {
    fn take_over(&mut self, cx: &mut Context<'_>) {
        self.following.take_over(cx);
    }

    fn begin(&mut self, cx: &mut Context<'_>) {
        self.referee.await_step(STEP, cx);
        self.await_briefs(cx);
    }

    fn call(&mut self, id: CallId, call: Call<'_>, cx: &mut Context<'_>) -> Answer {
        self.following.call(id, call, cx)
    }

    fn submit(&mut self, operation: Operation, cx: &mut Context<'_>) {
        self.referee.take(operation, 0, cx);
        self.play_what_is_due(cx);
    }

    /// Among several masters, each follows the entities of the others.
    fn show(&self, now: Time, store: &Store, rows: &[Range<usize>], view: &mut View) {
        self.following.show(now, store, rows, view);
    }

    fn show_all(&self, now: Time, store: &Store, view: &mut View) {
        self.following.show_all(now, store, view);
    }

    fn receive(&mut self, message: Incoming<'_>, cx: &mut Context<'_>) -> Result<(), Malformed> {
        const STRAY: Malformed = Malformed("something other than operations");
        if Following::is_ack(message.bytes) {
            return self.following.receive(message, cx);
        }
        let mut decoder = Following::foreign(message.bytes).ok_or(STRAY)?;
        let (Note::Channel, Some(channel)) = (decoder.take()?, self.channels.get_mut(&message.from)) else {
            return Err(STRAY);
        };
        let Some(arrival) = channel.read(decoder)? else { return Ok(()) };
        for intent in arrival.values::<Intent<'_>>()? {
            let operation = intent.enrol(message.from, cx)?;
            self.referee.take(operation, intent.tick, cx);
        }
        channel.take(&arrival);
        if arrival.wants_answer {
            let answer = Following::begin_foreign(&mut self.message).put(&Note::Channel);
            channel.send(message.from, Delivery::Datagram, answer, cx);
        }
        self.briefing.iter_mut().for_each(|briefing| briefing.hear(message, cx.now()));
        self.play_what_is_due(cx);
        Ok(())
    }

    fn timer(&mut self, timer: Timer, cx: &mut Context<'_>) {
        match timer {
            STEP => {
                self.play_what_is_due(cx);
                self.referee.await_step(STEP, cx);
            }
            BRIEF => {
                self.briefing
                    .iter_mut()
                    .for_each(|briefing| briefing.brief_all(&self.following, &mut self.message, cx));
                self.await_briefs(cx);
            }
            _ => self.following.timer(timer, cx),
        }
    }

    fn peer(&mut self, event: PeerEvent, cx: &mut Context<'_>) {
        self.following.peer(event, cx);
        match event {
            PeerEvent::Joined(peer) => self.meet(peer, cx),
            PeerEvent::Left(peer) => {
                self.forget(peer);
                self.referee.take_departure(peer.workspace(), cx);
                self.play_what_is_due(cx);
            }
        }
    }

    fn into_movable(self: Box<Self>) -> Option<Box<dyn Movable>> {
        Some(self)
    }
}

impl Movable for Arbiter {
    fn following(&mut self) -> &mut Following {
        &mut self.following
    }

    fn play(&mut self, turn: &Turn, cx: &mut Context<'_>) {
        let Some(played) = cx.try_play(turn) else { return };
        self.following.pass_on(turn, &played, cx);
        self.briefing.iter_mut().for_each(|briefing| briefing.note(turn, &played.effect, &self.following, cx.now()));
    }

    fn take_in(&mut self, player: NodeId, cx: &mut Context<'_>) {
        self.following.take_in(player, cx);
        self.meet(player, cx);
    }

    fn let_go(&mut self, player: NodeId) {
        self.following.let_go(player);
        self.forget(player);
        self.referee.forget(player.workspace());
    }
}
