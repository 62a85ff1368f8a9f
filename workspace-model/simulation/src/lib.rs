//! A game's own types, as a store and its rules.
//!
//! A world is split into the rows of one store. Each entity has a row, whose position, velocity and rotation are fields
//! that the modules understand, and whose other state is bytes. A few *bookkeeping* rows hold the rest.
//!
//! | Row | Holds |
//! |---|---|
//! | An entity | Its motion, its other fields, and its place in a list or a map |
//! | `World` | The fields that are in no entity, in parts of at most 64 KiB |
//! | `Clock` | The tick, the number of events so far, and who was playing in the last step |
//! | `Seat` | One player's number and last input. The player's first operation spawns it |
//! | `Events` | The events of half a second |
//!
//! An input is an operation, and is submitted only when it changes. A step decodes the world, calls
//! [`Simulation::step`], and writes what has changed. So rollback, late joining, logs and saving need nothing more.

mod bot;
mod decoder;
mod definition;
mod encoder;
mod event_log;
mod event_tracker;
mod identity;
mod input_latch;
mod layout;
mod logic;
mod place;
mod registry;
mod rows;
mod seats;
mod simulation;
mod state;
mod stepper;

pub use decoder::Decoder;
pub use definition::{AnyDefinition, Definition};
pub use encoder::{Encoder, to_bytes};
pub use event_tracker::{EventId, EventStatus, EventTracker};
pub use glam;
pub use input_latch::{InputLatch, latch_bytes};
pub use layout::Layout;
pub use logic::SimulationLogic;
pub use plugsync_derive::State;
pub use rows::{Columns, WorldRows};
pub use simulation::{Events, Inputs, Simulation};
pub use state::{Buttons, State};
pub use stepper::{Stepper, WorldTypes};

/// What the code of `#[derive(State)]` refers to.
#[doc(hidden)]
pub mod derive_support {
    pub use inventory;

    pub use crate::encoder::PlayerNumber;
    pub use crate::place::Motion;
    pub use crate::registry::{IsOtherState, IsSimulation, Probe, Registration};
    pub use crate::state::{State, sum_of_numbers};
    pub use crate::{Decoder, Encoder, Layout};
}
