use std::ops::Range;

use plugsync_workspace_model::{NodeId, Operation, Rulebook, Store, Tick, Time, View};

use super::messages::OperationMessage;
use super::{Correction, OperationRequest, RedundantChannel};
use crate::wire::{Malformed, Message};
use crate::{
    Answer, Call, CallId, Context, Delivery, Following, Incoming, Movable, PeerEvent, Replica, Shadows, Timer,
};

const RESEND_TIMER: Timer = Timer(1);
/// An unacknowledged operation is resent after a tick, but after this long at most. The pause then doubles, up to
/// `MAX_PAUSE`.
const FIRST_PAUSE: Time = Time::from_ms(30.0);
const MAX_PAUSE: Time = Time::from_ms(250.0);

/// A copy that follows an [`OperationAuthority`](super::OperationAuthority), and sends it operations. It uses timers 0
/// and 1.
pub(crate) struct OperationSender {
    pub(crate) following: Following,
    channel: RedundantChannel,
    first_pause: Time,
    pause: Time,
    /// When the pending timer fires. A timer that was set earlier, for a later time, is ignored.
    timer_at: Option<Time>,
    message: Message,
}

impl OperationSender {
    pub(crate) fn new(rules: &Rulebook, following: Following) -> Self {
        let first_pause = rules.period().min(FIRST_PAUSE);
        Self {
            following,
            channel: RedundantChannel::default(),
            first_pause,
            pause: first_pause,
            timer_at: None,
            message: Message::default(),
        }
    }

    /// Sends an operation that is to run after `tick`.
    pub(crate) fn send_operation(&mut self, operation: &Operation, tick: Tick, cx: &mut Context<'_>) {
        self.channel.push(self.message.begin(&OperationRequest::of(operation, tick)));
        self.pause = self.first_pause;
        self.resend(cx);
    }

    /// Sends the unacknowledged operations. The message is sent even if there are none.
    pub(crate) fn send(&mut self, cx: &mut Context<'_>) {
        let message = Following::begin_embedder_message(&mut self.message).put(&OperationMessage::Channel);
        self.channel.send(cx.seat().authority, Delivery::Datagram, message, cx);
    }

    fn resend(&mut self, cx: &mut Context<'_>) {
        self.send(cx);
        let next = cx.now() + self.pause;
        self.pause = (self.pause + self.pause).min(MAX_PAUSE);
        if self.timer_at.is_none_or(|timer_at| next < timer_at) {
            self.timer_at = Some(next);
            cx.set_timer(next, RESEND_TIMER);
        }
    }

    /// Handles a message, except that a correction is returned to the caller.
    pub(crate) fn handle(
        &mut self,
        message: Incoming<'_>,
        cx: &mut Context<'_>,
    ) -> Result<Option<Correction>, Malformed> {
        let Some(mut decoder) = Following::embedder_payload(message.bytes) else {
            return self.following.receive(message, cx).map(|()| None);
        };
        match decoder.take()? {
            OperationMessage::Correction => Correction::read(decoder, cx.store()).map(Some),
            OperationMessage::Channel => {
                if let Some(packet) = &self.channel.read(decoder)? {
                    self.channel.accept(packet);
                }
                Ok(None)
            }
        }
    }
}

impl Replica for OperationSender {
    fn take_over(&mut self, cx: &mut Context<'_>) {
        self.following.take_over(cx);
    }

    fn call(&mut self, id: CallId, call: Call<'_>, cx: &mut Context<'_>) -> Answer {
        self.following.call(id, call, cx)
    }

    fn submit(&mut self, operation: Operation, cx: &mut Context<'_>) {
        self.send_operation(&operation, 0, cx);
    }

    fn show(&self, now: Time, store: &Store, rows: &[Range<usize>], view: &mut View) {
        self.following.show(now, store, rows, view);
    }

    fn show_all(&self, now: Time, store: &Store, view: &mut View) {
        self.following.show_all(now, store, view);
    }

    fn receive(&mut self, message: Incoming<'_>, cx: &mut Context<'_>) -> Result<(), Malformed> {
        self.handle(message, cx)?.map_or(Ok(()), |_| Err(Malformed("a correction for a copy that does not predict")))
    }

    fn timer(&mut self, timer: Timer, cx: &mut Context<'_>) {
        if timer != RESEND_TIMER {
            self.following.timer(timer, cx);
        } else if self.timer_at.take_if(|timer_at| *timer_at <= cx.now()).is_some() && !self.channel.is_idle() {
            self.resend(cx);
        }
    }

    fn into_movable(self: Box<Self>) -> Option<Box<dyn Movable>> {
        Some(self)
    }

    fn peer(&mut self, event: PeerEvent, cx: &mut Context<'_>) {
        self.following.peer(event, cx);
    }
}

impl Movable for OperationSender {
    fn shadows(&mut self) -> &mut dyn Shadows {
        &mut self.following
    }

    fn start_serving(&mut self, player: NodeId, cx: &mut Context<'_>) {
        self.following.start_serving(player, cx);
    }

    fn stop_serving(&mut self, player: NodeId) {
        self.following.stop_serving(player);
    }

    fn switch_server(&mut self, decided: u64, undecided: &[Operation], cx: &mut Context<'_>) {
        self.following.switch_server(decided, undecided, cx);
        self.channel = RedundantChannel::default();
        self.pause = self.first_pause;
        for operation in undecided {
            self.channel.push(self.message.begin(&OperationRequest::of(operation, 0)));
        }
        if !undecided.is_empty() {
            self.resend(cx);
        }
    }
}
