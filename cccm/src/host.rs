//! What a node does on a replica's behalf.

use std::collections::BTreeSet;

use plugsync_workspace_model::{
    CallError, Effect, EntityId, NodeId, ReadSet, Store, Tick, Time, Turn, Verdict, View, WorkspaceId, Write,
};

use crate::wire::Message;
use crate::{CallId, CommitLog, Timer};

/// How a message travels.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Delivery {
    /// Unreliable: the message may be lost, late or duplicated. A message longer than [`Message::DATAGRAM`] is sent
    /// reliably instead.
    Datagram,
    /// The message arrives exactly once, in order with the other reliable messages to that peer.
    Reliable,
}

/// The verdicts on one player's operations, in order, each with its operation's number.
pub(crate) type NumberedVerdicts = Vec<(u64, Verdict)>;

/// How many of a player's operations have been decided, and the verdicts on the most recent of them.
pub type VerdictHistory = (u64, Vec<Verdict>);

/// Something that a replica has done, and that only a probe needs to know.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub enum ReplicaEvent<'a> {
    /// Interest management has examined this many tiles, entities and cells of the map.
    Searched(u64),
    /// The replica has sent its peers the updates of an interval.
    Flushed {
        /// How many updates were due, over all peers.
        due: usize,
        /// How many of them had to wait, because a link had no room.
        deferred: usize,
    },
    /// The replica has handed this many entities and players over to another node.
    HandedOver(usize),
    /// One of several masters has run a turn. It is about to commit the effect, but of a step only its own part.
    #[doc(hidden)]
    Committing { turn: &'a Turn, effect: &'a Effect, read: &'a ReadSet, store: &'a Store },
    /// The replica has completed a failover: it has taken over what dead nodes were the masters of.
    Recovered {
        /// The world as the survivors know it.
        store: &'a Store,
        /// The entities that had lost their masters.
        orphans: &'a [EntityId],
        /// The nodes that are gone.
        dead: &'a [NodeId],
    },
}

/// What the server that saves a cluster's store asks of the disk.
#[derive(Debug)]
pub enum DiskRequest<'a> {
    /// Save some changes of one server's, atomically and after all earlier ones.
    Save {
        /// The entities to write.
        entities: &'a View,
        /// The entities to remove.
        gone: &'a [EntityId],
        /// Whether to write at once, because the changes have already waited for the strategy's pause.
        skips_pause: bool,
    },
    /// Save that the rules have handled a player's departure.
    SaveDeparture(WorkspaceId),
    /// Pass the stored entities but these to [`Replica::restore`](crate::Replica::restore). Reads are answered in order.
    ReadBack(BTreeSet<EntityId>),
    /// Likewise pass the next stored entities, in the disk's own order.
    ReadPage {
        /// The last entity of the page before.
        after: Option<EntityId>,
        /// How many to read. Only the last page has fewer.
        length: usize,
    },
}

/// What to do with a turn that is due.
#[derive(Debug)]
pub enum TurnDecision {
    /// Run the rules on this copy.
    Play,
    /// The host has already run the rules. Commit this part of their effect, which is the part that this node masters.
    Adopt(Effect),
    /// The turn needs entities whose masters are elsewhere. The host [plays](crate::Movable::play) it later.
    Wait,
}

/// Why a replica cannot go on.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Breakdown {
    /// The writes of a step could not be applied.
    #[error("the rules failed at tick {0}, because {1}")]
    Rules(Tick, CallError),
    /// The same turns led to a different world here than at the authority.
    #[error("its copy differs from the authority's at tick {0}; `plugsync check --determinism` looks for the cause")]
    Diverged(Tick),
    /// The same, with what differs: the entities, the fields and both values.
    #[error("its copy differs from the authority's at tick {0}: {1}")]
    Differs(Tick, String),
    /// The module says that it takes operations, but its replica does not.
    #[error("its module was given an operation, and does not implement `Replica::submit`")]
    NoOperations,
    /// Some or all of the world was held by none of the surviving masters.
    #[error("every master that held the world, or some part of it, has gone before any other was sent that")]
    WorldLost,
}

/// What a node does on a replica's behalf. Modules see it only through a [`Context`](crate::Context).
///
/// A layer between a replica and its node, such as the cluster's, intercepts the two supertraits. For the other four
/// parts it hands out the node's own.
pub trait Host: Messenger + Committer {
    /// This copy's commit log.
    fn commit_log(&mut self) -> &mut CommitLog;
    /// The node's event loop.
    fn events(&mut self) -> &mut dyn EventScheduler;
    /// This copy's record of each player's operations.
    fn operations(&mut self) -> &mut dyn OperationTable;
    /// The way to the node's probe.
    fn reporter(&mut self) -> &mut dyn ProbeReporter;
}

/// Sends a replica's messages.
pub trait Messenger {
    /// Queues a message for a peer.
    fn send(&mut self, to: NodeId, delivery: Delivery, message: &Message);
    /// Queues a datagram for a copy that is not a peer.
    fn send_aside(&mut self, to: NodeId, message: &Message);
    /// How many more bytes the link to a peer can carry for this replica now.
    fn allowance(&mut self, _to: NodeId) -> usize {
        usize::MAX
    }
}

/// Decides which turns a replica may play, and appends what takes effect to the commit log.
pub trait Committer {
    /// Decides whether a turn can be played here and now.
    fn decide_turn(&mut self, _turn: &Turn, _store: &Store) -> TurnDecision {
        TurnDecision::Play
    }
    /// The turn that tells the rules that a player has left. `None` if the rules have never seen the player.
    fn departure(&self, player: WorkspaceId) -> Option<Turn>;
    /// Whether a stored world keeps a player's entities after the player has left.
    fn may_return(&self, _player: WorkspaceId) -> bool {
        false
    }
    /// Records writes that have taken effect at their entities' master.
    fn record_writes(&mut self, writes: &[Write]);
    /// Passes a request to the disk, if this node has it.
    fn ask_disk(&mut self, request: DiskRequest<'_>);
    /// Records a turn that has taken effect at the authority. `is_adopted` marks an effect computed elsewhere.
    fn record_turn(&mut self, turn: &Turn, effect: &Effect, is_adopted: bool, store: &Store);
    /// Records the predicted or final verdict on one of this workspace's operations, as reads now show it.
    fn record_verdict(&mut self, number: u64, verdict: Verdict, is_final: bool);
}

/// Queues what the node must do after the replica has handled the current event.
pub trait EventScheduler {
    /// Sets a timer.
    fn set_timer(&mut self, at: Time, timer: Timer);
    /// Answers a call that was deferred.
    fn answer(&mut self, call: CallId, outcome: Result<(), CallError>);
    /// Ends the game.
    fn break_down(&mut self, reason: Breakdown);
    /// Gives the actors the entities that this node spawned before its player returned, ahead of any answer.
    #[doc(hidden)]
    fn adopt_own_entities(&mut self) {}
}

/// Numbers each player's operations at the authority, and limits their rate. The table outlives a swap of modules.
pub trait OperationTable {
    /// The number of a player's first operation since joining. It rises with each return to a stored world.
    fn first_number(&self, player: WorkspaceId) -> u64;
    /// Assigns the number of a player's next operation. `None` if too many of its operations are undecided.
    fn next_number(&mut self, player: WorkspaceId) -> Option<u64>;
    /// The rate limit: counts an operation and returns `true`, if the player has an unused tick among the last `burst`.
    fn try_spend_tick(&mut self, player: WorkspaceId, tick: Tick, burst: Tick) -> bool;
    /// A player's verdict history.
    fn history(&self, player: WorkspaceId) -> VerdictHistory;
    /// Removes and returns the verdict history of a player who moves to another server.
    fn remove(&mut self, player: WorkspaceId) -> VerdictHistory;
    /// Installs the verdict history of a player who arrives from another server.
    fn insert(&mut self, player: WorkspaceId, history: VerdictHistory);
}

/// Tells a probe what a replica has done.
pub trait ProbeReporter {
    /// Reports a run of the rules. `is_guess` marks a prediction.
    fn evaluated(&mut self, turn: &Turn, is_guess: bool);
    /// Reports any other event.
    fn report(&mut self, event: ReplicaEvent<'_>);
}
