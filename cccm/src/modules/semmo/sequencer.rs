//! The authority's side.

use std::collections::{BTreeSet, VecDeque};

use plugsync_workspace_model::{CallError, Effect, EntityId, Footprint, NodeId, Operation, Rulebook, Time, Turn};

use super::Report;
use super::task::{Attempt, Task};
use crate::wire::{Decoder, Malformed, Message};
use crate::{Answer, Call, CallId, Context, Delivery, Following, Incoming, PeerEvent, Replica, Timer};

const DEADLINE: Timer = Timer(1);

pub(super) struct Sequencer {
    rules: Rulebook,
    following: Following,
    timeout: Time,
    /// The uncommitted turns, in order.
    moves: VecDeque<Move>,
    /// How many came before those.
    committed: u64,
    has_alarm: bool,
    message: Message,
}

struct Move {
    turn: Turn,
    /// `None` is the whole world.
    footprint: Option<Footprint>,
    client: NodeId,
    version: u32,
    /// The places of the moves that it was last evaluated after.
    closure: Vec<u64>,
    progress: Progress,
}

enum Progress {
    Awaited {
        until: Time,
    },
    Evaluated(Effect),
    /// It is a refusal or a departure, which the authority plays itself.
    Ready,
}

impl Move {
    /// Whether it may change what is `read`.
    fn bears_on(&self, read: Option<&BTreeSet<EntityId>>) -> bool {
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
        if let Progress::Awaited { until } = self.progress { Some(until) } else { None }
    }
}

impl Sequencer {
    pub(super) fn new(rules: &Rulebook, following: Following, timeout: Time) -> Self {
        let (moves, committed, has_alarm, message) = Default::default();
        Self { rules: rules.clone(), following, timeout, moves, committed, has_alarm, message }
    }

    fn enqueue(&mut self, turn: Turn, client: NodeId, cx: &mut Context<'_>) {
        let footprint = match &turn {
            Turn::Act(operation) => self.rules.touches(&operation.bytes).ok().flatten(),
            _ => None,
        };
        let is_move = matches!(turn, Turn::Act(_));
        self.moves.push_back(Move {
            turn,
            footprint,
            client,
            version: 0,
            closure: Vec::new(),
            progress: Progress::Ready,
        });
        if is_move {
            self.dispatch(self.moves.len() - 1, cx);
        }
    }

    /// Has a move evaluated. One that is still awaited keeps its deadline, so that silence is never forgiven.
    fn dispatch(&mut self, index: usize, cx: &mut Context<'_>) {
        let mut reads =
            self.moves[index].footprint.as_ref().map(|footprint| footprint.reads().iter().copied().collect());
        let mut closure = Vec::new();
        for (earlier, it) in self.moves.iter().enumerate().take(index).rev() {
            if it.bears_on(reads.as_ref()) {
                closure.push(earlier);
                reads = reads.zip(it.footprint.as_ref()).map(|(mut reads, footprint)| {
                    reads.extend(footprint.reads());
                    reads
                });
            }
        }
        let attempt = Attempt { place: self.committed + index as u64, version: self.moves[index].version + 1 };
        let turns = Vec::from_iter(closure.iter().rev().chain([&index]).map(|index| &self.moves[*index].turn));
        Task::write(Following::begin_foreign(&mut self.message), attempt, &turns, reads, cx.store());

        let it = &mut self.moves[index];
        it.closure = closure.into_iter().map(|index| self.committed + index as u64).collect();
        it.version = attempt.version;
        it.progress = Progress::Awaited { until: it.deadline().unwrap_or(cx.now() + self.timeout) };
        if it.client != cx.seat().node {
            return cx.send(it.client, Delivery::Reliable, &self.message);
        }
        // The authority's own actors have no other client.
        if let Some(Ok(task)) = Following::foreign(self.message.bytes()).map(|task| Task::read(task, cx.store())) {
            it.progress = Progress::Evaluated(task.work_out(cx));
        }
    }

    /// Refuses the moves of some clients, and has those evaluated again that had counted on them.
    fn abort(&mut self, why: CallError, clients: &BTreeSet<NodeId>, cx: &mut Context<'_>) {
        let mut aborted = BTreeSet::new();
        for index in 0..self.moves.len() {
            let it = &mut self.moves[index];
            match it.turn.decides().filter(|_| matches!(it.turn, Turn::Act(_))) {
                Some(id) if clients.contains(&it.client) => {
                    (it.turn, it.progress) = (Turn::Refusal(id, why), Progress::Ready);
                    aborted.insert(self.committed + index as u64);
                }
                Some(_) if it.closure.iter().any(|place| aborted.contains(place)) => self.dispatch(index, cx),
                _ => {}
            }
        }
    }

    fn commit(&mut self, cx: &mut Context<'_>) {
        while let Some(first) = self.moves.front().filter(|first| first.deadline().is_none()) {
            if let (Turn::Act(operation), Progress::Evaluated(effect)) = (&first.turn, &first.progress)
                && let Err(why) = cx.store().vet(operation, first.footprint.as_ref(), &effect.writes)
            {
                // Were its later moves evaluated again, each would get a new deadline to hold the others up with.
                self.abort(why, &[first.client].into(), cx);
            }
            let Some(Move { turn, progress, .. }) = self.moves.pop_front() else { break };
            self.committed += 1;
            let played =
                if let Progress::Evaluated(effect) = progress { cx.adopt(&turn, effect) } else { cx.play(&turn) };
            self.following.pass_on(&turn, &played, cx);
        }
        if !self.has_alarm
            && let Some(deadline) = self.moves.iter().filter_map(Move::deadline).min()
        {
            self.has_alarm = true;
            cx.set_timer(deadline, DEADLINE);
        }
    }

    fn take_move(&mut self, operation: Operation, client: NodeId, cx: &mut Context<'_>) {
        let turn = cx.admit(operation, self.rules.tick_at(cx.now()));
        self.enqueue(turn, client, cx);
    }

    fn take_result(&mut self, attempt: Attempt, effect: Effect, client: NodeId) {
        let index = attempt.place.checked_sub(self.committed).and_then(|index| usize::try_from(index).ok());
        let is_awaited =
            |it: &&mut Move| it.client == client && it.version == attempt.version && it.deadline().is_some();
        if let Some(it) = index.and_then(|index| self.moves.get_mut(index)).filter(is_awaited) {
            it.progress = Progress::Evaluated(effect);
        }
    }
}

impl Replica for Sequencer {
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
        let mut decoder = Decoder::new(message.bytes);
        match decoder.take()? {
            Report::Move(intent) => {
                let operation = decoder.finish().and_then(|()| intent.enrol(message.from, cx))?;
                self.take_move(operation, message.from, cx);
            }
            Report::Result(attempt) => {
                let effect = decoder.take_effect(cx.store().view().schema())?;
                decoder.finish().map(|()| self.take_result(attempt, effect, message.from))?;
            }
        }
        self.commit(cx);
        Ok(())
    }

    fn timer(&mut self, timer: Timer, cx: &mut Context<'_>) {
        if timer != DEADLINE {
            return self.following.timer(timer, cx);
        }
        let overdue = self.moves.iter().filter(|it| it.deadline().is_some_and(|deadline| deadline <= cx.now()));
        let silent = BTreeSet::from_iter(overdue.map(|it| it.client));
        self.abort(CallError::TimedOut, &silent, cx);
        self.has_alarm = false;
        self.commit(cx);
    }

    fn peer(&mut self, event: PeerEvent, cx: &mut Context<'_>) {
        self.following.peer(event, cx);
        if let PeerEvent::Left(client) = event {
            self.abort(CallError::Unreachable, &[client].into(), cx);
            cx.departure(client.workspace()).into_iter().for_each(|turn| self.enqueue(turn, client, cx));
            self.commit(cx);
        }
    }
}
