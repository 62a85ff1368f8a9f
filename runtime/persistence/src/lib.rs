//! What a server saves, and when. It does no I/O: a [`SaveBatcher`] produces [`Record`]s, and a driver's [`Disk`]
//! stores them.
//!
//! An [`Auditor`] checks a store's fields against their declared bounds.

mod audit;
mod batcher;
mod disk;
mod record;
mod saved;
mod strategies;
mod strategy;
mod tracker;
mod write_buffer;

pub use audit::{Auditor, Breach, Flag};
pub use batcher::SaveBatcher;
pub use disk::{Disk, DiskJob, Outline, ReadBack, Selection, StoreOutline};
pub use record::{Batch, Key, Record};
pub use saved::{Saved, SavedStore};
pub use strategy::{Difference, Persistence};
