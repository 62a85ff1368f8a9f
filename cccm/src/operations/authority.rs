use std::collections::BTreeMap;
use std::ops::Range;

use plugsync_workspace_model::architecture::Terms;
use plugsync_workspace_model::{NodeId, Operation, Rulebook, Store, Time, Turn, View};

use super::corrections::CorrectionSender;
use super::messages::OperationMessage;
use super::{OperationRequest, RedundantChannel, TurnScheduler};
use crate::wire::{Malformed, Message};
use crate::{
    Answer, Call, CallId, Context, Delivery, Following, Incoming, Movable, PeerEvent, Replica, Shadows, Timer,
};

const STEP_TIMER: Timer = Timer(1);
const CORRECTION_TIMER: Timer = Timer(2);

/// The authority of a store that the other copies follow. It runs each operation when it arrives, or at its tick.
pub(crate) struct OperationAuthority {
    following: Following,
    scheduler: TurnScheduler,
    channels: BTreeMap<NodeId, RedundantChannel>,
    corrections: Option<CorrectionSender>,
    message: Message,
}

impl OperationAuthority {
    pub(crate) fn new(rules: &Rulebook, following: Following) -> Self {
        Self {
            following,
            scheduler: TurnScheduler::new(rules),
            channels: BTreeMap::new(),
            corrections: None,
            message: Message::default(),
        }
    }

    /// Makes the authority also send each peer the corrections that client prediction needs.
    pub(crate) fn with_corrections(self, terms: &Terms) -> Self {
        Self { corrections: Some(CorrectionSender::new(terms.interval)), ..self }
    }

    fn play_due_turns(&mut self, cx: &mut Context<'_>) {
        while let Some(turn) = self.scheduler.next_due(cx) {
            self.play(&turn, cx);
        }
    }

    fn add_peer(&mut self, peer: NodeId, cx: &mut Context<'_>) {
        if let Some(corrections) = &mut self.corrections {
            corrections.add_peer(peer, &self.following, &mut self.message, cx);
        }
        self.channels.insert(peer, RedundantChannel::default());
    }

    fn remove_peer(&mut self, peer: NodeId) {
        if let Some(corrections) = &mut self.corrections {
            corrections.remove_peer(peer);
        }
        self.channels.remove(&peer);
    }

    fn set_correction_timer(&self, cx: &mut Context<'_>) {
        if let Some(corrections) = &self.corrections {
            cx.set_timer(corrections.next_after(cx), CORRECTION_TIMER);
        }
    }
}

impl Replica for OperationAuthority {
    fn take_over(&mut self, cx: &mut Context<'_>) {
        self.following.take_over(cx);
    }

    fn begin(&mut self, cx: &mut Context<'_>) {
        self.scheduler.set_step_timer(STEP_TIMER, cx);
        self.set_correction_timer(cx);
    }

    fn call(&mut self, id: CallId, call: Call<'_>, cx: &mut Context<'_>) -> Answer {
        self.following.call(id, call, cx)
    }

    fn submit(&mut self, operation: Operation, cx: &mut Context<'_>) {
        self.scheduler.schedule_operation(operation, 0, cx);
        self.play_due_turns(cx);
    }

    /// Where there are several masters, each follows the entities of the others.
    fn show(&self, now: Time, store: &Store, rows: &[Range<usize>], view: &mut View) {
        self.following.show(now, store, rows, view);
    }

    fn show_all(&self, now: Time, store: &Store, view: &mut View) {
        self.following.show_all(now, store, view);
    }

    fn receive(&mut self, message: Incoming<'_>, cx: &mut Context<'_>) -> Result<(), Malformed> {
        const UNEXPECTED: Malformed = Malformed("something other than operations");
        let Some(mut decoder) = self.following.receive_from_player(message)? else { return Ok(()) };
        let (OperationMessage::Channel, Some(channel)) = (decoder.take()?, self.channels.get_mut(&message.from)) else {
            return Err(UNEXPECTED);
        };
        let Some(packet) = channel.read(decoder)? else { return Ok(()) };
        for request in packet.values::<OperationRequest<'_>>()? {
            let operation = request.enrol(message.from, cx)?;
            self.scheduler.schedule_operation(operation, request.tick, cx);
        }
        channel.accept(&packet);
        if packet.needs_ack {
            let answer = Following::begin_embedder_message(&mut self.message).put(&OperationMessage::Channel);
            channel.send(message.from, Delivery::Datagram, answer, cx);
        }
        if let Some(corrections) = &mut self.corrections {
            corrections.measure_transit(message, cx.now());
        }
        self.play_due_turns(cx);
        Ok(())
    }

    fn timer(&mut self, timer: Timer, cx: &mut Context<'_>) {
        match timer {
            STEP_TIMER => {
                self.play_due_turns(cx);
                self.scheduler.set_step_timer(STEP_TIMER, cx);
            }
            CORRECTION_TIMER => {
                if let Some(corrections) = &mut self.corrections {
                    corrections.send_all(&self.following, &mut self.message, cx);
                }
                self.set_correction_timer(cx);
            }
            _ => self.following.timer(timer, cx),
        }
    }

    fn peer(&mut self, event: PeerEvent, cx: &mut Context<'_>) {
        self.following.peer(event, cx);
        match event {
            PeerEvent::Joined(peer) => self.add_peer(peer, cx),
            PeerEvent::Left(peer) => {
                self.remove_peer(peer);
                self.scheduler.schedule_departure(peer.workspace(), cx);
                self.play_due_turns(cx);
            }
        }
    }

    fn into_movable(self: Box<Self>) -> Option<Box<dyn Movable>> {
        Some(self)
    }
}

impl Movable for OperationAuthority {
    fn shadows(&mut self) -> &mut dyn Shadows {
        &mut self.following
    }

    fn play(&mut self, turn: &Turn, cx: &mut Context<'_>) {
        let Some(played) = cx.try_play(turn) else { return };
        self.following.replicate_turn(turn, &played, cx);
        if let Some(corrections) = &mut self.corrections {
            corrections.record_turn(turn, &played.effect, &self.following, cx.now());
        }
    }

    fn start_serving(&mut self, player: NodeId, cx: &mut Context<'_>) {
        self.following.start_serving(player, cx);
        self.add_peer(player, cx);
    }

    fn stop_serving(&mut self, player: NodeId) {
        self.following.stop_serving(player);
        self.remove_peer(player);
        self.scheduler.forget(player.workspace());
    }

    fn switch_server(&mut self, decided: u64, undecided: &[Operation], cx: &mut Context<'_>) {
        self.following.switch_server(decided, undecided, cx);
    }
}
