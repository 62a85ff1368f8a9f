//! A game's conceptual architecture: its declaration in RON, and the validated form that refinement works from.

mod bounds;
mod checks;
mod connectors;
mod declaration;
mod deployment;
mod evolution;
mod hints;
mod migrations;
mod persistence;
mod schemas;
mod sending;
mod terms;
mod valid;
mod validate;

pub use bounds::Bounds;
pub use declaration::Architecture;
pub use deployment::{Deployment, Masters};
pub use hints::Hints;
pub use migrations::{Literal, Migration};
pub use sending::{Budget, Sending, SendingAttribute, Visibility};
pub use terms::{Ownership, Terms};
pub use valid::{ComponentId, Valid, ValidActor, ValidComponent, ValidKind, ValidSync, ValidWorkspace};
