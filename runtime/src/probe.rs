mod shift_views;

use plugsync_cccm::ReplicaEvent;
use plugsync_refinery::PartId;
use plugsync_workspace_model::architecture::Terms;
use plugsync_workspace_model::{
    EntityId, NodeId, Operation, OperationId, Store, Time, Turn, Verdict, View, WorkspaceId, Write,
};

pub(crate) use shift_views::ShiftViewPool;
pub use shift_views::Shifts;

/// Observes synchronized stores from outside their modules. A run goes the same way with or without a probe.
pub trait Probe {
    /// Receives something that happened at `node`. `connector` is the index of a sync connector in the architecture.
    fn observe(&mut self, now: Time, node: NodeId, connector: usize, observation: Observation<'_>);

    /// Whether the probe wants [`Observation::Shifted`] at that time. A node must show its copy twice for each of them.
    fn wants_shifts(&self, _now: Time) -> bool {
        true
    }

    /// When the probe's warm-up ends. A driver reports the traffic of the warm-up separately from later traffic.
    fn warm_up(&self) -> Time {
        Time::ZERO
    }

    /// Receives the traffic that a player's link has carried, in both directions, since the last report.
    fn carried(&mut self, _now: Time, _player: WorkspaceId, _traffic: WireTraffic) {}

    /// Learns that a node of this workspace instance has lost its connection to the game. `is_final` is false
    /// if the host has crashed, since the instance comes back when the host restarts.
    fn disconnected(&mut self, _now: Time, _instance: WorkspaceId, _is_final: bool) {}

    /// Whether a trial whose time is up should continue, because a write or an operation may yet be answered in time.
    fn awaits_answers(&self, _now: Time) -> bool {
        false
    }
}

/// UDP packets on a link.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct WireTraffic {
    /// The total length of the packets, with the headers of IP, UDP and QUIC.
    pub bytes: u64,
    /// The number of packets.
    pub packets: u64,
    /// How many packets the link's queue dropped because it was full. They are not counted in `bytes` or `packets`.
    pub dropped: u64,
    /// How many reliable packets waited for longer than the queue's limit. They are counted in `bytes` and `packets`.
    pub delayed: u64,
}

/// The copy that a read was answered from, and how up to date it is.
#[derive(Debug, Clone, Copy)]
pub struct Source<'a> {
    /// The copy, unless it is on another node.
    pub copy: Option<&'a Store>,
    /// The send time of the newest message that the reader has from another copy. It knows of no later remote change.
    pub heard: Time,
}

/// An actor, as the caller of one store.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Caller {
    /// The actor in the plan.
    pub actor: PartId,
    /// The store's index in the actor's wiring.
    pub store: usize,
}

/// Something that a probe sees.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub enum Observation<'a> {
    /// The only master of a store has filled it.
    Began {
        /// The master's copy.
        store: &'a Store,
        /// Whether the game has run before. If so, this copy is all that survives of the earlier run.
        is_resumed: bool,
    },
    /// The authority has put its copy under new rules.
    Amended(&'a Store),
    /// The authority has started a swap, after which the connector has these terms.
    SwapStarted(&'a Terms),
    /// A transaction is on its way to the disk.
    Saving {
        /// How many entities the transaction writes or removes.
        writes: usize,
    },
    /// Writes took effect at their entities' master.
    Committed {
        /// The writes.
        writes: &'a [Write],
        /// The time that the master stamped the writes with, by its own clock.
        stamp: Time,
    },
    /// A message has changed the authority's copy of some entities that a player is the master of.
    Received {
        /// The player.
        owner: WorkspaceId,
    },
    /// A turn took its place in the authority's order.
    Decided {
        /// The turn.
        turn: &'a Turn,
        /// The authority's verdict on the turn.
        verdict: Verdict,
        /// The turn's writes, if the authority took them from another node and did not run the rules.
        adopted: Option<&'a [Write]>,
        /// The authority's copy after the turn.
        store: &'a Store,
        /// The time that the authority stamped the turn's writes with, by its own clock.
        stamp: Time,
    },
    /// At a host whose session [is logged](crate::Hosting::is_logged): one of several masters has run a turn.
    #[doc(hidden)]
    Ran(&'a crate::OperationRun),
    /// The rules were run.
    Evaluated {
        /// The turn that they were run for.
        turn: &'a Turn,
        /// Whether they were run on a predicted world.
        is_guess: bool,
    },
    /// An operation got its number.
    Submitted(&'a Operation),
    /// The operation that is submitted next has a player's input that has waited this long for its tick.
    InputWaited(Time),
    /// An operation's workspace learnt the final verdict.
    Settled {
        /// The operation.
        id: OperationId,
        /// The verdict.
        verdict: Verdict,
    },
    /// The read that is reported next is the first to show an actor the verdict on its operation, or the effect.
    Shown {
        /// The actor that submitted the operation.
        caller: Caller,
        /// The operation's number, unless it was refused before it got one.
        number: Option<u64>,
        /// The verdict that is shown, which may be a prediction.
        verdict: Verdict,
        /// When the operation was submitted.
        started: Time,
        /// Whether this is the operation's first verdict. If it is not, a refusal was wrongly predicted earlier.
        is_first: bool,
    },
    /// A read was not answered at once.
    Waiting(Caller),
    /// A read completed.
    Read {
        /// The reader.
        caller: Caller,
        /// Whether the answer was deferred, even if it came at the same instant.
        waited: bool,
        /// What the read returned.
        view: &'a View,
        /// The copy that the view came from.
        source: Source<'a>,
        /// The time from one of the actor's frames to the next, unless the game's own loop paces the actor.
        period: Option<Time>,
    },
    /// A copy has answered a read from another node of its own workspace.
    Served {
        /// The reader.
        caller: Caller,
        /// The copy.
        source: Source<'a>,
    },
    /// A write was not answered at once.
    Writing(Caller),
    /// A write was refused.
    Refused(Caller),
    /// A write completed, and the writer's own store shows it.
    Wrote {
        /// The writer.
        caller: Caller,
        /// When the write began.
        started: Time,
    },
    /// An actor has given an entity a display name.
    Labelled {
        /// The entity.
        entity: EntityId,
        /// The display name.
        label: &'a str,
    },
    /// A message or a timer may have changed where a read would show some entities.
    Shifted {
        /// The actors on this node that read the store.
        callers: &'a [Caller],
        /// The entities' positions.
        shifts: &'a Shifts,
    },
    /// A swap has reached this node. Until now, the previous module answered the node's reads.
    Swapped {
        /// The connector's epoch under the new module.
        epoch: u32,
    },
    /// The authority has lost a workspace. Any of that workspace's spawns that never reached the authority are lost too.
    Departed {
        /// The workspace.
        owner: WorkspaceId,
        /// The authority's copy. The workspace's entities that are in this copy will be removed by a commit, unless
        /// a stored world keeps them.
        heard: &'a Store,
    },
    /// A replica reported an event of its own.
    ReplicaEvent(ReplicaEvent<'a>),
    /// A message went to another workspace.
    Sent {
        /// The destination.
        to: NodeId,
        /// The message's encoded length, with the envelope.
        bytes: usize,
        /// How many entities' states the message carries.
        states: usize,
    },
    /// The host has passed a module's message from one client on to another.
    Relayed {
        /// The message's encoded length, with the envelope.
        bytes: usize,
    },
}
