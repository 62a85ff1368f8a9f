use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Masters, Sending};
use crate::{Instances, Schema, Time};

/// All that a module is told about the connector that it serves.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Terms {
    /// The connector's name.
    pub name: String,
    /// The type of its stores.
    pub schema: Arc<Schema>,
    /// Who may write.
    pub ownership: Ownership,
    /// The pace at which the module may send.
    pub interval: Time,
    /// How far back the rules may look, to judge an operation by what its sender saw.
    pub lag_compensation: Time,
    /// What is left out of its messages.
    pub sending: Sending,
    /// The nodes that may be masters.
    #[doc(hidden)]
    pub masters: Masters,
    /// The areas that exist several times.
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
    /// An entity belongs to the workspace that spawned it, and goes when that workspace leaves.
    Spawner,
    /// Nobody may: the type has rules, and the authority is the master of all that they spawn. This is never declared.
    #[serde(skip)]
    Rules,
}
