//! The numbers that a trial results in.

use serde::{Deserialize, Serialize};

/// Identifies a reader: one actor of one workspace instance, as a caller of the store on one connector.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ReaderId {
    /// The reader's name, such as `client[2].game`.
    pub name: String,
    /// The sync connector's index in the architecture.
    pub connector: usize,
}

/// One trial's numbers. Each list has a value for each metric, or `None` where it is undefined.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Measurements {
    /// The values for each sync connector, pooled over all its readers.
    pub connectors: Vec<Vec<Option<f64>>>,
    /// The values for each reader.
    pub readers: Vec<(ReaderId, Vec<Option<f64>>)>,
}
