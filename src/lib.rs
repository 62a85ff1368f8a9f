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
//! To network a game with its own structs, start at the [`prelude`]. For an architecture of several stores, use
//! [`live::Game`], or drive a [`runtime::Session`] over a transport of your own.
//!
//! What these pages document is the whole public API. Hidden items and the `plugsync-*` crates may change in any release.
//! The re-exports of `rand`, `serde` and `typetag`, and the vectors of `glam`, are part of it, and keep their major versions.
//!
//! | Feature | Adds |
//! |---|---|
//! | `cli` (the default) | [`main`], with studies, plots, the monitor, and all of the following |
//! | `live` | [`live`]: games over QUIC |
//! | `websocket` | [`game::transport::WebSocket`] |
//! | `stock` | The stock behaviours and rules, such as `Viewer` and `RandomWaypoints` |
//! | `town` | [`town`] |
//! | `storage` | [`persistence::WorldFile`], and so SQLite |
//! | `conform` | [`conform`] |

#[cfg(feature = "cli")]
mod cli;

// The linker drops the plug-in registrations of a crate that no code names.
#[cfg(feature = "stock")]
use plugsync_experiments as _;

#[cfg(feature = "cli")]
pub use cli::main;
#[doc(hidden)]
pub use plugsync_simulation::derive_support as __derive;
pub use {rand, serde, typetag};

/// All that most games need, to network their own types.
pub mod prelude {
    pub use plugsync_game::{Entities, EntityEvent, Event, Game, Link, Message, Options, To};
    pub use plugsync_runtime::{Ending, MessageError};
    pub use plugsync_simulation::{EventId, Events, Inputs, Simulation, State};
    pub use plugsync_test_net::{Metrics, TestNet};
    pub use plugsync_workspace_model::{Keys, Time};
}

/// What the handles of the [`prelude`] use besides: errors, transports, glam's vectors, and games that are put
/// together at run time.
pub mod game {
    pub use plugsync_game::{Error, Role, transport};
    pub use plugsync_simulation::{Buttons, Definition, Stepper, WorldTypes, glam};
    pub use plugsync_test_net::KindMetrics;
}

/// What game code sees: actors, stores and values.
///
/// A behaviour that keeps one entity moving along the x axis:
///
/// ```
/// use plugsync::model::{Assets, Behaviour, DVec3, Positive, Prepared, Problem, Wiring, Writes};
///
/// #[derive(Debug, serde::Serialize, serde::Deserialize)]
/// struct Drift {
///     speed: Positive,
/// }
///
/// #[typetag::serde]
/// impl Behaviour for Drift {
///     fn prepare(&self, wiring: &Wiring, _: &mut Assets) -> Result<Prepared, Problem> {
///         let (store, velocity) = (wiring.store_to_write(None)?.handle, DVec3::X * self.speed.get());
///         Ok(Prepared::new(move |mut actor| async move {
///             let mut writes = Writes::new();
///             let drifter = actor.spawn(&mut writes);
///             loop {
///                 let now = actor.frame().await;
///                 writes.move_to(drifter, velocity * now.secs(), velocity);
///                 actor.write(store, &mut writes).await?;
///             }
///         }))
///     }
/// }
/// ```
pub mod model {
    pub use plugsync_workspace_model::Pose;
    pub use plugsync_workspace_model::map::{Cell, Map};
    pub use plugsync_workspace_model::{
        Accessor, Actor, Assets, Behaviour, CallError, Callee, Column, Content, Count, DQuat, DVec3, Entity, EntityId,
        EntityMut, Field, FieldId, FieldKind, FilePath, Footprint, Fraction, Keys, Logic, NodeId, NonNegative, Outcome,
        PlugIn, Point, Positive, Prepared, Problem, Random, Rulebook, Rules, Schema, Seed, Sighting, Sightings,
        Spawner, StoreHandle, Submitter, Tick, Ticket, Time, Value, Verdict, View, Wiring, WorkspaceId, World, Writes,
    };
}

/// What a consistency module implements and uses.
///
/// A module that shows each entity where it would be by now, and passes the conformance kit:
///
/// ```
/// use plugsync::cccm::{Cccm, Follower, Terms, Tracks, Update};
/// use plugsync::model::{EntityMut, Time};
///
/// #[derive(Debug, serde::Serialize, serde::Deserialize)]
/// struct Ahead {}
///
/// #[typetag::serde]
/// impl Cccm for Ahead {
///     fn follower(&self, _: &Terms) -> Option<Tracks> {
///         Some(Tracks::new(Ahead {}))
///     }
/// }
///
/// impl Follower for Ahead {
///     type Track = Time;
///
///     fn start(&mut self, update: &Update<'_>) -> Time {
///         update.written
///     }
///
///     fn show(&self, written: &Time, now: Time, entity: &mut EntityMut<'_>) {
///         entity.set_position(entity.position() + entity.velocity() * (now - *written).secs());
///     }
/// }
///
/// let mut options = plugsync::conform::Options::default();
/// options.schedules = 10;
/// let report = plugsync::conform::conform("Ahead", options)?;
/// assert!(report.failure().is_none(), "{report}");
/// # Ok::<(), plugsync::runtime::Diagnostics>(())
/// ```
pub mod cccm {
    pub use plugsync_cccm::wire::{Decoder, Malformed, Message};
    pub use plugsync_cccm::{
        Answer, Breakdown, Call, CallId, Cccm, Context, Delivery, Event, Follower, Following, Guarantee, Incoming,
        PeerEvent, Played, Replica, Seat, Threshold, Timer, Tracks, Tunable, Update,
    };
    pub use plugsync_workspace_model::architecture::{Budget, Ownership, Sending, SendingAttribute, Terms, Visibility};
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
        Batch, Difference, Disk, Key, Outline, Persistence, ReadBack, Record, Saved, SavedStore, Selection,
        StoreOutline,
    };
    #[cfg(feature = "storage")]
    pub use plugsync_storage::WorldFile;
}

#[cfg(feature = "town")]
pub use plugsync_town as town;

/// The conformance kit, for a module's own tests.
/// [`cccm`] has an example.
#[cfg(feature = "conform")]
pub mod conform {
    pub use plugsync_conform::{
        Attribute, Determinism, Divergence, Failure, Options, Placement, Report, Verdict, check_determinism, conform,
    };
}

/// What a metric implements and sees.
///
/// ```
/// use plugsync::metrics::{Better, Definition, Metric, Sight, Summary, Tally};
///
/// #[derive(Debug, serde::Serialize, serde::Deserialize)]
/// struct WarpP99 {}
///
/// #[typetag::serde]
/// impl Metric for WarpP99 {
///     fn definition(&self) -> Definition {
///         let about = "The size that one warp in a hundred exceeds.";
///         Definition::new("warp_p99", "world units", Summary::Quantile(0.99), about).better(Better::Lower)
///     }
///
///     fn observe(&self, sight: &Sight<'_>, tally: &mut Tally) {
///         if let Sight::Warp(distance) = sight {
///             tally.add(*distance);
///         }
///     }
/// }
/// ```
pub mod metrics {
    pub use plugsync_metrics::{Better, Definition, Frame, Freeze, Metric, Sight, Summary, Tally, Topic};
}

/// What a delay model implements.
///
/// ```
/// use plugsync::links::{Delay, Draw};
///
/// /// A queue that fills for a second, and then empties at once.
/// #[derive(Debug, serde::Serialize, serde::Deserialize)]
/// struct Sawtooth {}
///
/// #[typetag::serde]
/// impl Delay for Sawtooth {
///     fn draw_ms(&self, draw: &mut Draw) -> f64 {
///         20.0 + 100.0 * draw.sent.secs().fract()
///     }
/// }
///
/// plugsync::live::load_network("Network(delay: Sawtooth, loss: 0.01)")?;
/// # Ok::<(), plugsync::runtime::Diagnostics>(())
/// ```
pub mod links {
    pub use plugsync_links::{Delay, Draw, Level, Network, RecordedOutages};
}

/// Live play, for a game with a main loop of its own.
#[cfg(feature = "live")]
pub mod live {
    pub use plugsync_live::{BadInvite, Emulation, Event, Fingerprint, Game, GameError, HostOptions, Identity, Invite};
    pub use plugsync_live::{JoinOptions, SetupError, Snapshot, load_network};
    pub use plugsync_persistence::{Breach, Flag};
    pub use plugsync_runtime::{Applicant, AuditHook, Ending, Gate, Hosting, Joining, Limits, Plays, Secret};
}

/// The node itself, which does no I/O, for a transport of your own.
pub mod runtime {
    #[cfg(feature = "live")]
    pub use plugsync_live::random_bytes;
    pub use plugsync_refinery::Plan;
    pub use plugsync_runtime::{
        ChannelBinding, Outbox, Output, Packet, Pass, PeerEvent, PeerFigures, Registry, Secret, Secrets, Session,
        Standing, Visit, contacts,
    };
    pub use plugsync_runtime::{Connection, Delivery, Ending, Fault, Hosting, Input, Joining, Limits, Node, Notice};
    pub use plugsync_runtime::{MessageError, Plays, Recipient};
    pub use plugsync_workspace_model::architecture::ComponentId;
    pub use plugsync_workspace_model::document::Diagnostics;
}
