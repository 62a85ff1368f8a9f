//! An architecture as it is written in RON. These types and their fields define the file format.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::deployment::SiteList;
use super::sending::DeclaredBudget;
use super::{Bounds, Deployment, Hints, Migration, Ownership, Visibility};
use crate::document::Version;
use crate::{Behaviour, Count, FieldKind, Instances, NonNegative, PlugIn, Positive, Rules, Time, limits};

const DEFAULT_DISK_MS: f64 = 5.0;

/// A game's declaration: its types, its workspaces, and the connectors between their components.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(bound = "")]
pub struct Architecture<H: Hints> {
    #[serde(default)]
    version: Version,
    pub(super) name: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) wire_seed: Option<u64>,
    pub(super) types: IndexMap<String, Type>,
    pub(super) workspaces: IndexMap<String, Workspace<H>>,
    pub(super) connectors: Vec<Connector<H>>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Type {
    #[serde(default)]
    pub(super) fields: IndexMap<String, FieldKind>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) rules: Option<PlugIn<dyn Rules>>,
    /// The operations and their parameters. Only `plugsync generate` uses them.
    #[serde(default, skip_serializing_if = "IndexMap::is_empty")]
    pub(super) operations: IndexMap<String, IndexMap<String, FieldKind>>,
    #[serde(default, skip_serializing_if = "IndexMap::is_empty")]
    pub(super) bounds: IndexMap<String, Bounds>,
    /// For some `Entity` fields, the type of the entities that they name.
    #[serde(default, skip_serializing_if = "IndexMap::is_empty")]
    pub(super) references: IndexMap<String, String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) migrations: Vec<Migration>,
}

impl Type {
    /// The fields that the rules supply, if the type declares none.
    pub(super) fn fields_of_rules(&self) -> Option<Vec<(String, FieldKind)>> {
        self.rules.as_ref().filter(|_| self.fields.is_empty())?.fields()
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(bound = "")]
pub(super) struct Workspace<H: Hints> {
    #[serde(default = "default_count")]
    pub(super) count: Count<{ limits::INSTANCES }>,
    #[serde(default)]
    pub(super) components: IndexMap<String, Component<H>>,
    #[serde(default)]
    pub(super) gateway: bool,
    pub(super) site: Option<SiteList>,
    pub(super) messages_per_s: Option<Positive>,
    pub(super) disk_ms: Option<NonNegative>,
}

impl<H: Hints> Workspace<H> {
    pub(super) fn deployment(&self) -> Deployment {
        let sites = self.site.iter().flat_map(|sites| sites.0.clone()).collect();
        let disk = Time::from_ms(self.disk_ms.map_or(DEFAULT_DISK_MS, NonNegative::get));
        Deployment { is_gateway: self.gateway, sites, messages_per_s: self.messages_per_s.map(Positive::get), disk }
    }
}

fn default_count() -> Count<{ limits::INSTANCES }> {
    Count::clamped(1)
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(bound = "")]
pub(super) enum Component<H: Hints> {
    Actor { behaviour: PlugIn<dyn Behaviour>, rate_hz: Positive, node: Option<String> },
    Store { of: String, node: Option<String>, persistence: Option<H::Persistence> },
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(bound = "")]
#[allow(clippy::large_enum_variant, reason = "an architecture has few")]
pub(super) enum Connector<H: Hints> {
    Call { from: String, to: String },
    Sync(SyncConnector<H>),
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(bound = "")]
pub(super) struct SyncConnector<H: Hints> {
    pub(super) name: String,
    pub(super) stores: Vec<String>,
    pub(super) authority: String,
    #[serde(default)]
    pub(super) ownership: Ownership,
    pub(super) interval_ms: Positive,
    #[serde(default = "default_lag_compensation")]
    pub(super) lag_compensation_ms: NonNegative,
    pub(super) cccm: H::Cccm,
    #[serde(default)]
    pub(super) deltas: bool,
    #[serde(default)]
    pub(super) quantize: IndexMap<String, Positive>,
    #[serde(default)]
    pub(super) visibility: IndexMap<String, Visibility>,
    pub(super) budget: Option<DeclaredBudget>,
    pub(super) interest: Option<H::Interest>,
    pub(super) instances: Option<Instances>,
    #[serde(default)]
    pub(super) placement: H::Placement,
    pub(super) routing: Option<H::Routing>,
}

fn default_lag_compensation() -> NonNegative {
    NonNegative::clamped(0.0)
}
