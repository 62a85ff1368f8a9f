//! A town after Mammoth's: walls, items, inventories and chat, as the rules `Town` and the behaviour `Townsperson`.
//!
//! A [`Subgame`] adds rules of its own on top. A character decides by its [`Role`], and finds its way by a [`Pathfinder`].
//!
//! Its [`Fields`] are generated from `experiments/town/town.ron`, so one that is there compiles:
//!
//! ```
//! # mod plugsync { pub use {plugsync_town as town, plugsync_workspace_model as model}; }
//! fn score(fields: plugsync::town::Fields, entity: plugsync::model::Entity<'_>) -> i64 {
//!     fields.score.get(entity)
//! }
//! ```
//!
//! And a misspelt one does not:
//!
//! ```compile_fail,E0609
//! # mod plugsync { pub use {plugsync_town as town, plugsync_workspace_model as model}; }
//! fn score(fields: plugsync::town::Fields, entity: plugsync::model::Entity<'_>) -> i64 {
//!     fields.scroe.get(entity)
//! }
//! ```

// Generated code names the crate that users depend on.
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
