use std::ops::Range;
use std::slice;

use plugsync_workspace_model::{CallError, NodeId, Operation, Store, Time, View, WorkspaceId, Write};

use crate::wire::Malformed;
use crate::{Breakdown, Context, Movable};

/// A module at work in front of one copy of a store. Every call and every message passes through it.
///
/// Any module can be swapped for any other in a running game, if it keeps to two rules. The authority sends a peer its
/// entities, reliably, when it hears that the peer has joined. And if it decides a peer's write, it sends the answer,
/// reliably, in the event in which the write takes effect. The node itself sees to operations that a swap cuts off.
pub trait Replica {
    /// At the authority, learns that the store is not new: another module has kept it until now, or rules have filled it.
    fn take_over(&mut self, _cx: &mut Context<'_>) {}

    /// Sets its first timers. It has no peer yet.
    fn begin(&mut self, _cx: &mut Context<'_>) {}

    /// Decides when a call is answered, and applies writes. The content of a read comes from [`show`](Self::show).
    ///
    /// A write is answered only once this copy shows it. If reads often wait, put them all off, if only until the end
    /// of this call: warps are measured in another way where reads wait, and that should not hang on luck.
    fn call(&mut self, id: CallId, call: Call<'_>, cx: &mut Context<'_>) -> Answer;

    /// Takes one of this workspace's operations. They come in order, and each must be [settled](Context::settle).
    fn submit(&mut self, _operation: Operation, cx: &mut Context<'_>) {
        cx.break_down(Breakdown::NoOperations);
    }

    /// Turns `view`, which holds a copy of the store's `rows`, into what a read at `now` returns.
    ///
    /// For a type with rules those are all its rows, and the view may gain and lose entities.
    fn show(&self, _now: Time, _store: &Store, _rows: &[Range<usize>], _view: &mut View) {}

    /// Turns `view`, which holds a copy of the whole store, into what a read at `now` returns. By default that is
    /// [`show`](Self::show) for all rows.
    ///
    /// The view may gain and lose entities. A replica that wraps a [`Following`](crate::Following) passes this on, so that
    /// entities appear and go at the right moment.
    fn show_all(&self, now: Time, store: &Store, view: &mut View) {
        self.show(now, store, slice::from_ref(&(0..store.view().len())), view);
    }

    /// Handles a message from a peer. A malformed one must change nothing.
    fn receive(&mut self, message: Incoming<'_>, cx: &mut Context<'_>) -> Result<(), Malformed>;

    /// Handles what another copy has [sent aside](Context::send_aside). Its sender can be any, and is not to be trusted.
    fn overhear(&mut self, _message: Incoming<'_>, _cx: &mut Context<'_>) {}

    /// Handles a timer that was set through the context.
    fn timer(&mut self, _timer: Timer, _cx: &mut Context<'_>) {}

    /// Handles a change among the peers.
    fn peer(&mut self, _event: PeerEvent, _cx: &mut Context<'_>) {}

    /// The peers that keep every other copy waiting, each with since when. A live session drops one that does so for long.
    fn awaited(&self, _now: Time) -> Vec<(NodeId, Time)> {
        Vec::new()
    }

    /// The replica, if it can work where there are several masters. Those of followers and of `ClientPrediction` can.
    #[doc(hidden)]
    fn into_movable(self: Box<Self>) -> Option<Box<dyn Movable>> {
        None
    }

    /// Lists the rows whose shown state an event may change. A probe looks at them before and after it.
    ///
    /// Naming all is always right; naming fewer only saves time. It is not asked for a type with rules.
    fn touches(&self, event: Event<'_>, store: &Store, rows: &mut Vec<Range<usize>>) {
        if !matches!(event, Event::Call(Call::Read)) {
            rows.push(0..store.view().len());
        }
    }
}

/// What an actor asks of a store.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub enum Call<'a> {
    /// To see it.
    Read,
    /// To change it.
    Write {
        /// The caller's workspace.
        writer: WorkspaceId,
        /// The changes, which take effect together or not at all.
        writes: &'a [Write],
    },
}

/// Names a call, so that it can be answered later.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct CallId {
    /// The caller's node.
    pub node: NodeId,
    /// Which of that node's callers, each of which makes one call at a time.
    pub caller: u32,
}

/// When a call is answered.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Answer {
    /// At once: done, or refused.
    Now(Result<(), CallError>),
    /// Through [`Context::answer`].
    Later,
}

impl Answer {
    /// The answer of a store under rules, if its reads never wait.
    pub fn only_reads(call: Call<'_>) -> Self {
        Self::Now(if matches!(call, Call::Read) { Ok(()) } else { Err(CallError::HasRules) })
    }
}

/// A message that has arrived.
#[derive(Debug, Clone, Copy)]
pub struct Incoming<'a> {
    /// The peer that sent it.
    pub from: NodeId,
    /// When it was sent.
    pub sent: Time,
    /// Its content.
    pub bytes: &'a [u8],
}

/// Tells a module's timers apart.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Timer(pub u32);

/// A change among the copies that this one exchanges messages with.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum PeerEvent {
    /// The node has a copy, which is empty. After a swap, the authority's copy may hold entities that it owns.
    Joined(NodeId),
    /// The node is gone for good, perhaps before it joined. No replica hears this of the authority: calls just fail.
    Left(NodeId),
}

/// Something that is about to happen to a replica.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub enum Event<'a> {
    /// A message arrives.
    Message(Incoming<'a>),
    /// A call arrives from an actor on another node.
    Call(Call<'a>),
    /// A timer fires.
    Timer(Timer),
}
