//! The authority's side.

use std::collections::{BTreeSet, VecDeque};

use plugsync_workspace_model::{CallError, Effect, EntityId, Footprint, NodeId, Operation, Rulebook, Time, Turn};

use super::task::{EvaluationId, EvaluationTask, SemmoMessage};
use crate::wire::{Malformed, Message};
use crate::{Answer, Call, CallId, Context, Delivery, Following, Incoming, PeerEvent, Replica, Timer};

const DEADLINE_TIMER: Timer = Timer(1);

pub(super) struct SemmoSequencer {
    rules: Rulebook,
    following: Following,
    timeout: Time,
    /// The uncommitted turns, in order.
    moves: VecDeque<PendingMove>,
    /// How many turns came before those in `moves`.
    committed: u64,
    is_timer_set: bool,
    message: Message,
}

struct PendingMove {
    turn: Turn,
    /// `None` stands for the whole world.
    footprint: Option<Footprint>,
    client: NodeId,
    version: u32,
    /// The sequence numbers of the uncommitted moves that this move's last evaluation depended on.
    closure: Vec<u64>,
    state: EvaluationState,
}

enum EvaluationState {
    Awaited {
        until: Time,
    },
    Evaluated(Effect),
    /// The turn is a refusal or a departure, which the authority plays itself.
    Ready,
}

impl PendingMove {
    /// Whether this move may change any entity in `read`, where `None` stands for the whole world.
    fn may_affect(&self, read: Option<&BTreeSet<EntityId>>) -> bool {
        match (&self.turn, self.footprint.as_ref().zip(read)) {
            (Turn::Refusal(..), _) => false,
            (Turn::Act(operation), Some((footprint, read))) => {
                footprint.writes().iter().any(|id| read.contains(id))
                    || read.range(operation.id.spawns()).next().is_some()
            }
            _ => true,
        }
    }

    fn deadline(&self) -> Option<Time> {
        if let EvaluationState::Awaited { until } = self.state { Some(until) } else { None }
    }
}

impl SemmoSequencer {
    pub(super) fn new(rules: &Rulebook, following: Following, timeout: Time) -> Self {
        Self {
            rules: rules.clone(),
            following,
            timeout,
            moves: VecDeque::new(),
            committed: 0,
            is_timer_set: false,
            message: Message::default(),
        }
    }

    fn enqueue(&mut self, turn: Turn, client: NodeId, cx: &mut Context<'_>) {
        let footprint = match &turn {
            Turn::Act(operation) => self.rules.touches(&operation.bytes).ok().flatten(),
            _ => None,
        };
        let is_move = matches!(turn, Turn::Act(_));
        self.moves.push_back(PendingMove {
            turn,
            footprint,
            client,
            version: 0,
            closure: Vec::new(),
            state: EvaluationState::Ready,
        });
        if is_move {
            self.dispatch(self.moves.len() - 1, cx);
        }
    }

    /// Sends a move to its client for evaluation. A move that is still awaited keeps its deadline, so that a silent
    /// client never gains time.
    fn dispatch(&mut self, index: usize, cx: &mut Context<'_>) {
        let mut reads =
            self.moves[index].footprint.as_ref().map(|footprint| footprint.reads().iter().copied().collect());
        let mut closure = Vec::new();
        for (earlier, it) in self.moves.iter().enumerate().take(index).rev() {
            if it.may_affect(reads.as_ref()) {
                closure.push(earlier);
                reads = reads.zip(it.footprint.as_ref()).map(|(mut reads, footprint)| {
                    reads.extend(footprint.reads());
                    reads
                });
            }
        }
        let evaluation =
            EvaluationId { sequence: self.committed + index as u64, version: self.moves[index].version + 1 };
        let turns = Vec::from_iter(closure.iter().rev().chain([&index]).map(|index| &self.moves[*index].turn));
        EvaluationTask::write(
            Following::begin_embedder_message(&mut self.message),
            evaluation,
            &turns,
            reads,
            cx.store(),
        );

        let it = &mut self.moves[index];
        it.closure = closure.into_iter().map(|index| self.committed + index as u64).collect();
        it.version = evaluation.version;
        it.state = EvaluationState::Awaited { until: it.deadline().unwrap_or(cx.now() + self.timeout) };
        if it.client != cx.seat().node {
            return cx.send(it.client, Delivery::Reliable, &self.message);
        }
        // The authority's own actors have no client elsewhere, so their moves are evaluated here.
        if let Some(Ok(task)) =
            Following::embedder_payload(self.message.bytes()).map(|task| EvaluationTask::read(task, cx.store()))
        {
            it.state = EvaluationState::Evaluated(task.work_out(cx));
        }
    }

    /// Refuses the moves of some clients, and re-evaluates the moves that depended on them.
    fn abort(&mut self, why: CallError, clients: &BTreeSet<NodeId>, cx: &mut Context<'_>) {
        let mut aborted = BTreeSet::new();
        for index in 0..self.moves.len() {
            let it = &mut self.moves[index];
            match it.turn.decides().filter(|_| matches!(it.turn, Turn::Act(_))) {
                Some(id) if clients.contains(&it.client) => {
                    it.turn = Turn::Refusal(id, why);
                    it.state = EvaluationState::Ready;
                    aborted.insert(self.committed + index as u64);
                }
                Some(_) if it.closure.iter().any(|sequence| aborted.contains(sequence)) => self.dispatch(index, cx),
                _ => {}
            }
        }
    }

    fn commit(&mut self, cx: &mut Context<'_>) {
        while let Some(first) = self.moves.front().filter(|first| first.deadline().is_none()) {
            if let (Turn::Act(operation), EvaluationState::Evaluated(effect)) = (&first.turn, &first.state)
                && let Err(why) = cx.store().vet(operation, first.footprint.as_ref(), &effect.writes)
            {
                // Abort all the client's moves: if its later ones were re-evaluated, each would get a new deadline with
                // which to hold up the other clients.
                self.abort(why, &[first.client].into(), cx);
            }
            let Some(PendingMove { turn, state, .. }) = self.moves.pop_front() else { break };
            self.committed += 1;
            let played =
                if let EvaluationState::Evaluated(effect) = state { cx.adopt(&turn, effect) } else { cx.play(&turn) };
            self.following.replicate_turn(&turn, &played, cx);
        }
        if !self.is_timer_set
            && let Some(deadline) = self.moves.iter().filter_map(PendingMove::deadline).min()
        {
            self.is_timer_set = true;
            cx.set_timer(deadline, DEADLINE_TIMER);
        }
    }

    fn take_move(&mut self, operation: Operation, client: NodeId, cx: &mut Context<'_>) {
        let turn = cx.admit(operation, self.rules.tick_at(cx.now()));
        self.enqueue(turn, client, cx);
    }

    fn take_result(&mut self, evaluation: EvaluationId, effect: Effect, client: NodeId) {
        let index = evaluation.sequence.checked_sub(self.committed).and_then(|index| usize::try_from(index).ok());
        let is_awaited =
            |it: &&mut PendingMove| it.client == client && it.version == evaluation.version && it.deadline().is_some();
        if let Some(it) = index.and_then(|index| self.moves.get_mut(index)).filter(is_awaited) {
            it.state = EvaluationState::Evaluated(effect);
        }
    }
}

impl Replica for SemmoSequencer {
    fn take_over(&mut self, cx: &mut Context<'_>) {
        self.following.take_over(cx);
    }

    fn call(&mut self, id: CallId, call: Call<'_>, cx: &mut Context<'_>) -> Answer {
        self.following.call(id, call, cx)
    }

    fn submit(&mut self, operation: Operation, cx: &mut Context<'_>) {
        self.take_move(operation, cx.seat().node, cx);
        self.commit(cx);
    }

    fn receive(&mut self, message: Incoming<'_>, cx: &mut Context<'_>) -> Result<(), Malformed> {
        let Some(mut decoder) = self.following.receive_from_player(message)? else { return Ok(()) };
        match decoder.take()? {
            SemmoMessage::Move(request) => {
                let operation = decoder.finish().and_then(|()| request.enrol(message.from, cx))?;
                self.take_move(operation, message.from, cx);
            }
            SemmoMessage::Result(evaluation) => {
                let effect = decoder.take_effect(cx.store().view().schema())?;
                decoder.finish().map(|()| self.take_result(evaluation, effect, message.from))?;
            }
        }
        self.commit(cx);
        Ok(())
    }

    fn timer(&mut self, timer: Timer, cx: &mut Context<'_>) {
        if timer != DEADLINE_TIMER {
            return self.following.timer(timer, cx);
        }
        let overdue = self.moves.iter().filter(|it| it.deadline().is_some_and(|deadline| deadline <= cx.now()));
        let silent = BTreeSet::from_iter(overdue.map(|it| it.client));
        self.abort(CallError::TimedOut, &silent, cx);
        self.is_timer_set = false;
        self.commit(cx);
    }

    fn peer(&mut self, event: PeerEvent, cx: &mut Context<'_>) {
        self.following.peer(event, cx);
        if let PeerEvent::Left(client) = event {
            self.abort(CallError::Unreachable, &[client].into(), cx);
            if let Some(turn) = cx.departure(client.workspace()) {
                self.enqueue(turn, client, cx);
            }
            self.commit(cx);
        }
    }
}
