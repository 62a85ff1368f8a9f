//! The handles through which a game's own loop uses its own types: [`Game`] for a simulation, and [`Entities`] for a game
//! whose players write their own entities.
//!
//! A session cannot change threads, so each runs on a thread of its own, which also keeps the connection alive between
//! frames. A handle sends that thread a job in each frame, and gets plain data back. On the web there are no threads, and
//! the job runs at once.

mod backend;
mod client;
mod driver;
mod entities;
mod error;
mod game;
mod message;
mod options;
mod participant;
pub mod transport;

#[doc(hidden)]
pub use backend::{Backend, Job, SessionCall, SessionDriver};
pub use entities::{Entities, EntityEvent};
pub use error::Error;
pub use game::{Event, Game, Role};
pub use message::{Message, To};
pub use options::Options;
pub use participant::Link;
#[doc(hidden)]
pub use participant::Participant;
