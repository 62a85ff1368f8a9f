use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Masters, Sending};
use crate::{Instances, Schema, Time};

/// Everything that a module is told about the connector that it serves.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Terms {
    /// The connector's name.
    pub name: String,
    /// The type of the connector's stores.
    pub schema: Arc<Schema>,
    /// Who may write.
    pub ownership: Ownership,
    /// The interval at which the module may send.
    pub interval: Time,
    /// How far the rules may rewind, to evaluate an operation against what its sender saw.
    pub lag_compensation: Time,
    /// How the connector's messages are reduced.
    pub sending: Sending,
    /// The nodes that may be masters.
    #[doc(hidden)]
    pub masters: Masters,
    /// The instanced areas, if there are any.
    #[doc(hidden)]
    pub instances: Option<Arc<Instances>>,
}

/// Who may write the entities of a synchronized store.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Ownership {
    /// The authority's workspace owns every entity.
    #[default]
    Authority,
    /// An entity belongs to the workspace that spawned it, and is removed when that workspace leaves, unless a stored
    /// world keeps it for the player's return.
    Spawner,
    /// Nobody may write, because the type has rules. The authority is the master of everything that the rules spawn.
    /// This variant is inferred, and cannot be declared.
    #[serde(skip)]
    Rules,
}
