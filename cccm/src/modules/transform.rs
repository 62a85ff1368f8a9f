//! Operational transformation through the authority, so that each link needs only the two-party algorithm.

use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;

use plugsync_workspace_model::architecture::{SendingAttribute, Terms};
use plugsync_workspace_model::{CallError, NodeId, Operation, Problem, Rulebook, Store, Time, Turn, View};
use serde::{Deserialize, Serialize};

use crate::module::{obstacle_to_replaying, require_no_steps};
use crate::operations::{OperationRequest, RepairThrottle};
use crate::wire::{Decoder, Malformed, Message};
use crate::{Answer, Call, CallId, Cccm, Context, Delivery, Incoming, PeerEvent, Replica, Seat, SoleCopy, Timer};

/// An editor that submits nothing acknowledges after this many operations of other editors.
const ACKNOWLEDGE_EVERY: u64 = 64;
/// An operation that is concurrent with more than this many others is refused.
const MAX_CONCURRENT: usize = 4096;

/// Applies an operation at once, and rewrites it for those that were concurrent with it. It ignores `interval_ms`.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[non_exhaustive]
struct Transform {}

#[typetag::serde]
impl Cccm for Transform {
    fn check(&self, terms: &Terms) -> Result<(), Problem> {
        if !terms.schema.require_rules("Transform")?.transforms() {
            let message = format!("the rules of `{}` cannot transform operations", terms.schema.name());
            return Err(Problem::new(message, "implement `transform` and set `TRANSFORMS`, or replace Transform"));
        }
        require_no_steps(terms, "Transform")
    }

    fn takes_operations(&self, _: &Terms) -> bool {
        true
    }

    fn obstacle_to(&self, attribute: SendingAttribute, _: &Terms) -> Option<&'static str> {
        obstacle_to_replaying(attribute)
    }

    fn start(&self, terms: &Terms, seat: &Seat) -> Box<dyn Replica> {
        match terms.schema.rules().cloned() {
            None => Box::new(SoleCopy::default()),
            Some(rules) if seat.is_authority() => Box::new(TransformAuthority { rules, editors: BTreeMap::new() }),
            Some(rules) => Box::new(TransformEditor::new(rules)),
        }
    }
}

/// Rewrites two concurrent operations, each to follow the other. The one that reached the authority first wins ties.
fn transform_pair(rules: &Rulebook, later: &mut Vec<u8>, first: &mut Vec<u8>) {
    (*later, *first) = (rules.transform(later, first, false), rules.transform(first, later, true));
}

struct TransformAuthority {
    rules: Rulebook,
    editors: BTreeMap<NodeId, ConcurrentOperations>,
}

/// Other editors' operations that an editor may not have received, rewritten to follow those of its own that have
/// arrived.
#[derive(Default)]
struct ConcurrentOperations {
    operations: VecDeque<Vec<u8>>,
    /// How many operations came before those in `operations`.
    first: u64,
}

impl ConcurrentOperations {
    fn forget(&mut self, count: usize) {
        self.first += self.operations.drain(..count.min(self.operations.len())).len() as u64;
    }
}

impl TransformAuthority {
    fn decide(&mut self, turn: &Turn, cx: &mut Context<'_>) {
        let is_accepted = cx.play(turn).effect.verdict.is_ok();
        let mut message = Message::default();
        message.begin(&Some(turn));
        for (editor, concurrent) in self.editors.iter_mut().filter(|(editor, _)| turn.concerns(editor.workspace())) {
            cx.send(*editor, Delivery::Reliable, &message);
            if let Turn::Act(operation) = turn
                && is_accepted
                && operation.id.player != editor.workspace()
            {
                concurrent.operations.push_back(operation.bytes.clone());
                concurrent.forget(concurrent.operations.len().saturating_sub(MAX_CONCURRENT));
            }
        }
    }
}

impl Replica for TransformAuthority {
    fn call(&mut self, _: CallId, call: Call<'_>, _: &mut Context<'_>) -> Answer {
        Answer::only_reads(call)
    }

    fn submit(&mut self, operation: Operation, cx: &mut Context<'_>) {
        let turn = cx.admit(operation, self.rules.tick_at(cx.now()));
        self.decide(&turn, cx);
    }

    fn receive(&mut self, message: Incoming<'_>, cx: &mut Context<'_>) -> Result<(), Malformed> {
        let (received, request): (u64, Option<OperationRequest<'_>>) = Decoder::new(message.bytes).take_last()?;
        let concurrent = self.editors.get_mut(&message.from).ok_or(Malformed("operations before it had joined"))?;
        let operation = request.map(|request| request.enrol(message.from, cx)).transpose()?;
        concurrent.forget(received.saturating_sub(concurrent.first) as usize);
        let Some(operation) = operation else { return Ok(()) };
        let mut turn = match received < concurrent.first {
            true => Turn::Refusal(operation.id, CallError::TimedOut),
            false => cx.admit(operation, self.rules.tick_at(cx.now())),
        };
        if let Turn::Act(operation) = &mut turn {
            for first in &mut concurrent.operations {
                transform_pair(&self.rules, &mut operation.bytes, first);
            }
        }
        self.decide(&turn, cx);
        Ok(())
    }

    fn peer(&mut self, event: PeerEvent, cx: &mut Context<'_>) {
        match event {
            PeerEvent::Joined(editor) => {
                self.editors.insert(editor, ConcurrentOperations::default());
                let mut snapshot = Message::default();
                snapshot.begin(&None::<Turn>).put_snapshot(cx.store().view());
                cx.send(editor, Delivery::Reliable, &snapshot);
            }
            PeerEvent::Left(editor) => {
                self.editors.remove(&editor);
                if let Some(turn) = &cx.departure(editor.workspace()) {
                    self.decide(turn, cx);
                }
            }
        }
    }
}

struct TransformEditor {
    rules: Rulebook,
    /// How many operations of other editors it has applied.
    received: u64,
    /// Its own undecided operations, rewritten to follow the operations that it has applied.
    pending: VecDeque<Operation>,
    /// The store with the pending operations applied. `None` while there are none.
    draft: Option<Store>,
    /// Whether the draft must be rebuilt before it is used.
    is_stale: bool,
    throttle: RepairThrottle,
}

impl TransformEditor {
    fn new(rules: Rulebook) -> Self {
        let throttle = RepairThrottle::new(Timer(0));
        Self { rules, received: 0, pending: VecDeque::new(), draft: None, is_stale: false, throttle }
    }

    fn refresh(&mut self, cx: &mut Context<'_>) {
        if std::mem::take(&mut self.is_stale) {
            self.draft = None;
            for operation in &self.pending.clone() {
                self.draft(operation, cx);
            }
        }
    }

    fn send_to_authority(&self, operation: Option<&Operation>, cx: &mut Context<'_>) {
        let content = (self.received, operation.map(|operation| OperationRequest::of(operation, 0)));
        cx.send(cx.seat().authority, Delivery::Reliable, Message::default().begin(&content));
    }

    fn draft(&mut self, operation: &Operation, cx: &mut Context<'_>) {
        cx.predict(self.draft.get_or_insert_with(|| cx.store().clone()), &Turn::Act(operation.clone()), None);
    }

    /// Applies a turn from the authority, and returns whether the draft is still valid.
    fn apply_turn(&mut self, turn: Turn, cx: &mut Context<'_>) -> bool {
        let is_accepted = cx.play(&turn).effect.verdict.is_ok();
        let own = self.pending.pop_front_if(|own| Some(own.id) == turn.decides());
        match (turn, own) {
            (Turn::Act(operation), Some(own)) => return operation == own && !self.pending.is_empty(),
            (Turn::Act(mut other), None) if is_accepted => {
                for own in &mut self.pending {
                    transform_pair(&self.rules, &mut own.bytes, &mut other.bytes);
                }
                self.received += 1;
                if self.received.is_multiple_of(ACKNOWLEDGE_EVERY) {
                    self.send_to_authority(None, cx);
                }
            }
            _ => {}
        }
        false
    }
}

impl Replica for TransformEditor {
    fn call(&mut self, _: CallId, call: Call<'_>, cx: &mut Context<'_>) -> Answer {
        self.refresh(cx);
        Answer::only_reads(call)
    }

    fn submit(&mut self, operation: Operation, cx: &mut Context<'_>) {
        self.send_to_authority(Some(&operation), cx);
        self.refresh(cx);
        self.draft(&operation, cx);
        self.pending.push_back(operation);
    }

    fn show(&self, _: Time, _: &Store, _: &[Range<usize>], view: &mut View) {
        if let Some(draft) = &self.draft {
            view.copy_all(draft.view());
        }
    }

    fn receive(&mut self, message: Incoming<'_>, cx: &mut Context<'_>) -> Result<(), Malformed> {
        let mut decoder = Decoder::new(message.bytes);
        let now = cx.now();
        let is_draft_valid = match decoder.take()? {
            Some(turn) => decoder.finish().map(|()| self.apply_turn(turn, cx))?,
            None => {
                let snapshot = decoder.take_patch(cx.store())?;
                decoder.finish().map(|()| snapshot.apply(cx.store_mut(), now))?;
                false
            }
        };
        self.is_stale |= !is_draft_valid;
        if self.is_stale && (self.pending.is_empty() || self.throttle.admits(cx)) {
            self.refresh(cx);
        }
        Ok(())
    }

    fn timer(&mut self, _: Timer, cx: &mut Context<'_>) {
        self.refresh(cx);
    }
}
