//! The largest sizes and the ranges of rates that input may have. Anything beyond them is refused.

use std::ops::RangeInclusive;

pub(crate) use plugsync_document::limits::MAGNITUDE;
pub use plugsync_document::limits::NAME_CHARS;

/// Bytes in one RON file.
pub const FILE_BYTES: u64 = 4 << 20;
/// Types, workspaces or connectors in an architecture, components in a workspace, and fields in a type.
pub const PARTS: usize = 256;
/// Instances of one workspace.
pub const INSTANCES: u32 = 100_000;
/// Nodes that may be masters on one connector: the servers of a cluster, or peers.
pub const MASTERS: usize = 512;
/// Entities in one store.
pub const ENTITIES: usize = 1_000_000;
/// Ancestors of one entity: its parent, its parent's parent, and so on.
pub const PARENT_DEPTH: usize = 8;
/// Bytes in a text or byte string, and items in a list.
pub const VALUE_LEN: usize = 1 << 16;
/// An actor's frame rate.
pub const RATE_HZ: RangeInclusive<f64> = 0.001..=10_000.0;
/// A sync connector's interval.
pub const INTERVAL_MS: RangeInclusive<f64> = 0.1..=3_600_000.0;
/// The tick rate of a type's rules.
pub const TICK_HZ: RangeInclusive<f64> = 1.0..=1000.0;
/// A sync connector's lag compensation.
pub(crate) const LAG_COMPENSATION_MS: RangeInclusive<f64> = 0.0..=2000.0;
/// Bytes in one encoded operation.
pub const OPERATION_BYTES: usize = 4096;
/// Operations of one workspace that await their verdicts from one store.
pub const WAITING_OPERATIONS: usize = 1024;
/// Entities that one operation spawns.
pub(crate) const SPAWNS_BY_OPERATION: usize = 1 << 8;
/// Entities that the rules spawn in one step, or when one player leaves.
pub(crate) const SPAWNS_BY_STEP: usize = 1 << 16;
