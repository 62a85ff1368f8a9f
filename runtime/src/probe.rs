use plugsync_cccm::ReplicaEvent;
use plugsync_refinery::PartId;
use plugsync_workspace_model::{
    EntityId, NodeId, Operation, OperationId, Store, Time, Turn, Verdict, View, WorkspaceId, Write,
};

/// Watches synchronized stores from outside their modules. A run goes the same way with a probe or without.
pub trait Probe {
    /// Learns what happened at `node`, on the sync connector with that place in the architecture.
    fn observe(&mut self, now: Time, node: NodeId, connector: usize, observation: Observation<'_>);

    /// Whether it has a use for [`Observation::Shifted`] at that time. Each costs a node two views.
    fn wants_shifts(&self, _now: Time) -> bool {
        true
    }

    /// When its warm-up ends. A driver reports the traffic until then apart from the rest.
    fn warm_up(&self) -> Time {
        Time::ZERO
    }

    /// Learns what a player's link has carried, in both directions, since the last report.
    fn carried(&mut self, _now: Time, _player: WorkspaceId, _traffic: WireTraffic) {}

    /// Whether a trial whose time is up should go on, because a write or an operation may yet be answered in time.
    fn awaits_answers(&self, _now: Time) -> bool {
        false
    }
}

/// UDP packets on a link.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct WireTraffic {
    /// Their length, with the headers of IP, UDP and QUIC.
    pub bytes: u64,
    /// How many there were.
    pub packets: u64,
    /// How many packets the link's queue dropped for want of room. They are not among the others.
    pub dropped: u64,
    /// How many reliable packets waited for longer than the queue holds. They are among the others.
    pub delayed: u64,
}

/// How up to date the copy is that a read was answered from.
#[derive(Debug, Clone, Copy)]
pub struct Source<'a> {
    /// The copy, unless it is on another node.
    pub copy: Option<&'a Store>,
    /// When the newest message that the reader has from another copy was sent. It knows nothing later of theirs.
    pub heard: Time,
}

/// An actor, as the caller of one store.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Caller {
    /// The actor in the plan.
    pub actor: PartId,
    /// The store's place in the actor's wiring.
    pub store: usize,
}

/// Something that a probe sees.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub enum Observation<'a> {
    /// The only master of a store has filled it.
    Began {
        /// Its copy.
        store: &'a Store,
        /// Whether the game has run before, so that this is all that is left of that.
        is_resumed: bool,
    },
    /// The authority has put its copy under other rules.
    Amended(&'a Store),
    /// A transaction is on its way to the disk.
    Saving {
        /// How many entities it writes or removes.
        writes: usize,
    },
    /// Writes took effect at their entities' master.
    Committed {
        /// The writes.
        writes: &'a [Write],
        /// The time that the master stamped them with, by its own clock.
        stamp: Time,
    },
    /// A turn took its place in the authority's order.
    Decided {
        /// The turn.
        turn: &'a Turn,
        /// What the authority made of it.
        verdict: Verdict,
        /// Its writes, if the authority took them from another node and did not run the rules.
        adopted: Option<&'a [Write]>,
        /// The authority's copy after it.
        store: &'a Store,
        /// The time that the authority stamped its writes with, by its own clock.
        stamp: Time,
    },
    /// The rules were run.
    Evaluated {
        /// What for.
        turn: &'a Turn,
        /// Whether that was on a guess at the world.
        is_guess: bool,
    },
    /// An operation got its number.
    Submitted(&'a Operation),
    /// Its workspace learnt its final verdict.
    Settled {
        /// The operation.
        id: OperationId,
        /// The verdict.
        verdict: Verdict,
    },
    /// The read that is reported next is the first to show its actor what came of an operation, or its effect.
    Shown {
        /// Who submitted it.
        caller: Caller,
        /// Its number, unless it was refused before it got one.
        number: Option<u64>,
        /// What is shown, which may be a prediction.
        verdict: Verdict,
        /// When it was submitted.
        started: Time,
        /// If not, a refusal was wrongly predicted before.
        is_first: bool,
    },
    /// A read was put off.
    Waiting(Caller),
    /// A read completed.
    Read {
        /// Who read.
        caller: Caller,
        /// Whether the answer was put off, even for no time.
        waited: bool,
        /// What it returned.
        view: &'a View,
        /// Where that came from.
        source: Source<'a>,
        /// The time from one of the actor's frames to the next, unless the game's own loop paces it.
        period: Option<Time>,
    },
    /// A copy has answered a read from another node of its own workspace.
    Served {
        /// Who read.
        caller: Caller,
        /// The copy.
        source: Source<'a>,
    },
    /// A write was put off.
    Writing(Caller),
    /// A write was refused.
    Refused(Caller),
    /// A write completed, and the writer's own store shows it.
    Wrote {
        /// Who wrote.
        caller: Caller,
        /// When the write began.
        started: Time,
    },
    /// An actor has given an entity a name, for people to know it by.
    Labelled {
        /// The entity.
        entity: EntityId,
        /// Its name.
        label: &'a str,
    },
    /// A message or a timer changed what a read would show. Both views hold the same entities, in the same order.
    Shifted {
        /// The actors on this node that read the store.
        callers: &'a [Caller],
        /// What a read would have returned just before.
        before: &'a View,
        /// What it would return just after.
        after: &'a View,
    },
    /// A swap has reached this node. Until now, its reads were the last module's.
    Swapped {
        /// The connector's epoch under the new module.
        epoch: u32,
    },
    /// The authority has lost a workspace. What that had spawned, and the authority never heard of, is gone with it.
    Departed {
        /// The workspace.
        owner: WorkspaceId,
        /// The authority's copy, whose entities of that owner go by a commit.
        heard: &'a Store,
    },
    /// A replica has done something else of note.
    ReplicaEvent(ReplicaEvent<'a>),
    /// A message went to another workspace.
    Sent {
        /// The node that it is for.
        to: NodeId,
        /// Its encoded length, with the envelope.
        bytes: usize,
        /// How many entities' states it carries.
        states: usize,
    },
}
