use std::ops::Range;
use std::slice;

use plugsync_workspace_model::architecture::Terms;
use plugsync_workspace_model::{CallError, DVec3, NodeId, Operation, Store, Time, Turn, View, WorkspaceId, Write};

use crate::wire::Malformed;
use crate::{Breakdown, CallId, Context, Shadows, Timer};

/// A running module in front of one copy of a store. Every call and every message passes through it.
///
/// Any module can be swapped for any other in a running game, if it keeps to two rules. First, when a peer joins, the
/// authority sends it its entities reliably. Second, if the authority decides a peer's write, it sends the answer
/// reliably, in the event in which the write takes effect. The node itself handles operations that a swap cuts off.
pub trait Replica {
    /// Called at the authority if the store is not empty: another module has kept it until now, or rules have filled
    /// it.
    fn take_over(&mut self, _cx: &mut Context<'_>) {}

    /// Sets the replica's first timers. It has no peer yet.
    fn begin(&mut self, _cx: &mut Context<'_>) {}

    /// Decides when a call is answered, and applies writes. The content of a read comes from [`show`](Self::show).
    ///
    /// A write is answered only once this copy shows it. If reads often wait, defer every read, even if only until the
    /// end of this call: warps are measured differently where reads wait, and the method should not depend on luck.
    fn call(&mut self, id: CallId, call: Call<'_>, cx: &mut Context<'_>) -> Answer;

    /// Takes one of this workspace's operations. They come in order, and each must be [settled](Context::settle).
    fn submit(&mut self, _operation: Operation, cx: &mut Context<'_>) {
        cx.break_down(Breakdown::NoOperations);
    }

    /// Turns `view`, which holds a copy of the store's `rows`, into what a read at `now` returns.
    ///
    /// For a type with rules, `rows` covers the whole store, and the view may gain and lose entities.
    fn show(&self, _now: Time, _store: &Store, _rows: &[Range<usize>], _view: &mut View) {}

    /// Turns `view`, which holds a copy of the whole store, into what a read at `now` returns. By default it calls
    /// [`show`](Self::show) for all rows.
    ///
    /// The view may gain and lose entities. A replica that wraps a [`Following`](crate::Following) must forward this
    /// call, so that entities appear and disappear at the right moment.
    fn show_all(&self, now: Time, store: &Store, view: &mut View) {
        self.show(now, store, slice::from_ref(&(0..store.view().len())), view);
    }

    /// A short cut for a probe: appends the positions that [`show`](Self::show) would give `rows`, with no copy of the
    /// other fields. Returns `false`, and appends nothing, if the replica has no such short cut.
    #[doc(hidden)]
    fn show_positions(&self, _now: Time, _store: &Store, _rows: &[Range<usize>], _positions: &mut Vec<DVec3>) -> bool {
        false
    }

    /// The world that the replica has predicted, as of a whole tick. `None` if it predicts nothing.
    fn predicted(&self) -> Option<&Store> {
        None
    }

    /// Handles a message from a peer. A malformed one must change nothing.
    fn receive(&mut self, message: Incoming<'_>, cx: &mut Context<'_>) -> Result<(), Malformed>;

    /// Handles a datagram that another copy sent with [`Context::send_aside`]. Any copy can send one, so do not trust
    /// it.
    fn overhear(&mut self, _message: Incoming<'_>, _cx: &mut Context<'_>) {}

    /// Handles a timer that was set through the context.
    fn timer(&mut self, _timer: Timer, _cx: &mut Context<'_>) {}

    /// Handles a change among the peers.
    fn peer(&mut self, _event: PeerEvent, _cx: &mut Context<'_>) {}

    /// Calls `found` with each peer that every other copy is waiting for, and with when the wait began. A live session
    /// drops a peer that keeps the others waiting for long.
    fn awaited(&self, _now: Time, _found: &mut dyn FnMut(NodeId, Time)) {}

    /// Whether this is a server of a cluster, and knows of a player whose departure no server has handled.
    #[doc(hidden)]
    fn is_departure_pending(&self, _player: WorkspaceId) -> bool {
        false
    }

    /// Has the server that saves a divided world read it from the disk, and then run the `departures` of the players' nodes that
    /// were present when its last run ended.
    #[doc(hidden)]
    fn load_from_disk(&mut self, _departures: Vec<(NodeId, Turn)>, _cx: &mut Context<'_>) {}

    /// Whether this node checks a row's entity against its bounds. A server of a cluster leaves its shadows to the others.
    #[doc(hidden)]
    fn is_audited_here(&self, _row: usize, _store: &Store) -> bool {
        true
    }

    /// Has a server of a cluster hold the whole world for the next few seconds.
    #[doc(hidden)]
    fn watch_whole_world(&mut self, _now: Time) {}

    /// At the server that saves a cluster's store, has all servers send what is unsaved, from now on. Returns whether they
    /// have.
    #[doc(hidden)]
    fn gather_unsaved(&mut self, _cx: &mut Context<'_>) -> bool {
        true
    }

    /// Takes the answer to a [`DiskRequest`](crate::DiskRequest) that reads.
    #[doc(hidden)]
    fn restore(&mut self, _stored: &View, _cx: &mut Context<'_>) {}

    /// Where there are several masters, replaces the module that this replica wraps with that of `epoch`. All timers
    /// have been cancelled.
    #[doc(hidden)]
    fn replace_module(&mut self, _module: Box<dyn Movable>, _epoch: u32, _terms: &Terms, _cx: &mut Context<'_>) {}

    /// This replica as a [`Movable`], if it supports several masters. The replicas of followers and of
    /// `ClientPrediction` do.
    #[doc(hidden)]
    fn into_movable(self: Box<Self>) -> Option<Box<dyn Movable>> {
        None
    }

    /// Lists the rows whose shown state an event may change. A probe compares them before and after the event.
    ///
    /// Listing all rows is always correct; listing fewer only saves time. This is not called for a type with rules.
    fn touches(&self, event: Event<'_>, store: &Store, rows: &mut Vec<Range<usize>>) {
        if !matches!(event, Event::Call(Call::Read)) {
            rows.push(0..store.view().len());
        }
    }
}

/// A replica whose entities can change masters, and whose players can change servers.
///
/// The replica still acts as the hub or a spoke of a single star. The cluster layer handles everything between hubs.
pub trait Movable: Replica {
    /// The way in for entities whose masters are elsewhere.
    fn shadows(&mut self) -> &mut dyn Shadows;

    /// At a server, plays a turn now.
    fn play(&mut self, _turn: &Turn, _cx: &mut Context<'_>) {}

    /// At a server, sends a player every entity that it should have, and serves it from now on. The player's copy need
    /// not be empty.
    fn start_serving(&mut self, player: NodeId, cx: &mut Context<'_>);

    /// At a server, forgets a player and its undecided operations, but keeps its entities.
    fn stop_serving(&mut self, player: NodeId);

    /// At a player, starts afresh with another server. That server knows of `decided` operations, and must be sent the
    /// `undecided` ones.
    fn switch_server(&mut self, decided: u64, undecided: &[Operation], cx: &mut Context<'_>);
}

/// What an actor asks of a store.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub enum Call<'a> {
    /// Read the store.
    Read,
    /// Write to the store.
    Write {
        /// The caller's workspace.
        writer: WorkspaceId,
        /// The changes, which take effect together or not at all.
        writes: &'a [Write],
    },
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
    /// The answer for a store with rules whose reads never wait: reads succeed at once, and writes are refused.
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

/// A change among the copies that this one exchanges messages with.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum PeerEvent {
    /// The node has a copy, which is empty. After a swap, the authority's copy may hold entities that it owns.
    Joined(NodeId),
    /// The node is gone for good, perhaps before it joined. This is never reported for the authority: calls just fail.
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
