use std::ops::Range;

use plugsync_workspace_model::{Operation, Rulebook, Store, Tick, Time, View};

use super::{Brief, Channel, Intent, Note};
use crate::wire::{Malformed, Message};
use crate::{Answer, Call, CallId, Context, Delivery, Following, Incoming, Movable, PeerEvent, Replica, Timer};

const REPEAT: Timer = Timer(1);
/// An operation that is not acknowledged is repeated after a tick, and then after ever longer, within these bounds.
const FIRST_PAUSE: Time = Time::from_ms(30.0);
const LONGEST_PAUSE: Time = Time::from_ms(250.0);

/// A copy that follows an [`Arbiter`](super::Arbiter), and sends it operations. It uses timers 0 and 1.
pub(crate) struct Petitioner {
    pub(crate) following: Following,
    channel: Channel,
    first_pause: Time,
    pause: Time,
    /// The timer that counts. One for a later time may have been overtaken by it.
    alarm: Option<Time>,
    message: Message,
}

impl Petitioner {
    pub(crate) fn new(rules: &Rulebook, following: Following) -> Self {
        let ((channel, alarm, message), first_pause) = (Default::default(), rules.period().min(FIRST_PAUSE));
        Self { following, channel, first_pause, pause: first_pause, alarm, message }
    }

    /// Sends an operation that is to run after `tick`.
    pub(crate) fn petition(&mut self, operation: &Operation, tick: Tick, cx: &mut Context<'_>) {
        self.channel.push(self.message.begin(&Intent::of(operation, tick)));
        self.pause = self.first_pause;
        self.repeat(cx);
    }

    /// Sends what is not acknowledged, even if that is nothing.
    pub(crate) fn send(&mut self, cx: &mut Context<'_>) {
        let message = Following::begin_foreign(&mut self.message).put(&Note::Channel);
        self.channel.send(cx.seat().authority, Delivery::Datagram, message, cx);
    }

    fn repeat(&mut self, cx: &mut Context<'_>) {
        self.send(cx);
        let next = cx.now() + self.pause;
        self.pause = (self.pause + self.pause).min(LONGEST_PAUSE);
        if self.alarm.is_none_or(|alarm| next < alarm) {
            self.alarm = Some(next);
            cx.set_timer(next, REPEAT);
        }
    }

    /// Handles a message, unless it is a brief.
    pub(crate) fn hear(&mut self, message: Incoming<'_>, cx: &mut Context<'_>) -> Result<Option<Brief>, Malformed> {
        let Some(mut decoder) = Following::foreign(message.bytes) else {
            return self.following.receive(message, cx).map(|()| None);
        };
        match decoder.take()? {
            Note::Brief => Brief::read(decoder, cx.store()).map(Some),
            Note::Channel => {
                self.channel.read(decoder)?.iter().for_each(|arrival| self.channel.take(arrival));
                Ok(None)
            }
        }
    }
}

impl Replica for Petitioner {
    fn call(&mut self, id: CallId, call: Call<'_>, cx: &mut Context<'_>) -> Answer {
        self.following.call(id, call, cx)
    }

    fn submit(&mut self, operation: Operation, cx: &mut Context<'_>) {
        self.petition(&operation, 0, cx);
    }

    fn show(&self, now: Time, store: &Store, rows: &[Range<usize>], view: &mut View) {
        self.following.show(now, store, rows, view);
    }

    fn show_all(&self, now: Time, store: &Store, view: &mut View) {
        self.following.show_all(now, store, view);
    }

    fn receive(&mut self, message: Incoming<'_>, cx: &mut Context<'_>) -> Result<(), Malformed> {
        self.hear(message, cx)?.map_or(Ok(()), |_| Err(Malformed("a brief for a copy that does not predict")))
    }

    fn timer(&mut self, timer: Timer, cx: &mut Context<'_>) {
        if timer != REPEAT {
            self.following.timer(timer, cx);
        } else if self.alarm.take_if(|alarm| *alarm <= cx.now()).is_some() && !self.channel.is_idle() {
            self.repeat(cx);
        }
    }

    fn into_movable(self: Box<Self>) -> Option<Box<dyn Movable>> {
        Some(self)
    }

    fn peer(&mut self, event: PeerEvent, cx: &mut Context<'_>) {
        self.following.peer(event, cx);
    }
}

impl Movable for Petitioner {
    fn following(&mut self) -> &mut Following {
        &mut self.following
    }

    fn move_house(&mut self, _: u64, undecided: &[Operation], cx: &mut Context<'_>) {
        self.following.move_house(cx);
        (self.channel, self.pause) = (Channel::default(), self.first_pause);
        undecided.iter().for_each(|operation| self.channel.push(self.message.begin(&Intent::of(operation, 0))));
        if !undecided.is_empty() {
            self.repeat(cx);
        }
    }
}
