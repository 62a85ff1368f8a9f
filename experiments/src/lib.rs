//! The stock behaviours and rules. Linking this crate registers them under their RON names.
//!
//! The crate does not depend on the consistency modules, so the compiler checks that game code holds no consistency
//! code.

// Generated code refers to `plugsync::model` and `plugsync::serde`, as it would in a user's crate.
extern crate self as plugsync;
use plugsync_simulation::derive_support as __derive;
use plugsync_workspace_model as model;
#[expect(clippy::single_component_path_imports, reason = "it is used as `plugsync::serde`")]
use serde;

mod arena;
mod board;
mod entity_pool;
mod examples;
mod football;
mod keyboard_control;
mod list;
mod manhattan;
mod motion;
mod motion_writer;
mod orbit;
mod pending_operation;
mod random_waypoints;
mod recording;
mod roamer;
mod trade;
mod viewer;
mod waypoint_walker;
mod waypoints;

pub use examples::{EXAMPLES, Example};
