//! Operational transformation through the authority, which makes each link a matter between two parties.

use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;

use plugsync_workspace_model::architecture::Terms;
use plugsync_workspace_model::{CallError, NodeId, Operation, Problem, Rulebook, Store, Time, Turn, View};
use serde::{Deserialize, Serialize};

use crate::module::require_stillness;
use crate::operations::{Intent, Throttle};
use crate::wire::{Decoder, Malformed, Message};
use crate::{Answer, Call, CallId, Cccm, Context, Delivery, Incoming, PeerEvent, Replica, Seat, SoleCopy, Timer};

/// An editor that only listens says after this many operations how far it has got.
const ACKNOWLEDGE_EVERY: u64 = 64;
/// An operation that was made without knowing of more than this many others is refused.
const MOST_UNSEEN: usize = 4096;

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
        require_stillness(terms, "Transform")
    }

    fn takes_operations(&self, _: &Terms) -> bool {
        true
    }

    fn start(&self, terms: &Terms, seat: &Seat) -> Box<dyn Replica> {
        match terms.schema.rules().cloned() {
            None => Box::new(SoleCopy::default()),
            Some(rules) if seat.is_authority() => Box::new(Hub { rules, editors: BTreeMap::new() }),
            Some(rules) => Box::new(Editor::new(rules)),
        }
    }
}

/// Rewrites two concurrent operations, each to follow the other. The one that the authority had first wins ties.
fn cross(rules: &Rulebook, later: &mut Vec<u8>, first: &mut Vec<u8>) {
    (*later, *first) = (rules.transform(later, first, false), rules.transform(first, later, true));
}

struct Hub {
    rules: Rulebook,
    editors: BTreeMap<NodeId, Unseen>,
}

/// Others' operations that an editor may not have heard of, rewritten to follow those of its own that have arrived.
#[derive(Default)]
struct Unseen {
    operations: VecDeque<Vec<u8>>,
    /// How many came before those.
    first: u64,
}

impl Unseen {
    fn forget(&mut self, count: usize) {
        self.first += self.operations.drain(..count.min(self.operations.len())).len() as u64;
    }
}

impl Hub {
    fn decide(&mut self, turn: &Turn, cx: &mut Context<'_>) {
        let (is_accepted, mut message) = (cx.play(turn).effect.verdict.is_ok(), Message::default());
        message.begin(&Some(turn));
        for (editor, unseen) in self.editors.iter_mut().filter(|(editor, _)| turn.concerns(editor.workspace())) {
            cx.send(*editor, Delivery::Reliable, &message);
            if let Turn::Act(operation) = turn
                && is_accepted
                && operation.id.player != editor.workspace()
            {
                unseen.operations.push_back(operation.bytes.clone());
                unseen.forget(unseen.operations.len().saturating_sub(MOST_UNSEEN));
            }
        }
    }
}

impl Replica for Hub {
    fn call(&mut self, _: CallId, call: Call<'_>, _: &mut Context<'_>) -> Answer {
        Answer::only_reads(call)
    }

    fn submit(&mut self, operation: Operation, cx: &mut Context<'_>) {
        let turn = cx.admit(operation, self.rules.tick_at(cx.now()));
        self.decide(&turn, cx);
    }

    fn receive(&mut self, message: Incoming<'_>, cx: &mut Context<'_>) -> Result<(), Malformed> {
        let (heard, intent): (u64, Option<Intent<'_>>) = Decoder::new(message.bytes).take_last()?;
        let unseen = self.editors.get_mut(&message.from).ok_or(Malformed("operations before it had joined"))?;
        let operation = intent.map(|intent| intent.enrol(message.from, cx)).transpose()?;
        unseen.forget(heard.saturating_sub(unseen.first) as usize);
        let Some(operation) = operation else { return Ok(()) };
        let mut turn = match heard < unseen.first {
            true => Turn::Refusal(operation.id, CallError::TimedOut),
            false => cx.admit(operation, self.rules.tick_at(cx.now())),
        };
        if let Turn::Act(operation) = &mut turn {
            unseen.operations.iter_mut().for_each(|first| cross(&self.rules, &mut operation.bytes, first));
        }
        self.decide(&turn, cx);
        Ok(())
    }

    fn peer(&mut self, event: PeerEvent, cx: &mut Context<'_>) {
        match event {
            PeerEvent::Joined(editor) => {
                self.editors.insert(editor, Unseen::default());
                let mut snapshot = Message::default();
                snapshot.begin(&None::<Turn>).put_whole(cx.store().view());
                cx.send(editor, Delivery::Reliable, &snapshot);
            }
            PeerEvent::Left(editor) => {
                self.editors.remove(&editor);
                cx.departure(editor.workspace()).iter().for_each(|turn| self.decide(turn, cx));
            }
        }
    }
}

struct Editor {
    rules: Rulebook,
    /// How many operations of others it has applied.
    heard: u64,
    /// Its own that are undecided, rewritten to follow those.
    pending: VecDeque<Operation>,
    /// The store after them, if there are any.
    draft: Option<Store>,
    /// Whether the draft must be made again before anyone uses it.
    is_stale: bool,
    throttle: Throttle,
}

impl Editor {
    fn new(rules: Rulebook) -> Self {
        let throttle = Throttle::new(Timer(0));
        Self { rules, heard: 0, pending: VecDeque::new(), draft: None, is_stale: false, throttle }
    }

    fn refresh(&mut self, cx: &mut Context<'_>) {
        if std::mem::take(&mut self.is_stale) {
            self.draft = None;
            self.pending.clone().iter().for_each(|operation| self.draft(operation, cx));
        }
    }

    fn report(&self, operation: Option<&Operation>, cx: &mut Context<'_>) {
        let report = (self.heard, operation.map(|operation| Intent::of(operation, 0)));
        cx.send(cx.seat().authority, Delivery::Reliable, Message::default().begin(&report));
    }

    fn draft(&mut self, operation: &Operation, cx: &mut Context<'_>) {
        cx.predict(self.draft.get_or_insert_with(|| cx.store().clone()), &Turn::Act(operation.clone()), None);
    }

    /// Returns whether the draft still holds.
    fn follow(&mut self, turn: Turn, cx: &mut Context<'_>) -> bool {
        let is_accepted = cx.play(&turn).effect.verdict.is_ok();
        let own = self.pending.pop_front_if(|own| Some(own.id) == turn.decides());
        match (turn, own) {
            (Turn::Act(operation), Some(own)) => return operation == own && !self.pending.is_empty(),
            (Turn::Act(mut other), None) if is_accepted => {
                self.pending.iter_mut().for_each(|own| cross(&self.rules, &mut own.bytes, &mut other.bytes));
                self.heard += 1;
                if self.heard.is_multiple_of(ACKNOWLEDGE_EVERY) {
                    self.report(None, cx);
                }
            }
            _ => {}
        }
        false
    }
}

impl Replica for Editor {
    fn call(&mut self, _: CallId, call: Call<'_>, cx: &mut Context<'_>) -> Answer {
        self.refresh(cx);
        Answer::only_reads(call)
    }

    fn submit(&mut self, operation: Operation, cx: &mut Context<'_>) {
        self.report(Some(&operation), cx);
        self.refresh(cx);
        self.draft(&operation, cx);
        self.pending.push_back(operation);
    }

    fn show(&self, _: Time, _: &Store, _: &[Range<usize>], view: &mut View) {
        self.draft.iter().for_each(|draft| view.copy_all(draft.view()));
    }

    fn receive(&mut self, message: Incoming<'_>, cx: &mut Context<'_>) -> Result<(), Malformed> {
        let (mut decoder, now) = (Decoder::new(message.bytes), cx.now());
        let holds = match decoder.take()? {
            Some(turn) => decoder.finish().map(|()| self.follow(turn, cx))?,
            None => {
                let snapshot = decoder.take_patch(cx.store())?;
                decoder.finish().map(|()| snapshot.apply(cx.store_mut(), now))?;
                false
            }
        };
        self.is_stale |= !holds;
        if self.is_stale && (self.pending.is_empty() || self.throttle.admits(cx)) {
            self.refresh(cx);
        }
        Ok(())
    }

    fn timer(&mut self, _: Timer, cx: &mut Context<'_>) {
        self.refresh(cx);
    }
}
