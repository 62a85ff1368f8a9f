//! What a server saves, and when. It does no I/O: an [`SaveBatcher`] cuts [`Record`]s, and a driver's [`Disk`] keeps them.
//!
//! An [`Auditor`] holds what is kept to its declared bounds.

mod archive;
mod audit;
mod disk;
mod record;
mod saved;
mod strategies;
mod strategy;

pub use archive::SaveBatcher;
pub use audit::{Auditor, Breach, Flag};
pub use disk::{Disk, Outline, StoreOutline};
pub use record::{Batch, Key, Record};
pub use saved::{Saved, SavedStore};
pub use strategy::{Difference, Persistence};
