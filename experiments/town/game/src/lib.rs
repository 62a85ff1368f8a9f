//! A town modelled on the game Mammoth, with walls, items, inventories and chat. It provides the rules `Town` and the
//! behaviour `Townsperson`.
//!
//! A [`Subgame`] adds its own rules on top. A bot decides what to do by its [`Role`], and finds its way by a
//! [`Pathfinder`].
//!
//! The town's [`Fields`] are generated from `experiments/town/town.ron`, so code that uses a declared field compiles:
//!
//! ```
//! # mod plugsync { pub use {plugsync_town as town, plugsync_workspace_model as model}; }
//! fn score(fields: plugsync::town::Fields, entity: plugsync::model::Entity<'_>) -> i64 {
//!     fields.score.get(entity)
//! }
//! ```
//!
//! Code that misspells a field does not compile:
//!
//! ```compile_fail,E0609
//! # mod plugsync { pub use {plugsync_town as town, plugsync_workspace_model as model}; }
//! fn score(fields: plugsync::town::Fields, entity: plugsync::model::Entity<'_>) -> i64 {
//!     fields.scroe.get(entity)
//! }
//! ```

// Generated code refers to `plugsync::model` and `plugsync::serde`, as it would in a user's crate.
extern crate self as plugsync;
use plugsync_workspace_model as model;
#[expect(clippy::single_component_path_imports, reason = "it is used as `plugsync::serde`")]
use serde;

mod actions;
mod console;
#[rustfmt::skip]
mod generated;
mod items;
mod limits;
mod logic;
mod movement;
mod pathfinder;
mod role;
mod roles;
mod rules;
mod scene;
mod situation;
mod subgame;
mod subgames;
mod thing;
mod townsperson;

pub use generated::thing::{Fields, Operation};
pub use items::{Catalogue, ItemType};
pub use pathfinder::Pathfinder;
pub use role::Role;
pub use scene::Scene;
pub use situation::{Intention, Situation};
pub use subgame::Subgame;
pub use thing::Thing;
