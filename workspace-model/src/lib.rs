//! The language of games: architectures and their validation, values, stores, and the traits that game code implements.

pub mod architecture;
pub mod files;
pub mod generator;
pub mod limits;
pub mod loops;
pub mod map;

mod accessor;
mod actor;
mod assets;
mod behaviour;
mod external;
mod ids;
mod instances;
mod keys;
mod rules;
mod schema;
mod scope;
mod seed;
mod sightings;
mod store;
mod submitter;
mod task;
mod ticket;
mod time;
mod value;
mod view;
mod write;

pub use accessor::{Accessor, Content};
pub use actor::{Actor, Spawner};
pub use assets::Assets;
pub use behaviour::{Behaviour, Callee, Prepared, StoreHandle, Wiring};
pub use glam::{DQuat, DVec3};
pub use ids::{EntityId, Master, NodeId, WorkspaceId};
pub use instances::Instances;
pub use keys::Keys;
pub use plugsync_document as document;
#[doc(hidden)]
pub use plugsync_document::text;
pub use plugsync_document::{Count, FilePath, Fraction, NonNegative, PlugIn, Point, Positive, Problem, suggest};
pub use rules::{
    Effect, Footprint, Logic, Operation, OperationId, Outcome, Rulebook, Rules, Tick, Turn, Verdict, World,
};
pub use schema::{Field, FieldId, FieldKind, Schema};
pub use scope::{Matcher, MatcherFactory};
pub use seed::{Random, Seed};
pub use sightings::{Sighting, Sightings};
pub use store::{News, Run, States, Store};
pub use submitter::{Submission, Submitter};
pub use task::{Launch, Request, Task};
pub use ticket::{Promise, Ticket};
pub use time::Time;
pub use value::Value;
pub use view::{Column, Entity, EntityMut, EntitySetVersion, View};
pub use write::{CallError, Write, Writes};
