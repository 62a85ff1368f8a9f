//! The conceptual architecture, as it is declared, and as it is once validated.

mod bounds;
mod checks;
mod connectors;
mod deployment;
mod evolution;
mod migrations;
mod persistence;
mod sending;
mod types;
mod valid;
mod validate;

use std::fmt::Debug;
use std::sync::Arc;

use indexmap::IndexMap;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::document::Version;
use crate::{
    Assets, Behaviour, Count, FieldKind, Instances, MatcherFactory, NonNegative, PlugIn, Positive, Problem, Rules,
    Schema, limits,
};
pub use bounds::Bounds;
use deployment::Sites;
pub use deployment::{Deployment, Masters};
pub use migrations::{Literal, Migration};
use sending::DeclaredBudget;
pub use sending::{Budget, Sending, Visibility};
pub use valid::{ComponentId, Terms, Valid, ValidActor, ValidComponent, ValidKind, ValidSync, ValidWorkspace};

/// The plug-in attributes that guide refinement. The model knows them only through this trait.
pub trait Hints: Debug + Clone {
    /// The value of a sync connector's `cccm` attribute.
    type Cccm: Debug + Clone + Serialize + DeserializeOwned;

    /// The value of a sync connector's `interest` attribute.
    type Interest: Debug + Clone + Serialize + DeserializeOwned;

    /// The value of its `placement` attribute.
    type Placement: Debug + Clone + Default + Serialize + DeserializeOwned;

    /// The value of its `routing` attribute.
    type Routing: Debug + Clone + Serialize + DeserializeOwned;

    /// The value of a store's `persistence` attribute.
    type Persistence: Debug + Clone + Serialize + DeserializeOwned;

    /// The nodes that a placement makes masters.
    fn masters(placement: &Self::Placement) -> Masters;

    /// Whether the placement and the routing suit each other, and these terms.
    fn check_placement(
        placement: &Self::Placement,
        routing: Option<&Self::Routing>,
        terms: &Terms,
    ) -> Result<(), Problem>;

    /// Checks the interest against the connector's other terms, and loads what it needs.
    fn prepare_interest(
        interest: &Self::Interest,
        terms: &Terms,
        assets: &mut Assets,
    ) -> Result<Arc<dyn MatcherFactory>, Problem>;

    /// Whether the module can keep a store on these terms.
    fn check_cccm(cccm: &Self::Cccm, terms: &Terms) -> Result<(), Problem>;

    /// Whether the strategy can save a store of this type.
    fn check_persistence(persistence: &Self::Persistence, schema: &Schema) -> Result<(), Problem>;
}

/// What a game shares, and with whom.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(bound = "")]
pub struct Architecture<H: Hints> {
    #[serde(default)]
    version: Version,
    name: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    wire_seed: Option<u64>,
    types: IndexMap<String, Type>,
    workspaces: IndexMap<String, Workspace<H>>,
    connectors: Vec<Connector<H>>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
struct Type {
    fields: IndexMap<String, FieldKind>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    rules: Option<PlugIn<dyn Rules>>,
    /// Only `plugsync generate` reads these.
    #[serde(default, skip_serializing_if = "IndexMap::is_empty")]
    operations: IndexMap<String, IndexMap<String, FieldKind>>,
    #[serde(default, skip_serializing_if = "IndexMap::is_empty")]
    bounds: IndexMap<String, Bounds>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    migrations: Vec<Migration>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(bound = "")]
struct Workspace<H: Hints> {
    #[serde(default = "one")]
    count: Count<{ limits::INSTANCES }>,
    #[serde(default)]
    components: IndexMap<String, Component<H>>,
    #[serde(default)]
    gateway: bool,
    site: Option<Sites>,
    messages_per_s: Option<Positive>,
    disk_ms: Option<NonNegative>,
}

fn one() -> Count<{ limits::INSTANCES }> {
    Count::clamped(1)
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(bound = "")]
enum Component<H: Hints> {
    Actor { behaviour: PlugIn<dyn Behaviour>, rate_hz: Positive, node: Option<String> },
    Store { of: String, node: Option<String>, persistence: Option<H::Persistence> },
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(bound = "")]
#[allow(clippy::large_enum_variant, reason = "an architecture has few")]
enum Connector<H: Hints> {
    Call { from: String, to: String },
    Sync(SyncConnector<H>),
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(bound = "")]
struct SyncConnector<H: Hints> {
    name: String,
    stores: Vec<String>,
    authority: String,
    #[serde(default)]
    ownership: Ownership,
    interval_ms: Positive,
    #[serde(default = "no_time")]
    lag_compensation_ms: NonNegative,
    cccm: H::Cccm,
    #[serde(default)]
    deltas: bool,
    #[serde(default)]
    quantize: IndexMap<String, Positive>,
    #[serde(default)]
    visibility: IndexMap<String, Visibility>,
    budget: Option<DeclaredBudget>,
    interest: Option<H::Interest>,
    instances: Option<Instances>,
    #[serde(default)]
    placement: H::Placement,
    routing: Option<H::Routing>,
}

fn no_time() -> NonNegative {
    NonNegative::clamped(0.0)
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
