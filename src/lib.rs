//! Plug-replaceable consistency for multiplayer games.
//!
//! A game declares its actors, stores and connectors in RON, and one attribute names the module that keeps each store
//! consistent. This crate is the command line, and the facade for writing plug-ins: implement a trait, add
//! `#[typetag::serde]`, and call [`main`].
//!
//! | To add | Implement | Name it in |
//! |---|---|---|
//! | Game code | [`model::Behaviour`] | an actor's `behaviour` |
//! | The rules of a store that takes operations | [`model::Rules`] and [`model::Logic`] | a type's `rules` |
//! | A consistency module | [`cccm::Cccm`], and usually [`cccm::Follower`] | a sync connector's `cccm` |
//! | A strategy of interest management | [`interest::Strategy`] and [`interest::Geometry`] | an interest's `strategy` |
//! | A balancer of zones | [`cluster::Balancer`] | a cluster's `balancer` |
//! | A strategy of persistence | [`persistence::Persistence`] | a store's `persistence` |
//! | A subgame of the town, or a character's role or pathfinder | [`town::Subgame`], [`town::Role`], [`town::Pathfinder`] | `subgames`, `role`, `pathfinder` |
//! | A metric | [`metrics::Metric`] | an experiment's `metrics` |
//! | A delay model | [`links::Delay`] | a network's `delay` |
//!
//! To ship what you have measured, use [`live::Game`], or drive a [`runtime::Session`] over a transport of your own.

mod cli;

// The linker drops the registrations of a crate that nothing names.
use plugsync_experiments as _;

pub use cli::main;
pub use {rand, serde, typetag};

/// What game code sees: actors, stores and values.
pub mod model {
    pub use plugsync_map::{Cell, Map};
    pub use plugsync_workspace_model::{
        Accessor, Actor, Assets, Behaviour, CallError, Callee, Column, Content, Count, DQuat, DVec3, Entity, EntityId,
        EntityMut, Field, FieldId, FieldKind, FilePath, Footprint, Fraction, Keys, Logic, NodeId, NonNegative, Outcome,
        PlugIn, Point, Positive, Prepared, Problem, Random, Rulebook, Rules, Schema, Seed, Sighting, Sightings,
        Spawner, StoreHandle, Submitter, Tick, Ticket, Time, Value, Verdict, View, Wiring, WorkspaceId, World, Writes,
    };
}

/// What a consistency module implements and uses.
pub mod cccm {
    pub use plugsync_cccm::wire::{Decoder, Malformed, Message};
    pub use plugsync_cccm::{
        Answer, Breakdown, Call, CallId, Cccm, Context, Delivery, Event, Follower, Following, Guarantee, Incoming,
        PeerEvent, Played, Replica, Seat, Threshold, Timer, Tracks, Tunable, Update,
    };
    pub use plugsync_workspace_model::architecture::{Budget, Ownership, Sending, Terms, Visibility};
    pub use plugsync_workspace_model::{Effect, Master, News, Operation, OperationId, Run, States, Store, Turn, Write};
}

/// What a strategy of interest management implements and uses.
pub mod interest {
    pub use plugsync_interest::{Geometry, Mesh, Strategy, Terrain, Tile};
}

/// What a balancer of zones is written with.
pub mod cluster {
    pub use plugsync_cluster::{Balancer, Zone};
}

/// What a strategy of persistence implements, and where a server keeps its world.
pub mod persistence {
    pub use plugsync_persistence::{
        Batch, Difference, Disk, Key, Outline, Persistence, Record, Saved, SavedStore, StoreOutline,
    };
    pub use plugsync_storage::WorldFile;
}

pub use plugsync_town as town;

/// The conformance kit, for a module's own tests.
///
/// ```
/// let mut options = plugsync::conform::Options::default();
/// options.schedules = 10;
/// let report = plugsync::conform::conform("Smoothed(inner: Adaptive)", options)?;
/// assert!(report.failure().is_none(), "{report}");
/// # Ok::<(), plugsync::runtime::Diagnostics>(())
/// ```
pub mod conform {
    pub use plugsync_conform::{
        Attribute, Determinism, Divergence, Failure, Options, Report, Verdict, check_determinism, conform,
    };
}

/// What a metric implements and sees.
pub mod metrics {
    pub use plugsync_metrics::{Better, Definition, Frame, Metric, Sight, Summary, Tally, Topic};
}

/// What a delay model implements.
pub mod links {
    pub use plugsync_links::{Delay, Draw, Level, Network};
}

/// Live play, for a game with a main loop of its own.
pub mod live {
    pub use plugsync_live::{BadInvite, Emulation, Event, Fingerprint, Game, GameError, HostOptions, Identity, Invite};
    pub use plugsync_live::{JoinOptions, SetupError, Snapshot};
    pub use plugsync_persistence::{Breach, Flag};
    pub use plugsync_runtime::{Applicant, AuditHook, Ending, Gate, Hosting, Joining, Limits, Plays, Secret};
    pub use plugsync_study::load_network;
}

/// The node itself, which does no I/O, for a transport of your own.
pub mod runtime {
    pub use plugsync_live::random_bytes;
    pub use plugsync_refinery::Plan;
    pub use plugsync_runtime::{Connection, Delivery, Ending, Fault, Hosting, Input, Joining, Limits, Node, Notice};
    pub use plugsync_runtime::{
        Outbox, Output, Packet, Pass, PeerEvent, PeerFigures, Registry, Secret, Secrets, Session, Standing, Visit,
        contacts,
    };
    pub use plugsync_workspace_model::architecture::ComponentId;
    pub use plugsync_workspace_model::document::Diagnostics;
}
